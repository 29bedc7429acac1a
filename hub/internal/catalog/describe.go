package catalog

import (
	"encoding/json"
	"fmt"
	"strings"

	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	// maxSearchBytes keeps a search from costing what it is meant to save.
	maxSearchBytes = 40_000
	maxNamed       = 50 // servers, after a search that finds nothing

	// The characters of a description: in a match's signature, and in a list.
	matchSummary = 2000
	listSummary  = 120
)

// DescribeMatches is [Catalog.Search] in words for a model. One that may run
// scripts gets signatures in place of schemas.
func (c *Catalog) DescribeMatches(query string, limit int, scope Scope, scripts bool) string {
	matches := c.Search(query, limit, scope)
	if len(matches) == 0 {
		return c.describeMiss(scope)
	}
	heading := "Best match first. Call one with " + prompt.UseTool
	if scripts {
		heading += ", or several in " + prompt.RunScript
	}
	lines, size := []string{heading + "."}, 0
	for i, match := range matches {
		line := match.describe(scripts)
		size += len(line)
		if size > maxSearchBytes && i > 0 {
			const onlyNamed = "Also tool %q of server %q. Search for its name to get its definition."
			line = fmt.Sprintf(onlyNamed, match.Tool, match.Server)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func (m Match) describe(scripts bool) string {
	if scripts {
		return fmt.Sprintf("\n// %s\n%s", m.tool.info().Summary(matchSummary), m.tool.info().Signature(m.Server, true))
	}
	schema, _ := m.tool.spec.Schema() // search finds only tools that have one
	return string(rawjson.MustMarshal(struct {
		Server      string          `json:"server_name"`
		Tool        string          `json:"tool_name"`
		Description string          `json:"description,omitempty"`
		InputSchema json.RawMessage `json:"input_schema"`
	}{m.Server, m.Tool, m.Description, schema}))
}

func (c *Catalog) describeMiss(scope Scope) string {
	text := "No tool matches. Try other words for the action or the thing it acts on."
	var servers []string
	for _, toolSet := range c.Within(scope) {
		if toolSet.enabled > 0 && len(servers) < maxNamed {
			servers = append(servers, fmt.Sprintf("%q (%d)", toolSet.Server, toolSet.enabled))
		}
	}
	if len(servers) == 0 {
		return text
	}
	const advice = ` Or list all the tools of one server: call %s with its "server_name" and no "query". Servers: %s.`
	return text + fmt.Sprintf(advice, prompt.SearchTools, strings.Join(servers, ", "))
}

// DescribeTools lists the tools for a model, a line for each tool.
func (s *ToolSet) DescribeTools(scripts bool) string {
	var b strings.Builder
	left := 0
	fmt.Fprintf(&b, "The tools of server %q. Search for one's name to get its definition.", s.Server)
	for tool := range s.Enabled {
		switch info := tool.info(); {
		case tool.Problem() != "":
		case b.Len() > maxSearchBytes:
			left++
		case b.Len() > maxSearchBytes*3/4:
			fmt.Fprintf(&b, "\n- %.200q", tool.Name)
		case scripts:
			fmt.Fprintf(&b, "\n- %s // %s", info.Signature(s.Server, false), info.Summary(listSummary))
		default:
			fmt.Fprintf(&b, "\n- %.200q: %s", tool.Name, info.Summary(listSummary))
		}
	}
	if left > 0 {
		fmt.Fprintf(&b, "\n- and %d more, which a query finds", left)
	}
	return b.String()
}

// MatchesAsJSON is [Catalog.Search] for a script.
func (c *Catalog) MatchesAsJSON(query string, scope Scope) string {
	type found struct {
		Server       string          `json:"server"`
		Tool         string          `json:"tool"`
		Description  string          `json:"description"`
		InputSchema  json.RawMessage `json:"inputSchema"`
		OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	}
	list := []found{}
	for _, match := range c.Search(query, 0, scope) {
		f := found{Server: match.Server, Tool: match.Tool, Description: match.Description}
		f.InputSchema, _ = match.tool.spec.Schema()
		if json.Valid(match.tool.outputSchema) {
			f.OutputSchema = match.tool.outputSchema
		}
		list = append(list, f)
	}
	return string(rawjson.MustMarshal(list))
}
