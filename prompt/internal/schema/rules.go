package schema

// Rules is a schema reduced to what decides whether a value is valid. Each of its
// keywords is well formed, "type" names one type, and every cycle of references
// descends into the value.
type Rules struct {
	Root *value
	// Subschemas lists all that are objects, the root and the definitions among them.
	Subschemas []*value
	// Exact is false if the rules might refuse a value that the server accepts.
	Exact bool

	defs *value
}

// Target returns the definition that s refers to, or nil.
func (r Rules) Target(s *value) *value { return r.defs.Get(target(s)) }

// Rules returns the constraints of the schema with its own root, not the
// flattened one. Patterns that Go cannot compile are left out.
func (d *Document) Rules() Rules {
	rules := Rules{Root: d.root, defs: d.defs}
	var loosened, negates bool
	d.walk(func(s *value) {
		rules.Subschemas = append(rules.Subschemas, s)
		s.Extract(func(key string) bool { return !constrains(key) && key != "default" })
		if !d.portable(s.Get("pattern").Text()) {
			s.Delete("pattern")
			loosened = true
		}
		if d.hasUnportableKey(s.Get("patternProperties")) {
			s.Take("patternProperties", "additionalProperties")
			loosened = true
		}
		// Under these, a subschema that accepts more can make the whole accept less.
		negates = negates || s.Has("not", "oneOf", "if", "maxContains", "unevaluatedProperties")
	})
	rules.Exact = !d.guessed && (!loosened || !negates)
	return rules
}
