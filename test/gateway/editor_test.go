package gateway

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func (w world) window(folder string) *harness.Sidecar {
	return w.Start(M{"capabilities": M{"approvals": true}, "workspaceFolders": []string{folder}})
}

func TestTheEditorAsksForAnAgent(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{})})
		c := w.connect("--approval=editor")
		w.Start().Always("askApproval", M{"approved": true})
		contains(t, c.refused("fake__echo", M{}), `"denied"`, "no editor window is open")

		s := w.window(w.Workspace)
		s.Always("askApproval", M{"approved": false, "feedback": "not now"})
		contains(t, c.refused("fake__echo", json.RawMessage(`{"z":9007199254740993,"a":1}`)), "not now")
		q := decode[struct{ Agent, AgentFolder, ServerName, ToolName, FormattedArguments string }](t,
			s.Await("askApproval", 1).Params)
		equal(t, "the question", []string{q.Agent, q.AgentFolder, q.ServerName, q.ToolName},
			[]string{"test", w.Workspace, "fake", "echo"})
		contains(t, q.FormattedArguments, "9007199254740993,\n  \"a\"")
		equal(t, "calls", w.calls("fake"), 0)

		s.Always("askApproval", M{"approved": true, "remember": "task"})
		c.call("fake__echo", M{})
		c.call("fake__echo", M{})
		w.connectMute("--approval=editor").call("fake__echo", M{})
		equal(t, "questions", len(s.Received("askApproval")), 3)
	})
}

func TestTheWindowOfTheAgentsWorkspaceIsPreferred(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"fake": w.Fake("fake", Script{})})
	windows := []*harness.Sidecar{w.window(w.Dir), w.window(w.Workspace), w.window(w.Home)}
	c := w.connectMute("--approval=editor")
	for _, next := range []int{1, 0, 2} {
		for i, s := range windows {
			s.Always("askApproval", M{"approved": i == next})
		}
		c.call("fake__echo", M{})
		windows[next].Close()
	}
	left, _ := os.ReadDir(filepath.Join(w.State, "run"))
	equal(t, "sockets left", len(left), 0)
}

func TestAQuestionEndsWithItsCallOrItsWindow(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"fake": w.Fake("fake", Script{})})
	other, s := w.window(w.Home), w.window(w.Workspace)
	other.Always("askApproval", M{"approved": true})
	s.Hold("askApproval")
	c := w.connectMute("--approval=editor")

	id := c.send("tools/call", M{"name": "fake__echo"})
	asked := s.Await("askApproval", 1)
	c.notify("notifications/cancelled", M{"requestId": id})
	contains(t, string(s.Await("$/cancelRequest", 1).Params), string(asked.ID))

	id = c.send("tools/call", M{"name": "fake__echo"})
	s.Await("askApproval", 2)
	s.Close()
	contains(t, string(c.result(id)), "denied", "the editor window closed")
	equal(t, "calls", w.calls("fake"), 0)
}
