package prompt_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

func TestPropertiesAreNormalized(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"type list", `{"type":["string","null"],"minLength":1}`, `{"anyOf":[{"type":"string","minLength":1},{"type":"null"}]}`},
		{"nullable", `{"type":"integer","nullable":true}`, `{"anyOf":[{"type":"integer"},{"type":"null"}]}`},
		{"nullable enum", `{"enum":["a"],"nullable":true}`, `{"anyOf":[{"enum":["a"]},{"type":"null"}]}`},
		{"tuple", `{"items":[{}],"additionalItems":false}`, `{"prefixItems":[{}],"items":false}`},
		{"boolean bounds", `{"minimum":1,"exclusiveMinimum":true,"maximum":2,"exclusiveMaximum":false}`, `{"exclusiveMinimum":1,"maximum":2}`},
		{"dependencies", `{"dependencies":{"a":["b"],"c":{}}}`, `{"dependentRequired":{"a":["b"]},"dependentSchemas":{"c":{}}}`},
		{"a programming language's type", `{"type":"int"}`, `{"type":"integer"}`},
		{"order and digits", `{"properties":{"z":{"const":9007199254740993},"a":{"maximum":1.50}}}`, ""},
		{"named like keywords", `{"properties":{"definitions":{},"nullable":{},"$ref":{},"id":{}},"default":{"nullable":true}}`, ""},
		{"recursion", `{"$ref":"#"}`, ""},
	} {
		if c.want == "" {
			c.want = c.source
		}
		const tool = `{"type":"object","properties":{"v":%s}}`
		if got, want := normalize(t, fmt.Appendf(nil, tool, c.source)), fmt.Sprintf(tool, c.want); string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, want)
		}
	}
}

func TestRootsAreNormalized(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"none", ``, `{"type":"object","properties":{}}`},
		{
			"unused definitions go",
			`{"properties":{"v":{"$ref":"#/definitions/used"}},"definitions":{"unused":{},"used":{"type":"string"}}}`,
			`{"properties":{"v":{"$ref":"#/$defs/used"}},"type":"object","$defs":{"used":{"type":"string"}}}`,
		},
		{
			"a pointer into what moved",
			`{"properties":{"a":{"items":[{"type":"string"}]},"b":{"$ref":"#/properties/a/items/0"}}}`,
			`{"properties":{"a":{"prefixItems":[{"type":"string"}]},"b":{"$ref":"#/$defs/0"}},"type":"object","$defs":{"0":{"type":"string"}}}`,
		},
		{
			"a variant that takes any name is not bound by another",
			`{"anyOf":[{"properties":{"x":{"type":"string"}}},{"unevaluatedProperties":{"type":"integer"}}]}`,
			`{"properties":{"x":{"anyOf":[{"type":"string"},{}]}},"description":"Give the properties of one of these variants:\n` +
				`- x (optional)\n- no particular properties (unevaluatedProperties: {\"type\":\"integer\"})","type":"object"}`,
		},
		{
			"a union keeps each variant",
			`{"oneOf":[{"properties":{"kind":{"const":"a"},"x":{}},"required":["kind","x"]},{"properties":{"kind":{"const":"b"},"y":{}},"required":["kind"]}]}`,
			`{"properties":{"kind":{"anyOf":[{"const":"a"},{"const":"b"}]},"x":{},"y":{}},"required":["kind"],` +
				`"description":"Give the properties of one of these variants:\n- kind = \"a\", x\n- kind = \"b\", y (optional)","type":"object"}`,
		},
	} {
		if got := normalize(t, []byte(c.source)); string(got) != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestReferencesAreNotLoaded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(path, []byte(`{"const":"from the file"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	spec := specOfValue(fmt.Sprintf(`{"$ref":%q}`, "file://"+filepath.ToSlash(path)))
	if got, err := spec.Schema(); err != nil || !strings.Contains(string(got), "which is not available") {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := spec.CheckArguments([]byte(`{"v":1}`)); err != nil {
		t.Error(err)
	}
}

func TestUnusableSchemasGiveAReason(t *testing.T) {
	for source, want := range map[string]string{
		`{"type":"string"}`: "its input schema is not one of an object",
		`[]`:                "its input schema is a JSON array, not a schema",
		`{"type":`:          "its input schema is not valid JSON",
	} {
		if _, err := prompt.NewSpec("", []byte(source)).
			Definition("t", prompt.FormatOpenAI); err == nil ||
			!strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestRefusedConstraintsMoveIntoDescriptions(t *testing.T) {
	for _, c := range []struct {
		format       prompt.Format
		source, want string
	}{
		{prompt.FormatOpenAI, `{"properties":{"v":{"pattern":"^(?!x)"}}}`, `"description":"(pattern: ^(?!x))"`},
		{prompt.FormatOpenAI, `{"not":{"required":["v"]}}`, `"description":"(not: {\"required\":[\"v\"]})"`},
		{prompt.FormatAnthropic, `{"properties":{"$top":{"type":"integer"}},"additionalProperties":false}`, `Also takes these properties: {\"$top\"`},
		{prompt.FormatGemini, `{"properties":{"v":{"description":"A name.","minLength":2}}}`, `"description":"A name.\n(minLength: 2)"`},
		{prompt.FormatGemini, `{"properties":{"v":{"$ref":"#"}},"required":["v"]}`, `"description":"Required."`},
		{prompt.FormatBedrock, `{"additionalProperties":false}`, `"description":"Does it.\n\n(additionalProperties: false)"`},
	} {
		checkEveryFormat(t, "", []byte(c.source))
		if got, _ := prompt.NewSpec("Does it.", []byte(c.source)).
			Definition("t", c.format); !strings.Contains(string(got), c.want) {
			t.Errorf("%s: %s lacks %s", c.format, got, c.want)
		}
	}
}

func TestToolListWarnsPastAProvidersLimit(t *testing.T) {
	for _, c := range []struct {
		format prompt.Format
		tools  int
		start  string
		warns  bool
	}{
		{prompt.FormatOpenAI, 128, `[{},`, false},
		{prompt.FormatOpenAI, 129, `[{},`, true},
		{prompt.FormatAnthropic, 600, `[{},`, false},
		{prompt.FormatGemini, 0, `[]`, false},
		{prompt.FormatGemini, 513, `[{"functionDeclarations":[{},`, true},
	} {
		list, warning := prompt.ToolList(c.format, slices.Repeat([]json.RawMessage{[]byte(`{}`)}, c.tools))
		if !json.Valid(list) || !strings.HasPrefix(string(list), c.start) ||
			strings.Count(string(list), "{}") != c.tools ||
			(warning != "") != c.warns {
			t.Errorf("%d tools for %s: got %.40s, %q", c.tools, c.format, list, warning)
		}
	}
}
