package hub

import (
	"context"
	"testing"

	"roo-mcp-sidecar/hub/internal/pool"
	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestMain(m *testing.M) { harness.MainInProcess(m) }

func TestTwoHubsOnOnePoolShareTheServerAndNothingElse(t *testing.T) {
	w, common := harness.NewWorld(t), new(pool.Pool)
	open := func(name string, fields harness.M) *Hub {
		folder := w.Dir + "/" + name
		w.Write(folder+"/servers.json", harness.JSON(harness.M{"mcpServers": harness.M{
			name: w.Fake("fake", script.Script{}, harness.M{"shared": true, "linger": 0}, fields),
		}}))
		h, err := newHub(Options{GlobalConfigPath: folder + "/servers.json", StateDir: w.State, Workspace: Workspace{Folders: []string{folder}}}, common)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(h.Close)
		return h
	}
	trusting, wary := open("trusting", harness.AllowAll), open("wary", harness.M{"disabledTools": []string{"env"}})
	call := func(h *Hub, name string, approved bool) Status {
		ask := func(context.Context, ApprovalRequest) (Approval, error) { return Approval{Approved: approved}, nil }
		return h.Call(t.Context(), CallRequest{Name: name, Caller: Caller{AskApproval: ask}}).Status
	}
	harness.Equal(t, "outcomes", []Status{
		call(trusting, "mcp--trusting--env", false), call(wary, "mcp--wary--echo", false), call(wary, "mcp--wary--echo", true), call(wary, "mcp--wary--env", true),
	}, []Status{StatusCompleted, StatusDenied, StatusCompleted, StatusInvalid})

	trusting.Close()
	harness.Equal(t, "after the other has gone", call(wary, "mcp--wary--echo", true), StatusCompleted)
	starts := w.Events("fake", "start")
	wary.Close()
	harness.Equal(t, "starts, and whether it lives", []any{len(starts), harness.Alive(starts[0].Pid)}, []any{1, false})
}
