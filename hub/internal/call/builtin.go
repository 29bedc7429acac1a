package call

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

const approvedAsBuiltin = "built-in"

// builtin runs one of our own tools.
func (c *call) builtin(ctx context.Context) (*api.Result, error) {
	c.generic = true
	args, err := prompt.Builtin(c.Name).CheckArguments(c.Arguments)
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	server := rawjson.Text(args, "server_name")
	switch c.Name {
	case prompt.UseTool:
		if err := checkNoStrays(args); err != nil {
			return nil, c.invalidArguments(err)
		}
		return c.useTool(ctx, server, rawjson.Text(args, "tool_name"), rawjson.Member(args, "arguments"))
	case prompt.AccessResource:
		return c.readResource(ctx, server, rawjson.Text(args, "uri"))
	case prompt.CreateServer:
		return c.createServer(ctx, args)
	case prompt.RunScript:
		c.args = args
		return c.runScript(ctx, rawjson.Text(args, "code")), nil
	case prompt.SearchTools:
		text, err := c.searchTools(ctx, server, rawjson.Text(args, "query"), integer(args, "limit"))
		if err != nil {
			return nil, err
		}
		return c.answer(args, text), nil
	}
	text, err := c.readOutput(args)
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	return c.answer(args, text), nil
}

// integer also reads one that is written as 5.0 or 1e3. It is 0 if absent.
func integer(args json.RawMessage, name string) int {
	n, _ := strconv.ParseFloat(string(rawjson.Member(args, name)), 64)
	return int(n)
}

func (c *call) readOutput(args json.RawMessage) (string, error) {
	file, offset, limit := rawjson.Text(args, "file"), int64(integer(args, "offset")), integer(args, "limit")
	if sought := rawjson.Text(args, "search"); sought != "" {
		return c.outputs.Search(file, sought, offset, limit)
	}
	return c.outputs.Page(file, offset, limit)
}

// searchTools lists a server's tools if there is no query.
func (c *call) searchTools(ctx context.Context, serverName, query string, limit int) (string, error) {
	scope, scripts := c.Servers, c.Scripts != nil && *c.Scripts
	if serverName != "" {
		server, err := c.listedServer(ctx, serverName, func(tools *catalog.ToolSet) bool { return tools != nil })
		if err != nil {
			return "", err
		}
		scope = []string{server.Name}
		if strings.TrimSpace(query) == "" {
			return server.ToolSet.DescribeTools(scripts), nil
		}
	} else if query == "" {
		return "", c.invalidArguments(errors.New(`give a "query", or a "server_name" to list that server's tools`))
	}
	return c.servers.Snapshot().DescribeMatches(query, limit, scope, scripts), nil
}

// checkNoStrays finds what a model may have meant as the tool's arguments.
// Running it without them could do the opposite of what was meant.
func checkNoStrays(args json.RawMessage) error {
	if rawjson.Member(args, "arguments") != nil {
		return nil
	}
	for name := range rawjson.Members(args) {
		if name != "server_name" && name != "tool_name" {
			return fmt.Errorf(`%.200q is not a parameter: put the tool's own in the object "arguments"`, name)
		}
	}
	return nil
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
