package schema

import (
	"regexp"
	"slices"
	"strconv"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// Dialect is the part of JSON Schema that a provider accepts for a tool.
type Dialect uint8

// The dialects, all for tools that are not strict.
const (
	// Plain is all of 2020-12, with a plain object at the root.
	Plain Dialect = iota
	// Portable is for a provider that is not known. It lacks what most of them refuse.
	Portable
	OpenAI
	Anthropic
	Gemini
	Bedrock
	// Dialects is their number.
	Dialects
)

// Offered is a schema as one provider gets it.
type Offered struct {
	Schema []byte
	// Note belongs in the tool's description, since the schema has no place for it.
	Note string
}

// Offer returns the schema in a dialect. Constraints that the provider would
// refuse move into descriptions.
func (d *Document) Offer(dialect Dialect) (Offered, error) {
	if err := d.flattenRoot(); err != nil {
		return Offered{}, err
	}
	d.defs = d.usedDefs()
	if dialect != Plain {
		d.walk(d.demoteUnportable)
	}
	var note string
	switch dialect {
	case OpenAI:
		d.spellOut()
	case Anthropic:
		d.demoteOddProperties()
	case Gemini:
		d.spellOut()
		d.restrictForGemini()
	case Bedrock:
		d.demoteOddProperties()
		note = d.bareRoot()
	}
	encoded, err := d.finish()
	return Offered{Schema: encoded, Note: note}, err
}

func (d *Document) demoteUnportable(s *value) {
	if s == d.root || s.Has("properties") {
		d.note(s, takeRequired(s, func(name string) bool { return !s.Get("properties").Has(name) }))
	}
	if !d.portable(s.Get("pattern").Text()) {
		d.demote(s, "pattern")
	}
	if d.hasUnportableKey(s.Get("patternProperties")) {
		d.demote(s, "patternProperties", "additionalProperties", "unevaluatedProperties")
	}
}

// takeRequired moves the required names that match into a schema of their own, which may be empty.
func takeRequired(s *value, match func(name string) bool) *value {
	required := s.Get("required").Strings()
	taken := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return !match(name) })
	if len(taken) == 0 {
		return jsontree.NewObject()
	}
	s.Set("required", jsontree.NewStrings(slices.DeleteFunc(required, match)))
	return with("required", jsontree.NewStrings(taken))
}

// spellOut gives every array its items, and writes true and false as objects
// except where they say whether an object is open.
func (d *Document) spellOut() {
	for name, def := range d.defs.Members() {
		d.defs.Set(name, asObject(def))
	}
	d.walk(func(s *value) {
		if s.Get("items").IsFalse() && !s.Has("maxItems") {
			s.Set("maxItems", jsontree.NewNumber(strconv.Itoa(len(s.Get("prefixItems").Items()))))
			s.Set("items", jsontree.NewObject())
		}
		giveItems(s)
		for key, member := range s.Members() {
			switch keywords[key].shape {
			case oneSchema:
				if key == "items" {
					s.Set(key, asObject(member))
				}
			case schemaList:
				for i, sub := range member.Items() {
					member.Items()[i] = asObject(sub)
				}
			case schemaMap:
				for name, sub := range member.Members() {
					member.Set(name, asObject(sub))
				}
			}
		}
	})
}

func giveItems(s *value) {
	if s.Get("type").Text() == "array" && !s.Has("items") {
		s.Set("items", jsontree.NewObject())
	}
}

var oddCharacters = regexp.MustCompile(`[^\w.-]+`)

// IsOddName reports whether Anthropic refuses a name for a top-level property.
func IsOddName(name string) bool {
	return name == "" || len(name) > 64 || oddCharacters.MatchString(name)
}

// demoteOddProperties describes top-level properties with names such as
// "$filter" in words, and opens the object so that they can still be written.
func (d *Document) demoteOddProperties() {
	odd := d.root.Get("properties").Extract(IsOddName)
	if odd.Len() == 0 {
		return
	}
	moved := with("properties", odd)
	d.merge(moved, takeRequired(d.root, IsOddName))
	addNote(d.root, "Also takes these "+d.describe(moved))
	d.demote(d.root, "additionalProperties", "unevaluatedProperties")
}

// bareRoot leaves only type, properties and required at the root, as Amazon's
// Nova models demand, and returns the rest as text.
func (d *Document) bareRoot() string {
	rest := d.root.Extract(func(key string) bool { return key != "type" && key != "properties" && key != "required" })
	if rest.Get("additionalProperties").IsTrue() {
		rest.Delete("additionalProperties")
	}
	d.note(rest, rest.Extract(constrains))

	// Definitions may stand in any subschema, so the first property takes them.
	// Its name needs no escaping: the odd ones are gone.
	d.defs = d.usedDefs()
	if d.defs.Len() > 0 {
		for name, property := range d.root.Get("properties").Members() {
			prefix := "#/properties/" + name + "/$defs/"
			d.walk(func(s *value) {
				if def := target(s); d.defs.Has(def) {
					s.Set("$ref", jsontree.NewString(prefix+def))
				}
			})
			d.root.Get("properties").Set(name, asObject(property).Set("$defs", d.defs))
			break
		}
	}
	return rest.Get("description").Text()
}
