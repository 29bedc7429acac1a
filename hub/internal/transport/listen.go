package transport

import (
	"context"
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
		unsubscribe = func(ctx context.Context) { l.call(ctx, "resources/unsubscribe", params{URI: uri}) }
		return unsubscribe, l.call(ctx, "resources/subscribe", params{URI: uri}).err
	}
	life, cancel := context.WithCancel(l.life)
	topics := mcp.NotificationSubscriptions{ResourceSubscriptions: []string{uri}}
	err = l.listen(ctx, life, topics, func() { l.opts.ResourceUpdated(uri) })
	if err != nil {
		cancel()
	}
	return func(context.Context) { cancel() }, err
}

func (s *Session) listenForListChanges(ctx context.Context) {
	l := s.link
	topics := mcp.NotificationSubscriptions{
		ToolsListChanged:     s.supports("tools", "listChanged"),
		PromptsListChanged:   s.supports("prompts", "listChanged"),
		ResourcesListChanged: s.supports("resources", "listChanged"),
	}
	offered := topics.ToolsListChanged || topics.PromptsListChanged || topics.ResourcesListChanged
	if !l.modern() || !offered {
		return
	}
	if err := l.listen(ctx, l.life, topics, func() { l.opts.OnListChanged(allLists...) }); err != nil {
		l.opts.Log("warning", "the server will not announce changes to its lists: "+err.Error())
	}
}

// listen keeps a subscriptions/listen request open for as long as life lasts, and
// calls missed after each gap. It returns once the server has acknowledged
// the request or refused it permanently, or is slow to do either.
func (l *link) listen(ctx, life context.Context, topics mcp.NotificationSubscriptions, missed func()) error {
	outcome := make(chan error, 1)
	var gap atomic.Bool
	acknowledged := func() {
		if gap.Swap(false) {
			missed()
		}
		trySend(outcome, nil)
	}
	go func() {
		for retry := newBackoff(); ; {
			e := l.newRequest(methodListen, params{Notifications: &topics})
			e.acknowledged = acknowledged
			err := l.request(life, e).err
			if hasCode(err, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams) {
				trySend(outcome, err)
				return
			}
			gap.Store(true)
			if !retry.wait(life, RetryAfter(err)) {
				trySend(outcome, l.err())
				return
			}
		}
	}()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(streamOpenTimeout):
		return nil
	}
}
