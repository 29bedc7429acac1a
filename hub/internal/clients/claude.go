package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
)

// claudeProject is what Claude Code keeps about a folder in the user's own file.
// It files that under the root of the folder's repository.
func claudeProject(root hujson.Value, folder string) (key string, settings hujson.Value) {
	for _, name := range []string{folder, repositoryRoot(folder)} {
		for _, project := range jsonc.Members(jsonc.Field(root, "projects")) {
			key := filepath.FromSlash(jsonc.Text(project.Name))
			// Only a likely key is looked up on disk, as another may be on a share that hangs.
			if key == name || strings.EqualFold(filepath.Base(key), filepath.Base(name)) && sameFolder(key, name) {
				return jsonc.Text(project.Name), project.Value
			}
		}
	}
	return "", hujson.Value{}
}

func repositoryRoot(folder string) string {
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if config.HasContent(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return folder
}

// readClaudeProjects reads the servers that the user's own file has for each workspace.
func (s Source) readClaudeProjects(root hujson.Value, workspaces []string) (sources []Source) {
	for _, s.Workspace = range workspaces {
		key, project := claudeProject(root, s.Workspace)
		s.Private, s.Section = true, []string{"projects", key, "mcpServers"}
		sources = append(sources, s.read(project, nil, workspaces))
	}
	return sources
}

var notInClaudeName = regexp.MustCompile(`[^\w-]`)

// ClaudeName is a server's or tool's name as Claude Code's rules spell it.
func ClaudeName(name string) string { return notInClaudeName.ReplaceAllString(name, "_") }

func claudeSettingsFile() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "settings.json")
}

// readClaudeSettings adds what one of Claude Code's settings files says of a server.
// A repository's own file may restrict, but allows nothing.
func (v *verdicts) readClaudeSettings(path, server string, mayAllow bool) {
	settings, err := readTree(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		v.unexpressed = fmt.Sprintf("Its permissions cannot be read from %s: %v.", path, err)
	}
	v.applyClaudeSettings(settings, path, server, mayAllow)
}

func (v *verdicts) applyClaudeSettings(settings hujson.Value, path, server string, mayAllow bool) {
	v.readClaudeSwitches(settings, server)
	prefix := "mcp__" + ClaudeName(server)
	for action, tools := range map[string]*[]string{"deny": &v.denied, "ask": &v.asked, "allow": &v.allowed} {
		listed := jsonc.Texts(jsonc.Field(jsonc.Field(settings, "permissions"), action))
		if action == "deny" { // a subagent's, as a list or as one text
			disallowed := jsonc.Field(settings, "disallowedTools")
			listed = slices.Concat(listed, jsonc.Texts(disallowed),
				strings.Fields(strings.ReplaceAll(jsonc.Text(disallowed), ",", " ")))
		}
		for _, rule := range listed {
			// A restriction with arguments is widened to the whole tool.
			pattern, _, conditional := strings.Cut(rule, "(")
			if pattern == prefix {
				pattern += "__*"
			}
			if action != "allow" || mayAllow && !conditional && strings.HasPrefix(pattern, prefix+"__") {
				*tools = append(*tools, toolPatterns(pattern, prefix+"__")...)
			}
		}
	}
	for _, event := range []string{"PreToolUse", "PermissionRequest"} {
		for _, hook := range jsonc.Elements(jsonc.Field(jsonc.Field(settings, "hooks"), event)) {
			if matcher := text(hook, "matcher"); strings.Contains(matcher, prefix) {
				v.unexpressed = fmt.Sprintf("A hook in %s matches %q, and would no longer see its calls.",
					path, matcher)
			}
		}
	}
}

// readClaudeSwitches keeps a refused server of a project's .mcp.json apart from the user's own of that name.
func (v *verdicts) readClaudeSwitches(settings hujson.Value, server string) {
	isNamed := func(denied hujson.Value) bool { return text(denied, "serverName") == server }
	v.off = v.off || lists(settings, "disabledMcpServers", server) ||
		slices.ContainsFunc(jsonc.Elements(jsonc.Field(settings, "deniedMcpServers")), isNamed) ||
		v.inProjectFile && lists(settings, "disabledMcpjsonServers", server)
}

// readClaudeProject adds what Claude Code's settings for one folder say of a server.
func (v *verdicts) readClaudeProject(folder string, own hujson.Value, server string, mayAllow bool) {
	v.readClaudeSwitches(own, server)
	v.readClaudeSettings(filepath.Join(folder, ".claude", "settings.json"), server, false)
	v.readClaudeSettings(filepath.Join(folder, ".claude", "settings.local.json"), server, mayAllow)
}

func claudeManagedFile() string {
	folders := map[string]string{
		"linux":   "/etc/claude-code",
		"darwin":  "/Library/Application Support/ClaudeCode",
		"windows": `C:\Program Files\ClaudeCode`,
	}
	return filepath.Join(folders[runtime.GOOS], "managed-settings.json")
}

func (t *translation) readClaude() {
	t.inProjectFile = filepath.Base(t.path) == ".mcp.json"
	t.readClaudeSettings(claudeSettingsFile(), t.name, true)
	t.readClaudeSettings(claudeManagedFile(), t.name, false)
	for _, folder := range t.folders {
		_, own := claudeProject(t.claudeFile(), folder)
		t.readClaudeProject(folder, own, t.name, t.private)
	}
}

func readClaudeFile() (root hujson.Value) {
	if own := userFiles(claudeCode); len(own) > 0 {
		root, _ = readTree(own[0]) // the source for that file reports its errors
	}
	return root
}

// ClaudeProjectRules returns, by folder, how the projects that Claude Code knows restrict each of the user's servers.
// It also returns, by server, why a restriction cannot be expressed.
func ClaudeProjectRules(servers []string) (rules map[string][]foreign.Rule, unexpressed map[string]string) {
	rules, unexpressed = map[string][]foreign.Rule{}, map[string]string{}
	for _, project := range jsonc.Members(jsonc.Field(readClaudeFile(), "projects")) {
		folder := filepath.FromSlash(jsonc.Text(project.Name))
		if info, err := os.Stat(folder); err != nil || !info.IsDir() || len(withoutHome([]string{folder})) == 0 {
			continue
		}
		for _, server := range servers {
			var v verdicts
			v.readClaudeProject(folder, project.Value, server, false)
			v.readSubagents(claudeCode, server, []string{filepath.Join(folder, ".claude", "agents")})
			unexpressed[server] = cmp.Or(unexpressed[server], v.unexpressed)
			for _, rule := range v.rules("claude-code") {
				rule.Server = server
				rules[folder] = append(rules[folder], rule)
			}
		}
	}
	return rules, unexpressed
}
