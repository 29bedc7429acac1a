// Package gateway serves a hub as one MCP server, on go-sdk, so that any MCP
// client can use it. It renames and forwards; whether a call may run is still
// decided in the hub. It knows nothing of the JSON-RPC face.
package gateway

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
)

const (
	// firstListWait stays under the 30 s after which common clients give up.
	firstListWait   = 15 * time.Second
	maxMessageBytes = 128 << 20
	modernProtocol  = "2026-07-28"
)

// Options shape what a client is offered, and who asks the user.
type Options struct {
	Version   string
	Discovery string
	// ClientAsks takes a call of a listed tool as approved by the client's user.
	ClientAsks bool
	// Fallback, if set, takes the approval questions in place of the client.
	Fallback hub.Caller
}

type gateway struct {
	opts   Options
	server *mcp.Server
	ctx    context.Context
	// open returns the hub. canElicit is what the first request said of its client.
	open    func(canElicit bool) (*hub.Hub, error)
	opening sync.Once
	hub     *hub.Hub
	openErr error
	listsBy time.Time

	mu      sync.Mutex
	catalog *catalog
	listed  map[string]json.RawMessage // as clients last heard of each
	parked  map[string]*exchange
}

// Serve runs a hub for the client on in and out until that client leaves or ctx
// ends, and returns once every server has stopped.
func Serve(ctx context.Context, in io.Reader, out io.Writer, hubOptions hub.Options, opts Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	g, err := newGateway(ctx, opts)
	if err != nil {
		return err
	}
	// Servers are told whether they may elicit, so they start once the client has said.
	g.open = func(canElicit bool) (*hub.Hub, error) {
		if canElicit {
			hubOptions.Host.Elicit = g.elicitOutsideCalls
		}
		return hub.New(hubOptions)
	}
	// The SDK waits for open calls when its input ends; we must end them instead.
	input := io.NopCloser(endingReader{in, cancel})
	session, err := g.server.Connect(ctx, &mcp.IOTransport{Reader: input, Writer: nopCloser{out}, MaxLineLength: maxMessageBytes}, nil)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	if g.opening.Do(func() { g.openErr = context.Canceled }); g.hub != nil {
		g.hub.Close()
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

type endingReader struct {
	io.Reader
	ended func()
}

func (r endingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		r.ended()
	}
	return n, err
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func newGateway(ctx context.Context, opts Options) (*gateway, error) {
	if _, err := new(hub.Snapshot).UsesSearch(opts.Discovery, nil); err != nil {
		return nil, err
	}
	g := &gateway{opts: opts, ctx: ctx, listed: map[string]json.RawMessage{}, parked: map[string]*exchange{}}
	g.server = mcp.NewServer(&mcp.Implementation{Name: "roo-mcp-sidecar", Version: opts.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Tools:       &mcp.ToolCapabilities{ListChanged: true},
			Resources:   &mcp.ResourceCapabilities{ListChanged: true},
			Prompts:     &mcp.PromptCapabilities{ListChanged: true},
			Completions: &mcp.CompletionCapabilities{},
		},
	})
	g.server.AddReceivingMiddleware(g.intercept)
	return g, nil
}

// intercept answers from the hub. The SDK's own registries would decode schemas
// and results, and so lose their key order and digits.
func (g *gateway) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if err := g.start(req); err != nil {
			return nil, err
		}
		switch req := req.(type) {
		case *mcp.ListToolsRequest:
			return g.list(ctx, req, "tools")
		case *mcp.ListResourcesRequest:
			return g.list(ctx, req, "resources")
		case *mcp.ListResourceTemplatesRequest:
			return g.list(ctx, req, "resourceTemplates")
		case *mcp.ListPromptsRequest:
			return g.list(ctx, req, "prompts")
		case *mcp.CallToolRequest:
			return g.callTool(ctx, req)
		case *mcp.ReadResourceRequest:
			return g.readResource(ctx, req)
		case *mcp.GetPromptRequest:
			return g.getPrompt(ctx, req)
		case *mcp.CompleteRequest:
			return g.complete(ctx, req)
		}
		result, err := next(ctx, method, req)
		switch result := result.(type) {
		case *mcp.InitializeResult:
			if result != nil {
				result.Instructions = g.instructions()
			}
		case *mcp.DiscoverResult:
			if result != nil {
				result.Instructions = g.instructions()
			}
		}
		return result, err
	}
}

func (g *gateway) start(req mcp.Request) error {
	g.opening.Do(func() {
		var can *mcp.ClientCapabilities
		if params, ok := req.GetParams().(*mcp.InitializeParams); ok && params != nil {
			can = params.Capabilities
		} else if req, ok := req.(client); ok {
			can = req.ClientCapabilities()
		}
		g.listsBy = time.Now().Add(firstListWait)
		if g.hub, g.openErr = g.open(can != nil && can.Elicitation != nil); g.openErr == nil {
			go g.announceChanges()
		}
	})
	return g.openErr
}

func (g *gateway) instructions() string {
	text, _ := g.hub.Snapshot().SystemPrompt(hub.PromptOptions{Discovery: g.opts.Discovery}) // checked by newGateway
	return text
}

// A client is a request, as far as it tells of its sender.
type client interface {
	mcp.Request
	ClientCapabilities() *mcp.ClientCapabilities
	ProtocolVersion() string
}

// A reply is a result whose members pass through as they are.
type reply struct {
	mcp.ResultBase
	members map[string]any
}

func newReply(to client, members map[string]any) *reply {
	if _, set := members["resultType"]; !set && to.ProtocolVersion() >= modernProtocol {
		members["resultType"] = "complete"
	}
	return &reply{members: members}
}

// uncached marks a list or a read as changing at any time.
func uncached(to client, members map[string]any) map[string]any {
	if to.ProtocolVersion() >= modernProtocol {
		members["ttlMs"], members["cacheScope"] = 0, "private"
	}
	return members
}

func (r *reply) MarshalJSON() ([]byte, error) {
	if len(r.Meta) > 0 {
		r.members["_meta"] = r.Meta
	}
	return json.Marshal(r.members)
}
