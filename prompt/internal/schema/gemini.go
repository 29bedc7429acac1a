package schema

import (
	"slices"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// geminiKeywords are those that Gemini documents for JSON Schema. It reads
// oneOf as anyOf, so that is how it gets it.
var geminiKeywords = setOf([]string{
	"$ref", "type", "format", "title", "description", "enum", "anyOf", "minimum", "maximum",
	"items", "prefixItems", "minItems", "maxItems", "properties", "additionalProperties", "required",
})

func (d *Document) restrictForGemini() {
	d.walk(d.restrictSubschema)
	d.breakRequiredCycles()
	d.walk(func(s *value) {
		// A reference may have nothing beside it.
		if s.Has("$ref") && s.Len() > 1 {
			s.Set("anyOf", jsontree.NewArray(s.Take("$ref")))
		}
	})
}

func (d *Document) restrictSubschema(s *value) {
	for parts := s.Delete("allOf").Items(); len(parts) > 0 && !d.exhausted(); parts = parts[1:] {
		parts = append(parts, parts[0].Delete("allOf").Items()...)
		d.merge(s, parts[0])
	}
	if s.Has("oneOf") && !s.Has("anyOf") {
		s.Set("anyOf", s.Delete("oneOf"))
	}
	if s.Has("$ref") && s.Has("anyOf") {
		d.demote(s, "$ref")
	}
	if s.Has("const") {
		s.Set("enum", jsontree.NewArray(s.Delete("const")))
	}
	if choices := s.Get("enum"); choices != nil {
		kind := commonKind(choices.Items())
		if kind != jsontree.Absent && !s.Has("type") {
			s.Set("type", jsontree.NewString(kind.String()))
		}
		if kind != jsontree.String && kind != jsontree.Number {
			d.demote(s, "enum")
		}
	}
	if s.Has("patternProperties") {
		// Alone, additionalProperties would also cover the names that the patterns match.
		d.demote(s, "patternProperties", "additionalProperties")
	}
	giveItems(s)
	refused := s.Extract(func(key string) bool { return !geminiKeywords[key] })
	d.note(s, refused.Extract(func(key string) bool { return keywords[key].shape != unknown }))
}

// commonKind returns the kind that all values share, or Absent.
func commonKind(values []*value) jsontree.Kind {
	if len(values) == 0 || slices.ContainsFunc(values, func(v *value) bool { return v.Kind() != values[0].Kind() }) {
		return jsontree.Absent
	}
	return values[0].Kind()
}

// hardRef is a reference with no optional property between it and its definition.
type hardRef struct {
	schema *value
	// owner and property give the nearest required property around it, if any.
	owner    *value
	property string
}

// breakRequiredCycles makes every cycle of references pass through an optional
// property, the only recursion that Gemini takes.
func (d *Document) breakRequiredCycles() {
	for _, ref := range d.cyclicHardRefs() {
		if ref.owner == nil {
			continue
		}
		required := ref.owner.Get("required").Strings()
		if i := slices.Index(required, ref.property); i >= 0 {
			d.work += len(required)
			ref.owner.Set("required", jsontree.NewStrings(slices.Delete(required, i, i+1)))
			addNote(ref.owner.Get("properties").Get(ref.property), "Required.")
		}
		if d.exhausted() {
			return
		}
	}
	for _, ref := range d.cyclicHardRefs() {
		addNote(ref.schema, "Has the shape of "+ref.schema.Delete("$ref").Text()+".")
	}
}

func (d *Document) cyclicHardRefs() []hardRef {
	names := []string{"#"}
	refs := map[string][]hardRef{"#": hardRefs(hardRef{schema: d.root})}
	for name, def := range d.defs.Members() {
		names = append(names, name)
		refs[name] = hardRefs(hardRef{schema: def})
	}
	var reaches func(from, to string, seen map[string]bool) bool
	reaches = func(from, to string, seen map[string]bool) bool {
		if from == to || seen[from] || d.exhausted() {
			return from == to
		}
		seen[from] = true
		d.work += stepWork * len(refs[from])
		return slices.ContainsFunc(refs[from], func(ref hardRef) bool { return reaches(target(ref.schema), to, seen) })
	}
	var cyclic []hardRef
	for _, name := range names {
		for _, ref := range refs[name] {
			if reaches(target(ref.schema), name, map[string]bool{}) {
				cyclic = append(cyclic, ref)
			}
		}
	}
	return cyclic
}

func hardRefs(at hardRef) []hardRef {
	var refs []hardRef
	s := at.schema
	if s.Has("$ref") {
		refs = append(refs, at)
	}
	for _, name := range s.Get("required").Strings() {
		refs = append(refs, hardRefs(hardRef{s.Get("properties").Get(name), s, name})...)
	}
	for keyword, sub := range subschemas(s) {
		if keyword != "properties" {
			refs = append(refs, hardRefs(hardRef{sub, at.owner, at.property})...)
		}
	}
	return refs
}
