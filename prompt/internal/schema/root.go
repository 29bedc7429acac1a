package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// flattenRoot makes the root a plain object, the only root that every provider takes.
func (d *Document) flattenRoot() error {
	flat := d.flatten(d.root, nil)
	if d.exhausted() {
		return errTooComplex
	}
	if flat == nil {
		return errors.New("not one of an object, which a tool's arguments always are")
	}
	d.demote(flat, "not", "enum", "const")
	flat.Set("type", jsontree.NewString("object"))
	if !flat.Has("properties") {
		flat.Set("properties", jsontree.NewObject())
	}
	d.root = flat
	if d.rootDef != "" && d.defs.Get(d.rootDef).String() == flat.String() {
		d.defs.Delete(d.rootDef)
		d.walk(func(s *value) {
			if target(s) == d.rootDef {
				s.Set("$ref", jsontree.NewString("#"))
			}
		})
	}
	return nil
}

// flatten returns s, which it consumes, without references, allOf or unions at
// its top, or nil if s accepts no object. outer holds the properties of the
// schemas that s is a variant of.
func (d *Document) flatten(s *value, outer []*value) *value {
	flat := jsontree.NewObject()
	composite := s.Has("$ref", "allOf", "anyOf", "oneOf")
	var unions []*value
	for parts := []*value{s}; len(parts) > 0; parts = parts[1:] {
		part := asObject(parts[0])
		d.work += subschemaWork + len(outer)
		if d.exhausted() || refusesObjects(part) {
			return nil
		}
		if name := target(part); name != "" {
			d.work += d.defs.Get(name).Size()
			parts = append(parts, d.defs.Get(name).Clone())
			part.Delete("$ref")
		}
		parts = append(parts, part.Delete("allOf").Items()...)
		for _, union := range part.Take("anyOf", "oneOf").Members() {
			unions = append(unions, union)
		}
		d.merge(flat, part)
	}
	for _, union := range unions {
		known := append(slices.Clip(outer), flat.Get("properties"))
		var variants []*value
		for _, option := range union.Items() {
			if variant := d.flatten(option, known); variant != nil {
				variants = append(variants, variant)
			}
		}
		if len(variants) == 0 {
			return nil
		}
		d.merge(flat, d.unite(variants, known))
	}
	if composite && len(outer) == 0 {
		// What counted as evaluated may now be only in the description.
		d.demote(flat, "unevaluatedProperties")
	}
	return flat
}

func refusesObjects(s *value) bool {
	not := s.Get("not")
	return s.Has("type") && s.Get("type").Text() != "object" || not.IsTrue() ||
		not.Kind() == jsontree.Object && not.Len() == 0
}

// unite returns one object schema in which each variant can be written. Its
// description says which properties go together.
func (d *Document) unite(variants, outer []*value) *value {
	if len(variants) == 1 {
		return variants[0]
	}
	var names []string
	options, requiredBy := map[string][]*value{}, map[string]int{}
	lines := []string{"Give the properties of one of these variants:"}
	closed := true
	for _, variant := range variants {
		for name, property := range variant.Get("properties").Members() {
			names = append(names, name)
			options[name] = append(options[name], property)
		}
		for _, name := range variant.Get("required").Strings() {
			requiredBy[name]++
		}
		closed = closed && variant.Get("additionalProperties").IsFalse() && !variant.Has("patternProperties")
		lines = append(lines, "- "+d.summarize(variant))
	}

	properties := jsontree.NewObject()
	for _, name := range distinct(names) {
		d.work += len(variants) + len(outer)
		if d.exhausted() {
			break
		}
		declared := slices.ContainsFunc(outer, func(known *value) bool { return known.Has(name) })
		if declared && len(options[name]) < len(variants) {
			continue // one variant's narrowing of a shared property must not bind the others
		}
		properties.Set(name, either(append(options[name], d.undeclaredUses(variants, name)...)))
	}
	united := with("properties", properties)
	isOptional := func(name string) bool { return requiredBy[name] < len(variants) }
	if required := slices.DeleteFunc(variants[0].Get("required").Strings(), isOptional); len(required) > 0 {
		require(united, required)
	}
	if closed && properties.Len() == len(options) {
		united.Set("additionalProperties", jsontree.False())
	}
	addNote(united, strings.Join(lines, "\n"))
	return united
}

// undeclaredUses returns schemas for name from the variants that take it without listing it.
func (d *Document) undeclaredUses(variants []*value, name string) []*value {
	var uses []*value
	for _, variant := range variants {
		additional, required := variant.Get("additionalProperties"), variant.Get("required")
		d.work += len(required.Items())
		switch {
		case variant.Get("properties").Has(name):
		case variant.Has("patternProperties"), variant.Get("unevaluatedProperties").Len() > 0:
			uses = append(uses, jsontree.NewObject())
		case additional.Len() > 0:
			d.work += additional.Size()
			uses = append(uses, additional.Clone())
		case slices.Contains(required.Strings(), name):
			uses = append(uses, jsontree.NewObject())
		}
	}
	return uses
}

// summarize describes a variant in a line, such as: kind = "file", path, mode (optional).
func (d *Document) summarize(variant *value) string {
	required := variant.Get("required").Strings()
	isRequired := setOf(required)
	var parts []string
	for name, property := range variant.Get("properties").Members() {
		part := name
		if fixed := property.Get("const"); fixed != nil {
			part += " = " + fixed.String()
		} else if choices := property.Get("enum"); choices != nil {
			part += " in " + choices.String()
		}
		if !isRequired[name] {
			part += " (optional)"
		}
		parts = append(parts, part)
	}
	isListed := func(name string) bool { return variant.Get("properties").Has(name) }
	parts = append(parts, slices.DeleteFunc(required, isListed)...)
	if len(parts) == 0 {
		parts = []string{"no particular properties"}
	}
	line := strings.Join(parts, ", ")
	rest := variant.Clone().Extract(constrains)
	rest.Take("type", "properties", "required")
	if rest.Get("additionalProperties").Kind() == jsontree.Bool {
		rest.Delete("additionalProperties")
	}
	if rest.Len() > 0 {
		line += fmt.Sprintf(" (%s)", d.describe(rest))
	}
	if description := variant.Get("description").Text(); description != "" {
		line += ": " + strings.ReplaceAll(description, "\n", "\n  ")
	}
	return line
}
