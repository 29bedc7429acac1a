package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
)

// caller is the way to the client's user. listed says that the client knew
// exactly what it was calling.
func (g *gateway) caller(x *exchange, listed bool) hub.Caller {
	caller := hub.Caller{
		OnProgress: x.report,
		AskApproval: func(ctx context.Context, q hub.ApprovalRequest) (hub.Approval, error) {
			clientCouldAsk := listed && !q.Generic && q.Cause != hub.CauseChanged
			switch {
			case g.opts.ClientAsks && clientCouldAsk:
				return hub.Approval{Approved: true, By: "client"}, nil
			case g.opts.Fallback.AskApproval != nil:
				return g.opts.Fallback.AskApproval(ctx, q)
			case x.canAsk("form"):
				return x.approve(ctx, q)
			}
			return hub.Approval{}, cannotAsk(q, clientCouldAsk)
		},
	}
	if x.canElicit != nil {
		caller.Elicit = func(ctx context.Context, e hub.Elicitation) (json.RawMessage, error) {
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

func cannotAsk(q hub.ApprovalRequest, clientCouldAsk bool) error {
	advice := fmt.Sprintf(`add %q to "alwaysAllow" of server %q`, q.Tool, q.Server)
	switch {
	case q.Cause == hub.CauseCreation:
		advice = "create the server in the editor, or from a client that has elicitation"
	case q.Cause == hub.CauseChanged:
		advice = "review the change in the MCP view, or call the tool once with `roo-mcp-sidecar call` and answer \"always\""
	case q.Cause == hub.CauseSwitchedOff:
		advice = "switch auto-approval on in the MCP view"
	case q.URI != "":
		advice = fmt.Sprintf(`set "alwaysAllowResources": true for server %q`, q.Server)
	}
	if clientCouldAsk {
		advice += ", or start the gateway with --approval client if this client asks by itself"
	}
	return errors.New(q.Reason + " This client has no elicitation, so nobody can be asked. The user can " + advice + ".")
}

func (x *exchange) approve(ctx context.Context, q hub.ApprovalRequest) (hub.Approval, error) {
	fields := map[string]any{}
	if len(q.CanRemember) > 0 {
		fields["remember"] = map[string]any{
			"type": "string", "title": "Allow", "description": `"task" lasts until this client disconnects.`,
			"enum": append([]hub.Remember{"once"}, q.CanRemember...), "default": "once",
		}
	}
	result, err := x.ask(ctx, &mcp.ElicitParams{
		Mode: "form", Message: q.String() + "\n\nAccept to allow it.", RequestedSchema: map[string]any{"type": "object", "properties": fields},
	})
	if err != nil {
		return hub.Approval{}, err
	}
	remember, _ := result.Content["remember"].(string)
	return hub.Approval{Approved: result.Action == "accept", Remember: hub.Remember(remember)}, nil
}

// elicitOutsideCalls takes a server's question that belongs to no one call.
// Only clients from before 2026 can be asked that way.
func (g *gateway) elicitOutsideCalls(ctx context.Context, e hub.Elicitation) (json.RawMessage, error) {
	return forward(e, func(params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
		for session := range g.server.Sessions() {
			return session.Elicit(ctx, params)
		}
		return nil, errors.New("no client is connected")
	})
}

// forward names the server, since the client would take the question for ours.
func forward(e hub.Elicitation, ask func(*mcp.ElicitParams) (*mcp.ElicitResult, error)) (json.RawMessage, error) {
	var theirs struct {
		Mode, Message, URL, ElicitationID string
		RequestedSchema                   json.RawMessage
	}
	if err := json.Unmarshal(e.Params, &theirs); err != nil {
		return nil, err
	}
	params := &mcp.ElicitParams{Mode: cmp.Or(theirs.Mode, "form"), Message: fmt.Sprintf("Server %q asks: %s", e.Server, theirs.Message)}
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
