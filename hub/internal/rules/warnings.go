package rules

import (
	"fmt"
	"slices"
	"strings"
)

const maxWarnings = 20

// A Warning says that a rule cannot do what it seems to.
type Warning struct {
	Rule    *Rule
	Message string
}

// Warnings checks the rules against a server's tools. schemas has the input
// schema of each tool, and is nil while those are not known.
func (s *Set) Warnings(schemas map[string][]byte) []Warning {
	if s == nil {
		return nil
	}
	warnings := slices.Clone(s.warnings)
	parsed := map[string]*value{} // only the schemas that a rule is about
	for _, r := range s.rules {
		if schemas == nil || len(warnings) >= maxWarnings {
			break
		}
		if r.Entry == "" && globChars.MatchString(r.Servers()) {
			continue // it may be meant for another server
		}
		warn := func(format string, args ...any) {
			warnings = append(warnings, Warning{r.Rule, r.Name() + " " + fmt.Sprintf(format, args...)})
		}
		var covered []*value
		for tool, schema := range schemas {
			if !r.Covers(tool) {
				continue
			}
			if parsed[tool] == nil {
				parsed[tool] = parseValue(schema)
			}
			covered = append(covered, parsed[tool])
		}
		if len(covered) == 0 {
			warn("does nothing: the server has no tool that matches %.60q", r.Tool)
			continue
		}
		for _, c := range slices.Concat(r.Rule.when, r.Rule.unless) {
			hasArgument := func(schema *value) bool { return mayHave(schema, c.argument, true) }
			if c.argument != everyString && !slices.ContainsFunc(covered, hasArgument) {
				warn("tests %.60q, but no tool that matches %.60q has that argument", c.argument, r.Tool)
			}
		}
	}
	return slices.Compact(warnings)
}

// mayHave also holds for a schema that is too complex to tell.
func mayHave(schema *value, argument string, isTool bool) bool {
	for _, keyword := range []string{"$ref", "anyOf", "oneOf", "allOf", "patternProperties", "additionalProperties"} {
		if v := schema.member(keyword); v != nil && string(v.raw) != "false" {
			return true
		}
	}
	if items := schema.member("items"); items != nil {
		return mayHave(items, argument, false)
	}
	properties := schema.member("properties")
	if properties == nil {
		return !isTool
	}
	for i, name := range properties.names {
		inner, nested := strings.CutPrefix(argument, name+".")
		if name == argument || nested && mayHave(properties.items[i], inner, false) {
			return true
		}
	}
	return false
}
