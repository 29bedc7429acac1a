package catalog

import (
	"slices"

	"roo-mcp-sidecar/prompt"
)

const (
	defaultMatches = 5
	maxMatches     = 50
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
	for _, toolSet := range c.Within(scope) {
		indexes = append(indexes, toolSet.index())
	}
	matches := []Match{}
	for _, id := range prompt.Search(indexes, query, min(limit, maxMatches)) {
		matches = append(matches, c.match(id, c.tool(id.Server, id.Tool)))
	}
	return matches
}

// Tools returns the enabled tools of a scope.
func (c *Catalog) Tools(scope Scope) (tools []Match) {
	for _, toolSet := range c.Within(scope) {
		for tool := range toolSet.Enabled {
			tools = append(tools, c.match(toolSet.idOf(tool), tool))
		}
	}
	return tools
}

func (c *Catalog) tool(server, name string) *Tool {
	return c.toolSets[slices.IndexFunc(c.toolSets, func(o *ToolSet) bool { return o.Server == server })].Tool(name)
}

func (c *Catalog) match(id prompt.ToolID, tool *Tool) Match {
	return Match{Name: c.names().Name(id, "--"), Description: tool.Description, Server: id.Server, Tool: id.Tool}
}
