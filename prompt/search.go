package prompt

import (
	"encoding/json"

	"roo-mcp-sidecar/prompt/internal/search"
)

// Doc is what search knows of a tool.
type Doc struct {
	ID          ToolID
	Description string
	InputSchema json.RawMessage
}

// Index makes one server's tools searchable. It never changes, so it is safe
// for concurrent use, and a change in one server leaves the others' alone.
type Index struct {
	ids   []ToolID
	words *search.Index
}

// NewIndex indexes docs.
func NewIndex(docs []Doc) *Index {
	ids := make([]ToolID, len(docs))
	tools := make([]search.Tool, len(docs))
	for i, doc := range docs {
		ids[i] = doc.ID
		tools[i] = search.Tool{
			Server:      doc.ID.Server,
			Name:        doc.ID.Tool,
			Description: doc.Description,
			InputSchema: doc.InputSchema,
		}
	}
	return &Index{ids: ids, words: search.NewIndex(tools)}
}

// Search returns at most limit tools that fit a query, best first. A tool whose
// name is the query comes before all others. Neither the order of the indexes
// nor the way tools are divided among them changes the result.
func Search(indexes []*Index, query string, limit int) []ToolID {
	words := make([]*search.Index, len(indexes))
	for i, index := range indexes {
		words[i] = index.words
	}
	var ids []ToolID
	for _, hit := range search.Rank(words, query, limit) {
		ids = append(ids, indexes[hit.Index].ids[hit.Tool])
	}
	return ids
}
