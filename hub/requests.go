package hub

import (
	"context"
	"encoding/json"
	"sync"

	"roo-mcp-sidecar/hub/internal/transport"
)

// The requests in this file run no tool and read no resource, so they need no
// approval.

// GetPrompt returns MCP's result for one of a server's prompts.
func (h *Hub) GetPrompt(ctx context.Context, server, name string, args map[string]string, caller Caller) (json.RawMessage, error) {
	return h.request(ctx, server, caller.Elicit, func(ctx context.Context, session *transport.Session, _ *flight) (json.RawMessage, error) {
		return session.GetPrompt(ctx, name, args)
	})
}

// Complete suggests values for an argument. params and the result are MCP's.
func (h *Hub) Complete(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
	return h.request(ctx, server, nil, func(ctx context.Context, session *transport.Session, _ *flight) (json.RawMessage, error) {
		if !session.Info().CanComplete {
			return json.RawMessage(`{"completion":{"values":[]}}`), nil
		}
		return session.Complete(ctx, params)
	})
}

// Subscribe reports a resource's updates to [Host.OnResourceUpdated], across
// restarts of its server, until unsubscribe is called.
func (h *Hub) Subscribe(ctx context.Context, server, uri string) (unsubscribe func(), err error) {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	err = h.use(ctx, server, func(_ *lease, live *Server) error {
		_, err := live.send(ctx, &flight{}, func(ctx context.Context, session *transport.Session, _ *flight) (json.RawMessage, error) {
			return nil, session.Subscribe(ctx, uri)
		})
		if err == nil {
			h.mu.Lock()
			defer h.mu.Unlock()
			live.slot.subscriptions[uri]++
			unsubscribe = sync.OnceFunc(func() { h.unsubscribe(live.slot, uri) })
		}
		return err
	})
	return unsubscribe, err
}

func (h *Hub) unsubscribe(s *slot, uri string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.subscriptions[uri]--; s.subscriptions[uri] > 0 {
		return
	}
	delete(s.subscriptions, uri)
	if run := s.run; run != nil && run.status.session != nil {
		session := run.status.session
		h.spawnLocked(func() {
			// If this fails, the server only sends updates that nobody wants.
			_ = run.within(func(ctx context.Context) error { return session.Unsubscribe(ctx, uri) })
		})
	}
}

func (h *Hub) request(ctx context.Context, server string, elicit ElicitFunc, request request) (result json.RawMessage, err error) {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	err = h.use(ctx, server, func(_ *lease, live *Server) (err error) {
		result, err = live.send(ctx, &flight{elicit: elicit}, request)
		return err
	})
	return result, err
}
