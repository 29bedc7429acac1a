package arguments

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/rawjson"
)

// repaired is a value and the number of mistakes that were fixed to get it.
// Repair builds new values and changes none, so variants can be tried in turn.
type repaired struct {
	value *jsontree.Value
	edits int
}

func (r repaired) then(next repaired) repaired { return repaired{next.value, r.edits + next.edits} }

func (c *Checker) validate(s *jsonschema.Schema, v *jsontree.Value) error {
	c.spend(1 + v.Size()/bytesPerStep)
	return s.Validate(v.Decoded())
}

// repair fixes what s shows to be mistakes in v, which lies inside depth arrays
// and objects. The result may still be invalid.
func (c *Checker) repair(s *jsonschema.Schema, v *jsontree.Value, depth int) repaired {
	r := repaired{value: v}
	if v.Kind() < jsontree.String || c.validate(s, v) == nil {
		return r
	}
	if v.Kind() == jsontree.String {
		return c.unquote(s, v, depth)
	}
	apply := func(sub *jsonschema.Schema) {
		if sub != nil {
			r = r.then(c.repair(sub, r.value, depth))
		}
	}
	if v.Kind() == jsontree.Object {
		r = c.repairMembers(s, v, depth+1)
	} else {
		r = c.repairItems(s, v, depth+1)
	}
	apply(s.Ref)
	for _, sub := range s.AllOf {
		apply(sub)
	}
	r = r.then(c.repairUnion(s, s.AnyOf, r.value, depth))
	r = r.then(c.repairUnion(s, s.OneOf, r.value, depth))
	for _, name := range slices.Sorted(maps.Keys(s.DependentSchemas)) {
		if r.value.Has(name) {
			apply(s.DependentSchemas[name])
		}
	}
	if s.If != nil && c.validate(s.If, r.value) == nil {
		apply(s.Then)
	} else {
		apply(s.Else)
	}
	return r
}

// unquote reads a string as the JSON that it holds, if s asks for that kind of value.
func (c *Checker) unquote(s *jsonschema.Schema, v *jsontree.Value, depth int) repaired {
	text := []byte(v.Text())
	stats, err := jsontree.Scan(text)
	if err != nil || stats.HugeNumber || depth+stats.Depth > jsontree.MaxDepth {
		return repaired{value: v}
	}
	inner, err := jsontree.Parse(text)
	if err != nil || inner.Kind() == jsontree.String || inner.Kind() == jsontree.Null || !c.asksFor(s, inner.Kind()) {
		return repaired{value: v}
	}
	c.steps += stepsPerToken * stats.Tokens // these tokens were counted as one
	return repaired{edits: 1}.then(c.repair(s, inner, depth))
}

// asksFor reports whether s names a kind of value, rather than merely not refusing it.
func (c *Checker) asksFor(s *jsonschema.Schema, kind jsontree.Kind) bool {
	c.spend(1)
	if s.Types != nil {
		types := s.Types.ToStrings()
		return slices.Contains(types, kind.String()) || kind == jsontree.Number && slices.Contains(types, "integer")
	}
	if slices.ContainsFunc(c.choices[s], func(fixed *choices) bool { return fixed.kinds[kind] }) {
		return true
	}
	return slices.ContainsFunc(present([]*jsonschema.Schema{s.Ref, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf),
		func(sub *jsonschema.Schema) bool { return c.asksFor(sub, kind) })
}

func kindOf(decoded any) jsontree.Kind {
	switch decoded.(type) {
	case nil:
		return jsontree.Null
	case bool:
		return jsontree.Bool
	case string:
		return jsontree.String
	case []any:
		return jsontree.Array
	case map[string]any:
		return jsontree.Object
	default:
		return jsontree.Number
	}
}

func (c *Checker) repairMembers(s *jsonschema.Schema, v *jsontree.Value, depth int) repaired {
	out := repaired{value: jsontree.NewObject()}
	for name, member := range v.Members() {
		c.spend(1)
		subs, forbidden := memberSchemas(s, name)
		if member.Kind() == jsontree.Null && !slices.Contains(s.Required, name) {
			if forbidden ||
				slices.ContainsFunc(subs, func(sub *jsonschema.Schema) bool { return c.validate(sub, member) != nil }) {
				out.edits++
				continue
			}
		}
		r := repaired{value: member}
		for _, sub := range subs {
			r = r.then(c.repair(sub, r.value, depth))
		}
		out.value.Set(name, r.value)
		out.edits += r.edits
	}
	// Some generators list a property as required because it has a default.
	for _, name := range s.Required {
		c.spend(1)
		if value := defaultOf(s.Properties[name]); value != nil && !out.value.Has(name) {
			out.value.Set(name, value)
			out.edits++
		}
	}
	return out
}

// memberSchemas returns the subschemas of s for one member, or that s forbids it.
func memberSchemas(s *jsonschema.Schema, name string) (subs []*jsonschema.Schema, forbidden bool) {
	for pattern, sub := range s.PatternProperties {
		if pattern.MatchString(name) {
			subs = append(subs, sub)
		}
	}
	slices.SortFunc(subs, func(a, b *jsonschema.Schema) int { return strings.Compare(a.Location, b.Location) })
	if sub := s.Properties[name]; sub != nil {
		subs = append(subs, sub)
	}
	if len(subs) > 0 {
		return subs, false
	}
	switch additional := s.AdditionalProperties.(type) {
	case *jsonschema.Schema:
		return []*jsonschema.Schema{additional}, false
	case bool:
		return nil, !additional
	}
	return nil, false
}

func (c *Checker) repairItems(s *jsonschema.Schema, v *jsontree.Value, depth int) repaired {
	items := slices.Clone(v.Items())
	edits := 0
	for i, item := range items {
		c.spend(1)
		sub := s.Items2020
		if i < len(s.PrefixItems) {
			sub = s.PrefixItems[i]
		}
		if sub != nil {
			r := c.repair(sub, item, depth)
			items[i], edits = r.value, edits+r.edits
		}
	}
	return repaired{jsontree.NewArray(items...), edits}
}

// repairUnion repairs v towards the variant that it is closest to. When none
// can be satisfied, that still leaves only real mistakes to report.
func (c *Checker) repairUnion(
	s *jsonschema.Schema,
	variants []*jsonschema.Schema,
	v *jsontree.Value,
	depth int,
) repaired {
	best := repaired{value: v}
	if slices.ContainsFunc(variants, func(variant *jsonschema.Schema) bool { return c.validate(variant, v) == nil }) {
		return best
	}
	var bestRank []int
	for _, variant := range variants {
		r := c.repair(variant, v, depth)
		rank := []int{0, 0, 0, r.edits}
		if failure := c.validate(variant, r.value); failure != nil {
			left := problemsOf(failure)
			rank[0], rank[1] = 1+mismatch(left, 0), len(left)
		} else if c.validate(s, r.value) != nil {
			rank[2] = 1
		}
		if bestRank == nil || slices.Compare(rank, bestRank) < 0 {
			best, bestRank = r, rank
		}
	}
	return best
}

func defaultOf(s *jsonschema.Schema) *jsontree.Value {
	if s != nil && s.Default == nil {
		s = s.Ref
	}
	if s == nil || s.Default == nil {
		return nil
	}
	value, _ := jsontree.Parse(rawjson.MustMarshal(*s.Default))
	return value
}
