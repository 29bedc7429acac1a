package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

func (g *gateway) callTool(ctx context.Context, req *mcp.CallToolRequest) (mcp.Result, error) {
	p := req.Params
	return g.converse(
		ctx,
		round{req, p.GetProgressToken(), p.RequestState, p.InputResponses},
		func(ctx context.Context, x *exchange) (map[string]any, error) {
			c := g.current()
			t, known := c.tools[p.Name]
			if !known {
				c = g.awaitLists(ctx)
				t, known = c.tools[p.Name]
			}
			apps := drawsApps(req.ClientCapabilities())
			call := api.CallRequest{
				Name:      p.Name,
				Arguments: p.Arguments,
				TaskID:    g.taskOf(req.Session),
				Servers:   g.opts.Servers,
				Scripts:   &g.opts.Scripts,
				Blocks:    true,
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
				if whole := rawjson.Member(
					result.Raw,
					"structuredContent",
				); json.Valid(whole) &&
					string(whole) != "null" {
					result.Structured = whole
				}
			}
			c.relink(call.Server, result.Blocks, req.ProtocolVersion())
			return toolResult(result, req.ProtocolVersion()), nil
		},
	)
}

func toolResult(result *api.Result, revision string) map[string]any {
	members := withMeta(map[string]any{"content": result.Blocks}, result.Raw)
	if result.Status != api.StatusCompleted {
		members["isError"] = true
	}
	// The note at the end of a cut text is lost to a client that keeps only the start.
	if result.OutputFile != "" {
		note := fmt.Sprintf("[Shortened. For the rest, call %s with file %s]\n\n", prompt.ReadOutput, result.OutputFile)
		result.Blocks[0] = with(result.Blocks[0], "text", note+text(rawjson.Member(result.Blocks[0], "text")))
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
	return g.converse(
		ctx,
		round{req, p.GetProgressToken(), p.RequestState, p.InputResponses},
		func(ctx context.Context, x *exchange) (map[string]any, error) {
			c := g.awaitLists(ctx)
			server, uri := c.locate(p.URI)
			if server == "" || uri == "" {
				return nil, mcp.ResourceNotFoundError(p.URI)
			}
			caller := g.caller(x, true)
			if drawsApps(req.ClientCapabilities()) && c.isPage(server, uri) {
				caller.AskApproval = forPage(caller.AskApproval)
			}
			result := g.hub.Call(
				ctx,
				api.CallRequest{Server: server, URI: uri, TaskID: g.taskOf(req.Session), Caller: caller},
			)
			if result.Status != api.StatusCompleted {
				return nil, failed(result.Text)
			}
			members, err := pick(result.Raw, "contents")
			if contents, ok := members["contents"].(json.RawMessage); ok {
				members["contents"] = asRequested(contents, uri, p.URI)
			}
			return uncached(req, members), err
		},
	)
}

func (g *gateway) getPrompt(ctx context.Context, req *mcp.GetPromptRequest) (mcp.Result, error) {
	p := req.Params
	return g.converse(
		ctx,
		round{req, p.GetProgressToken(), p.RequestState, p.InputResponses},
		func(ctx context.Context, x *exchange) (map[string]any, error) {
			id, known := g.awaitLists(ctx).prompts[p.Name]
			if !known {
				return nil, unknown("prompt", p.Name)
			}
			raw, err := g.hub.GetPrompt(ctx, id.Server, id.Tool, p.Arguments, g.caller(x, false))
			if err != nil {
				return nil, failed(err.Error())
			}
			return pick(raw, "description", "messages")
		},
	)
}

func (g *gateway) complete(ctx context.Context, req *mcp.CompleteRequest) (mcp.Result, error) {
	if req.Params == nil || req.Params.Ref == nil {
		return nil, unknown("reference", "")
	}
	c, ref, server := g.awaitLists(ctx), *req.Params.Ref, ""
	if ref.URI != "" {
		server, ref.URI = c.locate(ref.URI)
	} else {
		server, ref.Name = c.prompts[ref.Name].Server, c.prompts[ref.Name].Tool
	}
	if server == "" {
		return nil, unknown("reference", req.Params.Ref.Name+ref.URI)
	}
	raw, err := g.hub.Complete(
		ctx,
		server,
		toJSON(mcp.CompleteParams{Ref: &ref, Argument: req.Params.Argument, Context: req.Params.Context}),
	)
	if err != nil {
		return nil, failed(err.Error())
	}
	members, err := pick(raw, "completion")
	if err != nil {
		return nil, err
	}
	return newReply(req, members), nil
}

// taskOf makes a client's session the task that approvals are remembered for.
func (g *gateway) taskOf(session *mcp.ServerSession) string {
	return cmp.Or(session.ID(), g.sessionless)
}

func (g *gateway) forgetAfter(session *mcp.ServerSession) {
	_ = session.Wait()
	g.hub.EndTask(g.taskOf(session))
	g.subscriptions.end(func(sub *subscription) bool { return sub.session == session })
}

// pick leaves behind the members that belong to the server's own protocol revision.
func pick(result json.RawMessage, keys ...string) (map[string]any, error) {
	var all object
	members := map[string]any{}
	if err := json.Unmarshal(result, &all); err != nil {
		return members, failed("the server's result is malformed: " + err.Error())
	}
	for _, key := range keys {
		if all[key] != nil {
			members[key] = all[key]
		}
	}
	return withMeta(members, result), nil
}

func withMeta(members map[string]any, result json.RawMessage) map[string]any {
	if meta := vendorMeta(result); meta != nil {
		members["_meta"] = meta
	}
	return members
}

// metaOf prefers the request's own bytes, since the SDK rounds long integers.
func (g *gateway) metaOf(req client) json.RawMessage {
	if g.rawParams != nil {
		return vendorMeta(g.rawParams(req.GetID()))
	}
	return vendorMeta(toJSON(map[string]any{"_meta": req.GetParams().GetMeta()}))
}

// vendorMeta returns the _meta of params or a result, or nil. It leaves out what
// the protocol itself keeps there, which is about one connection only.
func vendorMeta(message json.RawMessage) json.RawMessage {
	meta := mapMembers(rawjson.Member(message, "_meta"), func(key string, value []byte) []byte {
		if key == "progressToken" ||
			strings.HasPrefix(key, "io.modelcontextprotocol/") && !strings.HasPrefix(key, prompt.AppsExtension) {
			return nil
		}
		return value
	})
	if string(meta) == "{}" || !json.Valid(meta) {
		return nil
	}
	return meta
}

func unknown(kind, name string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(
		"unknown %s %.200q. If its server should be running, `roo-mcp-sidecar doctor` says why it is not", kind, name)}
}

func failed(message string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: message}
}
