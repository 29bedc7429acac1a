//go:build unix

package remote

import (
	"sync"
	"syscall"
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
			_ = first.Cmd.Process.Signal(syscall.SIGSTOP)
			close(stopped)
		})
	})
	auth.ExpireAccessTokens()
	first.StartCall(work, nil)
	<-stopped
	second := w.Start()
	harness.Contains(t, second.AwaitState("web", "retrying").Error, "another process was stopped")
	harness.Equal(t, "refresh tokens sent twice", auth.Counts().Reuses, 0)
	_ = first.Cmd.Process.Signal(syscall.SIGCONT)
	second.AwaitState("web", "connected")
}
