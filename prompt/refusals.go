package prompt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/internal/schema"
)

var combinations = []string{"anyOf", "oneOf", "allOf"}

// Refusals says which providers would refuse a tool as its server defines it, and why. It
// is for the server's author: the definitions that we give have these mistakes corrected.
func Refusals(name string, inputSchema json.RawMessage) []string {
	var r refusals
	root, _ := jsontree.Parse(inputSchema) // one that cannot be read has no type
	validName := name != "" && len(name) <= maxNativeName && gatewayPart(name) == name
	r.addIf(!validName, "OpenAI and Bedrock: a name is at most 64 letters, digits, _ or -")
	r.addIf(root.Get("type").Text() != "object", `every provider: its schema lacks "type": "object"`)
	for _, keyword := range combinations {
		r.addIf(root.Has(keyword), "OpenAI and Anthropic: its schema has %q at the top", keyword)
	}
	r.visit("", root)
	return r
}

type refusals []string

func (r *refusals) addIf(applies bool, format string, args ...any) {
	if applies {
		*r = append(*r, fmt.Sprintf(format, args...))
	}
}

// visit checks the subschema at a path, and those inside it.
func (r *refusals) visit(at string, s *jsontree.Value) {
	if s == nil {
		return
	}
	lacksItems := s.Get("type").Text() == "array" && s.Get("items").Kind() <= jsontree.Null
	r.addIf(lacksItems, `OpenAI and Gemini: the array %s has no "items"`, at)
	inPattern := func(part string) bool { return strings.Contains(s.Get("pattern").Text(), part) }
	hasLookaround := slices.ContainsFunc([]string{"(?=", "(?!", "(?<=", "(?<!"}, inPattern)
	r.addIf(hasLookaround, "OpenAI: the pattern of %s has a lookaround", at)
	properties := s.Get("properties")
	for _, name := range s.Get("required").Strings() {
		r.addIf(properties != nil && !properties.Has(name), "Gemini: %q is required, but is not a property", name)
	}
	for name, property := range properties.Members() {
		r.addIf(at == "" && schema.IsOddName(name), "Anthropic: %q is not a valid name for a parameter", name)
		r.visit(strings.TrimPrefix(at+"."+name, "."), property)
	}
	r.visit(at+"[]", s.Get("items"))
	for _, keyword := range combinations {
		for _, variant := range s.Get(keyword).Items() {
			r.visit(at, variant)
		}
	}
	for name, definition := range s.Get("$defs").Members() {
		r.visit(name, definition)
	}
}
