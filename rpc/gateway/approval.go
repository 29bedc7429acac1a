package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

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
		answer, err = x.askClient(ctx, q)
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

func (x *exchange) askClient(ctx context.Context, q api.ApprovalRequest) (api.Approval, error) {
	fields := map[string]any{}
	if len(q.CanRemember) > 0 {
		choices := append([]api.Remember{"once"}, q.CanRemember...)
		meanings := `"task" lasts until this client disconnects.`
		for _, grant := range q.Grants {
			choices = append(choices, api.Remember(grant.ID))
			meanings += fmt.Sprintf(" %q: %s.", grant.ID, grant.Label)
		}
		fields["remember"] = map[string]any{
			"type":        "string",
			"title":       "Allow",
			"description": meanings,
			"enum":        choices,
			"default":     "once",
		}
	}
	if q.Sandbox != "" {
		fields["confine"] = map[string]any{
			"type":        "boolean",
			"title":       "Run it in a sandbox",
			"description": api.Visible(q.Sandbox),
			"default":     false,
		}
	}
	result, err := x.ask(ctx, &mcp.ElicitParams{
		Mode:            "form",
		Message:         promptText(q) + "\n\nAccept to allow it.",
		RequestedSchema: map[string]any{"type": "object", "properties": fields},
	})
	if err != nil {
		return api.Approval{}, err
	}
	if result.Action == "cancel" {
		return api.Approval{}, errDismissed
	}
	if result.Action != "accept" {
		return api.Approval{}, errDeclined
	}
	remember, _ := result.Content["remember"].(string)
	if slices.ContainsFunc(q.Grants, func(g api.Grant) bool { return g.ID == remember }) {
		return api.Approval{Approved: true, Grant: remember}, nil
	}
	sandbox := result.Content["confine"] == true
	return api.Approval{Approved: true, Remember: api.Remember(remember), Sandbox: sandbox}, nil
}

// promptText starts with the arguments on one line, since Claude Code shows only
// three. A long value is clipped there, so that it cannot hide the others.
func promptText(q api.ApprovalRequest) string {
	if q.URI != "" || q.Cause == api.CauseCreation {
		return q.String()
	}
	const maxValue = 80
	var arguments bytes.Buffer
	_ = json.Compact(&arguments, []byte(q.Arguments)) // the hub has read them
	clipped := false
	brief := mapMembers(arguments.Bytes(), func(_ string, value []byte) []byte {
		if len(value) <= maxValue {
			return value
		}
		clipped = true
		return fmt.Appendf(nil, "%s… (%d bytes)", bytes.ToValidUTF8(value[:maxValue], nil), len(value))
	})
	lines := []string{fmt.Sprintf("%s for tool %q of server %q", brief, q.Tool, q.Server), q.Reason, q.Details}
	if clipped {
		lines = append(lines, "The arguments in full:", api.FormatArguments(q.Arguments))
	}
	return api.Visible(strings.TrimSpace(strings.Join(lines, "\n"))) + q.ScriptText()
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
