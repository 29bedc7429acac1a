package cli

import (
	"os"
	"path/filepath"
	"roo-mcp-sidecar/test/harness"
	"slices"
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
		{"gemini", ".gemini/settings.json", `{"mcp": {"allowed": ["roo"], "excluded": ["notes"]}}`,
			`{"mcp": {"allowed": ["roo"]}}`},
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

func TestAServerThatStaysIsGuardedWhenAnotherAgentFollowsLater(t *testing.T) {
	w := withAgents(t)
	w.Write(w.codex, "[mcp_servers.notes]\ncommand = 'x'\nenabled = false\n")
	w.run(done, "setup", "codex", "--yes")
	contains(t, w.run(done, "setup", "claude-code", "--yes").stdout, "Off for Codex")
	contains(t, w.asAgent("codex", "notes__echo", "--approval", "client"), "denied")
	contains(t, w.asAgent("claude-code", "notes__echo"), `"text":"{}"`)
}

func TestAProjectsEntryRestrictsOurCopyOfItsServer(t *testing.T) {
	w := newWorld(t)
	notes := w.Fake("notes", Script{})
	w.Global(M{"notes": w.Fake("notes", Script{}, harness.AllowAll)})
	copyWith := func(key string, tools ...string) string {
		return harness.JSON(
			M{"mcpServers": M{"memo": M{"command": notes["command"], "args": notes["args"], key: tools}}})
	}
	w.Write(filepath.Join(w.Workspace, ".claude", "settings.json"), `{"permissions": {"deny": ["mcp__memo__echo"]}}`)
	for _, c := range []struct{ agent, file, text string }{
		{"claude-code", ".mcp.json", copyWith("unused")},
		{"codex", ".codex/config.toml", "[mcp_servers.notes]\nenabled_tools = ['big']"},
		{"copilot", ".github/mcp.json", copyWith("tools", "big")},
		{"gemini", ".gemini/settings.json", copyWith("excludeTools", "echo")},
		{"gemini", ".gemini/settings.json", copyWith("includeTools", "big")},
	} {
		path := filepath.Join(w.Workspace, c.file)
		contains(t, w.asAgent(c.agent, "notes__echo"), `"text":"{}"`)
		w.Write(path, c.text)
		lacks(t, w.asAgent(c.agent, "notes__echo"), `"text":"{}"`)
		contains(t, w.asAgent("cursor", "notes__echo"), `"text":"{}"`)
		equal(t, "the removal's error", os.Remove(path), nil)
	}
}

func TestWhatAUserForbidsInTheAgentAfterSetupHolds(t *testing.T) {
	w := withAgents(t)
	w.setup(done, "--yes")
	contains(t, w.asAgent("claude-code", "notes__echo"), `"text":"{}"`)
	for _, settings := range []string{
		`{"permissions": {"deny": ["mcp__notes__echo"]}}`, `{"deniedMcpServers": [{"serverName": "notes"}]}`,
	} {
		w.Write(w.settings, settings)
		contains(t, w.asAgent("claude-code", "notes__echo"), "denied", "settings.json")
	}
}

func TestASubagentsRestrictionDoesNotLapse(t *testing.T) {
	const reviewer = "---\ndescription: Use when: reviewing\ndisallowedTools: Write, mcp__notes__echo\n---\nReview.\n"
	t.Run("before setup", func(t *testing.T) {
		w := withAgents(t)
		w.Write(filepath.Join(w.Home, ".claude", "agents", "reviewer.md"), reviewer)
		contains(t, w.setup(done, "--yes").stdout, "stays in Claude Code", "reviewer.md", "Off for Claude Code")
		contains(t, w.Read(w.claude), `"notes"`)
	})
	t.Run("after setup", func(t *testing.T) {
		w := newWorld(t)
		w.Global(M{"notes": w.Fake("notes", Script{}, harness.AllowAll)})
		w.Write(filepath.Join(w.Workspace, ".claude", "agents", "team", "reviewer.md"), reviewer)
		w.Write(filepath.Join(w.Workspace, ".opencode", "agent", "reviewer.md"),
			"---\ntools:\n  notes_echo: false\n---\n")
		contains(t, w.asAgent("claude-code", "notes__echo"), "approval")
		contains(t, w.asAgent("opencode", "notes__echo"), "approval")
		equal(t, "calls", len(w.Events("notes", "tools/call")), 0)
		contains(t, w.asAgent("codex", "notes__echo"), `"text":"{}"`)
	})
}

func TestUndoTakesBackWhatSetupAllowed(t *testing.T) {
	for name, undo := range map[string][]string{
		"all": {"setup", "--undo"}, "one": {"setup", "claude-code", "--undo"}, "connect": {"connect", "claude-code", "--undo"},
	} {
		t.Run(name, func(t *testing.T) {
			w := withAgents(t)
			w.setup(done, "--yes")
			w.run(done, "set", "notes", "timeout", "99") // so that the entry stays
			w.run(done, append(undo, "--yes")...)
			w.Write(w.settings, `{}`)
			w.setup(done, "--yes")
			contains(t, w.asAgent("claude-code", "notes__echo"), "needs your approval")
		})
	}
}

func TestAProjectsServerHidesNoOtherAgentsServer(t *testing.T) {
	for name, runs := range map[string][][]string{
		"together": {{"claude-code", "codex"}}, "one after the other": {{"claude-code"}, {"codex"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := withAgents(t)
			local := M{"mcpServers": M{"db": w.Fake("local-db", Script{})}}
			w.Write(w.claude, harness.JSON(M{"projects": M{w.Workspace: local}}))
			for i, agents := range runs {
				args := slices.Concat([]string{"setup", "--yes"}, agents, w.Flags())
				if i > 0 {
					args = append(args, "--workspace", t.TempDir())
				}
				equal(t, "setup's error", w.Command(args...).Run(), nil)
			}
			for _, server := range []string{"db", "db-codex", "db-claude"} {
				w.asAgent("codex", server+"__echo", "--approval", "client")
			}
			equal(t, "calls to Codex's own", len(w.Events("codex-db", "tools/call")), 1)
			equal(t, "calls to the project's", len(w.Events("local-db", "tools/call")), 1)
		})
	}
}

func TestAServerThatAProjectReplacedStaysOffThere(t *testing.T) {
	w := withAgents(t)
	w.Write(w.claude, harness.JSON(M{
		"mcpServers": M{"db": w.Fake("live-db", Script{})},
		"projects":   M{w.Workspace: M{"mcpServers": M{"db": w.Fake("test-db", Script{})}}},
	}))
	contains(t, w.run(done, "setup", "claude-code", "--yes").stdout, "where db-claude replaced it")
	contains(t, w.asAgent("claude-code", "db__echo", "--approval", "client"), "denied")
	contains(t, w.asAgent("claude-code", "db-claude__echo", "--approval", "client"), `"text":"{}"`)
	equal(t, "calls to the project's", len(w.Events("test-db", "tools/call")), 1)
}

func TestWhatOneProjectAllowedStaysInThatProject(t *testing.T) {
	w := withAgents(t)
	notes := w.Fake("notes", Script{})
	w.Write(w.claude, harness.JSON(M{
		"mcpServers": M{"notes": notes}, "projects": M{w.Workspace: M{"mcpServers": M{"memo": notes}}},
	}))
	w.Write(w.settings, `{"permissions": {"allow": ["mcp__memo__echo"]}}`)
	w.run(done, "setup", "claude-code", "--yes")
	contains(t, w.asAgent("claude-code", "notes__echo"), `"text":"{}"`)
	lacks(t, w.Read(w.GlobalConfig), `"allow"`)
}

func TestAnEntryThatAProjectBuildsOnStaysInCodex(t *testing.T) {
	w, project := withAgents(t), t.TempDir()
	w.Write(w.codex, w.Read(w.codex)+"[projects."+harness.JSON(project)+"]\ntrust_level = 'trusted'\n")
	w.Write(filepath.Join(project, ".codex", "config.toml"), "[mcp_servers.notes]\nenabled = false\n")
	contains(t, w.setup(done, "--yes").stdout, "merges the entry in", "Off for Codex")
	contains(t, w.Read(w.codex), "[mcp_servers.notes]")
	lacks(t, w.Read(w.codex), "[mcp_servers.db]")
}

func TestAServerThatCanMoveAtLastIsNoLongerOff(t *testing.T) {
	w := withAgents(t)
	w.Write(w.settings, `{"hooks": {"PreToolUse": [{"matcher": "mcp__notes__.*"}]}}`)
	w.setup(done, "--yes")
	w.Write(w.settings, `{}`)
	contains(t, w.setup(done, "--yes").stdout, "No longer off for Claude Code")
	contains(t, w.asAgent("claude-code", "notes__echo", "--approval", "client"), `"text":"{}"`)
}

func TestWhatOpencodeForbidsOnlySomeAgentsPrompts(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"notes": w.Fake("notes", Script{}, harness.AllowAll)})
	for settings, want := range map[string]string{
		`{"agent": {"plan": {"tools": {"notes_big": false}}}}`:                      `"text":"{}"`,
		`{"agent": {"plan": {"tools": {"notes_echo": false}}}}`:                     "approval",
		`{"tools": {"notes*": false}, "agent": {"m": {"tools": {"notes*": true}}}}`: "approval",
	} {
		w.Write(filepath.Join(w.Workspace, "opencode.json"), settings)
		contains(t, w.asAgent("opencode", "notes__echo"), want)
	}
}
