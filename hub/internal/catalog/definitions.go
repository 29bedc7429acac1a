package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"

	"roo-mcp-sidecar/prompt"
)

// ToolWarningThreshold is the number of tools above which models choose badly.
const ToolWarningThreshold = 60

const (
	discoveryAll    = "all"
	discoverySearch = "search"
	discoveryAuto   = "auto"
)

// DefinitionOptions shape Definitions. Empty fields mean "openai", "--", "all"
// and every server.
type DefinitionOptions struct {
	Format    string
	Separator string
	Discovery string
	Servers   []string
	Scripts   bool // offer run_mcp_script
}

// Definitions are tools as a provider takes them.
type Definitions struct {
	Tools           json.RawMessage `json:"tools" jsonschema:"type=array"`
	ToolCount       int             `json:"toolCount"` // servers' tools that the model can reach
	ServerCount     int             `json:"serverCount"`
	EstimatedTokens int             `json:"estimatedTokens"`
	Warnings        []string        `json:"warnings"`
	Discovery       string          `json:"discovery" jsonschema:"enum=all,enum=search"`
}

// PromptOptions shape the system prompt.
type PromptOptions struct {
	Servers   []string
	Discovery string
	TextTools bool // describe the tools, for a model without native calls
	Scripts   bool // show how a script calls each tool
	MaxChars  int  // shorten what servers say to fit; 0 is no limit
}

// UsesSearch reports whether a discovery mode hides the tools behind a search.
func (c *Catalog) UsesSearch(discovery string, scope Scope) (bool, error) {
	switch discovery {
	case "", discoveryAll:
		return false, nil
	case discoverySearch:
		return true, nil
	case discoveryAuto:
		return c.ToolCount(scope) > ToolWarningThreshold, nil
	}
	return false, fmt.Errorf(`unknown discovery %q: use "all", "search" or "auto"`, discovery)
}

// Definitions returns the tools on offer. It fails only for a bad option.
func (c *Catalog) Definitions(o DefinitionOptions) (Definitions, error) {
	format, err := prompt.ParseFormat(o.Format)
	if err != nil {
		return Definitions{}, err
	}
	separator := cmp.Or(o.Separator, "--")
	if separator != "--" && separator != "__" {
		return Definitions{}, fmt.Errorf(`unknown separator %q: use "--" or "__"`, separator)
	}
	search, err := c.UsesSearch(o.Discovery, o.Servers)
	if err != nil {
		return Definitions{}, err
	}

	result := Definitions{ServerCount: len(c.Within(o.Servers)), Warnings: []string{}, Discovery: discoverySearch}
	var tools []json.RawMessage
	if search {
		result.ToolCount = c.ToolCount(o.Servers)
	} else {
		for _, match := range c.Tools(o.Servers) {
			definition, err := match.tool.spec.Definition(c.names().Name(match.id(), separator), format)
			if err != nil {
				result.warn("Tool %q of server %q is left out: %v", match.Tool, match.Server, err)
				continue
			}
			tools = append(tools, definition)
		}
		result.ToolCount, result.Discovery = len(tools), discoveryAll
	}
	if len(tools) > ToolWarningThreshold {
		result.warn("%d tools from %d servers are enabled; models choose badly among more than %d. "+
			`Disable some, or use discovery "search" or "auto".`, len(tools), result.ServerCount, ToolWarningThreshold)
	}
	builtins := c.Builtins(search, o.Servers)
	if o.Scripts && c.switches.Enabled {
		builtins = append(builtins, prompt.RunScript)
	}
	for _, name := range builtins {
		definition, err := prompt.Builtin(name).Definition(name, format)
		if err != nil {
			return Definitions{}, err
		}
		tools = append(tools, definition)
	}
	var overLimit string
	result.Tools, overLimit = prompt.ToolList(format, tools)
	if overLimit != "" {
		result.warn("%s", overLimit)
	}
	if len(tools) > 0 {
		result.EstimatedTokens = prompt.EstimateTokens(len(result.Tools))
	}
	return result, nil
}

func (d *Definitions) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

// SystemPrompt returns the MCP part of a system prompt.
func (c *Catalog) SystemPrompt(o PromptOptions) (string, error) {
	search, err := c.UsesSearch(o.Discovery, o.Servers)
	if err != nil || !c.switches.Enabled {
		return "", err
	}
	var servers []prompt.ServerInfo
	for _, toolSet := range c.Within(o.Servers) {
		info := prompt.ServerInfo{
			Name: toolSet.Server, Instructions: toolSet.Listing.Instructions,
			Resources: resourceInfos(toolSet.Listing.Resources), Templates: resourceInfos(toolSet.Listing.Templates),
		}
		for tool := range toolSet.Enabled {
			info.Tools = append(info.Tools, tool.info())
		}
		servers = append(servers, info)
	}
	return prompt.System(servers, prompt.SystemOptions{
		Search: search, TextTools: o.TextTools, Scripts: o.Scripts, MaxChars: o.MaxChars,
		Creation: c.OffersCreation(o.Servers),
	}), nil
}

func resourceInfos(resources []json.RawMessage) (infos []prompt.ResourceInfo) {
	for _, raw := range resources {
		var r struct {
			prompt.ResourceInfo
			URITemplate string
		}
		_ = json.Unmarshal(raw, &r) // a mistyped field is skipped, and the others are still read
		r.URI = cmp.Or(r.URI, r.URITemplate)
		if r.URI != "" {
			infos = append(infos, r.ResourceInfo)
		}
	}
	return infos
}
