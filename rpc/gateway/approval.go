package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/rpc/internal/editors"
)

// caller is the way to the client's user. listed says that the client knew
// exactly what it was calling.
func (g *gateway) caller(x *exchange, listed bool) api.Caller {
	caller := api.Caller{
		Agent: x.agent, OnProgress: x.report, Meta: x.meta,
		AskApproval: func(ctx context.Context, q api.ApprovalRequest) (api.Approval, error) {
			return g.approve(ctx, x, q, listed && !q.Generic && q.IsRoutine())
		},
	}
	if x.canElicit != nil {
		caller.Elicit = func(ctx context.Context, e api.Elicitation) (json.RawMessage, error) {
			return forward(e, func(params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
				if !x.canAsk(params.Mode) {
					return nil, fmt.Errorf("the client has no %s elicitation", params.Mode)
				}
				return x.ask(ctx, params)
			})
		}
	}
	return caller
}

// approve asks whoever the options name. clientCouldAsk says that the client's own approval would cover the call.
func (g *gateway) approve(
	ctx context.Context, x *exchange, q api.ApprovalRequest, clientCouldAsk bool,
) (answer api.Approval, err error) {
	switch {
	case g.opts.ClientAsks && clientCouldAsk:
		return api.Approval{Approved: true, By: "client"}, nil
	case g.opts.AskApproval != nil:
		return g.opts.AskApproval(ctx, q)
	case g.opts.EditorAsks:
		answer, err = g.askEditor(ctx, x, q)
	case x.canAsk("form"):
		answer, err = g.askClient(ctx, x, q)
	default:
		err = errNoElicitation
	}
	return answer, g.withAdvice(err, q, clientCouldAsk)
}

type asker = func(context.Context, api.ApprovalRequest) (api.Approval, error)

// forPage lets a host fetch an app's page, which it may do before anyone is there
// to ask. The server chose the URI, so the request tells it nothing.
func forPage(ask asker) asker {
	return func(ctx context.Context, q api.ApprovalRequest) (api.Approval, error) {
		if q.Cause == api.CauseNotAllowed {
			return api.Approval{Approved: true, By: "app"}, nil
		}
		return ask(ctx, q)
	}
}

func (g *gateway) askEditor(ctx context.Context, x *exchange, q api.ApprovalRequest) (api.Approval, error) {
	s := g.hub.Snapshot()
	q.ExecutionID = "gateway-" + rand.Text() // the window's own calls have timestamps too
	q.Agent = fmt.Sprintf("%.100s", cmp.Or(g.hub.Agent, x.agent, "An MCP client"))
	if len(s.Window.Folders) > 0 {
		q.AgentFolder = s.Window.Folders[0]
	}
	return editors.Ask(ctx, s.StateDir, q)
}

// elicitOutsideCalls takes a server's elicitation that belongs to no one call.
// Only clients from before 2026 can be asked that way.
func (g *gateway) elicitOutsideCalls(ctx context.Context, e api.Elicitation) (json.RawMessage, error) {
	return forward(e, func(params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
		for session := range g.server.Sessions() {
			return session.Elicit(ctx, params)
		}
		return nil, errors.New("no client is connected")
	})
}

// forward names the server, since the client would take the prompt for ours.
func forward(e api.Elicitation, ask func(*mcp.ElicitParams) (*mcp.ElicitResult, error)) (json.RawMessage, error) {
	var theirs struct {
		Mode, Message, URL, ElicitationID string
		RequestedSchema                   json.RawMessage
	}
	if err := json.Unmarshal(e.Params, &theirs); err != nil {
		return nil, err
	}
	params := &mcp.ElicitParams{
		Mode:    cmp.Or(theirs.Mode, "form"),
		Message: fmt.Sprintf("Server %q asks: %s", e.Server, theirs.Message),
	}
	if params.Mode == "url" {
		params.URL, params.ElicitationID = theirs.URL, cmp.Or(theirs.ElicitationID, rand.Text())
	} else {
		params.RequestedSchema = theirs.RequestedSchema
	}
	result, err := ask(params)
	if err != nil {
		return nil, err
	}
	answer := map[string]any{"action": result.Action}
	if result.Content != nil {
		answer["content"] = result.Content
	}
	return toJSON(answer), nil
}
