package clients

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/store"
)

// A project can restrict an agent's servers in that agent's own settings, by their names there.
// Such a rule does not match the gateway's names, and may arrive with any pull, so the gateway reads it.

var settingsFiles = map[string][]string{
	claudeCode: {".claude/settings.json", ".claude/settings.local.json"},
	codex:      {".codex/config.toml"},
	gemini:     {".gemini/settings.json"},
	opencode:   {"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
	kiloCode:   {"kilo.json", "kilo.jsonc", ".kilo/kilo.json", ".kilo/kilo.jsonc"},
}

// NamesFile, in the state folder, holds our name for each server that an agent knew by another.
const NamesFile = "setup/names.json"

// SettingsFiles lists where those projects, or the machine's administrator, may restrict the agent's servers.
func (a Agent) SettingsFiles(folders []string) (paths []string) {
	for _, folder := range withoutHome(folders) {
		for _, file := range settingsFiles[a.Name] {
			paths = append(paths, filepath.Join(folder, file))
		}
	}
	if a.Name == claudeCode {
		paths = append(paths, claudeManagedFile())
	}
	return distinct(paths)
}

// RulesIn returns the restrictions that one of its [Agent.SettingsFiles] puts on our servers.
func (a Agent) RulesIn(state *store.Dir, path string, servers []string) (rules []foreign.Rule) {
	root, err := readTree(path)
	if err != nil {
		return nil // the agent cannot read it either
	}
	renamed, _ := store.Read[map[string]map[string]string](state, NamesFile)
	// What holds for every server holds for the gateway too, and the agent applies that itself.
	common := a.rulesFor(path, root, "\x00")
	add := func(theirs, ours string) {
		for _, rule := range a.rulesFor(path, root, theirs) {
			if !slices.Contains(common, rule) {
				rule.Server = ours
				rules = append(rules, rule)
			}
		}
	}
	for _, name := range servers {
		add(name, name)
	}
	for _, theirs := range slices.Sorted(maps.Keys(renamed[a.ID])) {
		add(theirs, renamed[a.ID][theirs])
	}
	return rules
}

func (a Agent) rulesFor(path string, root hujson.Value, server string) []foreign.Rule {
	t := translation{client: a.Name, name: server, root: root}
	switch a.Name {
	case claudeCode:
		t.applyClaudeSettings(root, path, server, false)
	case gemini:
		t.readGeminiSettings()
	case opencode, kiloCode:
		t.readOpencode()
		t.off = text(jsonc.Field(jsonc.Field(root, "mcp"), server), "enabled") == "false"
	case codex:
		entry := jsonc.Field(jsonc.Field(root, a.section), server)
		t.off, t.denied = text(entry, "enabled") == "false", jsonc.Texts(jsonc.Field(entry, "disabled_tools"))
		if has(entry, "enabled_tools") {
			t.unexpressed = "It has a list of enabled tools."
		}
	}
	if t.unexpressed != "" {
		t.asked = []string{"*"}
	}
	return t.rules(a.ID)
}
