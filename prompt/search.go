package prompt

import "roo-mcp-sidecar/prompt/internal/search"

// Doc is what search knows of a tool.
type Doc = search.Tool

// Index makes one server's tools searchable. It never changes, so it is safe
// for concurrent use, and a change in one server leaves the others' alone.
type Index = search.Index

// NewIndex indexes docs.
func NewIndex(docs []Doc) *Index { return search.NewIndex(docs) }

// Search returns at most limit tools that fit a query, best first. A tool whose
// name is the query comes before all others. Neither the order of the indexes
// nor the way tools are divided among them changes the result.
func Search(indexes []*Index, query string, limit int) []ToolID {
	return search.Rank(indexes, query, limit)
}
