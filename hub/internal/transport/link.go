package transport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/internal/config"
)

const (
	// notifyTimeout bounds a message whose outcome nobody waits for.
	notifyTimeout = 10 * time.Second
	// closeTimeout is how long such messages may hold up Close.
	closeTimeout = time.Second
)

// A wire carries frames to a server, and hands what comes back to link.receive.
type wire interface {
	// send returns when a request has its reply, or another message has left.
	send(context.Context, *exchange) error
	// stateful reports whether a remote server keeps a session that it could forget.
	stateful() bool
	close()
}

// A revision is what a handshake agreed on.
type revision struct {
	version string
	meta    object // what each request carries; nil in legacy revisions
}

// A link matches a wire's replies to requests, and ends when the wire does.
type link struct {
	opts     Options
	address  string // masked; empty for a local server
	wire     wire
	revision atomic.Pointer[revision]
	heard    atomic.Pointer[time.Time]
	lastID   atomic.Int64
	tasks    atomic.Int32 // that are being followed

	answersPing atomic.Bool // see enableSessionCheck

	life     context.Context // while it lasts, requests are taken
	end      context.CancelCauseFunc
	waiting  context.Context // while it lasts, those taken wait for their replies
	giveUp   context.CancelFunc
	inFlight sync.WaitGroup
	closing  sync.Once

	responder responder
	watchers  watchers

	mu      sync.Mutex
	pending map[int64]*exchange
}

func openLink(ctx context.Context, opts Options) (_ *link, err error) {
	if opts.Log == nil {
		opts.Log = func(_, _ string) {}
	}
	if opts.OnListChanged == nil {
		opts.OnListChanged = func(...ListKind) {}
	}
	if opts.ResourceUpdated == nil {
		opts.ResourceUpdated = func(string) {}
	}
	l := &link{opts: opts, address: maskAddress(opts.Launch.URL, opts.Launch.Secrets), pending: map[int64]*exchange{}}
	l.responder = responder{link: l, elicitations: map[string]context.CancelFunc{}}
	l.revision.Store(&revision{})
	l.heard.Store(new(time.Now()))
	l.life, l.end = context.WithCancelCause(context.Background())
	l.waiting, l.giveUp = context.WithCancel(context.Background())
	switch opts.Launch.Type {
	case config.StreamableHTTP:
		err = openStreamable(l)
	case config.SSE:
		err = openSSE(ctx, l)
	default:
		err = openStdio(ctx, l)
	}
	return l, err
}

func (l *link) err() error { return context.Cause(l.life) }

func (l *link) notSent() error { return fmt.Errorf("%w: %w", ErrNotSent, l.err()) }

// modern reports whether the revision is 2026-07-28 or later.
func (l *link) modern() bool { return l.revision.Load().meta != nil }

// close fails the requests that are out, unless a remote session was lost: its server may still answer them.
func (l *link) close() {
	l.closing.Do(func() {
		l.mu.Lock()
		l.end(errClosed)
		l.mu.Unlock()
		if is[*remoteError](l.err()) {
			go func() { l.inFlight.Wait(); l.wire.close() }()
			return
		}
		l.giveUp()
		waitAtMost(closeTimeout, &l.inFlight)
		l.wire.close()
	})
}

// keepOpen holds the wire open until inFlight.Done, unless the link has ended.
func (l *link) keepOpen() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err() != nil {
		return false
	}
	l.inFlight.Add(1)
	return true
}

// newRequest makes a request in the agreed revision.
func (l *link) newRequest(method string, p params) *exchange {
	if meta := l.revision.Load().meta; p.Meta == nil {
		p.Meta = meta
	} else {
		maps.Copy(p.Meta, meta)
	}
	e := l.newExchange(method, p)
	e.subject, e.startsTask = p.Name+p.URI+p.TaskID, p.Task != nil
	return e
}

func (l *link) newExchange(method string, params any) *exchange {
	id := l.lastID.Add(1)
	frame := envelope{ID: strconv.AppendInt(nil, id, 10), Method: method, Params: params}.frame()
	return &exchange{id: id, method: method, frame: frame, settled: make(chan struct{})}
}

func (l *link) ping() *exchange {
	if l.modern() {
		return l.newRequest(methodDiscover, params{})
	}
	return l.newRequest("ping", params{})
}

func (l *link) call(ctx context.Context, method string, p params) reply {
	return l.request(ctx, l.newRequest(method, p))
}

// request makes one request. Its error wraps ErrNotSent only on proof about
// this very request: it never left, or the server does not speak its revision.
func (l *link) request(caller context.Context, e *exchange) reply {
	if caller.Err() != nil {
		return reply{err: caller.Err()}
	}
	if !l.keepOpen() {
		return reply{err: l.notSent()}
	}
	defer l.inFlight.Done()
	ctx, cancel := either(caller, l.waiting)
	defer cancel()
	r := l.roundTrip(ctx, e)
	if r.err == nil {
		return r
	}
	notRun, forgotten := e.withdraw(), false
	switch {
	case !errors.Is(r.err, ctx.Err()):
		forgotten = l.endIfLost(ctx, r.err)
		notRun = notRun || forgotten && hasCode(r.err, mcp.CodeUnsupportedProtocolVersion)
	case !notRun:
		l.cancel(e)
	}
	switch {
	case caller.Err() != nil:
		r.err = caller.Err()
	case notRun && l.err() != nil:
		r.err = l.notSent()
	case forgotten || errors.Is(r.err, ctx.Err()):
		r.err = sentError{l.err()}
	}
	return r
}

// roundTrip sends a request and waits for its reply, whatever the link's state.
func (l *link) roundTrip(ctx context.Context, e *exchange) reply {
	l.mu.Lock()
	l.pending[e.id] = e
	l.mu.Unlock()
	err := l.send(ctx, e)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	e.settle(reply{err: err})
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pending, e.id)
	return e.reply
}

// cancel tells the server to stop working on a request. The caller holds the link.
func (l *link) cancel(e *exchange) {
	if l.modern() && l.opts.Launch.Type == config.StreamableHTTP {
		return // the end of the HTTP request says it
	}
	notice := envelope{Method: methodCancelled, Params: map[string]int64{"requestId": e.id}}
	l.inFlight.Go(func() { l.sendOneWay(notice.frame()) })
}

// sendOneWay sends a notification or a response. If that is lost, the server's
// own timeout deals with it.
func (l *link) sendOneWay(frame []byte) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
	defer cancel()
	_ = l.send(ctx, &exchange{frame: frame})
}

func (l *link) send(ctx context.Context, e *exchange) error {
	l.trace("→ ", e.frame)
	return l.wire.send(ctx, e)
}

func (l *link) trace(direction string, frame []byte) {
	if l.opts.Trace != nil {
		l.opts.Trace(direction + string(frame))
	}
}
