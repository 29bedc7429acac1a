package server

import (
	"testing"
	"testing/synctest"
	"time"

	"roo-mcp-sidecar/hub/internal/transport"
)

// The clock starts over after an elicitation, which can take a request past its ceiling.
func TestProgressPastTheCeilingEndsARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &openRequest{Request: Request{Timeout: 4 * time.Second}}
		expired := make(chan struct{})
		r.clock = startCountdown(r.Timeout, func() { close(expired) })
		defer r.clock.stop()
		report := func(times int) {
			for range times {
				time.Sleep(3 * time.Second)
				r.progressed(transport.Progress{})
			}
		}
		report(13)
		if isClosed(expired) {
			t.Fatal("it ended before the ceiling")
		}
		resume := r.clock.pause()
		resume()
		report(2)
		if !isClosed(expired) {
			t.Error("it goes on past the ceiling")
		}
	})
}
