package schema

import (
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// addNote adds a line to the description of s.
func addNote(s *value, note string) {
	if description := s.Get("description").Text(); description != "" {
		note = description + "\n" + note
	}
	s.Set("description", jsontree.NewString(note))
}

// demote moves the named keywords of s into its description.
func (d *Document) demote(s *value, keys ...string) { d.note(s, s.Take(keys...)) }

// note states constraints in the description of s.
func (d *Document) note(s, constraints *value) {
	if constraints.Len() > 0 {
		addNote(s, "("+d.describe(constraints)+")")
	}
}

// describe writes the keywords of s as text. Definitions that they refer to
// may not be sent, so each is written out where it is first used.
func (d *Document) describe(s *value) string {
	s = s.Clone()
	written := map[string]bool{}
	walk(s, func(sub *value) {
		name := target(sub)
		if def := d.defs.Get(name); def != nil && !written[name] && len(written) < jsontree.MaxDepth && !d.exhausted() {
			written[name] = true
			d.work += def.Size()
			sub.Delete("$ref")
			def = asObject(def.Clone())
			if !def.Has("title") {
				def.Set("title", jsontree.NewString(name))
			}
			appendTo(sub, "allOf", def)
		}
	})
	var parts []string
	for key, member := range s.Members() {
		if key == "pattern" {
			parts = append(parts, key+": "+member.Text())
		} else {
			parts = append(parts, key+": "+member.String())
		}
	}
	return strings.Join(parts, ", ")
}
