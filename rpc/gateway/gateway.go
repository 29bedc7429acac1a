// Package gateway serves a hub as one MCP server, on go-sdk, so that any MCP
// client can use it. It renames and forwards; whether a call may run is still
// decided in the hub. It knows nothing of the JSON-RPC frontend.
package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/rpc/internal/guard"
)

const (
	// firstListWait stays under the 30 s after which common clients give up.
	firstListWait  = 15 * time.Second
	modernProtocol = "2026-07-28"
)

// Options shape what a client is offered, and who asks the user.
type Options struct {
	Version   string
	Discovery string
	Scripts   bool
	// Servers, unless nil, are the only ones offered.
	Servers []string
	// ClientAsks takes a call of a listed tool as approved by the client's user.
	ClientAsks bool
	// EditorAsks sends the approval prompts to an open editor window.
	EditorAsks bool
	// ServerHints passes on readOnlyHint even for a tool that would ask here.
	ServerHints bool
	// OffersSearch lists the tools for search and generic calls too, for a client that ignores list_changed.
	OffersSearch bool
	// FollowsRoots takes the workspace from the client's roots.
	FollowsRoots bool
	// AskApproval, if set, takes the approval prompts in place of the client.
	AskApproval func(context.Context, api.ApprovalRequest) (api.Approval, error)
	// OnOpen, if set, is given the first snapshot of the hub that [Serve] starts.
	OnOpen func(*hub.Snapshot)
}

type gateway struct {
	opts   Options
	server *mcp.Server
	ctx    context.Context
	cancel context.CancelFunc
	stdio  *lineConn // nil over HTTP
	// open returns the hub. can is what the first request said of its client.
	open    func(can *mcp.ClientCapabilities) (*hub.Hub, error)
	opening sync.Once
	hub     *hub.Hub
	openErr error
	opened  time.Time

	subscriptions subscriptions

	mu      sync.Mutex
	catalog *catalog
	listed  map[string]json.RawMessage // each list as clients were last given it
	parked  map[string]*exchange       // by request state
	serving int                        // the number of requests that are being handled
}

func newGateway(ctx context.Context, opts Options) (*gateway, error) {
	if _, err := new(hub.Snapshot).UsesSearch(opts.Discovery, nil); err != nil {
		return nil, err
	}
	g := &gateway{opts: opts, listed: map[string]json.RawMessage{}, parked: map[string]*exchange{}}
	g.ctx, g.cancel = context.WithCancel(ctx)
	// VS Code starts each tool's name with the title, and cuts the whole at 64 characters.
	self := &mcp.Implementation{Name: "roo-mcp-sidecar", Title: "roo", Version: opts.Version}
	g.server = mcp.NewServer(self, &mcp.ServerOptions{
		InitializedHandler:      func(_ context.Context, req *mcp.InitializedRequest) { go g.followRoots(req.Session) },
		RootsListChangedHandler: func(_ context.Context, req *mcp.RootsListChangedRequest) { go g.followRoots(req.Session) },
		SubscribeHandler:        g.subscribe,
		UnsubscribeHandler:      g.unsubscribe,
		Capabilities: &mcp.ServerCapabilities{
			Tools:       &mcp.ToolCapabilities{ListChanged: true},
			Resources:   &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
			Prompts:     &mcp.PromptCapabilities{ListChanged: true},
			Completions: &mcp.CompletionCapabilities{},
		},
	})
	g.server.AddReceivingMiddleware(g.guarded, g.intercept)
	return g, nil
}

// guarded counts a call that waits for its client's answer as an open request.
func (g *gateway) guarded(next mcp.MethodHandler) mcp.MethodHandler {
	count := func(more int) (open int) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.serving += more
		return g.serving + len(g.parked)
	}
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		defer count(-1)
		if count(1) > guard.MaxOpenRequests && !strings.HasPrefix(method, "notifications/") && !g.resumes(req) {
			return nil, failed(guard.ErrTooMany.Error())
		}
		result, err := guard.Run(func() (mcp.Result, error) { return next(ctx, method, req) })
		if errors.Is(err, guard.ErrPanic) {
			err = failed(err.Error())
		}
		return result, err
	}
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
				result.Instructions = g.instructions(ctx, req.(client))
				go g.forgetAfter(req.GetSession().(*mcp.ServerSession))
			}
		case *mcp.DiscoverResult:
			if result != nil {
				result.Instructions = g.instructions(ctx, req.(client))
			}
		}
		return result, err
	}
}

// start opens the hub at the first request.
func (g *gateway) start(req mcp.Request) error {
	g.opening.Do(func() {
		var can *mcp.ClientCapabilities
		if params, ok := req.GetParams().(*mcp.InitializeParams); ok && params != nil {
			can = params.Capabilities
		} else if req, ok := req.(client); ok {
			can = req.ClientCapabilities()
		}
		g.opened = time.Now()
		g.hub, g.openErr = g.open(cmp.Or(can, new(mcp.ClientCapabilities)))
		if g.openErr == nil {
			go g.announceChanges()
		}
	})
	if g.hub == nil && g.openErr == nil {
		return errors.New("the gateway is shutting down")
	}
	return g.openErr
}

func nameOf(c client) string {
	if info := c.ClientInfo(); info != nil {
		return info.Name
	}
	return ""
}

// A client is a request, as far as it tells of its sender.
type client interface {
	mcp.Request
	ClientCapabilities() *mcp.ClientCapabilities
	ClientInfo() *mcp.Implementation
	GetID() jsonrpc.ID
	ProtocolVersion() string
}
