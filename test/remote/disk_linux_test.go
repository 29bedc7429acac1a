package remote

import (
	"testing"

	"golang.org/x/sys/unix"

	"roo-mcp-sidecar/test/harness"
	"roo-mcp-sidecar/test/issuer"
)

// setDiskFull makes every write of one sidecar to a file fail, or work again.
func setDiskFull(s *harness.Sidecar, full bool) {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit)
	if full {
		limit.Cur = 0
	}
	if err != nil || unix.Prlimit(s.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil) != nil {
		s.T.Error("cannot limit the sidecar's files")
	}
}

func TestAFullDiskSignsNobodyOut(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	_, auth := protected(t, w, stateless)
	s := signedIn(w)

	setDiskFull(s, true)
	auth.ExpireAccessTokens()
	harness.Contains(t, s.Expect("error", work, nil), "could not be stored")
	harness.Equal(t, "refreshes begun without room", auth.Counts().Refreshes, 0)

	setDiskFull(s, false)
	auth.Change(func(b *issuer.Behaviour) { b.OnRefresh = func() { setDiskFull(s, true) } })
	s.Expect("completed", work, nil)
	auth.Change(func(b *issuer.Behaviour) { b.OnRefresh = nil })
	s.Expect("completed", work, nil)

	// It finds the spent token on disk, and must wait for the new one.
	other := w.Start()
	setDiskFull(s, false)
	other.AwaitState("web", "connected")
	s.Close()
	auth.ExpireAccessTokens()
	other.Expect("completed", work, nil)
	harness.Equal(t, "what the issuer saw", auth.Counts(), issuer.Counts{Registrations: 1, SignIns: 1, Refreshes: 2})
}
