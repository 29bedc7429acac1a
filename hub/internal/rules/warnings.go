package rules

import (
	"fmt"
	"slices"
	"strings"
)

const maxWarnings = 20

// Warnings says which rules cannot do what they seem to. schemas has the input
// schema of each of the server's tools, and is nil while those are not known.
func (s *Set) Warnings(schemas map[string][]byte) []string {
	if s == nil {
		return nil
	}
	warnings := slices.Clone(s.problems)
	parsed := map[string]*value{}
	for _, r := range s.rules {
		if schemas == nil || len(warnings) > maxWarnings {
			break
		}
		var covered []string
		for tool := range schemas {
			if r.Covers(tool) {
				covered = append(covered, tool)
			}
		}
		if len(covered) == 0 {
			warnings = append(warnings, fmt.Sprintf("%s does nothing: the server has no tool that matches %.60q", r.Name(), r.Tool))
			continue
		}
		for _, c := range slices.Concat(r.Rule.when, r.Rule.unless) {
			if c.argument != everyString && !slices.ContainsFunc(covered, func(tool string) bool {
				if parsed[tool] == nil {
					parsed[tool] = parseValue(schemas[tool])
				}
				return mayHave(parsed[tool], c.argument, true)
			}) {
				warnings = append(warnings, fmt.Sprintf("%s tests %.60q, but no tool that matches %.60q has that argument", r.Name(), c.argument, r.Tool))
			}
		}
	}
	if warnings = slices.Compact(warnings); len(warnings) > maxWarnings {
		return append(warnings[:maxWarnings], "further rules may have such faults")
	}
	return warnings
}

// mayHave gives a schema that is not plain the benefit of the doubt.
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
		if inner, nested := strings.CutPrefix(argument, name+"."); name == argument || nested && mayHave(properties.items[i], inner, false) {
			return true
		}
	}
	return false
}
