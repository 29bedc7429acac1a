package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"roo-mcp-sidecar/prompt"
)

// ToolWarningThreshold is the number of tools above which models choose badly.
const ToolWarningThreshold = 60

const (
	discoveryAll    = "all"
	discoverySearch = "search"
	discoveryAuto   = "auto"

	defaultMatches = 5
	maxMatches     = 50
)

// DefinitionOptions shape [Snapshot.Definitions]. Empty fields mean "openai",
// "--", "all" and every server.
type DefinitionOptions struct {
	Format    string
	Separator string
	Discovery string
	Servers   []string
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

// PromptOptions shape [Snapshot.SystemPrompt].
type PromptOptions struct {
	Servers   []string
	Discovery string
	TextTools bool // describe the tools, for a model without native calls
}

// Match is a tool on offer.
type Match struct {
	Name        string `json:"name"` // native
	Description string `json:"description"`
	Server      string `json:"serverName"`
	Tool        string `json:"toolName"`
}

// Offered returns the servers whose lists a model may see. A nil scope is all.
func (s *Snapshot) Offered(scope []string) []*Server {
	var offered []*Server
	for _, server := range s.Servers {
		if server.offer != "" && inScope(scope, server.Name) {
			offered = append(offered, server)
		}
	}
	return offered
}

func inScope(scope []string, server string) bool {
	return scope == nil || slices.Contains(scope, server)
}

// SameOffer reports whether a model would be shown the same in both snapshots.
func (s *Snapshot) SameOffer(other *Snapshot) bool {
	return s.Settings.MCPEnabled == other.Settings.MCPEnabled &&
		s.offersCreation(nil) == other.offersCreation(nil) &&
		slices.EqualFunc(s.Offered(nil), other.Offered(nil), func(a, b *Server) bool { return a.offer == b.offer })
}

// offersCreation is false within a scope, which a new server would be outside of.
func (s *Snapshot) offersCreation(scope []string) bool {
	return s.Settings.MCPEnabled && s.Settings.EnableMCPServerCreation && scope == nil
}

// Builtins names the built-in tools on offer. In search mode they do not depend
// on the servers.
func (s *Snapshot) Builtins(search bool, scope []string) []string {
	if !s.Settings.MCPEnabled {
		return nil
	}
	var names []string
	if search {
		names = append(names, prompt.SearchTools, prompt.UseTool)
	}
	offered := s.Offered(scope)
	if search || slices.ContainsFunc(offered, func(s *Server) bool { return len(s.Resources)+len(s.Templates) > 0 }) {
		names = append(names, prompt.AccessResource)
	}
	if search || len(offered) > 0 {
		names = append(names, prompt.ReadOutput)
	}
	if s.offersCreation(scope) {
		names = append(names, prompt.CreateServer)
	}
	return names
}

// UsesSearch reports whether a discovery mode hides the tools behind a search.
func (s *Snapshot) UsesSearch(discovery string, scope []string) (bool, error) {
	switch discovery {
	case "", discoveryAll:
		return false, nil
	case discoverySearch:
		return true, nil
	case discoveryAuto:
		return toolCount(s.Offered(scope)) > ToolWarningThreshold, nil
	}
	return false, fmt.Errorf(`unknown discovery %q: use "all", "search" or "auto"`, discovery)
}

func toolCount(servers []*Server) (n int) {
	for _, server := range servers {
		n += enabledCount(server.Tools)
	}
	return n
}

// enabledTools yields by name, since a server may list in any order and the
// same tools must give the same bytes.
func (s *Server) enabledTools(yield func(*Tool) bool) {
	if s.status.listing == nil {
		return
	}
	for _, i := range s.status.listing.sorted {
		if s.Tools[i].Enabled && !yield(&s.Tools[i]) {
			return
		}
	}
}

// Definitions returns the tools on offer. It fails only for a bad option.
func (s *Snapshot) Definitions(o DefinitionOptions) (Definitions, error) {
	format, err := prompt.ParseFormat(o.Format)
	if err != nil {
		return Definitions{}, err
	}
	separator := cmp.Or(o.Separator, "--")
	if separator != "--" && separator != "__" {
		return Definitions{}, fmt.Errorf(`unknown separator %q: use "--" or "__"`, separator)
	}
	offered := s.Offered(o.Servers)
	search, err := s.UsesSearch(o.Discovery, o.Servers)
	if err != nil {
		return Definitions{}, err
	}

	result := Definitions{ServerCount: len(offered), Warnings: []string{}, Discovery: discoverySearch}
	var tools []json.RawMessage
	if search {
		result.ToolCount = toolCount(offered)
	} else {
		tools, result.Warnings = s.defineTools(offered, format, separator)
		result.ToolCount, result.Discovery = len(tools), discoveryAll
	}
	if len(tools) > ToolWarningThreshold {
		result.Warnings = append(result.Warnings, fmt.Sprintf(
			`%d tools from %d servers are enabled; models choose badly among more than %d. Disable some, or use discovery "search" or "auto".`,
			len(tools), len(offered), ToolWarningThreshold))
	}
	for _, name := range s.Builtins(search, o.Servers) {
		definition, err := prompt.Builtin(name).Definition(name, format)
		if err != nil {
			return Definitions{}, err
		}
		tools = append(tools, definition)
	}
	var overLimit string
	if result.Tools, overLimit = prompt.ToolList(format, tools); overLimit != "" {
		result.Warnings = append(result.Warnings, overLimit)
	}
	if len(tools) > 0 {
		result.EstimatedTokens = prompt.EstimateTokens(len(result.Tools))
	}
	return result, nil
}

func (s *Snapshot) defineTools(servers []*Server, format prompt.Format, separator string) (tools []json.RawMessage, leftOut []string) {
	leftOut = []string{}
	for _, server := range servers {
		for tool := range server.enabledTools {
			name := s.names().Name(prompt.ToolID{Server: server.Name, Tool: tool.Name}, separator)
			if definition, err := tool.spec.Definition(name, format); err != nil {
				leftOut = append(leftOut, fmt.Sprintf("Tool %q of server %q is left out: %v", tool.Name, server.Name, err))
			} else {
				tools = append(tools, definition)
			}
		}
	}
	return tools, leftOut
}

// Search returns the enabled tools that fit a request, best first.
func (s *Snapshot) Search(query string, limit int, scope []string) []Match {
	if limit <= 0 {
		limit = defaultMatches
	}
	var indexes []*prompt.Index
	for _, server := range s.Offered(scope) {
		indexes = append(indexes, server.searchIndex())
	}
	matches := []Match{}
	for _, id := range prompt.Search(indexes, query, min(limit, maxMatches)) {
		matches = append(matches, s.match(id))
	}
	return matches
}

// Tools returns the enabled tools of the servers on offer.
func (s *Snapshot) Tools(scope []string) (tools []Match) {
	for _, server := range s.Offered(scope) {
		for tool := range server.enabledTools {
			tools = append(tools, s.match(prompt.ToolID{Server: server.Name, Tool: tool.Name}))
		}
	}
	return tools
}

func (s *Snapshot) match(id prompt.ToolID) Match {
	return Match{Name: s.names().Name(id, "--"), Description: s.counting[id.Server].tool(id.Tool).Description, Server: id.Server, Tool: id.Tool}
}

func (s *Server) searchIndex() *prompt.Index {
	l := s.status.listing
	l.indexMu.Lock()
	defer l.indexMu.Unlock()
	if l.indexOffer != s.offer {
		var docs []prompt.Doc
		for tool := range s.enabledTools {
			if tool.Problem() == "" {
				docs = append(docs, prompt.Doc{ID: prompt.ToolID{Server: s.Name, Tool: tool.Name}, Description: tool.Description, InputSchema: tool.InputSchema})
			}
		}
		l.index, l.indexOffer = prompt.NewIndex(docs), s.offer
	}
	return l.index
}

// SystemPrompt returns the MCP part of a system prompt.
func (s *Snapshot) SystemPrompt(o PromptOptions) (string, error) {
	offered := s.Offered(o.Servers)
	search, err := s.UsesSearch(o.Discovery, o.Servers)
	if err != nil || !s.Settings.MCPEnabled {
		return "", err
	}
	var servers []prompt.ServerInfo
	for _, server := range offered {
		info := prompt.ServerInfo{
			Name: server.Name, Instructions: server.Instructions,
			Resources: resourceInfos(server.Resources), Templates: resourceInfos(server.Templates),
		}
		for tool := range server.enabledTools {
			info.Tools = append(info.Tools, prompt.ToolInfo{Name: tool.Name, Description: tool.Description, Spec: tool.spec})
		}
		servers = append(servers, info)
	}
	return prompt.System(servers, prompt.SystemOptions{Search: search, TextTools: o.TextTools, Creation: s.offersCreation(o.Servers)}), nil
}

func resourceInfos(resources []json.RawMessage) (infos []prompt.ResourceInfo) {
	for _, raw := range resources {
		var r struct{ URI, URITemplate, Name, Description, MIMEType string }
		// A mistyped field is skipped and the others are still read.
		_ = json.Unmarshal(raw, &r)
		if uri := cmp.Or(r.URI, r.URITemplate); uri != "" {
			infos = append(infos, prompt.ResourceInfo{URI: uri, Name: r.Name, Description: r.Description, MIMEType: r.MIMEType})
		}
	}
	return infos
}
