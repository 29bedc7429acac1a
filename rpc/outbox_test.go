package rpc

import (
	"context"
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

// A valve is a host's reading, which a test can stop.
type valve struct {
	io.Writer
	shut   atomic.Bool
	opened chan struct{}
}

func (v *valve) Write(p []byte) (int, error) {
	if v.shut.Load() {
		<-v.opened
	}
	return v.Writer.Write(p)
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// flooded returns a sidecar whose host has read nothing of a flood of log lines.
func flooded(t *testing.T, size int) (*harness.World, *harness.Sidecar, *valve) {
	w := harness.NewWorld(t)
	w.Global(M{"fake": w.Fake("fake", script.Script{}, harness.AllowAll)})
	reading := &valve{opened: make(chan struct{})}
	s := harness.Attach(t, func(in io.Reader, out io.Writer) {
		reading.Writer = out
		Serve(context.Background(), in, reading, hub.Options{})
	})
	s.Initialize(w)
	s.Settled()
	before := liveBytes()
	reading.shut.Store(true)
	s.StartCall("mcp--fake--flood", M{"count": size / 2000})
	harness.Eventually(t, "the flood's end", func() bool { return len(w.Events("fake", "flooded")) > 0 })
	if grown := liveBytes() - before; grown > 3*maxPendingBytes {
		t.Errorf("the heap grew by %d MiB", grown>>20)
	}
	return w, s, reading
}

func TestAHostThatNeverReadsCanStillEndEverything(t *testing.T) {
	w, s, reading := flooded(t, 4*maxPendingBytes)
	defer close(reading.opened)
	// Each of these is answered by the read loop itself.
	s.Send("tasks/end", M{"taskId": "one"})
	s.Send("unknown", M{})
	s.WriteFrame("not JSON")
	s.StartCall("mcp--fake--echo", nil)
	s.Close()
	if harness.Alive(w.Events("fake", "start")[0].Pid) {
		t.Error("the server is still running")
	}
}

func TestAHostThatCatchesUpHasLostNoReply(t *testing.T) {
	_, s, reading := flooded(t, maxPendingBytes)
	ids := []int{
		s.Send("tasks/end", M{"taskId": "one"}),
		s.StartCall("mcp--fake--echo", nil),
		s.Send("servers/list", M{}),
	}
	close(reading.opened)
	for _, id := range ids {
		s.Result(id, nil)
	}
}

// turnstile finishes one write for each value that it is sent.
type turnstile chan struct{}

func (t turnstile) Write(p []byte) (int, error) {
	<-t
	return len(p), nil
}

func sized(n int) func() []byte { return func() []byte { return make([]byte, n) } }

func TestLargeResultsWaitTheirTurnUnencoded(t *testing.T) {
	host := make(turnstile)
	out := newOutbox(host, func() { t.Error("the host was given up") })
	var written, encoded atomic.Int32
	for range 8 {
		go out.send(waitForRoom, func() []byte {
			// One is being written, one is queued, and the count of writes may lag by one.
			if ahead := encoded.Add(1) - written.Load(); ahead > 3 {
				t.Errorf("%d results are encoded at once", ahead)
			}
			return make([]byte, 2*maxPendingBytes)
		})
	}
	for range 8 {
		host <- struct{}{} // the buffer, which starts with the header
		host <- struct{}{}
		written.Add(1)
	}
}

func TestASenderIsNotHeldByWhatFollowsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := make(turnstile)
		out := newOutbox(host, func() { t.Error("the host was given up") })
		var returned atomic.Bool
		go func() {
			out.send(waitForRoom, sized(5))
			returned.Store(true)
		}()
		synctest.Wait()
		out.send(dropIfFull, sized(8))
		host <- struct{}{}
		synctest.Wait()
		if !returned.Load() {
			t.Error("the reply is written, and its sender still waits")
		}
		host <- struct{}{}
	})
}

func TestAHostThatOnlyWritesIsGivenUp(t *testing.T) {
	host, failed := make(turnstile), false
	defer close(host)
	out := newOutbox(host, func() { failed = true })
	megabyte := sized(1 << 20)
	go out.send(waitForRoom, megabyte)
	harness.Eventually(t, "the first write", func() bool {
		out.mu.Lock()
		defer out.mu.Unlock()
		return out.writing && out.pending == 0
	})
	for range (maxPendingBytes+maxExcessBytes)>>20 + 2 {
		out.send(exceedLimit, megabyte)
	}
	if !failed || out.pending > 0 {
		t.Errorf("failed = %t, with %d bytes kept", failed, out.pending)
	}
}
