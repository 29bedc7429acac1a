package rpc

import (
	"bufio"
	"fmt"
	"io"
	"sync"
)

const (
	// maxPendingBytes is how far a host may fall behind before senders wait.
	maxPendingBytes = 4 << 20
	// maxExcessBytes is how much the read loop may still queue for a host that is
	// that far behind. Past it, the host is taken for dead.
	maxExcessBytes = 16 << 20
)

// delivery is what a frame's sender does about a host that reads slowly.
type delivery int

const (
	waitForRoom delivery = iota // waits for room
	dropIfFull                  // never waits: the frame is dropped instead
	exceedLimit                 // never waits, so that the read loop sees stdin end
)

// An outbox is the one writer of stdout. Frames leave in the order given.
type outbox struct {
	out    *bufio.Writer
	failed func()
	turn   sync.Mutex // lets the senders that wait for room encode one at a time

	mu       sync.Mutex
	changed  sync.Cond
	bodies   [][]byte
	pending  int // their bytes
	excess   int // those that were queued over the limit
	writing  bool
	draining bool // nobody waits for room any more
	broken   bool
}

func newOutbox(out io.Writer, failed func()) *outbox {
	o := &outbox{out: bufio.NewWriterSize(out, bufferBytes), failed: failed}
	o.changed.L = &o.mu
	return o
}

// send encodes only once there is room, so that large results which wait are
// not each held twice.
func (o *outbox) send(how delivery, encode func() []byte) {
	if how == waitForRoom {
		o.turn.Lock()
		defer o.turn.Unlock()
	}
	if how != exceedLimit && !o.hasRoom(how == waitForRoom) {
		return
	}
	body := encode()
	o.mu.Lock()
	defer o.mu.Unlock()
	if how == exceedLimit && o.pending > maxPendingBytes {
		o.excess += len(body)
		if o.excess > maxExcessBytes {
			o.failLocked()
		}
	}
	if o.broken {
		return
	}
	o.bodies, o.pending = append(o.bodies, body), o.pending+len(body)
	if !o.writing {
		o.writing = true
		go o.write()
	}
}

func (o *outbox) hasRoom(wait bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for wait && o.pending > maxPendingBytes && !o.draining {
		o.changed.Wait()
	}
	return o.pending <= maxPendingBytes
}

func (o *outbox) write() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.bodies) > 0 {
		bodies := o.bodies
		o.bodies, o.pending, o.excess = nil, 0, 0
		o.changed.Broadcast()
		o.mu.Unlock()
		for _, body := range bodies {
			writeFrame(o.out, body)
		}
		err := o.out.Flush()
		o.mu.Lock()
		if err != nil {
			o.failLocked()
		}
	}
	o.writing = false
	o.changed.Broadcast()
}

// writeFrame leaves errors to the Flush that follows.
func writeFrame(out io.Writer, body []byte) {
	fmt.Fprintf(out, "Content-Length: %d\r\n\r\n", len(body))
	_, _ = out.Write(body)
}

func (o *outbox) failLocked() {
	o.broken, o.bodies, o.pending = true, nil, 0
	o.changed.Broadcast()
	o.failed()
}

// flush returns once all that was sent before it has been written.
func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing {
		o.changed.Wait()
	}
}

// drain frees the senders, so that a host that has stopped reading cannot keep
// servers from being stopped.
func (o *outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.draining = true
	o.changed.Broadcast()
}
