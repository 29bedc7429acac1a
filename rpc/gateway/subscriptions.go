package gateway

import (
	"context"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/prompt"
)

// subscriptions are the resources that clients follow. The SDK knows whom to tell.
type subscriptions struct {
	sending sync.Mutex // held while a client is slow to read

	mu   sync.Mutex
	held []*subscription
}

type subscription struct {
	session     *mcp.ServerSession
	uri         string // as the client wrote it
	server, own string // the server, and its own form of the URI
	end         func()
	due         bool // an update waits to be sent, and stands for any that follow
}

func (g *gateway) subscribe(ctx context.Context, req *mcp.SubscribeRequest) (err error) {
	sub := &subscription{session: req.Session, uri: req.Params.URI}
	sub.server, sub.own = g.awaitLists(ctx).locate(sub.uri)
	if sub.server == "" {
		return mcp.ResourceNotFoundError(sub.uri)
	}
	if sub.end, err = g.hub.Subscribe(ctx, sub.server, sub.own); err != nil {
		return failed(err.Error())
	}
	s := &g.subscriptions
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = append(s.held, sub)
	return nil
}

// unsubscribe ends one, since each stream of a session may follow the same URI.
func (g *gateway) unsubscribe(_ context.Context, req *mcp.UnsubscribeRequest) error {
	found := false
	g.subscriptions.end(func(sub *subscription) bool {
		first := !found && sub.session == req.Session && sub.uri == req.Params.URI
		found = found || first
		return first
	})
	return nil
}

func (s *subscriptions) end(which func(*subscription) bool) {
	var ended []*subscription
	s.mu.Lock()
	s.held = slices.DeleteFunc(s.held, func(sub *subscription) bool {
		ends := which(sub)
		if ends {
			ended = append(ended, sub)
		}
		return ends
	})
	s.mu.Unlock()
	for _, sub := range ended {
		sub.end()
	}
}

// resourceUpdated does not wait for clients.
func (g *gateway) resourceUpdated(server, own string) {
	s, told := &g.subscriptions, map[string]bool{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.held {
		if sub.server != server || !prompt.URICovers(sub.own, own) || told[sub.uri] {
			continue
		}
		told[sub.uri] = true
		if !sub.due {
			sub.due = true
			go g.sendUpdate(sub)
		}
	}
}

func (g *gateway) sendUpdate(sub *subscription) {
	s := &g.subscriptions
	s.sending.Lock()
	defer s.sending.Unlock()
	s.mu.Lock()
	sub.due = false
	s.mu.Unlock()
	_ = g.server.ResourceUpdated(g.ctx, &mcp.ResourceUpdatedNotificationParams{URI: sub.uri}) // it never fails
}
