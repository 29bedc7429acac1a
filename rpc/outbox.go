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
	// maxOverdraftBytes is how much a host that is that far behind may still be
	// owed by the read loop. Past it, the host is taken for dead.
	maxOverdraftBytes = 16 << 20
)

// delivery is what a frame's sender does about a host that reads slowly.
type delivery int

const (
	whenRoomy  delivery = iota // waits for room
	ifRoomy                    // never waits: the frame is dropped instead
	regardless                 // never waits, so that the read loop sees stdin end
)

// An outbox is the one writer of stdout. Frames leave in the order given.
type outbox struct {
	out    *bufio.Writer
	failed func()
	turn   sync.Mutex // of the senders that wait for room

	mu        sync.Mutex
	moved     sync.Cond
	bodies    [][]byte
	pending   int // their bytes
	overdraft int // those that did not wait for room
	writing   bool
	draining  bool // nobody waits for room any more
	broken    bool
}

func newOutbox(out io.Writer, failed func()) *outbox {
	o := &outbox{out: bufio.NewWriterSize(out, bufferBytes), failed: failed}
	o.moved.L = &o.mu
	return o
}

// send encodes only once there is room, so that large results which wait are
// not each held twice.
func (o *outbox) send(how delivery, encode func() []byte) {
	if how == whenRoomy {
		o.turn.Lock()
		defer o.turn.Unlock()
	}
	if how != regardless && !o.hasRoom(how == whenRoomy) {
		return
	}
	body := encode()
	o.mu.Lock()
	defer o.mu.Unlock()
	if how == regardless && o.pending > maxPendingBytes {
		o.overdraft += len(body)
		if o.overdraft > maxOverdraftBytes {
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
		o.moved.Wait()
	}
	return o.pending <= maxPendingBytes
}

func (o *outbox) write() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.bodies) > 0 {
		bodies := o.bodies
		o.bodies, o.pending, o.overdraft = nil, 0, 0
		o.moved.Broadcast()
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
	o.moved.Broadcast()
}

// writeFrame leaves errors to the Flush that follows.
func writeFrame(out io.Writer, body []byte) {
	fmt.Fprintf(out, "Content-Length: %d\r\n\r\n", len(body))
	_, _ = out.Write(body)
}

func (o *outbox) failLocked() {
	o.broken, o.bodies, o.pending = true, nil, 0
	o.moved.Broadcast()
	o.failed()
}

// flush returns once all that was sent before it has been written.
func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing {
		o.moved.Wait()
	}
}

// drain frees the senders, so that a host that has stopped reading cannot keep
// servers from being stopped.
func (o *outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.draining = true
	o.moved.Broadcast()
}
