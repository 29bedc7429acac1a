// Package search ranks tools by how well their words fit a request, with BM25F.
// It needs no model and knows nothing of how tools are named for one or called.
package search

import (
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// ToolID is a tool by its server's name and its own.
type ToolID struct{ Server, Tool string }

// Tool is the text that is searched.
type Tool struct {
	ID          ToolID
	Description string
	InputSchema []byte
}

// The parts of a tool, which count differently.
const (
	nameField = iota
	serverField
	summaryField   // the first sentence of the description
	detailField    // the rest of it
	parameterField // names of parameters, and the choices that they offer
	helpField      // descriptions of parameters
	fields
)

// A longer field, or a longer schema, is rarely more than pasted data.
const (
	maxFieldBytes  = 8 << 10
	maxSchemaBytes = 256 << 10
)

// Index holds the terms of some tools. It never changes.
type Index struct {
	tools    []entry
	postings map[string][]posting
	// spellings holds each word as it was written, for near matches.
	spellings []spelling
	lengths   [fields]int
}

type entry struct {
	id ToolID
	// The two names with only their letters and digits.
	bareServer, bareName string
	lengths              [fields]int
	change               string // see changeIn
}

// posting says how often a term stands in each field of one tool.
type posting struct {
	tool   int32
	counts [fields]uint8
}

type spelling struct{ word, term string }

// NewIndex indexes tools.
func NewIndex(tools []Tool) *Index {
	x := &Index{tools: make([]entry, len(tools)), postings: map[string][]posting{}}
	stems := stemmer{}
	for i, tool := range tools {
		x.tools[i] = entry{id: tool.ID, bareServer: squash(tool.ID.Server), bareName: squash(tool.ID.Tool)}
		x.tools[i].change = changeIn(tool.ID.Tool, stems)
		for field, text := range tool.texts() {
			previous := ""
			for _, word := range words(text[:min(len(text), maxFieldBytes)]) {
				term := stems.stem(word)
				if field == nameField || !isFiller(word) {
					x.add(term, i, field)
					x.tools[i].lengths[field]++
					x.lengths[field]++
				}
				if pair := phrase(previous, term); pair != "" {
					x.add(pair, i, field)
				}
				previous = term
			}
		}
	}
	x.spellings = make([]spelling, 0, len(stems))
	for word, term := range stems {
		if !isFiller(word) {
			x.spellings = append(x.spellings, spelling{word, term})
		}
	}
	return x
}

func (x *Index) add(term string, tool, field int) {
	list := x.postings[term]
	if len(list) == 0 || int(list[len(list)-1].tool) != tool {
		list = append(list, posting{tool: int32(tool)})
		x.postings[term] = list
	}
	count := &list[len(list)-1].counts[field]
	*count = min(*count, 254) + 1
}

func (x *Index) namesServer(term string) bool {
	return slices.ContainsFunc(x.postings[term], func(p posting) bool { return p.counts[serverField] > 0 })
}

var sentenceEnd = regexp.MustCompile(`[.!?]\s|[\n。]`)

func (t Tool) texts() (texts [fields]string) {
	description := strings.TrimSpace(t.Description)
	texts[nameField], texts[serverField], texts[summaryField] = t.ID.Tool, t.ID.Server, description
	if end := sentenceEnd.FindStringIndex(description); end != nil {
		texts[summaryField], texts[detailField] = description[:end[0]], description[end[1]:]
	}
	if len(t.InputSchema) <= maxSchemaBytes {
		// A schema that cannot be read has no parameters to find it by.
		root, _ := jsontree.Parse(t.InputSchema)
		var p parameters
		p.collect(root)
		texts[parameterField], texts[helpField] = strings.Join(p.names, " "), strings.Join(p.help, " ")
	}
	return texts
}

type parameters struct{ names, help []string }

// collect leaves definitions out: servers repeat them in tools that do not use them.
func (p *parameters) collect(schema *jsontree.Value) {
	if schema == nil {
		return
	}
	p.names = append(p.names, schema.Get("enum").Strings()...)
	p.help = append(p.help, schema.Get("description").Text())
	for name, property := range schema.Get("properties").Members() {
		p.names = append(p.names, name)
		p.collect(property)
	}
	p.collect(schema.Get("items"))
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		for _, variant := range schema.Get(keyword).Items() {
			p.collect(variant)
		}
	}
}
