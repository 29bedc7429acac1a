package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"roo-mcp-sidecar/hub/internal/pool"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/prompt/rawjson"
)

// maxResends bounds how often a request that provably did not run is sent to a
// renewed session.
const maxResends = 2

var errMCPOff = errors.New("MCP is switched off in the settings")

// errStartOver has [Hub.use] make its attempt again, with the server as it is by then.
var errStartOver = server.ErrSuperseded

// use runs attempt on the named server once it is connected, starting it if need
// be and following it through restarts. It runs it again only if the server
// provably did not get, or did not run, what it sent.
func (h *Hub) use(ctx context.Context, name string, attempt func(*Server) error) error {
	var held *launch
	release := func() {}
	defer func() { release() }()
	for resends := 0; ctx.Err() == nil; {
		view := h.Snapshot().byName[name]
		switch {
		case view == nil:
			return fmt.Errorf("there is no server named %q", name)
		case view.launch == nil:
			return view.unavailable()
		case view.launch != held:
			release()
			held, release = view.launch, view.launch.Use()
		}
		err := held.Await(ctx)
		switch view = view.entry.refresh(held); {
		case h.ctx.Err() != nil:
			return context.Canceled
		case errors.Is(err, pool.ErrUnavailable) && view.State != StateConnecting && view.status.Session == 0:
			return view.unavailable()
		case err != nil || view.status.Session == 0:
			continue
		}
		switch err = attempt(view); {
		case errors.Is(err, server.ErrNotSent) && resends < maxResends:
			resends++
		case !errors.Is(err, errStartOver):
			return err
		}
	}
	return context.Cause(ctx)
}

// send makes a request on the session that the view shows, and on no other.
func (s *Server) send(ctx context.Context, req server.Request) (json.RawMessage, error) {
	req.Session = s.status.Session
	result, err := s.launch.Do(ctx, req)
	if err != nil {
		// The server's own masker knows no token.
		err = &server.MaskedError{Text: s.launch.given.masker.Load().Mask(err.Error()), Kind: err}
	}
	return result, err
}

// The requests below run no tool and read no resource, so they need no approval.

// AwaitServer starts a server if need be, and returns it once it is connected.
func (h *Hub) AwaitServer(ctx context.Context, name string) (connected *Server, err error) {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	err = h.use(ctx, name, func(view *Server) error {
		connected = view
		return nil
	})
	return connected, err
}

// GetPrompt returns MCP's result for one of a server's prompts.
func (h *Hub) GetPrompt(ctx context.Context, serverName, name string, args map[string]string, caller Caller) (json.RawMessage, error) {
	return h.request(ctx, serverName, server.Request{
		Kind: server.GetPrompt, Name: name, Payload: rawjson.MustMarshal(args), Meta: caller.Meta, Ask: h.askFor(serverName, "", caller.Elicit),
	})
}

// Complete suggests values for an argument. params and the result are MCP's.
func (h *Hub) Complete(ctx context.Context, serverName string, params json.RawMessage) (json.RawMessage, error) {
	return h.request(ctx, serverName, server.Request{Kind: server.Complete, Payload: params})
}

func (h *Hub) request(ctx context.Context, serverName string, req server.Request) (result json.RawMessage, err error) {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	err = h.use(ctx, serverName, func(view *Server) (err error) {
		result, err = view.send(ctx, req)
		result, _ = view.resultMasker().MaskJSON(result)
		return err
	})
	return result, err
}

// Subscribe reports a resource's updates to [Host.OnResourceUpdated], across
// restarts of its server, until unsubscribe is called.
func (h *Hub) Subscribe(ctx context.Context, serverName, uri string) (unsubscribe func(), err error) {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	err = h.use(ctx, serverName, func(view *Server) error {
		view.entry.countSubscriber(uri, 1)
		_, err := view.send(ctx, server.Request{Kind: server.Subscribe, Name: uri})
		if unsubscribe = sync.OnceFunc(func() { view.entry.countSubscriber(uri, -1) }); err != nil {
			unsubscribe()
			unsubscribe = nil
		}
		return err
	})
	return unsubscribe, err
}

func (e *entry) countSubscriber(uri string, more int) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	if e.subscribers[uri] += more; e.subscribers[uri] == 0 {
		delete(e.subscribers, uri)
	}
	e.rewishLocked()
}
