package call

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt"
)

var errExplained = errors.New("the call was only to be explained")

// Explain takes a call as far as its decision, and asks and sends nothing. It
// starts the server if need be. A call that fails sooner gives its Result instead.
func (r *Runner) Explain(ctx context.Context, req api.CallRequest) (*api.Explanation, *api.Result) {
	ctx, cancel := r.servers.Bind(ctx)
	defer cancel()
	c := &call{CallRequest: req, Runner: r, explaining: true}
	switch {
	case !c.isBuiltin(), req.Name == prompt.UseTool, req.Name == prompt.AccessResource:
		if _, err := c.dispatch(ctx); c.verdict.Action == "" {
			return nil, c.failure(ctx, err)
		}
	case req.Name == prompt.CreateServer:
		c.verdict = policy.Verdict{Action: policy.Ask, Reason: "Creating a server always asks."}
	default:
		c.verdict = policy.Verdict{Action: policy.Allow, Reason: "This built-in tool reaches no server by itself."}
	}
	e := &api.Explanation{
		Decision: string(c.verdict.Action), Reason: c.verdict.Reason,
		Server: c.server, Tool: c.toolName(), Arguments: c.args,
	}
	if c.uri != "" {
		e.Tool = prompt.AccessResource
	}
	if c.verdict.Rule != nil {
		e.Rule, e.Origin = c.verdict.Rule.String(), new(supervisor.DescribeRule(*c.verdict.Rule))
	}
	if e.Reason == "" {
		e.Reason = "It is allowed by " + strings.Replace(c.verdict.By, policy.ByRule, e.Rule, 1) + "."
	}
	return e, nil
}

// FindTool returns the tool that a call would reach, or else the result with which that call would fail.
func (r *Runner) FindTool(ctx context.Context, req api.CallRequest) (*supervisor.Server, *catalog.Tool, *api.Result) {
	c := &call{CallRequest: req, Runner: r}
	err := c.resolve(ctx)
	server := r.servers.Snapshot().Named(c.server)
	if server != nil && server.ToolSet.Tool(c.tool) != nil {
		return server, server.ToolSet.Tool(c.tool), nil
	}
	return nil, nil, c.failure(ctx, cmp.Or(err, errors.New("the server has changed: try again")))
}
