package schema

// Rules is a schema reduced to what decides whether a value is valid.
type Rules struct {
	Schema     []byte
	Subschemas int
	// Exact is false if Schema might refuse a value that the server accepts.
	Exact bool
}

// Rules returns the constraints of the schema with its own root, not the
// flattened one. Patterns that Go cannot compile are left out.
func (d *Document) Rules() (Rules, error) {
	var rules Rules
	var loosened, negates bool
	d.walk(func(s *value) {
		rules.Subschemas++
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
	var err error
	rules.Schema, err = d.finish()
	return rules, err
}
