package protocol

import (
	"os"
	"testing"
	"time"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestASilentServerIsProbedAndRestarted(t *testing.T) {
	w, s := startWith(t, Script{Tools: named("echo", "freeze")}, allowAll, M{"timeout": 1})
	contains(t, s.Expect("error", "mcp--fake--freeze", M{"path": w.Dir + "/never"}), "timed out")
	contains(t, s.Expect("error", "mcp--fake--echo", M{"n": 1}), "timed out")
	s.Webview("updateMcpTimeout", "fake", M{"timeout": 60})
	s.Expect("completed", "mcp--fake--echo", M{"n": 2})
	starts := w.Events("fake", "start")
	equal(t, "starts", len(starts), 2)
	awaitGone(t, starts[0])
	contains(t, harness.JSON(s.List().Find("fake").ErrorHistory), "stopped answering", "restarted")
}

func TestAServerThatAnswersTheProbeIsLeftAlone(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll, M{"timeout": 1})
	first, second := s.StartCall("mcp--fake--hang", nil), s.StartCall("mcp--fake--hang", nil)
	w.AwaitEvents("fake", "tools/call", 2)
	s.Webview("updateMcpTimeout", "fake", M{"timeout": 60})
	contains(t, s.Outcome(first).Text+s.Outcome(second).Text, "timed out")
	s.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "starts and probes", []int{len(w.Events("fake", "start")), len(w.Events("fake", "ping"))}, []int{1, 1})
}

func TestABusyServerIsNotRestartedUnderALiveCall(t *testing.T) {
	w, s := startWith(t, Script{Tools: named("echo", "freeze")}, allowAll, M{"timeout": 3600})
	busy := s.StartCall("mcp--fake--freeze", M{"path": w.Dir + "/done"})
	w.AwaitEvents("fake", "tools/call", 1)
	s.Webview("updateMcpTimeout", "fake", M{"timeout": 1})
	for range 2 {
		contains(t, s.Expect("error", "mcp--fake--echo", nil), "timed out")
	}
	s.Webview("updateMcpTimeout", "fake", M{"timeout": 60})
	held := s.StartCall("mcp--fake--echo", nil)
	w.Write(w.Dir+"/done", "")
	equal(t, "outcomes", []string{s.Outcome(busy).Status, s.Outcome(held).Status}, []string{"completed", "completed"})
	equal(t, "starts and probes", []int{len(w.Events("fake", "start")), len(w.Events("fake", "ping"))}, []int{1, 0})
}

func TestAServerThatListsOnlyUnderAnOlderRevisionSaysSo(t *testing.T) {
	older := Script{Protocol: script.Modern, ListsOnly: "legacy"}
	w, s := startWith(t, older, allowAll, M{"startTimeout": 4})
	contains(t, s.AwaitState("fake", "failed").Error, `set "protocolVersion" to "2025-11-25"`)
	w.Global(M{"fake": w.Fake("fake", older, allowAll, M{"protocolVersion": "2025-11-25"})})
	s.AwaitState("fake", "connected")
}

func TestAPinnedRevisionIsTheOnlyOneTried(t *testing.T) {
	w, s := startWith(t, Script{Protocol: script.Modern, ListsOnly: "legacy"}, M{"protocolVersion": "2025-11-25"})
	equal(t, "states and probes", []any{s.List().States(), len(w.Events("fake", "server/discover"))},
		[]any{"fake:connected", 0})
}

func TestRaisingStartTimeoutTriesAgain(t *testing.T) {
	w := newWorld(t)
	slow := Script{StartAfter: w.Dir + "/gate"}
	w.Global(M{"fake": w.Fake("fake", slow, M{"startTimeout": 1})})
	s := w.Start()
	contains(t, s.AwaitState("fake", "failed").Error, "startTimeout")
	w.Write(slow.StartAfter, "")
	w.Global(M{"fake": w.Fake("fake", slow, M{"startTimeout": 60})})
	s.AwaitState("fake", "connected")
}

func TestACallTriesAFailedServerAgain(t *testing.T) {
	w := newWorld(t)
	taken := w.Dir + "/another window runs it"
	w.Write(taken, "")
	w.Global(M{"fake": w.Fake("fake", Script{ExitIfExists: taken}, allowAll)})
	s := w.Start()
	s.AwaitState("fake", "failed")
	for range 20 {
		contains(t, s.Expect("error", "mcp--fake--echo", nil), "code 9")
	}
	// Each attempt is two processes: the second is spared the probe.
	if starts := len(w.Events("fake", "start")); starts <= 2 || starts > 20 {
		t.Errorf("20 calls led to %d starts", starts)
	}
	if err := os.Remove(taken); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "a call to get through", func() bool {
		return s.Call("mcp--fake--echo", nil).Status == "completed"
	})
}

func TestTimeAsleepDoesNotCountAgainstACall(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll, M{"timeout": 3})
	call := s.StartCall("mcp--fake--wait", M{"path": w.Dir + "/go"})
	w.AwaitEvents("fake", "tools/call", 1)
	if err := harness.Signal(s.Cmd.Process.Pid, "STOP"); err != nil {
		t.Fatal(err)
	}
	time.Sleep(4 * time.Second) // the machine sleeps for longer than the timeout
	if err := harness.Signal(s.Cmd.Process.Pid, "CONT"); err != nil {
		t.Fatal(err)
	}
	s.List()
	w.Write(w.Dir+"/go", "")
	equal(t, "status", s.Outcome(call).Status, "completed")
}
