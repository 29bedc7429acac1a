package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

func (g *gateway) callTool(ctx context.Context, req *mcp.CallToolRequest) (mcp.Result, error) {
	p := req.Params
	r := round{req, p.GetProgressToken(), p.RequestState, p.InputResponses}
	return g.converse(ctx, r, func(ctx context.Context, x *exchange) (map[string]any, error) {
		c := g.current()
		t, known := c.tools[p.Name]
		if !known {
			c = g.awaitLists(ctx)
			t, known = c.tools[p.Name]
		}
		apps := drawsApps(req.ClientCapabilities())
		call := api.CallRequest{
			Name: p.Name, Arguments: p.Arguments, TaskID: g.taskOf(req.Session),
			Servers: g.opts.Servers, Scripts: &g.opts.Scripts, Blocks: true,
		}
		switch {
		case known:
			// A client that was shown only a search cannot have asked about this tool.
			call.Server, call.Name, call.Caller = t.server, t.Name, g.caller(x, !c.search || c.shows(t, apps))
		case p.Name == waitingTool:
			waiting := cmp.Or(describeWaiting(c.snapshot, g.opts.Servers), "No server is waiting.")
			return map[string]any{"content": []*mcp.TextContent{{Text: waiting}}}, nil
		case prompt.Builtin(p.Name) != nil:
			call.Caller = g.caller(x, false)
		case apps:
			own, err := c.forApp(p.Name)
			if err != nil {
				return nil, err
			}
			call.Server, call.ForApp, call.Caller = own.server, true, g.caller(x, true)
		default:
			return nil, unknown("tool", p.Name)
		}
		result := g.hub.Call(ctx, call)
		if apps && known && t.App.URI != "" {
			// It is for the app to draw, whatever its size.
			whole := rawjson.Member(result.Raw, "structuredContent")
			if json.Valid(whole) && string(whole) != "null" {
				result.Structured = whole
			}
		}
		c.relink(call.Server, result.Blocks, req.ProtocolVersion())
		return toolResult(result, req.ProtocolVersion()), nil
	})
}

func toolResult(result *api.Result, revision string) map[string]any {
	members := withMeta(map[string]any{"content": result.Blocks}, result.Raw)
	if result.Status != api.StatusCompleted {
		members["isError"] = true
	}
	// The note at the end of a cut text is lost to a client that keeps only the start.
	if result.OutputFile != "" {
		note := fmt.Sprintf("[Shortened. For the rest, call %s with file %s]\n\n", prompt.ReadOutput, result.OutputFile)
		result.Blocks[0] = with(result.Blocks[0], "text", note+rawjson.Text(result.Blocks[0], "text"))
	}
	if len(result.Structured) > 0 {
		members["structuredContent"] = result.Structured
		// Before 2026 it had to be an object, and clients refuse anything else.
		if result.Structured[0] != '{' && revision < modernProtocol {
			members["structuredContent"] = object{"result": result.Structured}
		}
	}
	return members
}

func (g *gateway) readResource(ctx context.Context, req *mcp.ReadResourceRequest) (mcp.Result, error) {
	p := req.Params
	r := round{req, p.GetProgressToken(), p.RequestState, p.InputResponses}
	return g.converse(ctx, r, func(ctx context.Context, x *exchange) (map[string]any, error) {
		c := g.awaitLists(ctx)
		server, uri := c.locate(p.URI)
		if server == "" || uri == "" {
			return nil, mcp.ResourceNotFoundError(p.URI)
		}
		call := api.CallRequest{Server: server, URI: uri, TaskID: g.taskOf(req.Session), Caller: g.caller(x, true)}
		if drawsApps(req.ClientCapabilities()) && c.isPage(server, uri) {
			call.Caller.AskApproval = forPage(call.Caller.AskApproval)
		}
		result := g.hub.Call(ctx, call)
		if result.Status != api.StatusCompleted {
			return nil, failed(result.Text)
		}
		members, err := pick(result.Raw, "contents")
		if contents, ok := members["contents"].(json.RawMessage); ok {
			members["contents"] = asRequested(contents, uri, p.URI)
		}
		return uncached(req, members), err
	})
}

func (g *gateway) getPrompt(ctx context.Context, req *mcp.GetPromptRequest) (mcp.Result, error) {
	p := req.Params
	r := round{req, p.GetProgressToken(), p.RequestState, p.InputResponses}
	return g.converse(ctx, r, func(ctx context.Context, x *exchange) (map[string]any, error) {
		id, known := g.awaitLists(ctx).prompts[p.Name]
		if !known {
			return nil, unknown("prompt", p.Name)
		}
		raw, err := g.hub.GetPrompt(ctx, id.Server, id.Tool, p.Arguments, g.caller(x, false))
		if err != nil {
			return nil, failed(err.Error())
		}
		return pick(raw, "description", "messages")
	})
}

func (g *gateway) complete(ctx context.Context, req *mcp.CompleteRequest) (mcp.Result, error) {
	p := req.Params
	if p == nil || p.Ref == nil {
		return nil, unknown("reference", "")
	}
	c, ref, server := g.awaitLists(ctx), *p.Ref, ""
	if ref.URI != "" {
		server, ref.URI = c.locate(ref.URI)
	} else {
		server, ref.Name = c.prompts[ref.Name].Server, c.prompts[ref.Name].Tool
	}
	if server == "" {
		return nil, unknown("reference", p.Ref.Name+ref.URI)
	}
	params := mcp.CompleteParams{Ref: &ref, Argument: p.Argument, Context: p.Context}
	raw, err := g.hub.Complete(ctx, server, toJSON(params))
	if err != nil {
		return nil, failed(err.Error())
	}
	members, err := pick(raw, "completion")
	if err != nil {
		return nil, err
	}
	return newReply(req, members), nil
}

// taskOf makes a client's session the task that approvals are remembered for. A request over
// HTTP without a session has no task, since nothing tells its sender from another.
func (g *gateway) taskOf(session *mcp.ServerSession) string {
	if g.stdio != nil {
		return "stdio"
	}
	return session.ID()
}

// forgetAfter drops a session's approvals and subscriptions once it has ended.
func (g *gateway) forgetAfter(session *mcp.ServerSession) {
	_ = session.Wait()
	g.hub.EndTask(g.taskOf(session))
	g.subscriptions.end(func(sub *subscription) bool { return sub.session == session })
}

// metaOf prefers the request's own bytes, since the SDK rounds long integers.
func (g *gateway) metaOf(req client) json.RawMessage {
	if g.stdio != nil {
		return vendorMeta(g.stdio.params(req.GetID()))
	}
	return vendorMeta(toJSON(map[string]any{"_meta": req.GetParams().GetMeta()}))
}

func unknown(kind, name string) error {
	const advice = "If its server should be running, `roo-mcp-sidecar doctor` says why it is not"
	return invalidParams("unknown %s %.200q. %s", kind, name, advice)
}

func invalidParams(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

func failed(message string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: message}
}
