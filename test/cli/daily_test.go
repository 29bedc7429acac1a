package cli

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

var typedTools = Script{
	Resources: true,
	Tools: []json.RawMessage{[]byte(`{"name": "echo", "description": "Echoes.", "inputSchema": {
	"type": "object", "required": ["id"], "properties": {
		"id": {"type": "string", "description": "Which one."}, "n": {"type": "integer"}, "tags": {"type": "array", "items": {"type": "number"}},
		"mode": {"$ref": "#/$defs/mode"}, "where": {"type": "object", "properties": {"x": {"type": "boolean"}}}},
	"$defs": {"mode": {"enum": ["fast", "slow"]}}}}`)},
}

func TestDescribeAndCallWithPairs(t *testing.T) {
	w := withFake(t, typedTools, harness.AllowAll)
	contains(t, w.run(done, "describe", "fake").stdout, "Resources", "Prompts",
		`mcp--fake--echo(id: string, n?: integer, tags?: number[], mode?: "fast" | "slow", where?: {x?: boolean})`)
	contains(t, w.run(done, "describe", echo).stdout, "Which one.", "call mcp--fake--echo id=…")
	file := filepath.Join(w.Dir, "id.txt")
	w.Write(file, "two\nlines")
	equal(t, "arguments",
		w.run(done, "call", echo, "id=007", "n=9007199254740993", "tags=1", "tags=2", `where={"x":true}`).stdout,
		`{"id":"007","n":9007199254740993,"tags":[1,2],"where":{"x":true}}`+"\n")
	equal(t, "a file", w.run(done, "call", echo, "id=@"+file).stdout, `{"id":"two\nlines"}`+"\n")

	refused := w.run(invalid, "call", echo, "n=1")
	equal(t, "stdout of an error", refused.stdout, "")
	contains(t, refused.stderr, "id")
	lacks(t, refused.stderr, `"status"`)
	equal(t, "as typed", w.run(done, "call", echo, "n=x", "--as-typed").stdout, `{"n":"x"}`+"\n")

	complete := func(args ...string) string {
		out, _ := w.Command(slices.Concat([]string{"__complete", "call"}, w.Flags(), args)...).Output()
		return string(out)
	}
	contains(t, complete(echo, ""), "id=\n", "mode=\n")
	contains(t, complete(echo, "mode="), "mode=fast\n")
}

func TestCompletionWritesNothing(t *testing.T) {
	w := withFake(t, Script{})
	out, _ := w.Command(slices.Concat([]string{"__complete", "describe"}, w.Flags(), []string{""})...).Output()
	contains(t, string(out), "fake\n")
	written, _ := os.ReadDir(w.State)
	equal(t, "files in the state folder", len(written), 0)
}

func TestResultsReachPipesAndFilesWhole(t *testing.T) {
	w := withFake(t, Script{Resources: true}, harness.AllowAll)
	equal(t, "bytes", len(w.run(done, "call", "fake__big", "bytes=300000").stdout), 300001)
	result := harness.JSON(M{"content": []M{{"type": "image", "mimeType": "image/png", "data": "AAEC"}}})
	folder := filepath.Join(w.Dir, "shots")
	for _, name := range []string{"result-1.png", "result-2.png"} {
		contains(t, w.run(done, "call", "fake__raw", "result="+result, "--save", folder, "--raw").stdout,
			`"data": "AAEC"`)
		equal(t, name, w.Read(filepath.Join(folder, name)), "\x00\x01\x02")
	}
	w.run(denied, "read", "fake", "fake://readme")
	contains(t, w.run(done, "read", "fake", "fake://readme", "--yes").stdout, "readme")

	cmd := w.Command(append([]string{"call", "fake__big", "bytes=3000000"}, w.Flags()...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	pipe, _ := cmd.StdoutPipe()
	equal(t, "the start's error", cmd.Start(), nil)
	pipe.Close()
	equal(t, "the end of a command whose reader has gone", []any{cmd.Wait(), stderr.String()}, []any{nil, ""})
}

func TestDebuggingAServerThatIsInNoFile(t *testing.T) {
	w := withFake(t, Script{
		Tools: []json.RawMessage{
			[]byte(`{"name": "a.b", "inputSchema": {"type": "object", "properties": {"l": {"type": "array"}}}}`),
		},
	})
	adhoc := "API_KEY=sk-0123456789abcdefgh " + harness.FakeServer + ` '{"stderr": "key $API_KEY\n"}'`
	contains(t, w.run(done, "describe", "--adhoc", adhoc).stdout, "  echo(")
	out := w.run(done, "call", "echo", "a=b", "--adhoc", adhoc, "--yes", "--verbose")
	equal(t, "result", out.stdout, `{"a":"b"}`+"\n")
	contains(t, out.stderr, `→ {`, `"tools/call"`, `← {`, "key ***")
	lacks(t, out.stderr, "sk-0123")
	equal(t, "starts of the configured server", len(w.Events("fake", "start")), 0)
	contains(t, w.run(done, "doctor", "fake").stdout, "OpenAI and Bedrock: a name", `the array l has no "items"`)
}

func TestSetChecksWhatItSaves(t *testing.T) {
	w := newWorld(t)
	w.Write(w.GlobalConfig, `{"mcpServers": {"fake": {"command": "x" /* mine */, "sandbox": true}}}`)
	for _, args := range [][]string{{"sandbox.network", "a.example", "b.example"}, {"env.PORT", "80"}, {"timeout", "5"}, {"shared", "workspace"}} {
		w.run(done, append([]string{"set", "fake"}, args...)...)
	}
	before := w.Read(w.GlobalConfig)
	contains(t, before, "/* mine */", `["a.example","b.example"]`, `"PORT": "80"`, `"timeout": 5`)
	contains(t, w.run(failed, "set", "fake", "timeout", "0").stderr, "from 1 to 3600")
	contains(t, w.run(failed, "set", "fake", "timeot", "9").stderr, `did you mean "timeout"`)
	contains(t, w.run(failed, "set", "lazy", "maybe").stderr, "true or false")
	equal(t, "the file", w.Read(w.GlobalConfig), before)
	w.run(done, "set", "fake", "timeout", "--unset")
	equal(t, "the default", w.run(done, "set", "fake", "timeout").stdout, "60\n")

	w.Project(M{"theirs": M{"command": "x"}})
	contains(t, w.run(failed, "set", "theirs", "env.API_KEY", "abc123def456").stderr, "secret set")
}

func TestRestartReachesRunningWindows(t *testing.T) {
	w := withFake(t, Script{})
	for range 2 {
		w.Start().AwaitState("fake", "connected")
	}
	w.run(done, "restart", "fake")
	w.AwaitEvents("fake", "start", 4)
	w.run(failed, "restart", "other")
}

func TestTheLogSaysWhatEachAgentDid(t *testing.T) {
	const key = "sk-0123456789abcdefgh"
	w := withFake(t, Script{}, harness.AllowAll, M{"env": M{"API_KEY": key}})
	w.asAgent("codex", "fake__echo")
	w.run(done, "call", echo, "path=first.txt")
	w.run(done, "set", "logContent", "true")
	follower := w.Command(append([]string{"log", "--follow", "--json", "-n", "1"}, w.Flags()...)...)
	pipe, _ := follower.StdoutPipe()
	equal(t, "the start's error", follower.Start(), nil)
	defer follower.Process.Kill() //nolint:errcheck // it runs until then
	lines := bufio.NewReader(pipe)
	earlier, _ := lines.ReadString('\n')
	w.run(done, "call", echo, "path=second.txt", "note="+key+strings.Repeat(" x", 5000))
	later, _ := lines.ReadString('\n')
	lacks(t, earlier+later, "first.txt", key)
	contains(t, later, `"agent":"terminal"`, w.Workspace, `"session":"`, "second.txt", `"tokens":`)
	equal(t, "a record is bounded", len(later) < 5000, true)

	equal(t, "records of codex", len(decode[[]M](t, w.run(done, "log", "--agent", "codex", "--since", "1h", "--json"))),
		1)
	equal(t, "records of another server", len(decode[[]M](t, w.run(done, "log", "--server", "other", "--json"))), 0)
	summary := words(w.run(done, "log", "--summary").stdout)
	contains(t, summary, "terminal 2 0 0", "codex 1 0 0", "fake 3 0 0", "big, crash")
	lacks(t, summary, "echo")
}

func TestRulesInLayers(t *testing.T) {
	w := withFake(t, Script{}, harness.AllowAll)
	w.Write(w.ProjectConfig,
		"{\n  // ours\n  \"mcpServers\": {\"fake\": {\"rules\": [{\"tool\": \"cr*\", \"action\": \"deny\"}]}}\n}\n")
	managed := filepath.Join(w.Dir, "policy.json")
	w.Write(managed, harness.JSON(
		M{"rules": []M{{"tool": "big", "action": "deny"}}, "allowedServers": []string{harness.FakeServer + " *"}}))
	w.Env = []string{"ROO_MCP_POLICY=" + managed}
	w.run(done, "rule", "add", "deny", "fake", echo, "--project", "--when", "path:under=/etc", "--reason", "Not there.")
	w.launching(done, []string{"add", "mine", "--local"}, harness.FakeServer, "{}")
	contains(t, words(w.run(done, "rule", "list").stdout), "1 deny * big managed "+managed+":1",
		"2 deny fake cr* project "+w.ProjectConfig+":3")

	sub := filepath.Join(w.Workspace, "src")
	w.Write(filepath.Join(sub, "main.go"), "")
	inSubfolder := func(args ...string) string {
		cmd := w.Command(append(args, "--config", w.GlobalConfig, "--state-dir", w.State)...)
		cmd.Dir = sub
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	contains(t, inSubfolder("call", "fake__crash", "--yes"), "deny")
	contains(t, inSubfolder("call", echo, "path=/etc/hosts", "--explain"), "deny", "project layer, at "+w.ProjectConfig)
	contains(t, words(inSubfolder("servers")), "mine local connected")
	w.run(denied, "call", "big", "--adhoc", harness.FakeServer+" {}", "--yes")
	contains(t, w.run(failed, "describe", "--adhoc", "sh -c true").stderr, "allowedServers")
	w.typing(`await mcp.call("mine", "big")`, denied, "run", "-", "--yes")

	contains(t, w.run(failed, "rule", "remove", "1").stderr, "managed")
	w.run(done, "rule", "remove", "3")
	w.run(done, "call", echo, "path=/etc/hosts")
	contains(t, w.Read(w.ProjectConfig), "// ours", "cr*")
}

func TestUnlessLiftsARule(t *testing.T) {
	w := withFake(t, Script{})
	w.run(done, "rule", "add", "deny", "fake", "echo", "--unless", "word:equals=tea")
	w.run(done, "call", echo, "word=tea", "--yes")
	w.run(denied, "call", echo, "word=coffee", "--yes")
}
