package prompt

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	providerName = regexp.MustCompile(`^[\w-]{1,64}$`)
	propertyName = regexp.MustCompile(`^[\w.-]{1,64}$`)
	lookaround   = regexp.MustCompile(`\(\?<?[=!]`)
)

// Refusals says which providers would refuse a tool as its server defines it, and why. It
// is for the server's author: the definitions that we give have these mistakes corrected.
func Refusals(name string, inputSchema json.RawMessage) (reasons []string) {
	refuse := func(applies bool, format string, args ...any) {
		if applies {
			reasons = append(reasons, fmt.Sprintf(format, args...))
		}
	}
	var root map[string]any
	_ = json.Unmarshal(inputSchema, &root) // one that is no object has no type
	refuse(!providerName.MatchString(name), "OpenAI and Bedrock: a name is at most 64 letters, digits, _ or -")
	refuse(root["type"] != "object", `every provider: its schema lacks "type": "object"`)
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		refuse(root[keyword] != nil, "OpenAI and Anthropic: its schema has %q at the top", keyword)
	}
	var visit func(at string, value any)
	visit = func(at string, value any) {
		schema, _ := value.(map[string]any)
		if schema == nil {
			return
		}
		properties, _ := schema["properties"].(map[string]any)
		pattern, _ := schema["pattern"].(string)
		required, _ := schema["required"].([]any)
		refuse(
			schema["type"] == "array" && schema["items"] == nil,
			`OpenAI and Gemini: the array %s has no "items"`,
			at,
		)
		refuse(lookaround.MatchString(pattern), "OpenAI: the pattern of %s has a lookaround", at)
		for _, name := range required {
			missing := properties != nil && properties[fmt.Sprint(name)] == nil
			refuse(missing, "Gemini: %q is required, but is not a property", fmt.Sprint(name))
		}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			refuse(
				at == "" && !propertyName.MatchString(name),
				"Anthropic: %q is not a valid name for a parameter",
				name,
			)
			visit(strings.TrimPrefix(at+"."+name, "."), properties[name])
		}
		visit(at+"[]", schema["items"])
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			variants, _ := schema[keyword].([]any)
			for _, variant := range variants {
				visit(at, variant)
			}
		}
		definitions, _ := schema["$defs"].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(definitions)) {
			visit(name, definitions[name])
		}
	}
	visit("", root)
	return reasons
}
