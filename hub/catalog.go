package hub

import "roo-mcp-sidecar/hub/internal/catalog"

// ToolWarningThreshold is the number of tools above which models choose badly.
const ToolWarningThreshold = catalog.ToolWarningThreshold

type (
	// DefinitionOptions shape [Snapshot.Definitions]. An empty Format, Separator,
	// Discovery and Servers mean "openai", "--", "all" and every server.
	DefinitionOptions = catalog.DefinitionOptions
	// Definitions are tools as a provider takes them.
	Definitions = catalog.Definitions
	// PromptOptions shape [Snapshot.SystemPrompt].
	PromptOptions = catalog.PromptOptions
	// Match is a tool on offer.
	Match = catalog.Match
)

// Offered returns the servers whose lists a model may see. A nil scope is all.
func (s *Snapshot) Offered(scope []string) (offered []*Server) {
	for _, offer := range s.catalog.Within(scope) {
		offered = append(offered, s.byName[offer.Server])
	}
	return offered
}

// SameOffer reports whether a model would be shown the same in both snapshots.
func (s *Snapshot) SameOffer(other *Snapshot) bool { return s.catalog.Same(&other.catalog) }

// Builtins names the built-in tools on offer. In search mode they do not depend
// on the servers.
func (s *Snapshot) Builtins(search bool, scope []string) []string {
	return s.catalog.Builtins(search, scope)
}

// UsesSearch reports whether a discovery mode hides the tools behind a search.
func (s *Snapshot) UsesSearch(discovery string, scope []string) (bool, error) {
	return s.catalog.UsesSearch(discovery, scope)
}

// Definitions returns the tools on offer. It fails only for a bad option.
func (s *Snapshot) Definitions(o DefinitionOptions) (Definitions, error) {
	return s.catalog.Definitions(o)
}

// Search returns the enabled tools that fit a request, best first.
func (s *Snapshot) Search(query string, limit int, scope []string) []Match {
	return s.catalog.Search(query, limit, scope)
}

// Tools returns the enabled tools of the servers on offer.
func (s *Snapshot) Tools(scope []string) []Match { return s.catalog.Tools(scope) }

// SystemPrompt returns the MCP part of a system prompt.
func (s *Snapshot) SystemPrompt(o PromptOptions) (string, error) { return s.catalog.SystemPrompt(o) }
