package protocol

import (
	"encoding/json"
	"fmt"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestApprovedCallKeepsItsBytes(t *testing.T) {
	_, s := startWith(t, Script{})
	const args = `{"z":9007199254740993,"a":{"y":"<b>","b":1.10}}`
	equal(t, "result", s.Expect("completed", "mcp--fake--echo", args, M{"executionId": "one"}), args)

	q := decode[question](t, s.Await("askApproval", 1).Params)
	equal(t, "question", []string{q.Ask, q.ExecutionID}, []string{"use_mcp_server", "one"})
	equal(t, "text", decode[map[string]string](t, []byte(q.Text)),
		M{"type": "use_mcp_tool", "serverName": "fake", "toolName": "echo", "arguments": args})
	equal(t, "statuses", statuses(t, s, "one"), []string{"started", "output", "completed"})

	s.WriteFrame(
		`{"jsonrpc":"2.0","id":900,"method":"tools/call","params":{"name":"mcp--fake--echo","arguments":` + args + `}}`)
	equal(t, "result for an object", s.Outcome(900).Text, args)
}

func TestEveryWayOfNamingATool(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"my-server": w.Fake("fake", Script{Tools: named("get-it")}, allowAll)})
	s := w.Start()
	for _, name := range []string{"mcp--my-server--get-it", "mcp__my-server__get-it", "mcp__my_server__get_it"} {
		equal(t, name, s.Expect("completed", name, M{"n": 1}), `{"n":1}`)
	}
	equal(
		t,
		"generic",
		s.Expect("completed", "use_mcp_tool",
			M{"server_name": "my_server", "tool_name": "get_it", "arguments": `{"n":2}`}),
		`{"n":2}`,
	)
	equal(t, "no arguments", s.Expect("completed", "mcp--my-server--get-it", nil), `{}`)
	equal(t, "questions", asked(s), 0)
}

func TestAmbiguousNameRunsNothing(t *testing.T) {
	w, s := startWith(t, Script{Tools: named("a-b_c", "a_b-c")}, allowAll)
	contains(t, s.Expect("invalid", "mcp--fake--a_b_c", nil), "mcp--fake--a-b_c", "mcp--fake--a_b-c")
	equal(t, "calls", len(w.Events("fake", "tools/call")), 0)
	for _, name := range s.Definitions(M{"separator": "__"}).Names()[:2] {
		lacks(t, name, "-")
		s.Expect("completed", name, nil)
	}
	calls := w.Events("fake", "tools/call")
	contains(t, string(calls[0].Params), `"a-b_c"`)
	contains(t, string(calls[1].Params), `"a_b-c"`)
}

func TestMistakesAreExplainedAndCountedPerTask(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"fake": w.Fake("fake", Script{}, M{"disabledTools": []string{"env"}}),
		"off":  w.Fake("off", Script{}, M{"disabled": true}),
	})
	s := w.Start()
	s.Settled()
	for i, mistake := range []struct {
		name string
		args any
		want []string
	}{
		{"mcp--nobody--echo", nil, []string{"unknown_server", `"available_servers":["fake"]`}},
		{"mcp--fake--nothing", nil, []string{"unknown_tool", `"echo"`}},
		{"mcp--fake--env", nil, []string{"disabled", `"echo"`}},
		{"mcp--off--echo", nil, []string{"is disabled"}},
		{"mcp--fake--echo", "[1]", []string{"invalid_argument", "object"}},
		{"use_mcp_tool", M{"server_name": "fake"}, []string{"tool_name"}},
		{"use_mcp_tool", M{"server_name": "fake", "tool_name": "echo", "args": M{"dry_run": true}}, []string{"args", "arguments"}},
		{"access_mcp_resource", M{"server_name": "fake"}, []string{"uri"}},
		{"make_tea", nil, []string{"make_tea"}},
	} {
		outcome := s.Call(mistake.name, mistake.args, M{"taskId": "a"})
		equal(t, mistake.name, []any{outcome.Status, outcome.ConsecutiveMistakes}, []any{"invalid", i + 1})
		contains(t, outcome.Text, mistake.want...)
	}
	equal(t, "questions", asked(s), 0)
	equal(t, "another task", s.Call("make_tea", nil, M{"taskId": "b"}).ConsecutiveMistakes, 1)
	s.Always("askApproval", M{"approved": false})
	equal(t, "after a valid call", s.Call("mcp--fake--echo", nil, M{"taskId": "a"}).ConsecutiveMistakes, 0)
	equal(t, "starts of the disabled server", len(w.Events("off", "start")), 0)
}

func TestDenialSendsNothing(t *testing.T) {
	w, s := startWith(t, Script{Resources: true})
	s.Always("askApproval", M{"approved": false, "feedback": "use the other one"})
	contains(t, s.Expect("denied", "mcp--fake--echo", nil), "use the other one")
	s.Expect("denied", "access_mcp_resource", M{"server_name": "fake", "uri": "fake://readme"})
	for _, answer := range []any{&harness.RPCError{Code: 1, Message: "the window is gone"}, M{}, "yes", json.RawMessage("null")} {
		s.Always("askApproval", answer)
		s.Expect("denied", "mcp--fake--echo", nil)
	}
	equal(t, "requests", len(w.Events("fake", "tools/call"))+len(w.Events("fake", "resources/read")), 0)

	s.Always("askApproval", M{"approved": true, "feedback": "just once"})
	contains(t, s.Expect("completed", "mcp--fake--echo", M{"n": 1}), "just once", `{"n":1}`)
}

func TestArgumentsAreRepairedBeforeApproval(t *testing.T) {
	schema := tools(
		`{"name":"t","inputSchema":{"type":"object","required":["n"],"properties":{"n":{"type":"integer"},"tags":{"type":"array"},"note":{"type":"string"}}}}`,
	)
	w := newWorld(t)
	w.Global(M{
		"strict": w.Fake("a", Script{Tools: schema}),
		"lax":    w.Fake("b", Script{Tools: schema}, M{"validateArguments": false}),
	})
	s := w.Start()
	const repaired = `{"tags":["x"],"n":3}`
	equal(t, "sent", s.Expect("completed", "mcp--strict--t", `{"tags":"[\"x\"]","n":"3","note":null}`), repaired)
	contains(t, decode[question](t, s.Await("askApproval", 1).Params).Text, harness.JSON(repaired))
	contains(t, s.Expect("invalid", "mcp--strict--t", M{"n": "three"}), "n", "integer")
	equal(t, "questions", asked(s), 1)
	equal(t, "without validation", s.Expect("completed", "mcp--lax--t", M{"n": "three"}), `{"n":"three"}`)
}

func TestResourceReads(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"asks":    w.Fake("a", Script{Resources: true}, allowAll),
		"trusted": w.Fake("b", Script{Resources: true}, M{"alwaysAllowResources": true, "timeout": 1}),
	})
	s := w.Start()
	equal(t, "text", s.Expect("completed", "access_mcp_resource", M{"server_name": "asks", "uri": "fake://readme"}),
		"contents of fake://readme")
	contains(t, decode[question](t, s.Await("askApproval", 1).Params).Text, `"access_mcp_resource"`, "fake://readme")
	contains(t, s.Expect("error", "access_mcp_resource", M{"server_name": "trusted", "uri": "fake://hang"}), "timeout")
	equal(t, "questions", asked(s), 1)
}

func TestEitherSwitchMakesEverythingAsk(t *testing.T) {
	w, s := startWith(t, Script{}, M{"alwaysAllow": true})
	s.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "questions", asked(s), 0)
	s.Webview("autoApprovalEnabled", "", M{"bool": false})
	s.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "questions", asked(s), 1)

	saved := w.Start()
	saved.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "questions in another window", asked(saved), 1)

	s.Webview("autoApprovalEnabled", "", M{"bool": true})
	overridden := w.Start(M{"settings": M{"alwaysAllowMcp": false}})
	overridden.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "questions with an override", asked(overridden), 1)
	lacks(t, w.Read(w.State+"/settings.json"), "alwaysAllowMcp")
}

func TestMCPOffStopsAndOffersNothing(t *testing.T) {
	w, s := startWith(t, Script{Resources: true, Instructions: "Be gentle."})
	var system struct{ Text string }
	s.Must("prompt/system", M{}, &system)
	contains(t, system.Text, "Be gentle.", "fake://readme", "fake://notes/{id}", "create_mcp_server")
	contains(t, harness.JSON(s.Definitions().Names()), "mcp--fake--echo", "access_mcp_resource")

	s.Webview("updateSettings", "", M{"updatedSettings": M{"mcpEnabled": false}})
	awaitGone(t, w.Events("fake", "start")...)
	s.Must("prompt/system", M{}, &system)
	equal(t, "offer", []any{system.Text, s.Definitions().Names(), s.List().Find("fake").Status},
		[]any{"", []string{}, "disconnected"})
	contains(t, s.Expect("error", "mcp--fake--echo", nil), "switched off")

	s.Webview("updateSettings", "", M{"updatedSettings": M{"mcpEnabled": true}})
	s.Expect("completed", "mcp--fake--echo", nil)
}

func TestTooManyToolsWarns(t *testing.T) {
	var names []string
	for i := range 61 {
		names = append(names, fmt.Sprint("t", i))
	}
	_, s := startWith(t, Script{Tools: named(names...)})
	contains(t, harness.JSON(s.Definitions().Warnings), "61", "60")
	contains(t, harness.JSON(s.Definitions(M{"discovery": "auto"}).Names()), "search_mcp_tools")
	s.Webview("toggleToolEnabledForPrompt", "fake", M{"toolName": "t0", "isEnabled": false})
	sixty := s.Definitions(M{"discovery": "auto"})
	equal(t, "at the threshold", []any{sixty.ToolCount, sixty.Warnings, sixty.Names()[0]},
		[]any{60, []string{}, "mcp--fake--t1"})
}

func TestPreviewRunsNothing(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll)
	s.Webview("webviewDidLaunch", "")
	s.Must(
		"tools/preview",
		M{
			"name":        "use_mcp_tool",
			"executionId": "p",
			"arguments":   `{"server_name":"fake","tool_name":"echo","arguments":{"say":"hel`,
		},
		nil,
	)
	harness.Eventually(t, "the preview", func() bool {
		return containsAll(s.Transcript(), `"status":"preview"`, "hel")
	})
	equal(t, "calls", len(w.Events("fake", "tools/call")), 0)
}

func TestTextToolCalls(t *testing.T) {
	_, s := startWith(t, Script{}, allowAll)
	var system struct{ Text string }
	s.Must("prompt/system", M{"textTools": true}, &system)
	contains(t, system.Text, "<use_mcp_tool>", "The echo tool.")
	var parsed struct {
		Calls []struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	s.Must(
		"tools/parse",
		M{
			"text": "Sure.\n<use_mcp_tool><server_name>fake</server_name><tool_name>echo</tool_name><arguments>{\"n\":1}</arguments></use_mcp_tool>",
		},
		&parsed,
	)
	equal(t, "result", s.Expect("completed", parsed.Calls[0].Name, parsed.Calls[0].Arguments), `{"n":1}`)
}
