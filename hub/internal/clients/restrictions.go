package clients

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
)

// verdicts are what a client's settings say of one server's tools, outside its entry.
type verdicts struct {
	denied, asked, allowed []string // patterns
	off                    bool
	unexpressed            string // names a restriction that no rule of ours could stand for
	inProjectFile          bool   // the server is one of a project's .mcp.json
}

// rules returns the restrictions as ours.
func (v *verdicts) rules(agent string) []foreign.Rule {
	rules := foreign.Found{Denied: v.denied, Asked: v.asked}.Rules(agent)
	if v.off {
		rules = append(rules, foreign.Rule{Agent: agent, Tool: "*", Action: "deny"})
	}
	return rules
}

func distinct(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func lists(v hujson.Value, field, item string) bool {
	return slices.Contains(jsonc.Texts(jsonc.Field(v, field)), item)
}

// toolPatterns turns a pattern over a client's whole tool names into patterns over
// the rest of the names that begin with prefix. In both, * matches anything.
func toolPatterns(pattern, prefix string) []string {
	// reached[i] says that pattern[:i] can match the part of prefix that has been read.
	reached := make([]bool, len(pattern)+1)
	reached[0] = true
	for _, c := range []byte(prefix) {
		next := make([]bool, len(reached))
		for i, symbol := range []byte(pattern) {
			if reached[i] && symbol == '*' {
				next[i], reached[i+1] = true, true
			} else if reached[i] && (symbol == c || symbol == '?') {
				next[i+1] = true
			}
		}
		reached = next
	}
	var patterns []string
	for i := range len(pattern) {
		if reached[i] && strings.Trim(pattern[i:], "*") == "" {
			return []string{"*"}
		} else if reached[i] {
			patterns = append(patterns, pattern[i:])
		}
	}
	return distinct(patterns)
}

func (t *translation) readRestrictions() {
	switch t.client {
	case claudeCode:
		t.readClaude()
	case vsCode:
		t.translateSandbox()
	case gemini:
		t.readGemini()
	case opencode, kiloCode:
		t.readOpencode()
		for _, subagent := range opencodeSubagents(t.root) {
			t.refuseIfSubagentNames(t.client, t.name, subagent, "the settings of an agent")
		}
	case cursor:
		settings, _ := readTree(filepath.Join(filepath.Dir(t.path), "cli-config.json"))
		t.refuseIfNamed(jsonc.Field(jsonc.Field(settings, "permissions"), "deny"), t.name, "cli-config.json")
	case zed:
		t.refuseIfNamed(jsonc.Field(t.root, "agent"), t.name, `the "agent" settings`)
	}
	t.readSubagents(t.client, t.name, subagentFolders(t.client, t.folders))
	if t.off || slices.Contains(t.denied, "*") {
		t.denied = slices.DeleteFunc(t.denied, func(tool string) bool { return tool == "*" })
		jsonc.Take(t.entry, "enabled")
		jsonc.Put(t.entry, "disabled", true)
		t.note("It is added disabled, since %s has it switched off.", t.client)
	}
}

// refuseIfNamed is for settings that we cannot translate.
func (v *verdicts) refuseIfNamed(settings hujson.Value, name, where string) {
	if settings.Value != nil && regexp.MustCompile(`\b`+regexp.QuoteMeta(name)).Match(settings.Pack()) {
		v.unexpressed = fmt.Sprintf("It is named in %s, which may restrict it in a way that cannot be carried over.",
			where)
	}
}

func (t *translation) readGeminiSettings() {
	t.off = lists(jsonc.Field(t.root, "mcp"), "excluded", t.name)
	for _, pattern := range jsonc.Texts(jsonc.Field(jsonc.Field(t.root, "tools"), "exclude")) {
		for _, prefix := range []string{"mcp_" + t.name + "_", t.name + "__"} {
			t.denied = append(t.denied, toolPatterns(pattern, prefix)...)
		}
	}
}

func (t *translation) readGemini() {
	folder := filepath.Dir(t.path)
	if files := userFiles(gemini); len(files) > 0 {
		folder = filepath.Dir(files[0])
	}
	t.readGeminiSettings()
	mcp := jsonc.Field(t.root, "mcp")
	t.off = t.off || len(jsonc.Elements(jsonc.Field(mcp, "allowed"))) > 0 && !lists(mcp, "allowed", t.name)
	switches, _ := readTree(filepath.Join(folder, "mcp-server-enablement.json"))
	t.off = t.off || text(jsonc.Field(switches, strings.ToLower(t.name)), "enabled") == "false"
	policies, _ := fs.Glob(os.DirFS(folder), "policies/*.toml")
	for _, file := range policies {
		policy, _ := readTree(filepath.Join(folder, file))
		for _, rule := range jsonc.Elements(jsonc.Field(policy, "rule")) {
			if text(rule, "decision") != "allow" {
				t.refuseIfNamed(rule, t.name, file)
				t.refuseIfNamed(rule, "mcp_"+t.name, file)
			}
		}
	}
}

// readOpencode reads the settings that name a tool as server_tool.
// There the last that matches decides, and here the strictest.
func (t *translation) readOpencode() {
	prefix := ClaudeName(t.name) + "_"
	add := func(pattern, effect string) {
		tools := toolPatterns(pattern, prefix)
		enables := func(subagent hujson.Value) bool {
			return text(jsonc.Field(subagent, "tools"), pattern) == "true" ||
				text(jsonc.Field(subagent, "permission"), pattern) == "allow"
		}
		switch {
		case (effect == "false" || effect == "deny") && !slices.ContainsFunc(opencodeSubagents(t.root), enables):
			t.denied = append(t.denied, tools...)
		case effect == "allow" && strings.HasPrefix(pattern, prefix):
			t.allowed = append(t.allowed, tools...)
		case effect != "true" && effect != "allow":
			t.asked = append(t.asked, tools...)
		}
	}
	for _, section := range []string{"tools", "permission"} {
		for _, member := range jsonc.Members(jsonc.Field(t.root, section)) {
			add(jsonc.Text(member.Name), cmp.Or(jsonc.Text(member.Value), text(member.Value, "*")))
		}
	}
	for _, rule := range jsonc.Elements(jsonc.Field(t.root, "permissions")) {
		add(text(rule, "action"), text(rule, "effect"))
	}
}

// translateSandbox reads VS Code's, whose rules stand beside all entries and in each.
func (t *translation) translateSandbox() {
	common, own := jsonc.Field(t.root, "sandbox"), jsonc.Field(t.entry, "sandbox")
	if has(own, "filesystem") || jsonc.Kind(jsonc.Field(own, "network")) == '{' {
		jsonc.Take(t.entry, "sandbox")
	}
	if jsonc.Text(jsonc.Take(t.entry, "sandboxEnabled")) != "true" || !has(t.entry, "command") {
		return
	}
	items := func(rules hujson.Value, group, name string) []string {
		return jsonc.Texts(jsonc.Field(jsonc.Field(rules, group), name))
	}
	both := func(group, name string) []string {
		return slices.Concat(items(common, group, name), items(own, group, name))
	}
	sandbox := map[string]any{}
	if paths := both("filesystem", "denyRead"); len(paths) > 0 {
		sandbox["denyRead"] = paths
	}
	if paths := both("filesystem", "allowWrite"); len(paths) > 0 {
		sandbox["write"] = paths
	}
	if hosts := both("network", "allowedDomains"); slices.Contains(hosts, "*") {
		sandbox["network"] = true
	} else if len(hosts) > 0 {
		sandbox["network"] = hosts
	}
	jsonc.Put(t.entry, "sandbox", sandbox)
	t.note(
		"It stays in a sandbox, which is this program's own. Its calls need approval, though in VS Code they did not.")
	if len(both("filesystem", "denyWrite")) > 0 ||
		len(both("network", "deniedDomains")) > 0 && sandbox["network"] != nil {
		t.unexpressed = `Its sandbox has "denyWrite" or "deniedDomains", which cannot be carried over.`
	}
}
