package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestBadCommandLines(t *testing.T) {
	w := newWorld(t)
	for line, want := range map[string]string{
		"server": "servers", "servers --nope": "--nope", "call": "arg", "tools --format yaml": "anthropic",
		"gateway --approval never": "ask, client", "schema other": "other", "secret get": "get",
		"log -n -1": "--limit", "trust --revoke one": "whole workspace", "servers --wait 5": "unit",
	} {
		out := w.run(usage, strings.Fields(line)...)
		contains(t, out.stderr, want, "--help")
		equal(t, "stdout of "+line, out.stdout, "")
	}
	contains(t, w.run(failed, "servers", "--workspace", "absent").stderr, "absent is not a folder")
}

func TestCommandsThatNeedNoServer(t *testing.T) {
	w := newWorld(t)
	contains(t, w.run(done, "--version").stdout, "roo-mcp-sidecar version")
	contains(t, harness.JSON(decode[M](t, w.run(done, "schema"))), "mcpServers")
	contains(t, harness.JSON(decode[M](t, w.run(done, "schema", "protocol"))), "tools/call")
	contains(t, w.run(done, "servers").stderr, "No servers yet", w.GlobalConfig)
	equal(t, "an empty log", w.run(done, "log", "--json").stdout, "[]\n")
	for _, args := range [][]string{{}, {"serve"}, {"gateway"}} {
		equal(t, "output without input", w.run(done, args...).stdout, "")
	}
}

func TestServersAndDoctor(t *testing.T) {
	w := withFake(t, Script{})
	contains(t, w.run(done, "doctor").stdout, "ok   fake (global): connected")
	w.Global(M{
		"fake": w.Fake("fake", Script{}), "off": w.Fake("off", Script{}, M{"disabled": true}),
		"missing": M{"command": "no-such-program"}, "wrong": M{"args": []string{}},
	})
	out := w.run(done, "servers")
	contains(t, words(out.stdout), "fake global connected 13", "off global disabled", "wrong global invalid")
	contains(t, out.stderr, "no-such-program")
	equal(t, "state", decode[harness.List](t, w.run(done, "servers", "--json")).Find("fake").State, "connected")
	contains(t, w.run(failed, "doctor").stdout, "FAIL missing", "FAIL wrong")
	equal(t, "health", decode[M](t, w.run(failed, "doctor", "--json"))["healthy"], false)
	for _, start := range w.AwaitEvents("fake", "start", 5) {
		equal(t, "a server left running", harness.Alive(start.Pid), false)
	}
}

func TestWaitIsBounded(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"stuck": w.Fake("stuck", Script{StartAfter: filepath.Join(w.Dir, "never")})})
	contains(t, w.run(done, "servers", "--wait", "10ms").stderr, "stuck: still starting")
}

func TestAnUnreadableFileFailsButTheOtherStillWorks(t *testing.T) {
	w := withFake(t, Script{}, harness.AllowAll)
	w.Write(w.ProjectConfig, "{\n  \"mcpServers\": oops")
	for _, command := range []string{"servers", "tools", "trust"} {
		contains(t, w.run(failed, command).stderr, w.ProjectConfig+":2")
	}
	equal(t, "problems", len(decode[harness.List](t, w.run(failed, "servers", "--json")).Problems), 1)
	contains(t, w.run(denied, "call", echo).stderr, "cannot be read, so every call needs approval")
	equal(t, "result", w.run(done, "call", echo, "--yes").stdout, "{}\n")
}

func TestTools(t *testing.T) {
	w := newWorld(t)
	w.Global(
		M{"fake": w.Fake("fake", Script{}, M{"disabledTools": []string{"crash"}}), "other": w.Fake("other", Script{})})
	out := w.run(done, "tools", "--servers", "fake")
	contains(t, words(out.stdout), echo+" The echo tool.")
	lacks(t, out.stdout, "crash", "other")
	contains(t, out.stderr, "Tools: 12.")
	contains(t, w.run(failed, "tools", "--servers", "fkae").stderr, `"fkae"`)

	equal(t, "tools", decode[harness.Definitions](t, w.run(done, "tools", "--json")).ToolCount, 25)
	contains(t, w.run(done, "tools", "--json", "--format", "anthropic", "--separator", "__").stdout, "input_schema",
		"mcp__fake__echo")
	lacks(t, w.run(done, "tools", "--json", "--discovery", "search").stdout, echo)

	contains(t, strings.Fields(w.run(done, "tools", "flooding").stdout)[0], "--flood")
	contains(t, harness.JSON(decode[M](t, w.run(done, "tools", "flood", "--json"))["matches"]), "mcp--fake--flood")
	contains(t, w.run(done, "tools", "zzzqqq").stderr, "No tool matches")
}

func TestCallAsks(t *testing.T) {
	w := withFake(t, Script{})
	contains(t, w.typing("n\n", denied, "call", echo, `{"path":"x"}`).stderr, `"echo"`, `"fake"`, `"path": "x"`,
		"Allow?")
	w.typing("\n", denied, "call", echo)
	contains(t, w.run(denied, "call", echo).stderr, "--yes")
	equal(t, "calls", w.calls(), 0)
	w.typing("Y\r\n", done, "call", echo)
	w.run(done, "call", echo, "--yes")
	w.typing("always\n", done, "call", echo)
	equal(t, "a question once it is always allowed", w.run(done, "call", echo).stderr, "")

	log := words(w.run(done, "log").stdout)
	contains(t, log, "fake echo - denied", "fake echo user completed", "fake echo --yes completed",
		"fake echo alwaysAllow completed")
	last := decode[[]M](t, w.run(done, "log", "-n", "1", "--json"))
	equal(t, "records", len(last), 1)
	contains(t, harness.JSON(last), "alwaysAllow")
}

func TestCallOutcomes(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"fake": w.Fake("fake", Script{Resources: true}), "idle": w.Fake("idle", Script{})})
	const exact = `{"z":9007199254740993,"a":"é"}`
	equal(t, "stdout", w.run(done, "call", "-y", echo, exact).stdout, exact+"\n")
	equal(t, "from a file with a BOM", w.typing("\ufeff"+exact+"\r\n", done, "call", "-y", echo, "-").stdout,
		exact+"\n")
	equal(t, "as JSON", decode[harness.Outcome](t, w.run(done, "call", "-y", "--json", echo, exact)).Text, exact)
	contains(t, w.run(done, "call", "-y", "access_mcp_resource", `{"server_name":"fake","uri":"fake://readme"}`).stdout,
		"contents of")
	equal(t, "starts of a server that was not needed", len(w.Events("idle", "start")), 0)

	contains(t, w.run(failed, "call", "-y", "mcp--fake--crash", `{"stderr":"out of luck"}`).stderr, "out of luck")
	contains(t, w.run(invalid, "call", "-y", "mcp--fake--absent").stderr, "echo")
	contains(t, w.run(invalid, "call", "-y", echo, "[1]").stderr, "object")
	equal(t, "status", decode[harness.Outcome](t, w.run(denied, "call", "--json", echo)).Status, "denied")
	w.run(denied, "call", "-y", "create_mcp_server",
		`{"name":"made","command":"sh","files":[{"path":"a","content":""}]}`)
}

func TestServerTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\x07\u009b2Jz"
	w := newWorld(t)
	tool := json.RawMessage(harness.JSON(M{"name": "say" + hostile, "description": hostile + "\nforged row"}))
	w.Global(M{
		"fake": w.Fake("fake", Script{}), "odd" + hostile: w.Fake("odd", Script{Tools: []json.RawMessage{tool}}),
		"dying": w.Fake("dying", Script{Stderr: hostile, ExitAtStart: 1}),
	})
	w.Project(M{hostile: M{"command": hostile}})
	source := filepath.Join(w.Dir, "source.json")
	w.Write(source, harness.JSON(M{"mcpServers": M{hostile: M{"command": hostile}}}))
	result := harness.JSON(M{"result": M{"content": []M{{"type": "text", "text": hostile}}}})
	for _, args := range [][]string{
		{"servers"}, {"servers", "--json"}, {"tools"}, {"doctor"}, {"trust"}, {"import", source, "--dry-run"},
		{"call", "-y", "mcp--fake--raw", result}, {"call", "use_mcp_tool", harness.JSON(M{"server_name": "odd" + hostile, "tool_name": "say" + hostile})}, {"log"},
	} {
		stdout, stderr, _ := w.Run("", args...)
		contains(t, stdout+stderr, "2Jz")
		lacks(t, stdout+stderr, "\x1b", "\x07", "\u009b", "\nforged")
	}
	equal(t, "the text in JSON",
		decode[harness.Outcome](t, w.run(done, "call", "-y", "--json", "mcp--fake--raw", result)).Text, hostile)
}

func TestTrust(t *testing.T) {
	w := newWorld(t)
	w.Project(M{"fake": w.Fake("fake", Script{}, harness.AllowAll), "other": w.Fake("other", Script{})})
	contains(t, w.typing("n\n", denied, "trust").stderr, harness.FakeServer, "without asking")
	contains(t, w.run(denied, "trust").stderr, "--yes")
	w.run(failed, "trust", "absent")
	contains(t, w.run(done, "servers").stderr, "roo-mcp-sidecar trust")
	equal(t, "starts", len(w.Events("fake", "start")), 0)

	equal(t, "result", decode[M](t, w.typing("y\n", done, "trust", "fake", "--json")), M{"consented": []string{"fake"}})
	contains(t, words(w.run(done, "servers").stdout), "fake project connected", "other project needs-consent")
	w.run(done, "trust", "--revoke")
	contains(t, words(w.run(done, "servers").stdout), "fake project needs-consent")
}

func TestTheCurrentFolderIsTheWorkspace(t *testing.T) {
	w := newWorld(t)
	w.Project(M{"here": w.Fake("here", Script{})})
	cmd := w.Command("servers")
	cmd.Dir = w.Workspace
	out, err := cmd.Output()
	equal(t, "error", err, nil)
	contains(t, words(string(out)), "here project")
}

func TestSecrets(t *testing.T) {
	w := withFake(t, Script{}, M{"env": M{"KEY": "${secret:KEY}"}})
	contains(t, w.typing("\n", failed, "secret", "set", "KEY").stderr, "empty")
	w.typing("s3cr3t-value\r\n", done, "secret", "set", "KEY")
	contains(t, w.run(done, "call", "-y", "mcp--fake--env").stdout, `"KEY=s3cr3t-value"`)
	lacks(t, w.run(done, "servers", "--json").stdout, "s3cr3t-value")
	equal(t, "result", decode[M](t, w.run(done, "secret", "delete", "KEY", "--json")), M{})
	contains(t, w.run(done, "servers").stdout, "needs-secret")
}

// The sign-in itself is in test/remote.
func TestSignInNeedsARemoteServer(t *testing.T) {
	w := withFake(t, Script{})
	for _, command := range []string{"login", "logout"} {
		contains(t, w.run(failed, command, "absent").stderr, "absent")
		contains(t, w.run(failed, command, "fake").stderr, "fake")
	}
}
