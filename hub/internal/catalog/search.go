package catalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	defaultMatches = 5
	maxMatches     = 50
	// maxSearchBytes keeps a search from costing what it is meant to save.
	maxSearchBytes = 40_000
)

// Match is a tool on offer.
type Match struct {
	Name        string `json:"name"` // native
	Description string `json:"description"`
	Server      string `json:"serverName"`
	Tool        string `json:"toolName"`
}

// Search returns the enabled tools that fit a request, best first.
func (c *Catalog) Search(query string, limit int, scope Scope) []Match {
	if limit <= 0 {
		limit = defaultMatches
	}
	var indexes []*prompt.Index
	for _, offer := range c.Within(scope) {
		indexes = append(indexes, offer.index())
	}
	matches := []Match{}
	for _, id := range prompt.Search(indexes, query, min(limit, maxMatches)) {
		matches = append(matches, c.match(id, c.tool(id.Server, id.Tool)))
	}
	return matches
}

// Tools returns the enabled tools of a scope.
func (c *Catalog) Tools(scope Scope) (tools []Match) {
	for _, offer := range c.Within(scope) {
		for tool := range offer.Enabled {
			tools = append(tools, c.match(offer.idOf(tool), tool))
		}
	}
	return tools
}

func (c *Catalog) tool(server, name string) *Tool {
	return c.offers[slices.IndexFunc(c.offers, func(o *Offer) bool { return o.Server == server })].Tool(name)
}

func (c *Catalog) match(id prompt.ToolID, tool *Tool) Match {
	return Match{Name: c.names().Name(id, "--"), Description: tool.Description, Server: id.Server, Tool: id.Tool}
}

// DescribeMatches is [Catalog.Search] in words for a model.
func (c *Catalog) DescribeMatches(query string, limit int, scope Scope) string {
	matches := c.Search(query, limit, scope)
	if len(matches) == 0 {
		return "No tool matches. Try other words for the action or the thing it acts on."
	}
	lines := []string{fmt.Sprintf("Best match first. Call one with %s.", prompt.UseTool)}
	size := 0
	for i, match := range matches {
		// Search finds only tools that have a usable schema.
		schema, _ := c.tool(match.Server, match.Tool).spec.Schema()
		line := string(rawjson.MustMarshal(struct {
			Server      string          `json:"server_name"`
			Tool        string          `json:"tool_name"`
			Description string          `json:"description,omitempty"`
			InputSchema json.RawMessage `json:"input_schema"`
		}{match.Server, match.Tool, match.Description, json.RawMessage(compact(schema))}))
		if size += len(line); size > maxSearchBytes && i > 0 {
			line = fmt.Sprintf("Also tool %q of server %q. Search for its name to get its definition.", match.Tool, match.Server)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
