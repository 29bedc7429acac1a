package schema

import (
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// typeName returns the JSON Schema type that a server meant, or "".
func typeName(written string) string {
	switch name := strings.ToLower(written); name {
	case "null", "boolean", "integer", "number", "string", "array", "object":
		return name
	default:
		return map[string]string{
			"bool": "boolean", "int": "integer", "float": "number", "double": "number",
			"str": "string", "list": "array", "dict": "object",
		}[name]
	}
}

// types copies the type keyword as a list, for spellTypes to finish.
func (c *converter) types(out, source *value) {
	written := source.Items()
	if len(written) == 0 {
		written = []*value{source}
	}
	var names []string
	for _, item := range written {
		name := typeName(item.Text())
		if name == "" {
			c.guessed = true
			return
		}
		c.guessed = c.guessed || name != item.Text()
		names = append(names, name)
	}
	out.Set("type", jsontree.NewStrings(names))
}

func ofType(name string) *value { return with("type", jsontree.NewString(name)) }

// spellTypes turns a list of types, and OpenAPI's nullable, into one type or an anyOf.
func spellTypes(s *value, nullable bool) *value {
	types := s.Get("type").Strings()
	if nullable && s.Has("enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not", "if") {
		// These would still refuse null if it were only added to the types.
		rest := spellTypes(s.Extract(constrains), false)
		return s.Set("anyOf", jsontree.NewArray(rest, ofType("null")))
	}
	if len(types) == 0 {
		return s
	}
	if nullable {
		types = append(types, "null")
	}
	types = distinct(types)
	if slices.Contains(types, "number") {
		types = slices.DeleteFunc(types, func(name string) bool { return name == "integer" })
	}
	if len(types) == 1 {
		return s.Set("type", jsontree.NewString(types[0]))
	}

	s.Delete("type")
	variants := make([]*value, len(types))
	for i, name := range types {
		variants[i] = ofType(name)
		if name == "integer" {
			name = "number"
		}
		for key, member := range s.Extract(func(key string) bool { return keywords[key].only == name }).Members() {
			variants[i].Set(key, member)
		}
	}
	if s.Has("anyOf") {
		appendTo(s, "allOf", with("anyOf", jsontree.NewArray(variants...)))
		return s
	}
	return s.Set("anyOf", jsontree.NewArray(variants...))
}
