// Package search ranks tools by how well their words fit a request, with BM25F.
// It needs no model and knows nothing of how tools are named for one or called.
package search

import (
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// Tool is the text that is searched.
type Tool struct {
	Server, Name, Description string
	InputSchema               []byte
}

// The parts of a tool, which count differently.
const (
	nameField = iota
	serverField
	descriptionField
	parameterField
	fields
)

// Index holds the terms of some tools. It never changes.
type Index struct {
	tools    []entry
	postings map[string][]posting
}

type entry struct {
	server, name string
	lengths      [fields]int
}

// posting says how often a term stands in each field of one tool.
type posting struct {
	tool   int32
	counts [fields]uint8
}

// NewIndex indexes tools.
func NewIndex(tools []Tool) *Index {
	x := &Index{tools: make([]entry, len(tools)), postings: map[string][]posting{}}
	stems := stemmer{}
	for i, tool := range tools {
		x.tools[i] = entry{server: tool.Server, name: tool.Name}
		for field, text := range [fields]string{tool.Name, tool.Server, tool.Description, parameterNames(tool.InputSchema)} {
			for _, term := range stems.terms(text) {
				x.add(term, i, field)
			}
		}
	}
	return x
}

func (x *Index) add(term string, tool, field int) {
	x.tools[tool].lengths[field]++
	list := x.postings[term]
	if len(list) == 0 || int(list[len(list)-1].tool) != tool {
		list = append(list, posting{tool: int32(tool)})
		x.postings[term] = list
	}
	count := &list[len(list)-1].counts[field]
	*count = min(*count, 254) + 1
}

func parameterNames(inputSchema []byte) string {
	// A schema that cannot be read has no parameters to find it by.
	root, _ := jsontree.Parse(inputSchema)
	var names strings.Builder
	for name := range root.Get("properties").Members() {
		names.WriteString(name + " ")
	}
	return names.String()
}
