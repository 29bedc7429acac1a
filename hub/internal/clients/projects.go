package clients

import (
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/store"
)

// An agent's own settings restrict servers by their names there. Such a rule does not
// match the gateway's names, and may arrive with any pull, so the gateway reads it.

var settingsFiles = map[string][]string{
	claudeCode: {".claude/settings.json", ".claude/settings.local.json", ".mcp.json"},
	codex:      {".codex/config.toml"},
	copilot:    {".github/mcp.json", ".mcp.json"},
	gemini:     {".gemini/settings.json"},
	opencode:   {"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
	kiloCode:   {"kilo.json", "kilo.jsonc", ".kilo/kilo.json", ".kilo/kilo.jsonc", ".kilocode/mcp.json"},
}

// NamesFile is where the state folder keeps [Names].
const NamesFile = "setup/names.json"

// Names holds our names for the servers that setup has moved, by agent and by the name that they had there.
type Names map[string]map[string][]string

// ReadNames returns none if the file is unreadable. Restrictions then go by our names alone.
func ReadNames(state *store.Dir) Names {
	names, _ := store.Read[Names](state, NamesFile)
	return names
}

// in returns what an agent called one of our servers.
func (n Names) in(agent, ours string) (theirs []string) {
	for name, moved := range n[agent] {
		if slices.Contains(moved, ours) {
			theirs = append(theirs, name)
		}
	}
	return theirs
}

// SettingsPaths lists the files and folders in which the agent's servers may be restricted.
// The user's own count only after setup: before it, they may switch off a copy in favour of the gateway.
func (a Agent) SettingsPaths(folders []string, names Names) (paths []string) {
	folders = withoutHome(folders)
	for _, folder := range folders {
		for _, file := range settingsFiles[a.Name] {
			paths = append(paths, filepath.Join(folder, file))
		}
	}
	if a.Name == claudeCode {
		paths = append(paths, claudeManagedFile())
	}
	if len(names[a.ID]) > 0 {
		paths = append(paths, a.userSettings()...)
	}
	return distinct(paths, subagentFolders(a.Name, folders))
}

func (a Agent) userSettings() []string {
	switch a.Name {
	case claudeCode:
		return []string{claudeSettingsFile()}
	case gemini, opencode, kiloCode:
		return userFiles(a.Name)
	}
	return nil
}

// A Restriction is what one of an agent's files forbids of one of our servers.
type Restriction struct {
	Path, Server string
	Rules        []foreign.Rule
	EnabledTools []string // nil if it has no such list
}

// Restrictions reads the agent's [Agent.SettingsPaths] for what they forbid of our servers.
func (a Agent) Restrictions(paths []string, names Names, ours []Server) (all []Restriction) {
	files := a.readSettings(paths)
	if len(files) == 0 {
		return nil
	}
	namesByProgram := map[string][]string{}
	for _, s := range ours {
		namesByProgram[s.Program] = append(namesByProgram[s.Program], s.Name)
		for agent := range names {
			namesByProgram[s.Program] = append(namesByProgram[s.Program], names.in(agent, s.Name)...)
		}
	}
	for _, file := range files {
		for name, entry := range file.entries {
			namesByProgram[entry.Program()] = append(namesByProgram[entry.Program()], name)
		}
	}
	for _, s := range ours {
		// A server that the agent did not have must not be a way around the restrictions on a copy of it.
		theirs := names.in(a.ID, s.Name)
		if theirs == nil {
			theirs = namesByProgram[s.Program]
		}
		for _, name := range distinct(theirs, []string{s.Name}) {
			for _, file := range files {
				all = append(all,
					Restriction{file.path, s.Name, a.rulesIn(file, name), file.entries[name].EnabledTools})
			}
		}
	}
	return all
}

// A Server is one of ours, with its [config.Entry.Program].
type Server struct{ Name, Program string }

// settings are those of one file, or of a subagent in it.
type settings struct {
	path       string
	root       hujson.Value
	entries    map[string]config.Entry
	ofSubagent bool
	common     []foreign.Rule // hold for every server, so the agent itself applies them to the gateway
}

// readSettings skips what it cannot read, as the agent does.
func (a Agent) readSettings(places []string) (files []settings) {
	var paths []string
	for _, place := range places {
		paths = append(append(paths, subagentsIn(place)...), place)
	}
	own := userFiles(a.Name)
	for _, path := range paths {
		root, err := readTree(path)
		if err != nil {
			continue
		}
		file := settings{path: path, root: root, entries: map[string]config.Entry{}, ofSubagent: isSubagent(path)}
		if !slices.Contains(own, path) { // the entries that setup left there have rules of their own
			entries, _ := foreign.Entries(root.Clone())
			for _, entry := range entries {
				file.entries[jsonc.Text(entry.Name)] = foreign.NewFound("", entry.Value).Read()
			}
		}
		files = append(files, file)
		for _, subagent := range opencodeSubagents(root) {
			files = append(files, settings{path: path, root: subagent, ofSubagent: true})
		}
	}
	for i, file := range files {
		files[i].common = a.rulesIn(file, "\x00")
	}
	return files
}

func (a Agent) rulesIn(file settings, server string) []foreign.Rule {
	t := translation{client: a.Name, name: server, root: file.root}
	switch a.Name {
	case claudeCode:
		t.applyClaudeSettings(file.root, file.path, server, false)
	case gemini:
		t.readGeminiSettings()
	case opencode, kiloCode:
		t.readOpencode()
		t.off = text(jsonc.Field(jsonc.Field(file.root, "mcp"), server), "enabled") == "false"
	}
	t.off = t.off || file.entries[server].Disabled
	t.denied = append(t.denied, file.entries[server].DisabledTools...)
	switch {
	case t.unexpressed != "":
		t.asked = []string{"*"}
	case file.ofSubagent: // the gateway cannot tell which subagent calls
		t.asked, t.denied = slices.Concat(t.asked, t.denied), nil
	}
	return slices.DeleteFunc(t.rules(a.ID), func(rule foreign.Rule) bool { return slices.Contains(file.common, rule) })
}
