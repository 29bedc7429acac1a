package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/redact"
)

// VariablePattern matches a variable that is expanded.
var VariablePattern = regexp.MustCompile(
	`\$\{(?:env:([\w()]+)(:-(?:[^{}]|\$\{secret:[\w.-]+\})*)?|` +
		`secret:([\w.-]+)|(workspaceFolder|workspaceFolderBasename|userHome|pathSeparator|/))\}`)

// secretVariable is the one kind of variable that can stand in another's default value.
var secretVariable = regexp.MustCompile(`\$\{secret:[\w.-]+\}`)

// A variable has exactly one of env, secret and builtin.
type variable struct {
	env, secret, builtin string
	fallback             string
	hasFallback          bool
}

func parseVariable(written string) variable {
	match := VariablePattern.FindStringSubmatch(written)
	fallback, hasFallback := strings.CutPrefix(match[2], ":-")
	return variable{env: match[1], secret: match[3], builtin: match[4], fallback: fallback, hasFallback: hasFallback}
}

// Vars is what variables and relative paths refer to.
type Vars struct {
	WorkspaceFolder string // empty if there is none
	DefaultCwd      string
	Folders         []string // the trusted workspace folders
	Secret          func(name string) (value string, found bool, err error)
}

// Expand replaces the variables in the value of a field, which errors name.
func (v Vars) Expand(field, value string) (string, error) {
	x := expander{Vars: v}
	value = x.expand(field, value)
	return value, x.err
}

// MissingSecretError says that the user has yet to enter a secret.
type MissingSecretError struct{ Name string }

func (e *MissingSecretError) Error() string {
	return fmt.Sprintf("the secret %s has no value yet", e.Name)
}

// Reference is a use of one of the user's variables or secrets.
type Reference struct {
	Kind  string // "env" or "secret"
	Name  string
	Field string // such as "args" or "headers.Authorization"
}

// mapValues returns a copy of e in which f has replaced each value that a launch
// expands. Whatever is expanded is thereby also reported by References.
func (e Entry) mapValues(f func(field, value string) string) Entry {
	list := func(field string, values []string) []string {
		values = slices.Clone(values)
		for i := range values {
			values[i] = f(field, values[i])
		}
		return values
	}
	table := func(field string, values map[string]string) map[string]string {
		values = maps.Clone(values)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = f(field+"."+name, values[name])
		}
		return values
	}
	e.Command, e.Args, e.Env = f("command", e.Command), list("args", e.Args), table("env", e.Env)
	e.EnvFile, e.Cwd = f("envFile", e.EnvFile), f("cwd", e.Cwd)
	e.URL, e.Headers, e.CAFile = f("url", e.URL), table("headers", e.Headers), f("caFile", e.CAFile)
	e.ClientCertFile, e.ClientKeyFile = f("clientCertFile", e.ClientCertFile), f("clientKeyFile", e.ClientKeyFile)
	if e.OAuth != nil {
		o := *e.OAuth
		o.ClientID, o.ClientSecret = f("oauth.clientId", o.ClientID), f("oauth.clientSecret", o.ClientSecret)
		o.ClientMetadataURL = f("oauth.clientMetadataUrl", o.ClientMetadataURL)
		o.Scopes = list("oauth.scopes", o.Scopes)
		o.RedirectURI, o.MetadataURL = f("oauth.redirectUri", o.RedirectURI), f("oauth.metadataUrl", o.MetadataURL)
		o.AuthorizationParams = table("oauth.authorizationParams", o.AuthorizationParams)
		o.PrivateKeyFile = f("oauth.privateKeyFile", o.PrivateKeyFile)
		e.OAuth = &o
	}
	if e.Sandbox != nil {
		s := *e.Sandbox
		s.Write, s.DenyRead = list("sandbox.write", s.Write), list("sandbox.denyRead", s.DenyRead)
		s.Read, s.Network.Hosts = list("sandbox.read", s.Read), list("sandbox.network", s.Network.Hosts)
		e.Sandbox = &s
	}
	return e
}

func (e Entry) eachVariable(visit func(field string, v variable)) {
	e.mapValues(func(field, value string) string {
		for _, written := range VariablePattern.FindAllString(value, -1) {
			v := parseVariable(written)
			visit(field, v)
			for _, inner := range secretVariable.FindAllString(v.fallback, -1) {
				visit(field, parseVariable(inner))
			}
		}
		return value
	})
}

// References lists the environment variables and secrets that a launch reads.
func (e Entry) References() (refs []Reference) {
	seen := map[Reference]bool{}
	e.eachVariable(func(field string, v variable) {
		ref := Reference{"env", v.env, field}
		if v.secret != "" {
			ref = Reference{"secret", v.secret, field}
		}
		if ref.Name != "" && !seen[ref] {
			seen[ref] = true
			refs = append(refs, ref)
		}
	})
	return refs
}

// UsesWorkspace reports whether the entry names the workspace folder, through a
// variable or by a relative path.
func (e Entry) UsesWorkspace() bool {
	paths := []string{e.Cwd, e.EnvFile, e.CAFile, e.ClientCertFile, e.ClientKeyFile}
	if e.Sandbox != nil {
		paths = slices.Concat(paths, e.Sandbox.Write, e.Sandbox.Read, e.Sandbox.DenyRead)
	}
	if e.OAuth != nil {
		paths = append(paths, e.OAuth.PrivateKeyFile)
	}
	uses := slices.ContainsFunc(paths, InWorkspace)
	e.eachVariable(func(_ string, v variable) { uses = uses || strings.HasPrefix(v.builtin, "workspaceFolder") })
	return uses
}

// An expander keeps the first error, and the values that must not be shown.
type expander struct {
	Vars
	secrets, keys []string // as in Launch
	err           error
}

// expand makes one pass, so a variable's value is never expanded in its turn.
func (x *expander) expand(field, value string) string {
	neverPath := strings.HasPrefix(field, "headers.") ||
		strings.HasPrefix(field, "oauth.") && field != "oauth.privateKeyFile"
	if startsAtHome(value) && !neverPath {
		value = "${userHome}" + value[1:]
	}
	return x.replace(VariablePattern, field, value)
}

func (x *expander) replace(variables *regexp.Regexp, field, value string) string {
	return variables.ReplaceAllStringFunc(value, func(written string) string {
		if x.err != nil {
			return ""
		}
		found, err := x.lookUp(field, parseVariable(written))
		if err != nil {
			x.err = fmt.Errorf("%q uses %s, but %w", field, written, err)
		}
		return found
	})
}

func (x *expander) lookUp(field string, v variable) (string, error) {
	switch {
	case v.env != "":
		value, set := os.LookupEnv(v.env)
		if value == "" && v.hasFallback {
			value = x.replace(secretVariable, field, v.fallback)
		} else if !set {
			return "", fmt.Errorf("the environment variable %s is not set: "+
				"set it and restart the editor, or use ${secret:%[1]s} to be asked for it", v.env)
		}
		x.note(value, redact.InValue(v.env, asLiteral(value)))
		return value, nil
	case v.secret != "":
		return x.secret(v.secret)
	case v.builtin == "userHome":
		return os.UserHomeDir()
	case v.builtin == "pathSeparator" || v.builtin == "/":
		return string(filepath.Separator), nil
	case x.WorkspaceFolder == "":
		return "", errors.New("no folder is open")
	case v.builtin == "workspaceFolderBasename":
		return filepath.Base(x.WorkspaceFolder), nil
	}
	return x.WorkspaceFolder, nil
}

func (x *expander) secret(name string) (string, error) {
	if x.Secret == nil {
		return "", &MissingSecretError{name}
	}
	value, found, err := x.Secret(name)
	if err != nil {
		return "", fmt.Errorf("the secret cannot be read: %w", err)
	} else if !found {
		return "", &MissingSecretError{name}
	}
	// An identifier that was moved out of a project's file must stay readable in results.
	x.note(value, []redact.Key{{End: len(value), Sure: !redact.NamesFact(name)}})
	return value, nil
}
