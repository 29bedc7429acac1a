package sharing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestFiveCallersAtOnceStartOneDaemonAndOneServer(t *testing.T) {
	w := newWorld(t, Script{}, M{"linger": 0})
	w.State = filepath.Join(w.Dir, strings.Repeat("a-long-path-", 15))
	equal(t, "status and daemons beforehand", []int{len(status(w)), len(daemons(w))}, []int{0, 0})
	var callers []*harness.Sidecar
	for range 5 {
		callers = append(callers, w.Launch())
	}
	for i, s := range callers {
		folder := filepath.Join(w.Dir, fmt.Sprint("workspace", i))
		w.Write(folder+"/README", "")
		s.Send("initialize",
			M{"globalConfigPath": w.GlobalConfig, "stateDir": w.State, "workspaceFolders": []string{folder}})
	}
	for _, s := range callers {
		s.Result(1, nil)
		contains(t, s.Expect("completed", "mcp--fake--env", nil), `/neutral"`)
	}
	starts := w.Events("fake", "start")
	equal(t, "starts and daemons", []int{len(starts), len(daemons(w))}, []int{1, 1})
	equal(t, "status", status(w), []running{{"fake", starts[0].Pid, 5}})

	for _, s := range callers {
		s.Close()
	}
	awaitGone(t, starts...)
	harness.Eventually(t, "the end of the daemon", func() bool { return len(daemons(w)) == 0 })
}

func TestAServerLingersBetweenCommands(t *testing.T) {
	w := newWorld(t, Script{})
	call(w, "echo")
	call(w, "echo")
	starts := w.Events("fake", "start")
	equal(t, "status", status(w), []running{{"fake", starts[0].Pid, 0}})

	_, stderr, code := w.Run("", "stop", "other")
	equal(t, "stopping what does not run: "+stderr, code, 1)
	stdout, _, _ := w.Run("", "stop", "fake")
	contains(t, stdout, "Stopped fake")
	equal(t, "alive", harness.Alive(starts[0].Pid), false)

	w.Global(M{"fake": w.Fake("fake", Script{}, shared, M{"linger": 1})})
	call(w, "echo")
	awaitGone(t, w.AwaitEvents("fake", "start", 2)...)
}

func TestAStoppedServerWaitsForTheNextCall(t *testing.T) {
	w := newWorld(t, Script{})
	s := connected(w)
	open := s.StartCall("mcp--fake--hang", nil)
	w.AwaitEvents("fake", "tools/call", 1)
	w.Run("", "stop")
	contains(t, s.Outcome(open).Text, "may have run")
	s.AwaitState("fake", "idle")
	equal(t, "status", status(w), []running{})
	s.Expect("completed", "mcp--fake--echo", nil)
}

func TestAKilledDaemonLeavesNothingAndComesBack(t *testing.T) {
	w := newWorld(t, Script{Stubborn: true, Grandchild: true})
	a, b := connected(w), connected(w)
	open := a.StartCall("mcp--fake--hang", nil)
	w.AwaitEvents("fake", "tools/call", 1)
	if err := harness.Signal(daemons(w)[0], "KILL"); err != nil {
		t.Fatal(err)
	}
	contains(t, a.Outcome(open).Text, "may have run")
	awaitGone(t, append(w.Events("fake", "start"), w.Events("fake", "grandchild")...)...)
	equal(t, "status", status(w), []running{})

	b.Expect("completed", "mcp--fake--echo", nil)
	a.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "starts and calls", []int{len(w.Events("fake", "start")), len(w.Events("fake", "tools/call"))},
		[]int{2, 3})
}

func TestAnEditedEntryLeavesNoOldCopy(t *testing.T) {
	w := newWorld(t, Script{})
	call(w, "echo")
	w.Global(M{"fake": w.Fake("second", Script{}, shared)})
	a, b := connected(w), connected(w)
	equal(t, "the copy that lingered is alive", harness.Alive(w.Events("fake", "start")[0].Pid), false)

	w.Global(M{"fake": w.Fake("third", Script{}, shared)})
	awaitGone(t, w.Events("second", "start")...)
	a.Expect("completed", "mcp--fake--echo", nil)
	b.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "starts", len(w.Events("third", "start")), 1)

	a.Webview("toggleMcpServer", "fake", M{"disabled": true})
	awaitGone(t, w.Events("third", "start")...)
}

func TestAnEntryThatIsNoLongerSharedLeavesNoCopy(t *testing.T) {
	w := newWorld(t, Script{})
	call(w, "echo")
	w.Global(M{"fake": w.Fake("fake", Script{}, harness.AllowAll)})
	call(w, "echo")
	equal(t, "status", status(w), []running{})
}

func TestARestartIsForEveryCaller(t *testing.T) {
	source := filepath.Join(t.TempDir(), "server.js")
	w := newWorld(t, Script{}, M{"watchPaths": []string{source}})
	a, b := connected(w), connected(w)
	a.Webview("restartMcpServer", "fake")
	starts := w.AwaitEvents("fake", "start", 2)
	awaitGone(t, starts[0])
	harness.Eventually(t, "both to be back", func() bool {
		return harness.JSON(status(w)) == harness.JSON([]running{{"fake", starts[1].Pid, 2}})
	})

	w.Write(source, "changed")
	awaitGone(t, starts[1])
	b.Expect("completed", "mcp--fake--echo", nil)
}

func TestOnlyEqualLaunchesAreShared(t *testing.T) {
	w := newWorld(t, Script{})
	w.Global(M{
		"anywhere": w.Fake("anywhere", Script{}, shared),
		"keyed":    w.Fake("keyed", Script{}, shared, M{"env": M{"KEY": "${env:MY_KEY}"}}),
		"relative": w.Fake("relative", Script{}, shared, M{"env": M{"DATA": "./data"}}),
		"rooted":   w.Fake("rooted", Script{}, shared, M{"roots": true}),
		"private":  w.Fake("private", Script{}, shared, M{"shared": false}),
	})
	for _, caller := range []struct{ key, lang, folder string }{
		{"sk-one-0123456789", "first", w.Workspace}, {"sk-one-0123456789", "second", w.Home}, {"sk-two-0123456789", "third", w.Workspace},
	} {
		w.Env = []string{"MY_KEY=" + caller.key, "LANG=" + caller.lang}
		s := w.Start(M{"workspaceFolders": []string{caller.folder}})
		s.Settled()
		contains(t, s.Expect("completed", "mcp--anywhere--env", nil), "LANG=first")
		contains(t, s.Expect("completed", "mcp--relative--env", nil), caller.folder)
	}
	for name, want := range map[string]int{"anywhere": 1, "keyed": 2, "relative": 2, "rooted": 2, "private": 3} {
		equal(t, "starts of "+name, len(w.Events(name, "start")), want)
	}
	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", daemons(w)[0]))
	lacks(t, string(commandLine), "sk-one")
}

func TestWithoutADaemonTheServerRunsPrivately(t *testing.T) {
	w := newWorld(t, Script{})
	w.Write(w.State+"/run", "a file where the socket's folder should be")
	s := connected(w)
	s.Expect("completed", "mcp--fake--echo", nil)
	contains(t, harness.JSON(s.List().Find("fake").ErrorHistory), "runs privately")
	s.Close()
	awaitGone(t, w.Events("fake", "start")...)
}

func TestTheSettingSharesAndDoctorSaysWhatItWouldSave(t *testing.T) {
	w := newWorld(t, Script{})
	w.Global(M{"fake": w.Fake("fake", Script{})})
	report, _, _ := w.Run("", "doctor")
	contains(t, report, "Sharing would save", "processes: 1", " MB")

	s := connected(w)
	s.Webview("updateSettings", "", M{"updatedSettings": M{"shared": true}})
	s.Settled()
	report, _, _ = w.Run("", "doctor")
	contains(t, report, "shared, clients: 2")
	lacks(t, report, "would save")
}
