package protocol

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"
	"time"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestCrashFailsCallsAndRestarts(t *testing.T) {
	w, s := startWith(t, Script{Grandchild: true}, allowAll, M{"timeout": 3600})
	bystander := s.StartCall("mcp--fake--hang", nil, M{"executionId": "bystander"})
	w.AwaitEvents("fake", "tools/call", 1)
	contains(t, s.Expect("error", "mcp--fake--crash", M{"stderr": "out of cheese"}), "code 7", "out of cheese")
	contains(t, s.Outcome(bystander).Text, "code 7")
	equal(t, "statuses", statuses(t, s, "bystander"), []string{"started", "error"})

	s.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "calls, none repeated", len(w.Events("fake", "tools/call")), 3)
	awaitGone(t, w.Events("fake", "grandchild")[0])
	server := s.List().Find("fake")
	equal(t, "error", server.Error, "")
	contains(t, harness.JSON(server.ErrorHistory), "out of cheese")
}

func TestCrashLoopEndsInFailure(t *testing.T) {
	w := newWorld(t)
	poison := w.Dir + "/poison"
	w.Global(M{"fake": w.Fake("fake", Script{ExitIfExists: poison}, allowAll)})
	s := w.Start()
	s.Settled()
	w.Write(poison, "")
	s.Expect("error", "mcp--fake--crash", nil)
	contains(t, s.AwaitState("fake", "failed").Error, "5 times", "code 9")
	equal(t, "tools", s.Definitions().ToolCount, 0)
	contains(t, s.Expect("error", "mcp--fake--echo", nil), "code 9")

	if err := syscall.Unlink(poison); err != nil {
		t.Fatal(err)
	}
	s.Webview("restartMcpServer", "fake")
	s.Expect("completed", "mcp--fake--echo", nil)
}

func TestTimeoutNamesTheSettingAndReachesTheServer(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll, M{"timeout": 3600})
	s.Webview("updateMcpTimeout", "fake", M{"timeout": 1})
	contains(t, s.Expect("error", "mcp--fake--hang", nil), "1 s", `\"timeout\"`)
	w.AwaitEvents("fake", "notifications/cancelled", 1)
	equal(t, "starts", len(w.Events("fake", "start")), 1)
	contains(t, s.Fails("webview/message", harness.ViewMessage("updateMcpTimeout", "fake", M{"timeout": 0})), "3600")
}

func TestProgressExtendsTheTimeoutUpToACeiling(t *testing.T) {
	_, s := startWith(t, Script{}, allowAll, M{"timeout": 2})
	endless := s.StartCall("mcp--fake--progress", M{"count": -1, "everyMs": 100})
	s.Expect("completed", "mcp--fake--progress", M{"count": 30, "everyMs": 100})
	contains(t, string(s.Await("tools/progress", 1).Params), "working")
	contains(t, s.Outcome(endless).Text, "reported progress", "10 times")
}

func TestCancelReachesTheServerAndWithdrawsThePrompt(t *testing.T) {
	w, s := startWith(t, Script{}, M{"alwaysAllow": []string{"hang"}})
	running := s.StartCall("mcp--fake--hang", nil)
	w.AwaitEvents("fake", "tools/call", 1)
	s.Cancel(running)
	contains(t, s.Outcome(running).Text, "cancelled")
	w.AwaitEvents("fake", "notifications/cancelled", 1)

	s.Hold("askApproval")
	asking := s.StartCall("mcp--fake--echo", nil)
	q := s.Await("askApproval", 1)
	s.Cancel(asking)
	equal(t, "withdrawn", s.Await("$/cancelRequest", 1).Params, M{"id": q.ID})
	s.Answer(q, M{"approved": true})
	equal(t, "status", s.Outcome(asking).Status, "error")
	s.Close()
	equal(t, "calls", len(w.Events("fake", "tools/call")), 1)
}

func TestNothingOutlivesTheSidecar(t *testing.T) {
	kill := func(signal syscall.Signal) func(*harness.Sidecar) {
		return func(s *harness.Sidecar) { _ = s.Cmd.Process.Signal(signal) }
	}
	for name, end := range map[string]func(*harness.Sidecar){
		"stdin":    func(s *harness.Sidecar) { s.Stdin.Close() },
		"shutdown": func(s *harness.Sidecar) { s.Must("shutdown", M{}, nil) },
		"disable": func(s *harness.Sidecar) {
			s.Webview("updateSettings", "", M{"updatedSettings": M{"mcpEnabled": false}})
		},
		"SIGTERM": kill(syscall.SIGTERM),
		"SIGKILL": kill(syscall.SIGKILL),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Global(M{
				"busy":     w.Fake("all", Script{Stubborn: true, Grandchild: true}, allowAll),
				"starting": w.Fake("all", Script{Stubborn: true, Grandchild: true, StartAfter: w.Dir + "/never"}),
			})
			s := w.Start()
			s.StartCall("mcp--busy--hang", nil)
			w.AwaitEvents("all", "tools/call", 1)
			processes := append(w.AwaitEvents("all", "start", 2), w.Events("all", "grandchild")...)
			end(s)
			awaitGone(t, processes...)
		})
	}
}

func TestMalformedFramesGetErrors(t *testing.T) {
	_, s := startWith(t, Script{}, allowAll)
	deep := `{"jsonrpc":"2.0","id":500,"method":"tools/call","params":` + strings.Repeat(`{"a":`,
		300) + "1" + strings.Repeat("}", 301)
	for _, frame := range []string{`{"jsonrpc":`, `[]`, `{"jsonrpc":"2.0"}`, deep} {
		before := len(s.Received(""))
		s.WriteFrame(frame)
		if reply := s.Await("", before+1); reply.Error == nil {
			t.Errorf("%.40s got no error", frame)
		}
	}
	contains(t, s.Fails("no/such", M{}), "no/such")
	contains(t, s.Fails("tools/definitions", M{"format": "cuneiform"}), "cuneiform")
	s.Expect("completed", "mcp--fake--echo", nil)
}

func TestFloodLeavesABoundedLog(t *testing.T) {
	_, s := startWith(t, Script{}, allowAll)
	s.Expect("completed", "mcp--fake--flood", M{"count": 5000})
	var log struct{ Entries []json.RawMessage }
	s.Must("servers/log", M{"serverName": "fake"}, &log)
	equal(t, "entries", len(log.Entries), 500)
	s.Expect("completed", "mcp--fake--echo", nil)
}

func TestElicitationPausesTheTimeout(t *testing.T) {
	form := M{
		"message":         "Which colour?",
		"requestedSchema": M{"type": "object", "properties": M{"colour": M{"type": "string", "enum": []string{"red"}}}},
	}
	for _, protocol := range []string{"2025-11-25", script.Modern} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.Global(M{"fake": w.Fake("fake", Script{Protocol: protocol}, allowAll, M{"timeout": 2})})
			s := w.Start(M{"capabilities": M{"elicitation": true}})
			s.Handle("askElicitation", func(json.RawMessage) any {
				time.Sleep(2500 * time.Millisecond) // a person who is slower than the timeout
				return M{"action": "accept", "content": M{"colour": "red"}}
			})
			contains(t, s.Expect("completed", "mcp--fake--elicit", M{"params": form}), `"colour":"red"`)
			contains(t, string(s.Await("askElicitation", 1).Params), "Which colour?", `"fake"`)

			s.Always("askElicitation", M{"action": "accept", "content": M{"colour": "plaid"}})
			lacks(t, s.Call("mcp--fake--elicit", M{"params": form}).Text, `"colour":"plaid"`)

			s.Always("askElicitation", M{"action": "accept"})
			visit := M{"mode": "url", "message": "Pay here", "url": "https://example.com/pay", "elicitationId": "1"}
			contains(t, s.Expect("completed", "mcp--fake--elicit", M{"params": visit}), "accept")
			contains(t, s.Transcript(), "https://example.com/pay")
		})
	}
}

func TestOnlyWhatWorksIsAdvertised(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"plain": w.Fake("plain", Script{}), "rooted": w.Fake("rooted", Script{}, allowAll, M{"roots": true})})
	s := w.Start()
	s.Settled()
	lacks(t, string(w.Events("plain", "initialize")[0].Params), "roots", "sampling", "elicitation")
	contains(t, s.Expect("completed", "mcp--rooted--roots", nil), "file://"+w.Workspace)
}

func TestPromptsCompletionAndSubscriptions(t *testing.T) {
	for _, protocol := range []string{"2025-11-25", script.Modern} {
		t.Run(protocol, func(t *testing.T) {
			w, s := startWith(t, Script{Protocol: protocol, Resources: true}, allowAll)
			result := func(method string, params M) string {
				var raw json.RawMessage
				params["serverName"] = "fake"
				s.Must(method, params, &raw)
				return string(raw)
			}
			contains(t, result("prompts/list", M{}), "greet")
			contains(t, result("prompts/get", M{"name": "greet", "arguments": M{"who": "you"}}), "Hello, you")
			contains(
				t,
				result("completion/complete",
					M{"ref": M{"type": "ref/prompt", "name": "greet"}, "argument": M{"name": "who", "value": "w"}}),
				"world",
			)
			contains(t, result("resources/read", M{"uri": "fake://notes/{id}", "variables": M{"id": "a b"}}),
				"contents of fake://notes/a%20b")
			equal(t, "questions", asked(s), 1)

			result("resources/subscribe", M{"uri": "fake://readme"})
			s.Webview("restartMcpServer", "fake")
			harness.Eventually(t, "the subscription to be renewed", func() bool {
				requests := append(w.Events("fake", "resources/subscribe"), w.Events("fake", "subscriptions/listen")...)
				return strings.Count(harness.JSON(requests), "fake://readme") >= 2
			})
			s.Expect("completed", "mcp--fake--touch", M{"uri": "fake://readme"})
			contains(t, string(s.Await("resources/updated", 1).Params), "fake://readme")
		})
	}
}
