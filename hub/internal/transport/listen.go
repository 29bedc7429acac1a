package transport

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// streamOpenTimeout is how long we wait for a stream of notifications to open
// before going on without it. What happens before it is open would be missed.
const streamOpenTimeout = time.Second

// Subscribe asks for ResourceUpdated calls, until unsubscribe is called or the
// session ends. If unsubscribing fails, the server at worst goes on sending.
func (s *Session) Subscribe(ctx context.Context, uri string) (unsubscribe func(context.Context), err error) {
	l := s.link
	if !l.modern() {
		if err := l.checkSession(ctx); err != nil {
			return nil, err
		}
		unsubscribe = func(ctx context.Context) { l.request(ctx, l.newRequest("resources/unsubscribe", params{URI: uri})) }
		return unsubscribe, l.request(ctx, l.newRequest("resources/subscribe", params{URI: uri})).err
	}
	lasting, cancel := context.WithCancel(l.life)
	wanted := mcp.NotificationSubscriptions{ResourceSubscriptions: []string{uri}}
	if err = listen(ctx, lasting, l, wanted, func() { l.opts.ResourceUpdated(uri) }); err != nil {
		cancel()
	}
	return func(context.Context) { cancel() }, err
}

func (s *Session) listenForListChanges(ctx context.Context) {
	l, wanted := s.link, mcp.NotificationSubscriptions{
		ToolsListChanged:     s.supports("tools", "listChanged"),
		PromptsListChanged:   s.supports("prompts", "listChanged"),
		ResourcesListChanged: s.supports("resources", "listChanged"),
	}
	offered := wanted.ToolsListChanged || wanted.PromptsListChanged || wanted.ResourcesListChanged
	if !l.modern() || !offered {
		return
	}
	if err := listen(ctx, l.life, l, wanted, func() { l.opts.OnListChanged(allLists...) }); err != nil {
		l.opts.Log("warning", "the server will not announce changes to its lists: "+err.Error())
	}
}

// listen keeps a subscriptions/listen request open until lasting ends, and
// calls missed after each gap. It returns once the server has acknowledged
// the request or refused it permanently, or is slow to do either.
func listen(ctx, lasting context.Context, l *link, wanted mcp.NotificationSubscriptions, missed func()) error {
	verdict := make(chan error, 1)
	tell := func(err error) {
		select {
		case verdict <- err:
		default:
		}
	}
	var gap atomic.Bool
	acknowledged := func() {
		if gap.Swap(false) {
			missed()
		}
		tell(nil)
	}
	go func() {
		for retry := newBackoff(); ; {
			e := l.newRequest(methodListen, params{Notifications: &wanted})
			e.acknowledged = acknowledged
			err := l.request(lasting, e).err
			if hasCode(err, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams) {
				tell(err)
				return
			}
			gap.Store(true)
			if !retry.wait(lasting, RetryAfter(err)) {
				tell(l.err())
				return
			}
		}
	}()
	select {
	case err := <-verdict:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(streamOpenTimeout):
		return nil
	}
}

const (
	firstDelay   = 250 * time.Millisecond
	longestDelay = 30 * time.Second
	steadyAfter  = 10 * time.Second // a stream that lasted this long starts afresh
)

// A backoff spaces the attempts to reopen a stream.
type backoff struct {
	delay   time.Duration
	started time.Time // the latest attempt
}

func newBackoff() *backoff { return &backoff{delay: firstDelay, started: time.Now()} }

// wait pauses for at least as long as the server asked, and reports whether
// ctx is still live.
func (b *backoff) wait(ctx context.Context, asked time.Duration) bool {
	if time.Since(b.started) > steadyAfter {
		b.delay = firstDelay
	}
	live := sleep(ctx, max(asked, b.delay/2+rand.N(b.delay/2)))
	b.delay, b.started = min(2*b.delay, longestDelay), time.Now()
	return live
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
