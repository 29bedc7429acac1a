package sharing

import (
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestSharingInAWorkspaceGivesWhatAPrivateServerWould(t *testing.T) {
	w := newWorld(t, Script{}, M{"shared": false, "env": M{"DB": "notes.db"}})
	private := call(w, "env")
	window := connected(w)
	window.Webview("toggleMcpShared", "fake", M{"bool": true})
	window.AwaitState("fake", "connected")
	equal(t, "its folder and environment", call(w, "env"), private)
	equal(t, "processes", len(status(w)), 1)

	w.Env = []string{"DOCKER_CONTEXT=laptop"}
	contains(t, call(w, "env"), "DOCKER_CONTEXT=laptop")
	w.Env, w.Workspace = nil, w.Home
	contains(t, call(w, "env"), harness.JSON(w.Home))
	equal(t, "processes", len(status(w)), 3)
}

func TestALingeringServerDoesNotRunOldCode(t *testing.T) {
	w := newWorld(t, Script{})
	source := filepath.Join(w.Dir, "code", "server.js")
	w.Write(source, "one")
	w.Global(M{"fake": w.Fake("fake", Script{}, shared, M{"watchPaths": []string{source}})})
	call(w, "echo")
	w.Write(source, "two")
	awaitGone(t, w.Events("fake", "start")[0])
}

func TestASuspendedClientWithAnElicitationBlocksNobody(t *testing.T) {
	w := newWorld(t, Script{}, M{"maxConcurrentCalls": 1})
	s := connected(w, M{"capabilities": M{"elicitation": true}})
	s.Hold("askElicitation")
	s.StartCall("mcp--fake--elicit", M{"params": M{"message": "Go on?", "requestedSchema": M{"type": "object"}}})
	s.Await("askElicitation", 1)
	equal(t, "the signal's error", harness.Signal(s.Cmd.Process.Pid, "STOP"), nil)
	defer harness.Signal(s.Cmd.Process.Pid, "CONT") //nolint:errcheck // it is ended anyway
	equal(t, "result", call(w, "echo"), "{}\n")
}

func TestASecondDaemonLeavesTheSocketAlone(t *testing.T) {
	w := newWorld(t, Script{})
	call(w, "echo")
	before := status(w)
	w.Run("", "daemon")
	call(w, "echo")
	equal(t, "the server's process", status(w)[0].Pid, before[0].Pid)
}
