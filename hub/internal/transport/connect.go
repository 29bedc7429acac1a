package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/internal/config"
)

const (
	clientName   = "roo-mcp-sidecar"
	latestLegacy = "2025-11-25"

	methodDiscover   = "server/discover"
	methodInitialize = "initialize"
	methodCallTool   = "tools/call"
	methodListTools  = "tools/list"
	methodListen     = "subscriptions/listen"
	methodCancelled  = "notifications/cancelled"
)

// Connect starts or contacts a server and agrees on a protocol revision.
// ctx bounds only that; the session lasts until it is Done.
func Connect(ctx context.Context, opts Options) (*Session, error) {
	if opts.Plain {
		opts.Elicit, opts.Roots, opts.Extensions = nil, nil, nil
	}
	if opts.ProtocolVersion != "" {
		s, _, err := attempt(ctx, opts, opts.ProtocolVersion > latestLegacy)
		return s, err
	}
	probe := !opts.Legacy && opts.Launch.Type != config.SSE // which is older than the probe
	s, otherWay, err := attempt(ctx, opts, probe)
	if !otherWay {
		return s, err
	}
	// An old server died of the probe, or one remembered as old no longer is.
	s, _, err = attempt(ctx, opts, !probe)
	return s, err
}

// attempt connects once. otherWay reports whether a failure may come from the
// choice to probe or not.
func attempt(ctx context.Context, opts Options, probe bool) (_ *Session, otherWay bool, err error) {
	s := newSession(opts)
	stop := context.AfterFunc(ctx, func() { s.endLife(errClosed); s.cutWires() })
	if err = s.open(ctx); err == nil {
		err = s.shakeHands(ctx, probe)
		died := s.child != nil && s.Err() != nil && !errors.Is(s.Err(), errClosed)
		otherWay = err != nil && (died || !probe && refused(err))
	}
	if stop() && err == nil {
		return s, false, nil
	}
	if ctx.Err() != nil {
		otherWay, err = false, s.unfinishedStart(ctx)
	}
	s.Close()
	return nil, otherWay, err
}

func (s *Session) open(ctx context.Context) error {
	switch s.opts.Launch.Type {
	case config.StreamableHTTP:
		return s.openStreamable(ctx)
	case config.SSE:
		return s.openSSE()
	default:
		return s.openStdio(ctx)
	}
}

func (s *Session) unfinishedStart(ctx context.Context) error {
	cause := context.Cause(ctx)
	if !errors.Is(cause, ctx.Err()) {
		cause = namedCause{cause, ctx.Err()}
	}
	if s.child != nil {
		return fmt.Errorf("the server did not answer: %w%s", cause, s.child.lastWords())
	}
	return &remoteError{text: "the server did not answer: " + cause.Error(), cause: cause, passing: s.remote != nil}
}

// A namedCause reads as a context's cause and also matches its plain error.
type namedCause struct{ cause, plain error }

func (c namedCause) Error() string   { return c.cause.Error() }
func (c namedCause) Unwrap() []error { return []error{c.cause, c.plain} }

func (s *Session) shakeHands(ctx context.Context, probe bool) error {
	h := &handshake{session: s, ctx: ctx, params: mcp.InitializeParams{
		ProtocolVersion: cmp.Or(s.opts.ProtocolVersion, latestLegacy),
		ClientInfo:      &mcp.Implementation{Name: clientName, Version: s.opts.Version},
		Capabilities:    s.capabilities(),
	}}
	client := mcp.NewClient(h.params.ClientInfo, &mcp.ClientOptions{
		Capabilities:   h.params.Capabilities,
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}, // see converse
	})
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		s.send = next
		return h.intercept
	})
	var options mcp.ClientSessionOptions
	if !probe {
		options.ProtocolVersion = latestLegacy
	}
	if _, err := client.Connect(ctx, opened{s.conn}, &options); err != nil {
		return h.explain(err)
	}

	result := s.sdk.InitializeResult()
	if result.Capabilities != nil {
		s.offers = *result.Capabilities
	}
	if result.ServerInfo != nil {
		s.info.Name, s.info.Version = result.ServerInfo.Name, result.ServerInfo.Version
	}
	s.info.ProtocolVersion, s.info.Instructions = result.ProtocolVersion, result.Instructions
	s.info.Legacy = !s.modern() && !h.alsoModern
	s.info.CanComplete = s.offers.Completions != nil
	s.listenForListChanges(ctx)
	return nil
}

func (s *Session) capabilities() *mcp.ClientCapabilities {
	var c mcp.ClientCapabilities
	if s.opts.Elicit != nil {
		c.Elicitation = &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{},
			URL:  &mcp.URLElicitationCapabilities{},
		}
	}
	if s.opts.Roots != nil {
		c.RootsV2 = &mcp.RootCapabilities{} //nolint:staticcheck // deprecated, but servers in use depend on it
	}
	return &c
}

// opened is the SDK's Transport for a connection that exists already.
type opened struct{ conn mcp.Connection }

func (o opened) Connect(context.Context) (mcp.Connection, error) { return o.conn, nil }
