package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/patch"
	"roo-mcp-sidecar/prompt/rawjson"
)

var ownGateway = regexp.MustCompile(`roo-mcp-sidecar\S* (.* )?gateway( |$)`)

// IsGateway reports whether an entry starts our own gateway.
func IsGateway(f foreign.Found) bool { return ownGateway.MatchString(f.Read().Target()) }

// A Gateway is the entry that an agent is to get.
type Gateway struct {
	Name    string
	Command []string
	// Variables are the names of those that the gateway needs from the agent's environment.
	Variables []string
	// OnlyPrompt switches the agent's own prompt off, because the gateway shows one.
	OnlyPrompt bool
}

// A File is one of an agent's config files as it is now.
type File struct {
	patch.File
	Path    string
	Section []string
	Agent   Agent // for which it was opened
	format  Agent // whose format it has, since VS Code reads a file of Copilot CLI
}

// Open reads one of the agent's files.
func (a Agent) Open(path string) (f File, err error) {
	f = File{Path: path, Agent: a, format: a}
	text, err := jsonc.ReadText(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		f.File, err = patch.Parse(path, text)
	}
	if err != nil {
		return f, fmt.Errorf("%s cannot be changed: %w", path, err)
	}
	if a.Name == vsCode && slices.Contains(userFiles(copilot), path) {
		f.format, _ = FindAgent("copilot")
	}
	f.Section = []string{f.format.section}
	// VS Code's settings.json and opencode 2 have them one level down.
	isNested := f.Get("mcp", "servers") != nil && f.Get("mcp", "servers", "type") == nil
	if isNested || f.Get("permissions") != nil && a.section == "mcp" {
		f.Section = []string{"mcp", "servers"}
	}
	return f, nil
}

// Key is the place of a server in the file.
func (f File) Key(name string) []string { return slices.Concat(f.Section, []string{name}) }

// Command returns that of the gateway of this name, or nil. It fails if another server has the name.
func (f File) Command(name string) ([]string, error) {
	tree, err := hujson.Parse(f.Get(f.Key(name)...))
	if err != nil {
		return nil, nil
	}
	found := foreign.NewFound(name, tree)
	if !IsGateway(found) {
		return nil, fmt.Errorf("%s has another server named %q: rename it, or use connect with --name", f.Path, name)
	}
	return append([]string{found.Read().Command}, found.Read().Args...), nil
}

// AllowedServers returns the only servers that Gemini CLI's file lets it use, or nil for all.
func (f File) AllowedServers() (names []string) {
	if f.format.Name == gemini {
		_ = json.Unmarshal(f.Get("mcp", "allowed"), &names) // Gemini CLI ignores what is no list
	}
	return names
}

// Connect returns, by path, the edits that give the file's agent the gateway.
// They keep what the user has added to its entry.
func (f File) Connect(g Gateway) (map[string][]patch.Edit, error) {
	a := f.format
	if _, err := f.Command(g.Name); err != nil {
		return nil, err
	}
	if a.Name == cline && runtime.GOOS == "windows" && strings.Contains(strings.Join(g.Command, ""), " ") {
		return nil, errors.New(
			"on Windows, Cline cannot start a program from a path with a space: use another --state-dir")
	}
	entry := map[string]any{}
	maps.Copy(entry, a.fields)
	if len(f.Section) > 1 && a.section == "mcp" {
		entry["timeout"] = map[string]int{"request": 1000 * callTimeout}
	}
	for name, value := range rawjson.Members(f.Get(f.Key(g.Name)...)) {
		entry[name] = json.RawMessage(value)
	}
	delete(entry, "transport") // where Cline moves the command
	if a.section == "mcp" {
		entry["command"] = g.Command
	} else {
		entry["command"], entry["args"] = g.Command[0], g.Command[1:]
	}
	a.forward(entry, g.Variables)

	edits := map[string][]patch.Edit{}
	item := func(value string, key ...string) patch.Edit {
		return patch.Edit{Key: key, Item: true, Value: rawjson.MustMarshal(value)}
	}
	switch {
	case a.Name == codex && g.OnlyPrompt:
		entry["default_tools_approval_mode"] = "approve"
	case a.Name == codex:
		delete(entry, "default_tools_approval_mode")
	case a.Name == claudeCode:
		allow := item("mcp__"+ClaudeName(g.Name), "permissions", "allow")
		allow.Remove = !g.OnlyPrompt
		edits[claudeSettingsFile()] = []patch.Edit{allow}
	case len(f.AllowedServers()) > 0:
		edits[f.Path] = []patch.Edit{item(g.Name, "mcp", "allowed")}
	}
	put := patch.Edit{Key: f.Key(g.Name), Value: rawjson.MustMarshal(entry), Owned: true}
	edits[f.Path] = append(edits[f.Path], put)
	return edits, nil
}

// forward has the entry ask for variables that the agent would otherwise withhold.
func (a Agent) forward(entry map[string]any, variables []string) {
	existing := func(field string, into any) { _ = json.Unmarshal(rawjson.MustMarshal(entry[field]), into) }
	switch a.passes {
	case passesListed:
		var listed []any
		existing("env_vars", &listed)
		for _, name := range variables {
			if !slices.Contains(listed, any(name)) {
				listed = append(listed, name)
			}
		}
		entry["env_vars"] = listed
	case passesSet:
		var env map[string]any
		existing("env", &env)
		if env == nil {
			env = map[string]any{}
		}
		for _, name := range variables {
			// One that is not set would arrive empty, or as its own name.
			if _, set := os.LookupEnv(name); set && env[name] == nil {
				env[name] = "${" + name + "}"
			}
		}
		if len(env) > 0 {
			entry["env"] = env
		}
	}
}
