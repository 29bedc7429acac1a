package cli

import (
	"os"
	"path/filepath"
	"roo-mcp-sidecar/test/harness"
	"testing"
)

// No restriction that an agent had may lapse through setup.

func TestAProjectsRestrictionIsSavedBeforeItsServer(t *testing.T) {
	w := withAgents(t)
	w.Write(filepath.Join(w.Workspace, ".claude", "settings.json"), `{"permissions": {"deny": ["mcp__notes__echo"]}}`)
	w.Write(w.claude, harness.JSON(M{"projects": M{w.Workspace: M{}}, "mcpServers": M{
		"notes": w.Fake("notes", Script{}),
		"hangs": M{"command": "sh", "args": []string{"-c", "cat >/dev/null"}},
	}}))
	cmd := w.Command(append([]string{"setup", "claude-code", "--yes"}, w.Flags()...)...)
	equal(t, "the start's error", cmd.Start(), nil)
	w.AwaitEvents("notes", "tools/list", 1)
	contains(t, w.asAgent("codex", "notes__echo", "--servers", "notes"), "deny echo")
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
}

func TestARestrictionThatAProjectGainsLaterHolds(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"notes": w.Fake("notes", Script{}, harness.AllowAll)})
	for _, c := range []struct{ agent, file, named, general string }{
		{"claude-code", ".claude/settings.json", `{"permissions": {"deny": ["mcp__notes__ec*"]}}`,
			`{"permissions": {"ask": ["mcp__*"]}, "disabledMcpjsonServers": ["notes"]}`},
		{"codex", ".codex/config.toml", "[mcp_servers.notes]\ndisabled_tools = ['echo']", "model = 'm'"},
		{"gemini", ".gemini/settings.json", `{"mcp": {"excluded": ["notes"]}}`, `{"mcp": {"allowed": ["roo"]}}`},
		{"opencode", "opencode.json", `{"permission": {"notes_echo": "deny"}}`, `{"tools": {"*": false, "roo_*": true}}`},
	} {
		w.Write(filepath.Join(w.Workspace, c.file), c.named)
		contains(t, w.asAgent(c.agent, "notes__echo"), "denied", c.file)
		contains(t, w.asAgent("cursor", "notes__echo"), `"text":"{}"`)
		// The agent itself applies to the gateway what is not about one server.
		w.Write(filepath.Join(w.Workspace, c.file), c.general)
		contains(t, w.asAgent(c.agent, "notes__echo"), `"text":"{}"`)
	}
}

func TestAProjectsRestrictionFollowsARenamedServer(t *testing.T) {
	w := withAgents(t)
	w.setup(done, "--yes")
	w.run(done, "allow", "db-codex", "echo")
	w.Write(filepath.Join(w.Workspace, ".codex", "config.toml"), "[mcp_servers.db]\nenabled = false")
	contains(t, w.asAgent("codex", "db-codex__echo"), "denied", "config.toml")
	contains(t, w.asAgent("claude-code", "db-codex__echo"), `"text":"{}"`)
}

func TestAnotherAgentsCopyIsNoWayAroundARestriction(t *testing.T) {
	for name, runs := range map[string][][]string{
		"together":          {{"claude-code", "codex"}},
		"restricted first":  {{"claude-code"}, {"codex"}},
		"restricted second": {{"codex"}, {"claude-code"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := withAgents(t)
			w.Write(w.settings, `{"permissions": {"deny": ["mcp__db__echo"]}}`)
			var plans string
			for _, agents := range runs {
				plans += w.run(done, append([]string{"setup", "--yes", "--json"}, agents...)...).stdout
			}
			contains(t, plans, "Off for Claude Code")
			codexs := "db-codex"
			if runs[0][0] == "codex" {
				codexs = "db"
			}
			contains(t, w.asAgent("claude-code", codexs+"__echo", "--approval", "client"), "denied")
			contains(t, w.asAgent("codex", codexs+"__echo", "--approval", "client"), `"text":"{}"`)
			equal(t, "calls to Claude Code's own", len(w.Events("claude-db", "tools/call")), 0)
		})
	}
}

func TestAServerThatStaysForAHookIsNotReachedThroughTheGateway(t *testing.T) {
	w := withAgents(t)
	w.Write(w.settings, `{"hooks": {"PreToolUse": [{"matcher": "mcp__notes__.*"}]}}`)
	contains(t, w.setup(done, "--yes").stdout, "Off for Claude Code")
	contains(t, w.asAgent("claude-code", "notes__echo", "--approval", "client"), "denied")
	contains(t, w.asAgent("codex", "notes__echo", "--approval", "client"), `"text":"{}"`)
}

func TestNoRuleIsLeftForACopyThatDidNotStart(t *testing.T) {
	w := withAgents(t)
	w.Write(w.settings, `{"permissions": {"deny": ["mcp__db__echo"]}}`)
	w.Write(w.codex, "[mcp_servers.db]\ncommand = 'no-such-program'\n")
	contains(t, w.setup(done, "--yes").stdout, "stays in Codex")
	lacks(t, w.Read(w.GlobalConfig), "db-codex")
}
