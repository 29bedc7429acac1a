package catalog

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	fastjson "github.com/segmentio/encoding/json"

	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/prompt"
)

// Tool is a server's tool and what the user decided about it.
type Tool struct {
	Name        string
	Description string
	Raw         json.RawMessage // as the server sent it
	InputSchema json.RawMessage
	Fingerprint string // of Description and InputSchema
	ReadOnly    bool   // the server's own hint
	App         prompt.App

	AlwaysAllow  bool
	AutoApproved bool // as far as is known, a call would run without a prompt
	Enabled      bool // it is offered: not switched off, nor denied by a rule
	SwitchedOff  bool
	Ruled        string // what the rules make of it: an action, "depends" or nothing
	Change       string // how it differs from the definition that was allowed

	spec         *prompt.Spec
	outputSchema json.RawMessage
}

// Spec returns the tool as models are shown it.
func (t Tool) Spec() *prompt.Spec { return t.spec }

func (t Tool) offered() bool { return t.Enabled && t.App.ForModel }

func (t Tool) info() prompt.ToolInfo {
	return prompt.ToolInfo{Name: t.Name, Description: t.Description, Spec: t.spec, OutputSchema: t.outputSchema}
}

// Problem says why the tool cannot be offered, if so.
func (t Tool) Problem() string {
	if _, err := t.spec.Schema(); err != nil {
		return err.Error()
	}
	return ""
}

// EstimatedTokens is about what the tool's definition costs in each request.
func (t Tool) EstimatedTokens() int {
	const envelopeBytes = 90
	schema, err := t.spec.Schema()
	if err != nil {
		return 0
	}
	return prompt.EstimateTokens(envelopeBytes + len(t.Name) + len(t.Description) + len(schema))
}

// parseTool reads each field by itself, so that a mistyped one costs only itself.
func parseTool(raw json.RawMessage) Tool {
	var fields struct {
		Name         json.RawMessage `json:"name"`
		Description  json.RawMessage `json:"description"`
		InputSchema  json.RawMessage `json:"inputSchema"`
		OutputSchema json.RawMessage `json:"outputSchema"`
		Annotations  json.RawMessage `json:"annotations"`
	}
	var hints struct {
		ReadOnly bool `json:"readOnlyHint"`
	}
	_, _ = fastjson.Parse(raw, &fields, fastjson.DontCopyRawMessage|fastjson.DontMatchCaseInsensitiveStructFields)
	tool := Tool{Raw: raw, InputSchema: fields.InputSchema, outputSchema: fields.OutputSchema, App: prompt.AppOf(raw)}
	_ = fastjson.Unmarshal(fields.Name, &tool.Name)
	_ = fastjson.Unmarshal(fields.Description, &tool.Description)
	_ = fastjson.Unmarshal(fields.Annotations, &hints)
	tool.ReadOnly = hints.ReadOnly
	tool.Fingerprint = digest.Of(tool.Description, compact(tool.InputSchema))
	tool.spec = prompt.NewSpec(tool.Description, tool.InputSchema)
	return tool
}

// A Listing is lists with all that is derived from them alone. It is kept for
// as long as they are, and its work with it.
type Listing struct {
	*Lists
	digest string // of what a model sees, in any order
	tools  []Tool // without the user's decisions
	byName map[string]int
	sorted []int // indexes of tools, by name
}

// Parse returns nil for nil.
func Parse(lists *Lists) *Listing {
	if lists == nil {
		return nil
	}
	l := &Listing{Lists: lists, byName: make(map[string]int, len(lists.Tools))}
	for _, raw := range lists.Tools {
		tool := parseTool(raw)
		if _, repeated := l.byName[tool.Name]; tool.Name != "" && !repeated {
			l.byName[tool.Name] = len(l.tools)
			l.sorted = append(l.sorted, len(l.tools))
			l.tools = append(l.tools, tool)
		}
	}
	slices.SortFunc(l.sorted, func(a, b int) int { return strings.Compare(l.tools[a].Name, l.tools[b].Name) })
	parts := []string{lists.Instructions}
	for _, list := range lists.All() {
		parts = append(parts, digestItems(list))
	}
	l.digest = digest.Of(parts...)
	return l
}

// A ToolSet is one server's listing with the user's decisions. A nil ToolSet has no tools.
type ToolSet struct {
	Server  string
	Listing *Listing
	Tools   []Tool // in the server's order

	id      string // of what a model sees
	enabled int
	index   func() *prompt.Index
}

// ToolSet has decide fill in the user's decisions about each tool.
func (l *Listing) ToolSet(server string, decide func(*Tool)) *ToolSet {
	s := &ToolSet{Server: server, Listing: l, Tools: slices.Clone(l.tools)}
	seen := []string{server, l.digest}
	for _, i := range l.sorted {
		decide(&s.Tools[i])
		if s.Tools[i].offered() {
			s.enabled++
		} else {
			seen = append(seen, s.Tools[i].Name)
		}
	}
	s.id, s.index = digest.Of(seen...), sync.OnceValue(s.buildIndex)
	return s
}

// Tool returns nil if the server has none of that name.
func (s *ToolSet) Tool(name string) *Tool {
	if s != nil {
		if i, ok := s.Listing.byName[name]; ok {
			return &s.Tools[i]
		}
	}
	return nil
}

// Enabled yields what a model may call. It goes by name, since a server may list
// in any order and the same tools must give the same bytes.
func (s *ToolSet) Enabled(yield func(*Tool) bool) {
	if s == nil {
		return
	}
	for _, i := range s.Listing.sorted {
		if s.Tools[i].offered() && !yield(&s.Tools[i]) {
			return
		}
	}
}

func (s *ToolSet) hasResources() bool { return len(s.Listing.Resources)+len(s.Listing.Templates) > 0 }

func (s *ToolSet) idOf(tool *Tool) prompt.ToolID {
	return prompt.ToolID{Server: s.Server, Tool: tool.Name}
}

func (s *ToolSet) buildIndex() *prompt.Index {
	var docs []prompt.Doc
	for tool := range s.Enabled {
		if tool.Problem() == "" {
			doc := prompt.Doc{ID: s.idOf(tool), Description: tool.Description, InputSchema: tool.InputSchema}
			docs = append(docs, doc)
		}
	}
	return prompt.NewIndex(docs)
}
