package catalog

import (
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

	tool *Tool
}

func (m Match) id() prompt.ToolID { return prompt.ToolID{Server: m.Server, Tool: m.Tool} }

// Search returns the enabled tools that fit a request, best first.
func (c *Catalog) Search(query string, limit int, scope Scope) []Match {
	if limit <= 0 {
		limit = defaultMatches
	}
	var indexes []*prompt.Index
	byServer := map[string]*ToolSet{}
	for _, toolSet := range c.Within(scope) {
		indexes = append(indexes, toolSet.index())
		byServer[toolSet.Server] = toolSet
	}
	matches := []Match{}
	for _, id := range prompt.Search(indexes, query, min(limit, maxMatches)) {
		matches = append(matches, c.match(id, byServer[id.Server].Tool(id.Tool)))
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

func (c *Catalog) match(id prompt.ToolID, tool *Tool) Match {
	name := c.names().Name(id, "--")
	return Match{Name: name, Description: tool.Description, Server: id.Server, Tool: id.Tool, tool: tool}
}
