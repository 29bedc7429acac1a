package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"
	"golang.org/x/net/http/httpguts"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

const addressAdvice = "must be a whole address that begins with http:// or https://"

var transports = map[string]string{"stdio": Stdio, "sse": SSE, "streamablehttp": StreamableHTTP, "http": StreamableHTTP}

// Transport returns the transport that a "type" stands for, or nothing.
func Transport(spelling string) string { return transports[fold(spelling)] }

func (r *reader) server(member hujson.ObjectMember) Server {
	s := Server{Name: jsonc.Text(member.Name), Line: r.line(member.Name)}
	s.Entry = Entry{Timeout: defaultTimeout, StartTimeout: defaultStartTimeout, MaxOutputChars: defaultMaxOutputChars}
	own := reader{path: r.path, lineEnds: r.lineEnds}
	if strings.TrimSpace(s.Name) == "" {
		own.refuse("The server's name is empty: give it one.")
	}
	if jsonc.Kind(member.Value) != '{' {
		own.refuse(`The entry must be an object, such as {"command": "npx", "args": ["-y", "a-server"]}.`)
	}
	own.readFields("", member.Value, &s.Entry)
	if s.Name != "" {
		s.rules = own.parseRules(s.Entry.Rules, jsonc.Field(member.Value, rulesKey), s.Name)
	}
	s.OnlyRestricts = own.problem == "" && onlyRestricts(member.Value)
	own.checkTransport(&s.Entry)
	own.checkValues(s.Entry)
	own.lintContainer(s.Entry, member.Name)
	s.MissingType = own.problem == "" && s.Entry.Type == ""
	if s.MissingType {
		own.refuse(`An entry with "url" needs a "type": add "type": "streamable-http", or "sse" for an older server.`)
	}
	s.Guarded = isGuarded(member.Value)
	s.Invalid, s.Warnings = own.problem, own.warnings
	return s
}

func (r *reader) checkTransport(e *Entry) {
	e.Command, e.URL = strings.TrimSpace(e.Command), strings.TrimSpace(e.URL)
	if kind := Transport(e.Type); kind != "" {
		e.Type = kind
	} else if e.Type != "" {
		r.refuse(`Unknown "type" %.60q: use "stdio", "streamable-http" or "sse".`, e.Type)
	}
	misplaced := func(present bool, field, belongsWith, instead string) {
		if present {
			r.refuse("%q only goes with %q: remove it%s.", field, belongsWith, instead)
		}
	}
	switch {
	case e.Command != "" && e.URL != "":
		r.refuse(`The entry has both "command" and "url": ` +
			`keep "command" for a local server, or "url" for a remote one.`)
	case e.Command != "":
		if e.Type == "" {
			e.Type = Stdio
		} else if e.Type != Stdio {
			r.refuse(`"type" %q needs a "url". To run "command", make the type "stdio".`, e.Type)
		}
		misplaced(len(e.Headers) > 0, "headers", "url", `, or pass the values in "env"`)
		misplaced(e.CAFile != "", "caFile", "url", "")
		misplaced(e.ClientCertFile != "", "clientCertFile", "url", "")
		misplaced(e.ClientKeyFile != "", "clientKeyFile", "url", "")
		misplaced(e.OAuth != nil, "oauth", "url", "")
	case e.URL != "":
		if e.Type == Stdio {
			r.refuse(`"type" "stdio" needs a "command". To use "url", make the type "streamable-http" or "sse".`)
		}
		misplaced(len(e.Args) > 0, "args", "command", "")
		misplaced(len(e.Env) > 0, "env", "command", `, or pass the values in "headers"`)
		misplaced(e.EnvFile != "", "envFile", "command", "")
		misplaced(e.Sandbox != nil, "sandbox", "command", ", since a remote server cannot be sandboxed")
		e.Cwd, e.WatchPaths = "", nil // Roo allows both here, to no effect
	default:
		r.refuse(`The entry needs a "command" to run, or a "url" and its "type".`)
	}
}

func (r *reader) checkValues(e Entry) {
	r.checkAddress("url", e.URL)
	for name := range e.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			r.refuse(`A name in "env" is empty or holds "=": write {"NAME": "value"}.`)
		}
	}
	for name := range e.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			r.refuse(`A name in "headers" is not a header's name: ` +
				`write {"Name": "value"}, without spaces or a colon in the name.`)
		}
	}
	if e.ClientKeyFile != "" && e.ClientCertFile == "" {
		r.refuse(`"clientKeyFile" needs its "clientCertFile".`)
	}
	if _, err := time.Parse(time.DateOnly, e.ProtocolVersion); err != nil && e.ProtocolVersion != "" {
		r.refuse(`"protocolVersion" must be a revision's date, such as "2025-06-18".`)
	}
	if e.OAuth != nil {
		r.checkOAuth(*e.OAuth)
	}
	// Consent covers the env file's content, so it must be found without secrets.
	if strings.Contains(e.EnvFile, "${secret:") {
		r.refuse(`"envFile" cannot use ${secret:…}: write the path, or use ${env:…}.`)
	}
}

// ownParams bind a sign-in to this client, attempt and server.
var ownParams = []string{
	"client_id", "client_secret", "code_challenge", "code_challenge_method", "grant_type",
	"redirect_uri", "resource", "response_type", "scope", "state",
}

func (r *reader) checkOAuth(o OAuth) {
	r.checkAddress("oauth.redirectUri", o.RedirectURI)
	r.checkAddress("oauth.metadataUrl", o.MetadataURL)
	redirect, err := url.Parse(o.RedirectURI)
	if err == nil && redirect.Port() != "" && o.CallbackPort != 0 && redirect.Port() != strconv.Itoa(o.CallbackPort) {
		r.refuse(`"oauth.redirectUri" and "oauth.callbackPort" name different ports: remove "callbackPort".`)
	}
	for _, name := range ownParams {
		if _, set := o.AuthorizationParams[name]; set {
			r.refuse(`"oauth.authorizationParams" cannot set %q, which the sign-in sets itself: `+
				`remove it, and see "scopes", "redirectUri" and "resource".`, name)
		}
	}
	if o.PrivateKeyFile != "" && (o.ClientID == "" || o.ClientSecret != "") {
		r.refuse(`"oauth.privateKeyFile" needs a "clientId", and takes the place of "clientSecret".`)
	}
	switch o.Grant {
	case "", GrantAuthorizationCode:
	case GrantClientCredentials:
		if o.ClientID == "" {
			r.refuse(`The grant %q needs "oauth.clientId" and its "clientSecret" or "privateKeyFile".`, o.Grant)
		}
	default:
		r.refuse(`Unknown "oauth.grant" %.60q: use %q, or leave it out.`, o.Grant, GrantClientCredentials)
	}
}

// checkAddress passes an address with a variable, which cannot be judged yet.
func (r *reader) checkAddress(field, address string) {
	if address != "" && !VariablePattern.MatchString(address) && !isWebAddress(address) {
		r.refuse("%q %s.", field, addressAdvice)
	}
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != ""
}

var (
	variableName       = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)
	swallowedBackslash = regexp.MustCompile(`^[A-Za-z]:[\x08\f\n\r\t]`)
	shellVariable      = regexp.MustCompile(
		`\$\{([A-Z][A-Z0-9_]*)\}|(?:^|\s)(?:\$([A-Z][A-Z0-9_]*)(?:$|[/:])|%([A-Z][A-Z0-9_]*)%)`)
)

// lint warns of values that are valid, but seldom what was meant.
func (r *reader) lint(field, text string, at hujson.Value) {
	if swallowedBackslash.MatchString(text) {
		r.warn(at, `%.60q looks like a Windows path whose backslash was read as an escape: write \\ or /`, field)
	}
	list, _, _ := strings.Cut(field, "[")
	namesTool := list == "alwaysAllow" && text != EveryTool || list == "disabledTools"
	if namesTool && strings.ContainsAny(text, "*?") {
		r.warn(at, `%.60q in %q is taken as a name, not a pattern: `+
			`to match several tools, write it as the "tool" of one of the "rules"`, text, list)
	}
	if strings.Contains(text, "${input:") {
		r.warn(at, "${input:…} in %.60q is not expanded: write ${secret:NAME} to be asked for a value", field)
	}
	// An argument may be a script, which expands such names itself.
	if list == "args" {
		return
	}
	if match := shellVariable.FindStringSubmatch(text); match != nil {
		written, name := strings.Trim(match[0], " /:"), cmp.Or(match[1:]...)
		r.warn(at, "%.60s in %.60q is not expanded: did you mean ${env:%.60s}?", written, field, name)
	}
}

// lintContainer warns of `docker run -e NAME`, which passes on a variable that docker itself does not get.
func (r *reader) lintContainer(e Entry, at hujson.Value) {
	program := strings.TrimSuffix(filepath.Base(e.Command), ".exe")
	if program != "docker" && program != "podman" || e.EnvFile != "" {
		return
	}
	for i := 1; i < len(e.Args); i++ {
		option, name := e.Args[i-1], e.Args[i]
		_, given := e.Env[name]
		if (option == "-e" || option == "--env") && variableName.MatchString(name) && !given {
			r.warn(at, `the container gets no value for "-e %s": add "%[1]s": "${env:%[1]s}" to "env"`, name)
		}
	}
}
