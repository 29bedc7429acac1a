package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

// A parameter is one property of a tool's schema, or of an object within it.
type parameter struct {
	name     string
	required bool
	schema   valueSchema
}

type valueSchema struct {
	Type        any // one name or several
	Description string
	Enum        []json.RawMessage
	Default     json.RawMessage
	Items       json.RawMessage
	Properties  json.RawMessage
	Required    []string
	Ref         string `json:"$ref"`
	AnyOf       []json.RawMessage
	OneOf       []json.RawMessage

	root  json.RawMessage
	depth int
}

// child reads a subschema. References may be circular, so it stops a few levels down.
func (s valueSchema) child(raw json.RawMessage) valueSchema {
	const deepest = 6
	child := valueSchema{root: s.root, depth: s.depth + 1}
	if child.depth > deepest {
		return child
	}
	_ = json.Unmarshal(raw, &child) // a mistyped keyword costs only itself
	if path, local := strings.CutPrefix(child.Ref, "#/"); local {
		target := child.child(rawjson.Member(s.root, strings.Split(path, "/")...))
		target.Description = cmp.Or(child.Description, target.Description)
		return target
	}
	return child
}

func parametersOf(tool *prompt.Spec) []parameter {
	schema, _ := tool.Schema()
	return valueSchema{root: schema}.child(schema).parameters()
}

func (s valueSchema) parameters() (all []parameter) {
	for name, raw := range rawjson.Members(s.Properties) {
		all = append(all, parameter{name, slices.Contains(s.Required, name), s.child(raw)})
	}
	return all
}

func (s valueSchema) variants() (all []valueSchema) {
	for _, raw := range slices.Concat(s.AnyOf, s.OneOf) {
		all = append(all, s.child(raw))
	}
	return all
}

func (s valueSchema) types() (names []string) {
	several, _ := s.Type.([]any)
	for _, name := range append(several, s.Type) {
		if name, ok := name.(string); ok {
			names = append(names, name)
		}
	}
	for _, variant := range s.variants() {
		names = append(names, variant.types()...)
	}
	return names
}

// choices are the values of an enum or a boolean, as one types them.
func (s valueSchema) choices() (values []string) {
	for _, raw := range s.Enum {
		text, isText := rawjson.String(raw)
		if !isText {
			text = string(raw)
		}
		values = append(values, text)
	}
	for _, variant := range s.variants() {
		values = append(values, variant.choices()...)
	}
	if s.Type == "boolean" {
		return []string{"true", "false"}
	}
	return values
}

// String is the type as TypeScript would write it.
func (s valueSchema) String() string {
	var parts []string
	for _, value := range s.Enum {
		parts = append(parts, string(value))
	}
	for _, variant := range s.variants() {
		parts = append(parts, variant.String())
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, " | ")
	case s.Type == "array":
		item := s.child(s.Items).String()
		if strings.Contains(item, " | ") && item[0] != '{' {
			item = "(" + item + ")"
		}
		return item + "[]"
	case s.Properties != nil:
		return "{" + signature(s.parameters()) + "}"
	}
	return cmp.Or(strings.Join(s.types(), " | "), "any")
}

func (p parameter) String() string {
	if p.required {
		return p.name + ": " + p.schema.String()
	}
	return p.name + "?: " + p.schema.String()
}

func signature(parameters []parameter) string {
	var parts []string
	for _, p := range parameters {
		parts = append(parts, p.String())
	}
	return strings.Join(parts, ", ")
}

// typed gives a word the type that the schema asks for. Text stays text wherever the schema takes text.
func (s valueSchema) typed(word string) json.RawMessage {
	text, types := rawjson.MustMarshal(word), s.types()
	isText := func(value json.RawMessage) bool { return bytes.Equal(value, text) }
	takesText := slices.Contains(types, "string") || slices.ContainsFunc(s.Enum, isText)
	isList := strings.HasPrefix(strings.TrimSpace(word), "[") && json.Valid([]byte(word))
	switch {
	case slices.Contains(types, "array") && isList:
		return json.RawMessage(word)
	case slices.Contains(types, "array") && !takesText:
		for _, variant := range append(s.variants(), s) {
			if variant.Items != nil {
				text = variant.child(variant.Items).typed(word)
			}
		}
		return slices.Concat([]byte("["), text, []byte("]"))
	case takesText || !json.Valid([]byte(word)):
		return text
	}
	return json.RawMessage(word)
}

// argumentsOf turns words of the form KEY=VALUE into a JSON object. A key of a list may be repeated.
func argumentsOf(ctx context.Context, words []string, parameters []parameter) (json.RawMessage, error) {
	var names []string
	values := map[string]json.RawMessage{}
	for _, word := range words {
		name, text, err := readPair(ctx, word)
		if err != nil {
			return nil, err
		}
		var schema valueSchema
		if i := slices.IndexFunc(parameters, func(p parameter) bool { return p.name == name }); i >= 0 {
			schema = parameters[i].schema
		}
		switch value, earlier := bytes.TrimSpace(schema.typed(text)), values[name]; {
		case earlier == nil:
			names, values[name] = append(names, name), value
		case value[0] != '[' || earlier[0] != '[':
			return nil, fmt.Errorf("%s is given twice, but is not a list", name)
		default:
			values[name] = rawjson.MustMarshal(slices.Concat(itemsOf(earlier), itemsOf(value)))
		}
	}
	var members [][]byte
	for _, name := range names {
		members = append(members, fmt.Appendf(nil, "%s:%s", rawjson.MustMarshal(name), values[name]))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func itemsOf(list json.RawMessage) (items []json.RawMessage) {
	_ = json.Unmarshal(list, &items) // it is valid
	return items
}

// readPair reads KEY=VALUE, KEY=@FILE or KEY=@- for standard input.
func readPair(ctx context.Context, word string) (name, value string, err error) {
	name, value, found := strings.Cut(word, "=")
	switch path, isFile := strings.CutPrefix(value, "@"); {
	case !found || name == "":
		err = fmt.Errorf("%q is not KEY=VALUE", word)
	case strings.HasPrefix(value, `\@`):
		value = value[1:]
	case isFile:
		if value, err = readText(ctx, path, maxArgumentBytes); err != nil {
			err = fmt.Errorf(`%s: %w. For a value that begins with @, write '%[1]s=\@…'`, name, err)
		} else if !utf8.ValidString(value) {
			err = fmt.Errorf("%s is not text, so it cannot be sent as it is", path)
		}
	}
	return name, value, err
}
