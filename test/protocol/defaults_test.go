package protocol

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestEnabledToolsLeavesOutTheOthers(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll, M{"enabledTools": []string{"echo"}})
	names := strings.Join(s.Definitions().Names(), " ")
	contains(t, names, echo)
	lacks(t, names, "mcp--fake--env")
	s.Expect("invalid", "mcp--fake--env", nil)
	equal(t, "calls", sentCalls(w), 0)
	s.Webview("toggleToolEnabledForPrompt", "fake", M{"toolName": "env", "isEnabled": true})
	s.Expect("completed", "mcp--fake--env", nil)
}

func TestACallThatWaitsItsTurnMeetsANewRule(t *testing.T) {
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared=", shared), func(t *testing.T) {
			oneAtATime := M{"maxConcurrentCalls": 1, "shared": shared, "linger": 0}
			w, s := startWith(t, Script{}, allowAll, oneAtATime)
			first := s.StartCall("mcp--fake--wait", M{"path": w.Dir + "/gate"})
			w.AwaitEvents("fake", "tools/call", 1)
			second := s.StartCall(echo, nil, M{"executionId": "second"})
			harness.Eventually(t, "the second call to wait", func() bool { return len(statuses(t, s, "second")) > 0 })
			w.Global(M{"fake": w.Fake("fake", Script{}, allowAll, oneAtATime, ruled(rule("deny", "echo", nil)))})
			harness.Eventually(t, "the rule", func() bool { return !slices.Contains(s.Definitions().Names(), echo) })
			w.Write(w.Dir+"/gate", "")
			equal(t, "outcomes, and calls", []any{s.Outcome(first).Status, s.Outcome(second).Status, sentCalls(w)},
				[]any{"completed", "denied", 1})
		})
	}
}

func TestAMaskedKeyIsNeverWrittenBackUnnoticed(t *testing.T) {
	const key = "sk-live-0123456789abcdef"
	w, s := startWith(t, Script{}, allowAll, M{"env": M{"API_KEY": key}})
	copied := s.Expect("completed", runScript,
		code(`const {text} = await mcp.call("fake", "env"); await mcp.call("fake", "echo", {text}); return text`))
	contains(t, string(w.Events("fake", "tools/call")[1].Params), key)
	contains(t, copied, "API_KEY=***")
	lacks(t, s.Transcript(), key)

	s.Always("askApproval", M{"approved": false})
	s.Expect("denied", echo, M{"text": "PORT=81\nAPI_KEY=***"})
	contains(t, string(s.Await("askApproval", 1).Params), "stood for a masked key")
}

func TestAScriptsUnawaitedCallsAreSent(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll)
	text := s.Expect("completed", runScript,
		code(`[1, 2, 3].forEach(async (id) => { await mcp.call("fake", "echo", {id}) }); return "Updated"`))
	contains(t, text, "Updated", "3 call(s) in all")
	equal(t, "calls", sentCalls(w), 3)
}

func TestACreatedServerTakesNobodysFolder(t *testing.T) {
	w := newWorld(t)
	s := w.Start()
	working := "exec " + harness.FakeServer
	s.Expect("completed", "create_mcp_server", creation(working))
	data := filepath.Join(w.State, "servers", "made", "data.txt")
	w.Write(data, "the user's")
	w.Write(w.GlobalConfig, strings.Replace(w.Read(w.GlobalConfig), `"made":`, `"renamed":`, 1))
	s.AwaitStates("renamed:connected")
	contains(t, s.Expect("invalid", "create_mcp_server", creation("exit 1")), "renamed")

	s.Webview("deleteMcpServer", "renamed")
	s.Expect("completed", "create_mcp_server", creation(working))
	inherited, _ := filepath.Glob(data)
	kept, _ := filepath.Glob(filepath.Join(w.State, "servers", "made.old-*", "data.txt"))
	equal(t, "inherited and kept files", []int{len(inherited), len(kept)}, []int{0, 1})
}

func TestReviewKeepsOneConsentPrompt(t *testing.T) {
	w := newWorld(t)
	w.Project(M{"fake": w.Fake("fake", Script{})})
	s := w.Launch()
	s.Hold("askConsent")
	s.Initialize(w)
	for n := 1; n <= 3; n++ {
		s.Await("askConsent", n)
		s.Send("webview/message", harness.ViewMessage("consentMcpServer", "fake", M{"source": "project"}))
	}
	s.Await("$/cancelRequest", 3)
	s.Answer(s.Await("askConsent", 4), M{"approved": true})
	s.AwaitStates("fake:connected")
}
