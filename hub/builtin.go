package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"roo-mcp-sidecar/prompt"
)

// builtin runs one of our own tools.
func (c *call) builtin(ctx context.Context) (*Result, error) {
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
				return nil, c.invalidArguments(fmt.Errorf(`%.200q is not a parameter: put the tool's own in the object "arguments"`, stray[0]))
			}
		}
		return c.perform(ctx, c.toolOf(in.Server, in.Tool, in.Arguments))
	case prompt.AccessResource:
		return c.perform(ctx, c.resource(in.Server, in.URI))
	case prompt.CreateServer:
		return c.createServer(ctx, args)
	case prompt.SearchTools:
		return c.answer(args, c.hub.Snapshot().catalog.DescribeMatches(in.Query, int(in.Limit), c.Servers)), nil
	default:
		page, err := c.hub.outputs.Page(in.File, int64(in.Offset), int(in.Limit))
		if err != nil {
			return nil, c.invalidArguments(err)
		}
		return c.answer(args, page), nil
	}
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
func (c *call) answer(args json.RawMessage, text string) *Result {
	c.hub.tasks.ResetMistakes(c.TaskID)
	c.args, c.approvedBy, c.resultSize = args, "built-in", len(text)
	c.start()
	return &Result{Status: StatusCompleted, Text: text}
}

// SaveOutput keeps content among the saved results, where read_mcp_output finds it, and returns its file.
func (h *Hub) SaveOutput(extension string, content []byte) (file string, err error) {
	return h.outputs.Save(extension, content)
}
