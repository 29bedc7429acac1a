package remote

import (
	"sync"
	"testing"

	"roo-mcp-sidecar/test/harness"
	"roo-mcp-sidecar/test/issuer"
)

func TestNobodyResendsTheRefreshTokenOfAStoppedProcess(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	_, auth := protected(t, w, stateless)
	first := signedIn(w)
	stopped := make(chan bool)
	auth.Change(func(b *issuer.Behaviour) {
		b.OnRefresh = sync.OnceFunc(func() {
			if err := harness.Signal(first.Cmd.Process.Pid, "STOP"); err != nil {
				t.Error(err)
			}
			close(stopped)
		})
	})
	auth.ExpireAccessTokens()
	first.StartCall(work, nil)
	<-stopped
	second := w.Start()
	harness.Contains(t, second.AwaitState("web", "retrying").Error, "may be suspended")
	harness.Equal(t, "refresh tokens sent twice", auth.Counts().Reuses, 0)
	if err := harness.Signal(first.Cmd.Process.Pid, "CONT"); err != nil {
		t.Error(err)
	}
	second.AwaitState("web", "connected")
}
