package sharing

import (
	"encoding/json"
	"fmt"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

var (
	canAnswer = M{"capabilities": M{"elicitation": true}}
	colour    = M{
		"params": M{
			"message":         "Which colour?",
			"requestedSchema": M{"type": "object", "properties": M{"colour": M{"type": "string"}}},
		},
	}
)

func answering(w *harness.World, answer string) *harness.Sidecar {
	s := connected(w, canAnswer)
	s.Always("askElicitation", M{"action": "accept", "content": M{"colour": answer}})
	return s
}

func TestPayloadsCrossTheDaemonAsBytes(t *testing.T) {
	s := connected(newWorld(t, Script{}))
	const arguments = `{"z":9007199254740993,"a":"<&>\u00e9"}`
	id := s.Send("tools/call", M{"name": "mcp--fake--echo", "arguments": arguments})
	equal(t, "echo", s.Outcome(id).Text, arguments)
	contains(t, s.Expect("error", "mcp--fake--crash", M{"stderr": "out of cheese"}), "code 7", "out of cheese")
	s.Expect("completed", "mcp--fake--big", M{"bytes": 3 << 20})
}

func TestProgressAndUpdatesReachOnlyTheirCaller(t *testing.T) {
	w := newWorld(t, Script{Resources: true})
	a, b := connected(w), connected(w)
	readme, other := M{"serverName": "fake", "uri": "fake://readme"}, M{"serverName": "fake", "uri": "fake://other"}
	a.Must("resources/subscribe", readme, nil)
	b.Must("resources/subscribe", readme, nil)
	b.Must("resources/unsubscribe", readme, nil)
	b.Must("resources/subscribe", other, nil)

	a.Expect("completed", "mcp--fake--progress", M{"count": 3})
	b.Expect("completed", "mcp--fake--touch", M{"uri": "fake://readme"})
	b.Expect("completed", "mcp--fake--touch", M{"uri": "fake://other"})
	contains(t, string(a.Await("resources/updated", 1).Params), "fake://readme")
	contains(t, string(b.Await("resources/updated", 1).Params), "fake://other")
	a.Await("tools/progress", 1)
	equal(t, "the other's progress, and unsubscribes",
		[]int{len(b.Received("tools/progress")), len(w.Events("fake", "resources/unsubscribe"))}, []int{0, 0})

	a.Close()
	contains(t, string(w.AwaitEvents("fake", "resources/unsubscribe", 1)[0].Params), "fake://readme")
}

func TestAQuestionReachesOnlyItsCaller(t *testing.T) {
	for protocol, whileBothCall := range map[string]string{"2025-11-25": "decline", script.Modern: "red"} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t, Script{Protocol: protocol})
			mute, a, b := connected(w), answering(w, "red"), answering(w, "blue")
			contains(t, a.Expect("completed", "mcp--fake--elicit", colour), "red")
			contains(t, b.Expect("completed", "mcp--fake--elicit", colour), "blue")
			contains(t, mute.Expect("completed", "mcp--fake--elicit", colour), "decline")

			calls := len(w.Events("fake", "tools/call"))
			b.StartCall("mcp--fake--hang", nil)
			w.AwaitEvents("fake", "tools/call", calls+1)
			contains(t, a.Expect("completed", "mcp--fake--elicit", colour), whileBothCall)
			equal(t, "the other's questions", len(b.Received("askElicitation")), 1)
		})
	}
}

func TestAKilledCallersCallsAreCancelled(t *testing.T) {
	w := newWorld(t, Script{})
	doomed, other := connected(w), connected(w)
	doomed.StartCall("mcp--fake--hang", nil)
	waiting := other.StartCall("mcp--fake--wait", M{"path": w.Dir + "/go"})
	w.AwaitEvents("fake", "tools/call", 2)
	_ = doomed.Cmd.Process.Kill()
	w.AwaitEvents("fake", "notifications/cancelled", 1)
	w.Write(w.Dir+"/go", "")
	equal(t, "the other's call", other.Outcome(waiting).Status, "completed")
	equal(t, "starts and cancellations",
		[]int{len(w.Events("fake", "start")), len(w.Events("fake", "notifications/cancelled"))}, []int{1, 1})
}

func TestACallerThatStopsReadingHarmsOnlyItself(t *testing.T) {
	w := newWorld(t, Script{}, M{"maxConcurrentCalls": 1})
	stopped, other := connected(w), connected(w)
	gated := stopped.StartCall("mcp--fake--wait", M{"path": w.Dir + "/go"})
	w.AwaitEvents("fake", "tools/call", 1)
	large := stopped.StartCall("mcp--fake--big", M{"bytes": 4 << 20}, M{"executionId": "large"})
	harness.Eventually(t, "the second call to start", func() bool { return started(stopped, "large") })
	if err := harness.Signal(stopped.Cmd.Process.Pid, "STOP"); err != nil {
		t.Fatal(err)
	}
	w.Write(w.Dir+"/go", "")
	other.Expect("completed", "mcp--fake--flood", M{"count": 2000})
	other.Expect("completed", "mcp--fake--echo", nil)
	if err := harness.Signal(stopped.Cmd.Process.Pid, "CONT"); err != nil {
		t.Fatal(err)
	}
	equal(t, "its own calls", []string{stopped.Outcome(gated).Status, stopped.Outcome(large).Status},
		[]string{"completed", "completed"})
}

func started(s *harness.Sidecar, executionID string) bool {
	for _, post := range s.Received("webview/post") {
		var message struct{ Text string }
		var step struct{ ExecutionID, Status string }
		if json.Unmarshal(post.Params, &message) == nil && json.Unmarshal([]byte(message.Text), &step) == nil &&
			step.ExecutionID == executionID {
			return true
		}
	}
	return false
}

func TestCallsWaitTheirTurnAcrossCallers(t *testing.T) {
	for _, isShared := range []bool{true, false} {
		t.Run(fmt.Sprint("shared ", isShared), func(t *testing.T) {
			w := newWorld(t, Script{}, M{"maxConcurrentCalls": 1, "timeout": 2, "shared": isShared})
			first := connected(w)
			second := first
			if isShared {
				second = connected(w)
			}
			// It outlasts the timeout of those that wait.
			long := first.StartCall("mcp--fake--progress", M{"count": 15, "everyMs": 200})
			w.AwaitEvents("fake", "tools/call", 1)
			dropped := second.StartCall("mcp--fake--echo", M{"n": "dropped"})
			queued := second.StartCall("mcp--fake--echo", M{"n": "queued"})
			first.Await("tools/progress", 2)
			second.Cancel(dropped)
			contains(t, second.Outcome(dropped).Text, "cancelled")
			equal(t, "calls meanwhile", len(w.Events("fake", "tools/call")), 1)
			equal(t, "outcomes", []string{first.Outcome(long).Status, second.Outcome(queued).Status},
				[]string{"completed", "completed"})
			lacks(t, harness.JSON(w.Events("fake", "tools/call")), "dropped")
		})
	}
}
