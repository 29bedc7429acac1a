package cli

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"roo-mcp-sidecar/test/harness"
)

// agentsWorld has Claude Code and Codex, each with servers of its own. Both have "notes".
type agentsWorld struct {
	world
	claude, settings, codex string
}

func withAgents(t *testing.T) agentsWorld { return addAgents(newWorld(t)) }

func addAgents(base world) agentsWorld {
	w := agentsWorld{world: base}
	w.claude, w.settings = filepath.Join(w.Home, ".claude.json"), filepath.Join(w.Home, ".claude", "settings.json")
	w.codex = filepath.Join(w.Home, ".codex", "config.toml")
	w.Env = []string{"NOTES_TOKEN=tok-0123456789"}
	notes := w.Fake("notes", Script{}, M{"env": M{"NOTES_TOKEN": "${NOTES_TOKEN}"}})
	w.Write(w.claude, harness.JSON(M{"theme": "dark", "mcpServers": M{
		"notes":  notes,
		"db":     w.Fake("claude-db", Script{}),
		"broken": w.Fake("broken", Script{ExitAtStart: 1, Stderr: "no luck\n"}),
	}}))
	w.Write(w.settings, `{"permissions": {"deny": ["mcp__notes__crash", "Bash(rm *)"], "allow": ["mcp__notes__echo"]}}`)
	table := func(name string, entry M, rest string) string {
		return fmt.Sprintf("\n[mcp_servers.%s]\ncommand = %s\nargs = %s\n%s",
			name, harness.JSON(entry["command"]), harness.JSON(entry["args"]), rest)
	}
	w.Write(w.codex, "# mine\nmodel = \"m\"\n"+
		table("notes", notes, "env_vars = [\"NOTES_TOKEN\"]\ndisabled_tools = [\"big\"]\n")+
		table("db", w.Fake("codex-db", Script{}), "")+
		"\n[projects.\"/home/me/Acme, Inc/app\"]\ntrust_level = \"trusted\"\n")
	return w
}

func (w agentsWorld) files() []string {
	return []string{w.Read(w.claude), w.Read(w.settings), w.Read(w.codex)}
}

func (w agentsWorld) setup(code int, args ...string) output {
	w.T.Helper()
	return w.run(code, append([]string{"setup", "claude-code", "codex"}, args...)...)
}

// asAgent makes one call through the gateway, as an agent that nobody can ask.
func (w world) asAgent(agent, tool string, flags ...string) string {
	cmd := w.Command(slices.Concat([]string{"gateway", "--agent", agent}, w.Flags(), flags)...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		w.T.Fatal(err)
	}
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25",`+
		`"capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	fmt.Fprintf(in, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":%q}}`+"\n", tool)
	replies := bufio.NewReader(out)
	greeting, _ := replies.ReadString('\n')
	result, _ := replies.ReadString('\n')
	in.Close()
	_ = cmd.Wait()
	return greeting + result
}

func (w agentsWorld) expectMoved() {
	w.T.Helper()
	t := w.T
	lacks(t, w.Read(w.claude)+w.Read(w.codex), `"notes"`, "mcp_servers.notes", `"db"`, "mcp_servers.db")
	contains(t, w.Read(w.claude), `"broken"`, `"theme"`, `"--agent"`, `"claude-code"`)
	contains(t, w.Read(w.codex), "# mine", "Acme, Inc", `"NOTES_TOKEN"`, "tool_timeout_sec = 3600",
		`approval_mode = "approve"`)
	contains(t, w.Read(w.settings), `"mcp__roo"`)
	contains(t, w.asAgent("claude-code", "notes__echo"), `"text":"{}"`)
	contains(t, w.asAgent("codex", "notes__echo"), "needs your approval")
	contains(t, w.run(denied, "call", "notes__crash", "--yes").stderr, "deny crash")
	contains(t, w.run(denied, "call", "notes__big", "--yes").stderr, "deny big")
}

func TestSetupMovesEachServerOnceAndUndoesIt(t *testing.T) {
	w := withAgents(t)
	before := w.files()
	contains(t, w.setup(done, "--dry-run").stdout, "db-codex", "Rule for every agent: deny crash",
		"Rule for claude-code: allow echo")
	w.typing("n\n", denied, "setup", "codex")
	equal(t, "files after a refusal", w.files(), before)
	equal(t, "starts so far", len(w.Events("notes", "start")), 0)

	contains(t, w.setup(done, "--yes", "--share", "notes").stdout, "stays in Claude Code: It did not start", "no luck")
	starts := len(w.Events("notes", "start"))
	equal(t, "states", decode[harness.List](t, w.run(done, "servers", "--json")).States(),
		"db:idle notes:idle db-codex:idle")
	equal(t, "starts to list its tools", len(w.Events("notes", "start")), starts)
	contains(t, w.run(done, "status").stdout, "No shared server")
	t.Cleanup(func() { w.Run("", "stop") })
	equal(t, "shared", w.run(done, "set", "notes", "shared").stdout, "\"workspace\"\n")
	w.expectMoved()

	w.run(done, "setup", "--undo", "--yes")
	equal(t, "files", w.files(), before)
	equal(t, "our config exists", exists(w.GlobalConfig), false)
	contains(t, w.run(done, "setup", "--undo").stdout, "nothing to undo")
}

func TestUndoKeepsWhatOthersHaveChanged(t *testing.T) {
	w := withAgents(t)
	w.setup(done, "--yes")
	late := `"late": ` + harness.JSON(w.Fake("late", Script{}))
	w.Write(w.claude, strings.Replace(w.Read(w.claude), `"broken"`, late+`, "broken"`, 1))
	w.Write(w.codex, w.Read(w.codex)+"\n[projects.\"/new, one\"]\ntrust_level = \"trusted\"\n")
	w.Write(w.settings, strings.Replace(w.Read(w.settings), `"Bash(rm *)"`, `"Bash(sudo *)"`, 1))
	w.launching(done, []string{"add", "mine"}, harness.FakeServer)
	contains(t, w.run(done, "doctor").stdout, "It runs these servers by itself: late")
	contains(t, w.setup(done, "--yes").stdout, "late: ")
	lacks(t, w.Read(w.claude), `"late"`)

	// Disconnecting must not leave an agent with no servers at all.
	w.run(done, "connect", "claude-code", "--undo", "--yes")
	contains(t, w.Read(w.claude), `"late"`, `"notes"`, `"db"`, "${NOTES_TOKEN}")
	contains(t, w.Read(w.GlobalConfig), `"notes"`)
	w.run(done, "setup", "--undo", "--yes")
	contains(t, w.Read(w.codex), "[mcp_servers.notes]", "[mcp_servers.db]", "/new, one", "Acme, Inc")
	contains(t, w.Read(w.settings), "sudo", "mcp__notes__echo")
	lacks(t, strings.Join(w.files(), ""), "gateway", "mcp__roo")
	equal(t, "our servers", decode[harness.List](t, w.run(done, "servers", "--json")).States(), "mine:connected")
}

// Setup takes a lock before each write. Holding one stops it just before that step, where it is then killed.
func TestSetupThatIsKilledAtAnyStepLosesNothing(t *testing.T) {
	for step := range 5 {
		for _, next := range []string{"--undo", "again"} {
			t.Run(fmt.Sprint(step, next), func(t *testing.T) {
				w := withAgents(t)
				before := w.files()
				files := []string{w.GlobalConfig, w.claude, w.settings, w.codex}
				locked := "file:setup/journal.json"
				if step > 0 {
					locked = "config:" + files[step-1]
				}
				w.Write(filepath.Join(w.State, "locks", "folder"), "")
				lock := flock.New(
					filepath.Join(w.State, "locks", fmt.Sprintf("%.12x.lock", sha256.Sum256([]byte(locked)))))
				equal(t, "the lock's error", lock.Lock(), nil)
				cmd := w.Command(append([]string{"setup", "claude-code", "codex", "--yes"}, w.Flags()...)...)
				equal(t, "the start's error", cmd.Start(), nil)
				harness.Eventually(t, "the step before", func() bool {
					if step < 2 {
						return exists(filepath.Join(w.State, "bin", "version"))
					} else if step == 2 {
						return len(w.Events("codex-db", "tools/list")) > 0 &&
							!strings.Contains(w.Read(w.GlobalConfig), "broken")
					}
					return w.Read(files[step-2]) != before[step-3]
				})
				_ = cmd.Process.Kill()
				_ = cmd.Wait()
				lock.Close()
				if next == "again" {
					w.setup(done, "--yes")
					w.expectMoved()
				}
				w.run(done, "setup", "--undo", "--yes")
				equal(t, "files", w.files(), before)
			})
		}
	}
}

func TestSetupLeavesWhatItCannotMoveSafely(t *testing.T) {
	w := withAgents(t)
	other := filepath.Join(w.Dir, "other")
	w.Write(filepath.Join(other, ".claude", "settings.json"), `{"permissions": {"deny": ["mcp__notes__env"]}}`)
	projects := harness.JSON(M{other: M{}, w.Workspace: M{"mcpServers": M{"private": w.Fake("private", Script{})}}})
	w.Write(w.claude, `{"history": "`+strings.Repeat("x", 6<<20)+`", "projects": `+projects+","+w.Read(w.claude)[1:])
	w.Write(w.settings, `{"hooks": {"PreToolUse": [{"matcher": "mcp__db__.*"}]}}`)
	tracked := filepath.Join(w.Workspace, ".mcp.json")
	w.Write(tracked, harness.JSON(M{"mcpServers": M{"team": w.Fake("team", Script{})}}))
	if out, err := exec.Command("sh", "-c", `cd "$0" && git init -q && git add .`, w.Workspace).
		CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	before := w.Read(tracked)
	contains(t, w.run(done, "connect", "claude-code", "--dry-run").stderr, "+(a line of ")
	contains(t, w.run(done, "setup", "claude-code", "--yes").stdout, "Git tracks its file", `matches "mcp__db__.*"`)
	equal(t, "the tracked file, and starts of its server", []any{w.Read(tracked), len(w.Events("team", "start"))},
		[]any{before, 0})
	contains(t, words(w.run(done, "servers").stdout), "private local idle", "notes global idle")
	equal(t, "the project has a file of ours", exists(w.ProjectConfig), false)
	w.run(done, "call", "notes__env", "--yes")
	w.Workspace = other
	w.run(denied, "call", "notes__env", "--yes")
}

func TestSetupKnowsEachClientsHabits(t *testing.T) {
	w := newWorld(t)
	file := func(name string) string { return filepath.Join(w.Home, name) }
	on, off := w.Fake("on", Script{}), w.Fake("off", Script{})
	w.Write(file(".gemini/settings.json"),
		harness.JSON(M{"mcp": M{"allowed": []string{"on", "off"}}, "mcpServers": M{"on": on, "off": off}}))
	w.Write(file(".gemini/mcp-server-enablement.json"), `{"off": {"enabled": false}}`)
	w.Write(file(".config/opencode/opencode.json"), harness.JSON(M{
		"mcp": M{
			"servers": M{
				"off": M{"type": "local", "command": append([]string{harness.FakeServer}, off["args"].([]string)...)},
			},
		},
		"permissions": []M{{"action": "off_cr*", "resource": "*", "effect": "deny"}},
	}))
	w.Write(file(".config/Code - Insiders/User/mcp.json"), harness.JSON(M{"servers": M{"on": on}}))
	w.Write(file(".config/devin/mcp_config.json"), "{}")
	w.Write(file(".cline/data/settings/cline_mcp_settings.json"), "")
	w.run(done, "setup", "gemini", "opencode", "vscode", "windsurf", "cline", "--yes")

	contains(t, words(w.Read(file(".gemini/settings.json"))), `"roo"]`, `"--servers=off,on"`, `"off":`)
	contains(t, w.asAgent("gemini", "off__echo", "--approval", "client"), "deny")
	contains(t, w.asAgent("opencode", "off__crash", "--approval", "client"), "deny cr*")
	contains(t, words(w.Read(file(".config/opencode/opencode.json"))), `"request": 3600000`)
	contains(t, w.Read(file(".copilot/mcp-config.json")), "gateway", "vscode")
	contains(t, w.Read(file(".config/devin/mcp_config.json")), "gateway")
	contains(t, w.Read(file(".cline/data/settings/cline_mcp_settings.json")), `"editor"`)
	equal(t, "a folder for another VS Code exists", exists(file(".config/Code")), false)
	equal(t, "states", decode[harness.List](t, w.run(done, "servers", "--json")).States(), "on:idle off:idle")
}

func TestAnAgentIsToldWhatIsWaiting(t *testing.T) {
	w := withFake(t, Script{}, M{"env": M{"KEY": "${secret:FAKE_KEY}"}})
	w.Project(M{"theirs": w.Fake("theirs", Script{})})
	greeting, result, _ := strings.Cut(w.asAgent("codex", "list_waiting_mcp_servers"), "\n")
	contains(t, greeting, `theirs\" needs consent: `+"`roo-mcp-sidecar trust`")
	contains(t, result, "roo-mcp-sidecar trust", "roo-mcp-sidecar secret set FAKE_KEY")
}

func TestSetupCanSwitchOnLogContent(t *testing.T) {
	w := withAgents(t)
	w.setup(done, "--yes", "--log-content")
	w.run(done, "call", "notes__echo", "word=tea", "--yes")
	contains(t, w.run(done, "log", "--json").stdout, "tea")
	w.run(done, "set", "lazy", "true")
	w.run(done, "setup", "--undo", "--yes")
	contains(t, w.run(done, "set").stdout, `"logContent": false`, `"lazy": true`)
}

func TestSetupAddsNoSecondEntryAroundLimitsMadeHere(t *testing.T) {
	w := withAgents(t)
	w.setup(done, "--yes")
	w.run(done, "set", "notes", "sandbox", "true")
	w.run(done, "set", "notes", "enabledTools", "echo")
	contains(t, w.setup(done, "--undo", "--yes").stderr, "stay in our config", "notes")
	lacks(t, w.setup(done, "--dry-run").stdout, "notes-claude", "notes-codex")
	lacks(t, w.run(done, "import", "--dry-run").stdout, "notes-claude", "notes-codex")
}

func TestASandboxsPlaceholdersAreNoRepositoryAndNoAgent(t *testing.T) {
	w := withAgents(t)
	w.Write(filepath.Join(w.Workspace, ".roo", "mcp.json"), `{"rules": [{"tool": "echo", "action": "deny"}]}`)
	inner := filepath.Join(w.Workspace, "inner")
	for _, folder := range []string{w.Home + "/.git", w.Home + "/.cursor", inner + "/.git"} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	lacks(t, w.run(done, "setup", "--dry-run").stdout, "git tracks", "Cursor")
	contains(t, w.run(done, "rule", "list", "--workspace", inner).stdout, "echo")
}
