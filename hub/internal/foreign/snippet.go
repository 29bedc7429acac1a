package foreign

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/textfile"
)

var (
	codeFence   = regexp.MustCompile("^```\\w*\\s*\\n|\\s*```$")
	startsJSON  = regexp.MustCompile(`^(?:[{\[]|//\s|/\*|"[^"\n]*"\s*:)`)
	startsURL   = regexp.MustCompile(`^[A-Za-z]+://`)
	bareAddress = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*|\[[[:xdigit:]:]+\])(:\d+)?([/?]\S*)?$`)
	domain      = regexp.MustCompile(`\.[a-z]{2,}$`)
	programFile = regexp.MustCompile(`\.(?:[cm]?[jt]s|py|rb|pl|php|sh|bash|jar|exe|cmd|bat|bin|out|appimage)$`)
)

var errNoServer = errors.New(
	`this JSON holds no server: paste an entry with "command" or "url", or a whole {"mcpServers": {…}}`)

// ParseSnippet reads servers as people type or paste them: a command line, a
// URL, or JSON from a README. Where text has no name, one is guessed.
func ParseSnippet(text string) ([]Found, error) {
	if len(text) > textfile.MaxBytes {
		return nil, textfile.ErrTooLarge
	}
	decoded, problem := textfile.Decode([]byte(text))
	if problem != nil {
		return nil, problem
	}
	text = strings.TrimSpace(codeFence.ReplaceAllString(strings.TrimSpace(string(decoded)), ""))
	var entry config.Entry
	var err error
	switch {
	case addressOf(text) != "":
		entry.URL = addressOf(text)
	case startsJSON.MatchString(text):
		return parseJSONSnippet(text)
	case startsURL.MatchString(text):
		entry.URL = text
		if strings.ContainsAny(text, " \t\r\n") {
			err = errors.New("a URL cannot hold spaces: to give headers or a name, paste the entry as JSON")
		}
	default:
		entry, err = parseCommandLine(text, runtime.GOOS == "windows")
	}
	var snippet any = entry
	if err == nil && isMCPAdd(entry) {
		var name string
		name, entry, err = parseMCPAdd(entry)
		snippet = map[string]any{config.ServersKey: map[string]any{name: entry}}
	}
	if err != nil {
		return nil, err
	}
	return parseJSONSnippet(string(jsonc.Compact(snippet)))
}

func parseJSONSnippet(text string) ([]Found, error) {
	shift := 0
	if text[0] == '"' { // "name": {…}, cut out of a file
		text, shift = "{"+text+"\n}", 1
	}
	root, problem := jsonc.Parse([]byte(text))
	if problem != nil {
		if problem.Line == 1 {
			problem.Column -= shift
		}
		return nil, problem
	}
	if looksForeign(root) {
		name := jsonc.Text(jsonc.Field(root, "name"))
		found := NewFound(cmp.Or(name, "server"), root)
		found.Guessed = name == ""
		if found.Guessed {
			found.Name = guessName(found.Read())
		}
		return []Found{found}, nil
	}
	entries, err := Entries(Sectioned(root))
	if len(entries) == 0 {
		return nil, cmp.Or(err, errNoServer)
	}
	var found []Found
	for _, member := range entries {
		found = append(found, NewFound(jsonc.Text(member.Name), member.Value))
	}
	return found, nil
}

// addressOf completes an address that was typed without its scheme. It is empty
// for anything else.
func addressOf(text string) string {
	match := bareAddress.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	host, hasPort, hasPath := strings.ToLower(match[1]), match[2] != "", match[3] != ""
	ip := net.ParseIP(strings.Trim(host, "[]"))
	isLocalName := host == "localhost" || hasPort && ip == nil && !strings.Contains(host, ".")
	switch {
	case isLocalName || ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified():
		return "http://" + text
	case ip != nil || hasPort || domain.MatchString(host) && (hasPath || !programFile.MatchString(host)):
		return "https://" + text
	}
	return ""
}

var (
	// Words that say how a server is run, and not which it is.
	genericWords = strings.Fields(`npx pnpx bunx npm pnpm yarn bun node deno tsx uvx uv pipx python python3 py
		docker podman go java dotnet cmd c sh bash run exec dlx tool mcp server index main app build dist src bin www api`)
	// Options of those runners whose value is no name.
	valueOptions = strings.Fields(
		`-e --env --env-file -v --volume --mount -p --publish --name --network -w -u --with --python --from --directory`,
	)

	nameNoise = regexp.MustCompile(
		`(?i)^(?:mcp[-_])?(?:server[-_])?|(?:[-_]mcp)?(?:[-_]server)?(?:\.(?:[cm]?js|ts|py|jar|exe|cmd|sh))?(?:[@:=].*)?$`,
	)
	notInName = regexp.MustCompile(`[^\pL\pN_-]+`)
)

// guessName takes the first telling word of the package, script or host.
func guessName(e config.Entry) string {
	e = e.Masked() // a name is shown everywhere
	var candidates []string
	if address, err := url.Parse(e.URL); err == nil && e.URL != "" && net.ParseIP(address.Hostname()) == nil {
		candidates = strings.Split(address.Hostname(), ".")
	}
	words := append([]string{e.Command}, e.Args...)
	for i, word := range words {
		if strings.HasPrefix(word, "-") || i > 0 && slices.Contains(valueOptions, words[i-1]) {
			continue
		}
		parts := strings.FieldsFunc(word, func(r rune) bool { return r == '/' || r == '\\' })
		slices.Reverse(parts)
		if i == 0 && len(words) > 1 {
			parts = parts[:min(1, len(parts))] // a runner's folder says nothing
		}
		candidates = append(candidates, parts...)
	}
	for _, candidate := range candidates {
		name := nameNoise.ReplaceAllString(strings.TrimPrefix(candidate, "@"), "")
		name = strings.Trim(notInName.ReplaceAllString(name, "-"), "-")
		if name != "" && !slices.Contains(genericWords, strings.ToLower(name)) {
			return name
		}
	}
	return "server"
}
