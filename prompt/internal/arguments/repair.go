package arguments

import (
	"cmp"
	"slices"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// repaired is a value and the number of mistakes that were fixed to get it.
// Repair builds new values and changes none, so variants can be tried in turn.
type repaired struct {
	value *value
	edits int
}

func (r repaired) then(next repaired) repaired { return repaired{next.value, r.edits + next.edits} }

// repair fixes what s shows to be mistakes in v. The result may still be invalid.
func (p *pass) repair(s, v *value) repaired {
	p.enter()
	defer p.leave()
	r := repaired{value: v}
	switch {
	case v.Kind() < jsontree.String || p.valid(s, v):
		return r
	case v.Kind() == jsontree.String:
		return p.unquote(s, v)
	case v.Kind() == jsontree.Object:
		r = p.repairMembers(s, v)
	default:
		r = p.repairItems(s, v)
	}
	for _, sub := range p.alwaysApplied(s) {
		r = r.then(p.repair(sub, r.value))
	}
	r = r.then(p.repairUnion(s, "anyOf", r.value))
	r = r.then(p.repairUnion(s, "oneOf", r.value))
	for name, sub := range s.Get("dependentSchemas").Members() {
		p.steps--
		if r.value.Has(name) {
			r = r.then(p.repair(sub, r.value))
		}
	}
	switch {
	case !s.Has("if"):
		return r
	case p.valid(s.Get("if"), r.value):
		return r.then(p.repair(s.Get("then"), r.value))
	}
	return r.then(p.repair(s.Get("else"), r.value))
}

// unquote reads a string as the JSON that it holds, if s asks for that kind of value.
func (p *pass) unquote(s, v *value) repaired {
	p.steps -= v.Size() / bytesPerStep
	inner, err := jsontree.Parse([]byte(v.Text()))
	if err != nil || inner.Kind() == jsontree.String || inner.Kind() == jsontree.Null || !p.asksFor(s, inner.Kind()) {
		return repaired{value: v}
	}
	// These values were counted as one. A text adds to the budget only once, however often it is tried.
	if text := v.Text(); !p.unquoted[text] && !p.exhausted() {
		p.unquoted[text] = true
		p.steps += stepsFor(inner)
	}
	return repaired{edits: 1}.then(p.repair(s, inner))
}

// asksFor reports whether s names a kind of value, rather than merely not refusing it.
func (p *pass) asksFor(s *value, kind jsontree.Kind) bool {
	p.steps--
	if p.exhausted() {
		return false
	}
	if name := s.Get("type").Text(); name != "" {
		return name == kind.String() || kind == jsontree.Number && name == "integer"
	}
	if slices.ContainsFunc(p.choices[s], func(set choices) bool { return set.kinds[kind] }) {
		return true
	}
	subs := slices.Concat(p.alwaysApplied(s), s.Get("anyOf").Items(), s.Get("oneOf").Items())
	if s.Has("if") {
		subs = append(subs, s.Get("then"), s.Get("else"))
	}
	return slices.ContainsFunc(subs, func(sub *value) bool { return p.asksFor(sub, kind) })
}

func (p *pass) repairMembers(s, v *value) repaired {
	required := s.Get("required").Strings()
	p.steps -= v.Len() + len(required)
	out := repaired{value: jsontree.NewObject()}
	for name, member := range v.Members() {
		subs, _ := p.memberSchemas(s, name)
		refuses := func(sub *value) bool { return !p.valid(sub, member) }
		if member.Kind() == jsontree.Null && slices.ContainsFunc(subs, refuses) && !slices.Contains(required, name) {
			out.edits++
			continue
		}
		r := repaired{value: member}
		for _, sub := range subs {
			r = r.then(p.repair(sub, r.value))
		}
		out.value.Set(name, r.value)
		out.edits += r.edits
	}
	// Some generators list a property as required because it has a default.
	for _, name := range required {
		property := s.Get("properties").Get(name)
		fallback := cmp.Or(property.Get("default"), p.rules.Target(property).Get("default"))
		if fallback != nil && !out.value.Has(name) {
			p.steps -= fallback.Size() / bytesPerStep
			out.value.Set(name, fallback)
			out.edits++
		}
	}
	return out
}

func (p *pass) repairItems(s, v *value) repaired {
	items := slices.Clone(v.Items())
	edits := 0
	for i, item := range items {
		r := p.repair(itemSchema(s, i), item)
		items[i], edits = r.value, edits+r.edits
	}
	return repaired{jsontree.NewArray(items...), edits}
}

// repairUnion repairs v towards the variant that it is closest to. When none
// can be satisfied, that still leaves only real mistakes to report.
func (p *pass) repairUnion(s *value, keyword string, v *value) repaired {
	variants := s.Get(keyword).Items()
	best := repaired{value: v}
	if slices.ContainsFunc(variants, func(variant *value) bool { return p.valid(variant, v) }) {
		return best
	}
	var bestRank []int
	for _, variant := range variants {
		r := p.repair(variant, v)
		rank := []int{0, 0, 0, r.edits}
		if left := p.problemsOf(variant, r.value); len(left) > 0 {
			rank[0], rank[1] = 1+mismatch(left, 0), len(left)
		} else if !p.valid(s, r.value) {
			rank[2] = 1
		}
		if bestRank == nil || slices.Compare(rank, bestRank) < 0 {
			best, bestRank = r, rank
		}
	}
	return best
}
