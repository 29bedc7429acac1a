package schema

import (
	"iter"
	"regexp/syntax"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// shape is what the value of a keyword must look like.
type shape uint8

const (
	unknown shape = iota
	oneSchema
	schemaList
	schemaMap
	anyValue
	text
	flag
	list
	number
	count
	names
	namesMap
)

type keyword struct {
	shape shape
	// only is the one type of value that the keyword says something about.
	only string
	// inPlace is set if its subschemas apply to the value itself, not its parts.
	inPlace bool
	// annotation is set if it has no effect on what is valid.
	annotation bool
}

// keywords lists those of 2020-12, apart from type and the ones that start with $.
var keywords = map[string]keyword{
	"allOf":            {shape: schemaList, inPlace: true},
	"anyOf":            {shape: schemaList, inPlace: true},
	"oneOf":            {shape: schemaList, inPlace: true},
	"not":              {shape: oneSchema, inPlace: true},
	"if":               {shape: oneSchema, inPlace: true},
	"then":             {shape: oneSchema, inPlace: true},
	"else":             {shape: oneSchema, inPlace: true},
	"dependentSchemas": {shape: schemaMap, inPlace: true, only: "object"},
	"enum":             {shape: list},
	"const":            {shape: anyValue},

	// These two depend on the keywords around them, so they never move.
	"unevaluatedProperties": {shape: oneSchema},
	"unevaluatedItems":      {shape: oneSchema},

	"properties":           {shape: schemaMap, only: "object"},
	"patternProperties":    {shape: schemaMap, only: "object"},
	"additionalProperties": {shape: oneSchema, only: "object"},
	"propertyNames":        {shape: oneSchema, only: "object"},
	"required":             {shape: names, only: "object"},
	"dependentRequired":    {shape: namesMap, only: "object"},
	"minProperties":        {shape: count, only: "object"},
	"maxProperties":        {shape: count, only: "object"},

	"prefixItems": {shape: schemaList, only: "array"},
	"items":       {shape: oneSchema, only: "array"},
	"contains":    {shape: oneSchema, only: "array"},
	"minContains": {shape: count, only: "array"},
	"maxContains": {shape: count, only: "array"},
	"minItems":    {shape: count, only: "array"},
	"maxItems":    {shape: count, only: "array"},
	"uniqueItems": {shape: flag, only: "array"},

	"minLength": {shape: count, only: "string"},
	"maxLength": {shape: count, only: "string"},
	"pattern":   {shape: text, only: "string"},

	"minimum":          {shape: number, only: "number"},
	"maximum":          {shape: number, only: "number"},
	"exclusiveMinimum": {shape: number, only: "number"},
	"exclusiveMaximum": {shape: number, only: "number"},
	"multipleOf":       {shape: number, only: "number"},

	"title":            {shape: text, annotation: true},
	"description":      {shape: text, annotation: true},
	"default":          {shape: anyValue, annotation: true},
	"examples":         {shape: list, annotation: true},
	"deprecated":       {shape: flag, annotation: true},
	"readOnly":         {shape: flag, annotation: true},
	"writeOnly":        {shape: flag, annotation: true},
	"format":           {shape: text, annotation: true},
	"contentEncoding":  {shape: text, annotation: true},
	"contentMediaType": {shape: text, annotation: true},
	"contentSchema":    {shape: oneSchema, annotation: true},
}

// constrains reports whether a 2020-12 keyword has an effect on what is valid.
func constrains(key string) bool {
	k, known := keywords[key]
	return known && !k.annotation || key == "type" || key == "$ref"
}

func isSchema(v *value) bool { return v.Kind() == jsontree.Object || v.Kind() == jsontree.Bool }

// asObject spells the schemas true and false as objects.
func asObject(s *value) *value {
	switch {
	case s.IsTrue():
		return jsontree.NewObject()
	case s.IsFalse():
		return with("not", jsontree.NewObject())
	}
	return s
}

// with returns an object of one member.
func with(key string, member *value) *value { return jsontree.NewObject().Set(key, member) }

// appendTo adds an item to the array under key, which need not exist yet.
func appendTo(s *value, key string, item *value) {
	s.Set(key, jsontree.NewArray(append(s.Get(key).Items(), item)...))
}

// subschemas yields the direct subschemas of a converted schema, each with its keyword.
func subschemas(s *value) iter.Seq2[string, *value] {
	return func(yield func(string, *value) bool) {
		for key, member := range s.Members() {
			var subs []*value
			switch keywords[key].shape {
			case oneSchema:
				subs = []*value{member}
			case schemaList:
				subs = member.Items()
			case schemaMap:
				for _, sub := range member.Members() {
					subs = append(subs, sub)
				}
			}
			for _, sub := range subs {
				if !yield(key, sub) {
					return
				}
			}
		}
	}
}

// walk visits s, then whatever subschemas the visit left it. It skips true and false.
func walk(s *value, visit func(s *value)) {
	if s.Kind() != jsontree.Object {
		return
	}
	visit(s)
	for _, sub := range subschemas(s) {
		walk(sub, visit)
	}
}

// portable reports whether a pattern does without lookaround, back-references
// and the like, which Go's engine and some providers refuse. Patterns past
// maxPatternBytes are not read, and so do not count as portable.
func (d *Document) portable(pattern string) bool {
	if d.patternBytes+len(pattern) > maxPatternBytes {
		return false
	}
	d.patternBytes += len(pattern)
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil
}

func (d *Document) hasUnportableKey(patternProperties *value) bool {
	for pattern := range patternProperties.Members() {
		if !d.portable(pattern) {
			return true
		}
	}
	return false
}
