package protocol

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

const runScript = "run_mcp_script"

func code(text string) M { return M{"code": text} }

func sentCalls(w *harness.World) int { return len(w.Events("fake", "tools/call")) }

func TestScriptsAreOfferedOnRequest(t *testing.T) {
	_, s := startWith(t, Script{Tools: tools(`{"name":"total","description":"Totals an order.",
		"inputSchema":{"properties":{"id":{"type":"integer","description":"Its number."}},"required":["id"]},
		"outputSchema":{"properties":{"sum":{"type":"number"}}}}`)})
	search := func() string { return s.Expect("completed", "search_mcp_tools", M{"query": "order"}) }
	equal(t, "offered without approval", slices.Contains(s.Definitions().Names(), runScript), false)
	contains(t, search(), `"input_schema"`)

	equal(t, "offered", slices.Contains(s.Definitions(M{"scripts": true}).Names(), runScript), true)
	contains(t, search(), "Totals an order.",
		`mcp.call("fake", "total", {id: number /* Its number. */}) → data: {sum?: number}`)
	var system struct{ Text string }
	s.Must("prompt/system", M{"scripts": true}, &system)
	contains(t, system.Text, runScript, `mcp.call("fake", "total", {id: number}) → data: {sum?: number}`)
	equal(t, "found by a script", s.Expect("completed", runScript, code(
		`const [{server, tool, inputSchema, outputSchema}] = await mcp.search("order"); return [server, tool, inputSchema.required, Object.keys(outputSchema.properties)]`,
	)), `["fake","total",["id"],["sum"]]`)
}

func TestASearchThatFindsNothingLeadsOn(t *testing.T) {
	_, s := startWith(t, Script{Tools: named("alpha", "beta", "gamma")}, M{"disabledTools": []string{"gamma"}})
	s.Settled()
	contains(t, s.Expect("completed", "search_mcp_tools", M{"query": "zebra"}), "No tool matches", "server_name",
		`"fake" (2)`)
	listed := s.Expect("completed", "search_mcp_tools", M{"server_name": "fake"})
	contains(t, listed, "alpha", "beta")
	lacks(t, listed, "gamma")
	contains(t, s.Expect("invalid", "search_mcp_tools", M{"server_name": "fake"}, M{"servers": []string{}}),
		"unknown_server")
	contains(t, s.Expect("invalid", "search_mcp_tools", M{}), "query")
}

func TestAScriptWorksOnWholeResults(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll)
	equal(t, "text", s.Expect("completed", runScript, code("```js\n"+`
		const {text} = await mcp.call("fake", "big", {bytes: 300000})
		const {data} = await mcp.call("fake", "echo", {z: 9007199254740993n, a: 1})
		console.log(text.length, typeof data.z)
		return data`+"\n```"), M{"executionId": "e"}), "300000 bigint\n"+`{"z":9007199254740993,"a":1}`)
	equal(t, "an inner call's statuses", statuses(t, s, "e.1"), []string{"started", "output", "completed"})
	if size := len(s.Transcript()); size > 100_000 {
		t.Errorf("the host was sent %d bytes", size)
	}
	log, _, _ := w.Run("", "log")
	contains(t, log, "big", "echo", runScript)

	long := s.Call(runScript, code(`for (let n = 0; n < 20000; n++) console.log("Row", n)`))
	if !regexp.MustCompile(`Row 19999\n\n\[.*read_mcp_output.*\]$`).MatchString(long.Text) {
		t.Errorf("it ends in %q", long.Text[len(long.Text)-400:])
	}
	contains(t, s.Expect("completed", "read_mcp_output", M{"file": long.OutputFile, "search": "row 12345"}),
		": Row 12345\n", "1 place(s)")
}

func TestAScriptsCallsTakeTheOnePath(t *testing.T) {
	w, s := startWith(t, Script{Tools: tools(`{"name":"echo","inputSchema":{"properties":{"n":{"type":"integer"}}}}`)},
		allowAll)
	outcome := s.Call(runScript, code(`
		const tried = [["fake", "echo", {n: "x"}], ["fake", "none"], ["", "create_mcp_server"], ["", "run_mcp_script", {code: ""}]]
		const refused = await Promise.all(tried.map(call => mcp.call(...call).catch(error => error.status)))
		return [refused, (await mcp.call("fake", "echo", {n: "3"})).data, await mcp.call("fake", "none").catch(() => 0)]`), M{"taskId": "t"})
	value, note, _ := strings.Cut(outcome.Text, "\n\n")
	contains(t, note, "5 of the script's 6 call(s) failed")
	equal(t, "outcome", []any{value, outcome.ConsecutiveMistakes},
		[]any{`[["invalid","invalid","invalid","invalid"],{"n":3},0]`, 0})
	contains(t, s.Expect("error", runScript, code(`await mcp.call("fake", "echo")`), M{"servers": []string{"other"}}),
		"unknown_server", "line 1")
	equal(t, "mistakes", s.Call(runScript, code("let let"), M{"taskId": "t"}).ConsecutiveMistakes, 1)
	equal(t, "calls", sentCalls(w), 1)
}

func TestAScriptsPromptsComeOneAtATime(t *testing.T) {
	w, s := startWith(t, Script{})
	s.Hold("askApproval")
	const eight = `await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map(n => mcp.call("fake", n % 2 ? "echo" : "env")))`
	id := s.StartCall(runScript, code(eight), M{"executionId": "e"})
	first := s.Await("askApproval", 1)
	q := decode[struct {
		Script, ExecutionID string
		CanRemember         []string
	}](t, first.Params)
	equal(t, "question", []any{q.Script, q.ExecutionID, q.CanRemember}, []any{eight, "e", []string{"script", "always"}})
	s.Answer(first, M{"approved": true, "feedback": "Go gently."})
	s.Answer(s.Await("askApproval", 2), M{"approved": true, "remember": "script"})
	contains(t, s.Outcome(id).Text, "Go gently.")
	equal(t, "questions and calls", []int{asked(s), sentCalls(w)}, []int{2, 8})

	// The grant has ended with its script, and a denial cannot be caught.
	id = s.StartCall(runScript, code(`try { `+eight+` } catch {} return "went on"`))
	s.Answer(s.Await("askApproval", 3), M{"approved": false, "feedback": "Not now."})
	denied := s.Outcome(id)
	contains(t, denied.Text, "Not now.", "line 1", "No call had run")
	equal(t, "after a denial", []any{denied.Status, asked(s), sentCalls(w)}, []any{"denied", 3, 8})
}

var scriptRules = M{
	"rules": []M{{"tool": "env", "action": "ask"}, {"tool": "big", "action": "deny", "reason": "Too much."}},
}

func TestNoGrantForAScriptAnswersARule(t *testing.T) {
	w, s := startWith(t, Script{}, scriptRules)
	s.Handle("askApproval", func(json.RawMessage) any { return M{"approved": true, "remember": "script"} })
	text := s.Expect("denied", runScript,
		code(`for (const tool of ["echo", "echo", "env", "env", "big"]) await mcp.call("fake", tool)`))
	contains(t, text, "Too much.", "4 call(s) had already run")
	equal(t, "questions and calls", []int{asked(s), sentCalls(w)}, []int{3, 4})
}

func TestCancellingAScriptCancelsItsCalls(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll)
	busy := s.StartCall(runScript, code(`mcp.call("fake", "hang"); for (;;);`))
	w.AwaitEvents("fake", "tools/call", 1)
	s.Expect("completed", "mcp--fake--echo", nil)
	s.Cancel(busy)
	w.AwaitEvents("fake", "notifications/cancelled", 1)
}

func TestRunInTheTerminal(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"fake": w.Fake("fake", Script{}, scriptRules)})
	const two = `await mcp.call("fake", "echo"); return (await mcp.call("fake", "echo", {found: (await mcp.search("echo"))[0].tool})).text`
	file := filepath.Join(t.TempDir(), "job.js")
	utf16 := "\xff\xfe" + strings.Join(strings.Split(two+"\r\n", ""), "\x00") + "\x00"
	if err := os.WriteFile(file, []byte(utf16), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		stdin string
		args  []string
		exit  int
		says  string
	}{
		{`return (await mcp.search("echo")).length`, []string{"-"}, 0, "1\n"},
		{two, []string{"-", "--yes"}, 0, `{"found":"echo"}`},
		{"script\n", []string{file}, 0, `{"found":"echo"}`},
		{"y\nn\n", []string{file}, 3, "1 call(s) had already run"},
		{"y\nn\n", []string{file}, 3, "1 call(s) were not sent"},
		{`await mcp.call("fake", "env")`, []string{"-", "--yes"}, 3, "denied"},
		{"throw new Error('no')", []string{"-"}, 1, "Error: no"},
		{"return (", []string{"-"}, 4, "SyntaxError"},
		{`return "x".repeat(60000) + "|".repeat(60000)`, []string{"-", "--whole"}, 0, "x|"},
	} {
		stdout, stderr, exit := w.Run(c.stdin, append([]string{"run"}, c.args...)...)
		if said := map[bool]string{true: stdout, false: stderr}[exit == 0]; exit != c.exit ||
			!strings.Contains(said, c.says) {
			t.Errorf("%q to run %v: exit %d, %.500s\n%s", c.stdin, c.args, exit, stdout, stderr)
		}
	}
}
