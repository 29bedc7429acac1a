package schema

import (
	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// keywordGroups holds keywords that mean something only together.
var keywordGroups = [][]string{
	{"if", "then", "else"},
	{"prefixItems", "items"},
	{"contains", "minContains", "maxContains"},
}

// merge moves the keywords of part into s, as if s had listed part under allOf.
// What one schema cannot say twice goes into the description, so s may come to
// accept more than the two did together, but never less.
func (d *Document) merge(s, part *value) {
	d.work += part.Size() + s.Get("description").Size() + s.Get("required").Size()
	for _, group := range keywordGroups {
		if s.Has(group...) {
			d.note(s, part.Take(group...))
		}
	}
	clashes := jsontree.NewObject()
	for key, member := range part.Members() {
		switch existing := s.Get(key); {
		case existing == nil:
			s.Set(key, member)
		case key == "required":
			require(s, member.Strings())
		case keywords[key].shape == schemaMap:
			for name, sub := range member.Members() {
				d.work += existing.Get(name).Size()
				existing.Set(name, both(existing.Get(name), sub))
			}
		case existing.String() == member.String():
		case key == "description":
			addNote(s, member.Text())
		case constrains(key):
			clashes.Set(key, member)
		}
	}
	d.note(s, clashes)
}

// both returns a schema for the values that a and b accept. a may be nil.
func both(a, b *value) *value {
	if a == nil || a.String() == b.String() {
		return b
	}
	return with("allOf", jsontree.NewArray(a, b))
}

// either returns a schema for the values that one of options accepts.
func either(options []*value) *value {
	seen := map[string]bool{}
	var different []*value
	for _, option := range options {
		if encoded := option.String(); !seen[encoded] {
			seen[encoded] = true
			different = append(different, option)
		}
	}
	if len(different) == 1 {
		return different[0]
	}
	return with("anyOf", jsontree.NewArray(different...))
}
