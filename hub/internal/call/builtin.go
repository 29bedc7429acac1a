package call

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt"
)

const approvedAsBuiltin = "built-in"

// builtin runs one of our own tools.
func (c *call) builtin(ctx context.Context) (*api.Result, error) {
	c.generic = true
	var in struct {
		Server    string          `json:"server_name"`
		Tool      string          `json:"tool_name"`
		Arguments json.RawMessage `json:"arguments"`
		URI       string          `json:"uri"`
		File      string          `json:"file"`
		Offset    float64         `json:"offset"`
		Limit     float64         `json:"limit"`
		Query     string          `json:"query"`
		Search    string          `json:"search"`
		Code      string          `json:"code"`
	}
	args, err := prompt.ArgumentsObject(c.Arguments)
	if err == nil {
		args, err = prompt.Builtin(c.Name).CheckArguments(args)
	}
	if err == nil {
		err = json.Unmarshal(args, &in)
	}
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	switch c.Name {
	case prompt.UseTool:
		if in.Arguments == nil {
			if stray := strayParameters(args); len(stray) > 0 {
				return nil, c.invalidArguments(
					fmt.Errorf(`%.200q is not a parameter: put the tool's own in the object "arguments"`, stray[0]),
				)
			}
		}
		return c.perform(ctx, c.toolOf(in.Server, in.Tool, in.Arguments))
	case prompt.AccessResource:
		return c.perform(ctx, c.resource(in.Server, in.URI))
	case prompt.CreateServer:
		return c.createServer(ctx, args)
	case prompt.RunScript:
		c.args = args
		return c.runScript(ctx, in.Code), nil
	}
	var text string
	switch {
	case c.Name == prompt.SearchTools:
		if text, err = c.searchTools(ctx, in.Server, in.Query, int(in.Limit)); err != nil {
			return nil, err
		}
	case in.Search != "":
		text, err = c.outputs.Search(in.File, in.Search, int64(in.Offset), int(in.Limit))
	default:
		text, err = c.outputs.Page(in.File, int64(in.Offset), int(in.Limit))
	}
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	return c.answer(args, text), nil
}

// searchTools lists a server's tools if there is no query.
func (c *call) searchTools(ctx context.Context, serverName, query string, limit int) (string, error) {
	scope := c.Servers
	if serverName != "" {
		server, err := c.listedServer(ctx, serverName)
		if err != nil {
			return "", err
		}
		scope = []string{server.Name}
		if strings.TrimSpace(query) == "" {
			return server.ToolSet.DescribeTools(c.scriptsOffered()), nil
		}
	} else if query == "" {
		return "", c.invalidArguments(errors.New(`give a "query", or a "server_name" to list that server's tools`))
	}
	return c.servers.Snapshot().DescribeMatches(query, limit, scope, c.scriptsOffered()), nil
}

func (c *call) listedServer(ctx context.Context, name string) (*supervisor.Server, error) {
	server, err := c.resolveServer(c.servers.Snapshot(), name)
	if err == nil && server.ToolSet == nil {
		if err = c.servers.AwaitList(ctx, server); err == nil {
			server, err = c.resolveServer(c.servers.Snapshot(), server.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	return server, checkOffered(server)
}

// strayParameters finds what a model may have meant as the tool's arguments.
// Running it without them could do the opposite of what was meant.
func strayParameters(args json.RawMessage) []string {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(args, &members) // it has been checked
	delete(members, "server_name")
	delete(members, "tool_name")
	return slices.Sorted(maps.Keys(members))
}

// answer completes a call that reaches no server, and so needs no approval.
func (c *call) answer(args json.RawMessage, text string) *api.Result {
	c.tasks.ResetMistakes(c.TaskID)
	c.args, c.approvedBy, c.resultSize = args, approvedAsBuiltin, len(text)
	c.start()
	return &api.Result{Status: api.StatusCompleted, Text: text}
}

// SaveOutput keeps content among the saved results, where read_mcp_output finds it, and returns its file.
func (r *Runner) SaveOutput(extension string, content []byte) (file string, err error) {
	return r.outputs.Save(extension, content)
}

func (c *call) scriptsOffered() bool { return c.Scripts != nil && *c.Scripts }
