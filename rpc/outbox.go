package rpc

import (
	"io"
	"sync"
	"time"
)

const (
	// maxPendingBytes is how far a host may fall behind before senders wait.
	maxPendingBytes = 4 << 20
	// maxOverdraftBytes is how much a host that is that far behind may still be
	// owed by the read loop. Past it, the host is taken for dead.
	maxOverdraftBytes = 16 << 20
	// linger lets a call's notifications leave in one write with its reply. Each
	// write wakes the host, which costs more than a small call does.
	linger = 2 * time.Millisecond
	// maxSpareBytes keeps one large message from pinning its memory.
	maxSpareBytes = 512 << 10
)

// delivery is what a frame's sender does about a host that reads slowly.
type delivery int

const (
	now        delivery = iota // waits for room, then writes
	soon                       // waits for room, but never for the write
	ifRoomy                    // never waits: the frame is dropped instead
	regardless                 // never waits, so that the read loop sees stdin end
)

// An outbox is the one writer of stdout. Frames leave in the order given.
type outbox struct {
	out    io.Writer
	failed func()

	mu             sync.Mutex
	moved          sync.Cond
	pending, spare []byte
	overdraft      int // bytes of pending that did not wait for room
	timer          *time.Timer
	timerSet       bool
	writing        bool
	draining       bool // nobody waits for room any more
	broken         bool
}

func newOutbox(out io.Writer, failed func()) *outbox {
	o := &outbox{out: out, failed: failed}
	o.moved.L = &o.mu
	o.timer = time.AfterFunc(time.Hour, o.flush)
	o.timer.Stop()
	return o
}

// send frames the concatenation of parts.
func (o *outbox) send(how delivery, parts ...[]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.pending) > maxPendingBytes && !o.broken && how != regardless {
		if how == ifRoomy || o.draining {
			return
		}
		o.moved.Wait()
	}
	if o.broken {
		return
	}
	before := len(o.pending)
	if o.pending = appendFrame(o.pending, parts...); before > maxPendingBytes {
		o.overdraft += len(o.pending) - before
	}
	switch {
	case o.overdraft > maxOverdraftBytes:
		o.failLocked()
	case o.writing:
	case how == now:
		o.writeLocked()
	case how == regardless:
		o.flushAfter(0)
	case !o.timerSet:
		o.flushAfter(linger)
	}
}

func (o *outbox) flushAfter(delay time.Duration) {
	o.timerSet = true
	o.timer.Reset(delay)
}

func (o *outbox) failLocked() {
	o.broken, o.pending = true, nil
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
	if len(o.pending) > 0 {
		o.writeLocked()
	}
}

// writeLocked leaves what arrives meanwhile to the timer. Otherwise a flood
// would hold the sender for as long as it lasts.
func (o *outbox) writeLocked() {
	if o.timerSet {
		o.timer.Stop()
	}
	frames := o.pending
	o.pending, o.spare, o.overdraft = o.spare, nil, 0
	o.writing, o.timerSet = true, false
	o.moved.Broadcast()
	o.mu.Unlock()
	_, err := o.out.Write(frames)
	o.mu.Lock()
	if cap(frames) <= maxSpareBytes {
		o.spare = frames[:0]
	}
	o.writing = false
	o.moved.Broadcast()
	if err != nil {
		o.failLocked()
	} else if len(o.pending) > 0 {
		o.flushAfter(0)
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
