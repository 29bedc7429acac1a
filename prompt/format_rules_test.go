package prompt_test

// This file states the providers' rules for tools from their documentation and
// their users' reports. It shares no code with the converter that it checks.

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

type jsonObject = map[string]any

type providerRule struct {
	// tool is the path to the object that holds the name, and schema the path from there.
	tool, schema []string
	keys         []string
	// broken returns the provider's own rules that a tool breaks.
	broken func(tool, root jsonObject) []string
}

var providerRules = map[prompt.Format]providerRule{
	prompt.FormatOpenAI: {
		[]string{"function"},
		[]string{"parameters"},
		[]string{"description", "name", "parameters"},
		openAIRules,
	},
	prompt.FormatOpenAIResponses: {
		nil,
		[]string{"parameters"},
		[]string{"description", "name", "parameters", "strict", "type"},
		responsesRules,
	},
	prompt.FormatAnthropic: {
		nil,
		[]string{"input_schema"},
		[]string{"description", "input_schema", "name"},
		anthropicRules,
	},
	prompt.FormatGemini: {
		nil,
		[]string{"parametersJsonSchema"},
		[]string{"description", "name", "parametersJsonSchema"},
		geminiRules,
	},
	prompt.FormatBedrock: {
		[]string{"toolSpec"},
		[]string{"inputSchema", "json"},
		[]string{"description", "inputSchema", "name"},
		bedrockRules,
	},
}

func objectAt(v any, path ...string) jsonObject {
	object, _ := v.(jsonObject)
	for _, key := range path {
		object, _ = object[key].(jsonObject)
	}
	return object
}

// schemasUnder returns the schemas that one keyword of s holds.
func schemasUnder(s jsonObject, keyword string) []any {
	switch keyword {
	case "properties", "patternProperties", "dependentSchemas", "$defs":
		return slices.Collect(maps.Values(objectAt(s, keyword)))
	case "allOf", "anyOf", "oneOf", "prefixItems":
		list, _ := s[keyword].([]any)
		return list
	case "items",
		"additionalProperties",
		"not",
		"if",
		"then",
		"else",
		"contains",
		"propertyNames",
		"unevaluatedItems",
		"unevaluatedProperties":
		return []any{s[keyword]}
	}
	return nil
}

func allSchemas(v any) []jsonObject {
	s, ok := v.(jsonObject)
	if !ok {
		return nil
	}
	all := []jsonObject{s}
	for keyword := range s {
		for _, sub := range schemasUnder(s, keyword) {
			all = append(all, allSchemas(sub)...)
		}
	}
	return all
}

func openAIRules(_, root jsonObject) (broken []string) {
	for _, keyword := range []string{"enum", "not"} {
		if _, ok := root[keyword]; ok {
			broken = append(broken, keyword+" at the root")
		}
	}
	for _, s := range allSchemas(root) {
		if s["type"] == "array" && objectAt(s, "items") == nil {
			broken = append(broken, "array without items")
		}
	}
	return broken
}

func responsesRules(tool, root jsonObject) []string {
	if tool["strict"] != false || tool["type"] != "function" {
		return []string{"not marked as a non-strict function"}
	}
	return openAIRules(tool, root)
}

var anthropicKey = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

func anthropicRules(_, root jsonObject) (broken []string) {
	for name := range objectAt(root, "properties") {
		if !anthropicKey.MatchString(name) {
			broken = append(broken, "property key "+name)
		}
	}
	return broken
}

func bedrockRules(tool, root jsonObject) []string {
	broken := anthropicRules(tool, root)
	if tool["description"] == "" {
		broken = append(broken, "empty description")
	}
	for keyword := range root {
		if keyword != "type" && keyword != "properties" && keyword != "required" {
			broken = append(broken, keyword+" at the root")
		}
	}
	return broken
}

var geminiAllows = strings.Fields(`$id $defs $ref $anchor type format title description enum items prefixItems
	minItems maxItems minimum maximum anyOf oneOf properties additionalProperties required`)

func geminiRules(_, root jsonObject) (broken []string) {
	for _, s := range allSchemas(root) {
		for keyword := range s {
			if !slices.Contains(geminiAllows, keyword) {
				broken = append(broken, "keyword "+keyword)
			}
			if s["$ref"] != nil && keyword[0] != '$' {
				broken = append(broken, keyword+" beside $ref")
			}
		}
		if s["type"] == "array" && s["items"] == nil {
			broken = append(broken, "array without items")
		}
	}
	for _, s := range allSchemas(root) {
		if ref, ok := s["$ref"].(string); ok && reachesWithoutOptional(root, s, ref, map[string]bool{}) {
			broken = append(broken, "cycle through no optional property at "+ref)
		}
	}
	return broken
}

// reachesWithoutOptional follows s, and reports whether it meets ref a second time.
func reachesWithoutOptional(root jsonObject, v any, ref string, followed map[string]bool) bool {
	s := objectAt(v)
	var next []any
	if to, ok := s["$ref"].(string); ok {
		if followed[to] {
			return to == ref
		}
		followed[to] = true
		next = append(next, objectAt(root, strings.Split(to, "/")[1:]...))
	}
	required, _ := s["required"].([]any)
	for _, name := range required {
		next = append(next, objectAt(s, "properties", name.(string)))
	}
	for keyword := range s {
		if keyword != "properties" && keyword != "$defs" {
			next = append(next, schemasUnder(s, keyword)...)
		}
	}
	return slices.ContainsFunc(next, func(sub any) bool { return reachesWithoutOptional(root, sub, ref, followed) })
}

// brokenRules returns what a provider would object to in a definition.
func brokenRules(format prompt.Format, definition any) []string {
	rule := providerRules[format]
	tool := objectAt(definition, rule.tool...)
	root := objectAt(tool, rule.schema...)
	broken := rule.broken(tool, root)
	if keys := slices.Sorted(maps.Keys(tool)); !slices.Equal(keys, rule.keys) {
		broken = append(broken, fmt.Sprint("keys ", keys))
	}
	if root["type"] != "object" {
		broken = append(broken, "root is not an object")
	}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "$ref", "$schema"} {
		if root[keyword] != nil {
			broken = append(broken, keyword+" at the root")
		}
	}
	if _, err := compileSchema(root); err != nil {
		broken = append(broken, "not 2020-12: "+err.Error())
	}
	return broken
}

// checkEveryFormat returns the schema that each provider gets.
func checkEveryFormat(t *testing.T, description string, source json.RawMessage) map[prompt.Format]jsonObject {
	t.Helper()
	spec := prompt.NewSpec(description, source)
	schemas := map[prompt.Format]jsonObject{}
	for format, rule := range providerRules {
		definition, err := spec.Definition("tool", format)
		if err != nil {
			t.Fatalf("%s: %v\n%s", format, err, source)
		}
		decoded := decodeExactly(t, definition)
		if broken := brokenRules(format, decoded); len(broken) > 0 {
			t.Errorf("%s: %q\n%s\n%s", format, broken, source, definition)
		}
		schemas[format] = objectAt(decoded, slices.Concat(rule.tool, rule.schema)...)
	}
	return schemas
}

func TestRuleCheckerObjects(t *testing.T) {
	envelopes := map[prompt.Format]string{
		prompt.FormatOpenAI:          `{"type":"function","function":{"name":"t","description":"d","parameters":{%s}}}`,
		prompt.FormatOpenAIResponses: `{"type":"function","name":"t","description":"d","parameters":{%s}}`,
		prompt.FormatAnthropic:       `{"name":"t","description":"d","input_schema":{%s}}`,
		prompt.FormatGemini:          `{"name":"t","description":"d","parametersJsonSchema":{%s}}`,
		prompt.FormatBedrock:         `{"toolSpec":{"name":"t","description":"","inputSchema":{"json":{%s}}}}`,
	}
	for _, c := range []struct {
		format       prompt.Format
		schema, want string
	}{
		{prompt.FormatOpenAI, `"type":"string"`, "root is not an object"},
		{prompt.FormatOpenAI, `"properties":{"a":{"type":"array"}}`, "array without items"},
		{prompt.FormatOpenAI, `"not":{}`, "not at the root"},
		{prompt.FormatOpenAIResponses, ``, "non-strict"},
		{prompt.FormatAnthropic, `"anyOf":[{}]`, "anyOf at the root"},
		{prompt.FormatAnthropic, `"properties":{"$top":{}}`, "property key $top"},
		{prompt.FormatAnthropic, `"properties":{"a":{"items":[{}]}}`, "not 2020-12"},
		{prompt.FormatAnthropic, `"properties":{"a":{"$ref":"#/$defs/gone"}}`, "not 2020-12"},
		{prompt.FormatGemini, `"properties":{"a":{"const":1}}`, "keyword const"},
		{prompt.FormatGemini, `"properties":{"a":{"$ref":"#","title":"a"}}`, "title beside $ref"},
		{prompt.FormatGemini, `"properties":{"a":{"$ref":"#"}},"required":["a"]`, "cycle"},
		{prompt.FormatBedrock, ``, "empty description"},
		{prompt.FormatBedrock, `"additionalProperties":false`, "additionalProperties at the root"},
	} {
		broken := brokenRules(c.format, decodeExactly(t, fmt.Appendf(nil, envelopes[c.format], c.schema)))
		if !strings.Contains(strings.Join(broken, "\n"), c.want) {
			t.Errorf("%s {%s}: got %q, want %q", c.format, c.schema, broken, c.want)
		}
	}
}
