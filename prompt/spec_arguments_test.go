package prompt_test

import (
	"fmt"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

// specOfValue describes a tool with one optional property, v.
func specOfValue(schema string) *prompt.Spec {
	return prompt.NewSpec("", []byte(`{"type":"object","properties":{"v":`+schema+`},"$defs":{
		"node":{"type":"object","properties":{"n":{"type":"integer"},"next":{"$ref":"#/$defs/node"}}}}}`))
}

const taggedUnion = `{"oneOf":[
	{"type":"object","properties":{"kind":{"const":"count"},"of":{"type":"integer"}},"required":["kind","of"]},
	{"type":"object","properties":{"kind":{"const":"flag"},"of":{"type":"boolean"}},"required":["kind","of"]}]}`

func TestMistakesAreRepaired(t *testing.T) {
	for _, c := range []struct{ name, schema, args, want string }{
		{"no arguments", `{}`, ``, `{}`},
		{"null arguments", `{}`, `null`, `{}`},
		{"empty text", `{}`, `""`, `{}`},
		{"all arguments as text", `{}`, `"{\"v\":1}"`, `{"v":1}`},
		{"object as text", `{"type":"object"}`, `{"v":"{\"z\":1,\"a\":2}"}`, `{"v":{"z":1,"a":2}}`},
		{"array as text", `{"type":"array"}`, `{"v":"[1, 2]"}`, `{"v":[1,2]}`},
		{"integer as text", `{"type":"integer"}`, `{"v":"9007199254740993"}`, `{"v":9007199254740993}`},
		{"number as text", `{"type":"number"}`, `{"v":" -1.50 "}`, `{"v":-1.50}`},
		{"boolean as text", `{"type":"boolean"}`, `{"v":"false"}`, `{"v":false}`},
		{"choice as text", `{"enum":[1,2]}`, `{"v":"2"}`, `{"v":2}`},
		{"null for an optional field", `{"type":"string"}`, `{"v":null}`, `{}`},
		{"null for an unknown field", `{"additionalProperties":false}`, `{"v":{"x":null}}`, `{"v":{}}`},
		{"the rest keeps its order and digits", `{"type":"integer"}`, `{"z":1.0e2,"v":"1","a":null}`, `{"z":1.0e2,"v":1,"a":null}`},
		{"in items", `{"items":{"type":"integer"}}`, `{"v":[1,"2"]}`, `{"v":[1,2]}`},
		{"in a tuple", `{"items":[{"type":"string"},{"type":"integer"}]}`, `{"v":["1","2"]}`, `{"v":["1",2]}`},
		{"in a map", `{"additionalProperties":{"type":"boolean"}}`, `{"v":{"x":"true"}}`, `{"v":{"x":true}}`},
		{"under a pattern", `{"patternProperties":{"^n":{"type":"integer"}}}`, `{"v":{"n":"1","s":"1"}}`, `{"v":{"n":1,"s":"1"}}`},
		{"through references", `{"$ref":"#/$defs/node"}`, `{"v":{"next":{"n":"1","next":null}}}`, `{"v":{"next":{"n":1}}}`},
		{"inside text", `{"$ref":"#/$defs/node"}`, `{"v":"{\"n\":\"1\"}"}`, `{"v":{"n":1}}`},
		{"through a type list", `{"type":["integer","null"]}`, `{"v":"1"}`, `{"v":1}`},
		{"through allOf", `{"allOf":[{"$ref":"#/$defs/node"}]}`, `{"v":{"n":"1"}}`, `{"v":{"n":1}}`},
		{"towards the tagged variant", taggedUnion, `{"v":{"kind":"flag","of":"true"}}`, `{"v":{"kind":"flag","of":true}}`},
		{"through a condition", `{"if":{"required":["a"]},"then":{"properties":{"b":{"type":"integer"}}}}`, `{"v":{"a":0,"b":"1"}}`, `{"v":{"a":0,"b":1}}`},
		{"through a dependency", `{"dependencies":{"a":{"properties":{"b":{"type":"integer"}}}}}`, `{"v":{"a":0,"b":"1"}}`, `{"v":{"a":0,"b":1}}`},
		{"array known only by its items' type", `{"type":"array","items":{"$ref":"#/$defs/node"}}`, `{"v":"[\"{}\"]"}`, `{"v":[{}]}`},
	} {
		if got, err := specOfValue(c.schema).CheckArguments([]byte(c.args)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestArgumentsPassUntouched(t *testing.T) {
	for _, c := range []struct{ name, schema, args string }{
		{"text that may be text", `{"type":["integer","string"]}`, `{ "v" : "1" }`},
		{"JSON in a string", `{"type":"string"}`, `{"v":"{\"a\":1}"}`},
		{"null that is allowed", `{"type":"string","nullable":true}`, `{"v":null}`},
		{"formats are the server's to judge", `{"type":"string","format":"email"}`, `{"v":"x"}`},
		{"a pattern Go cannot compile", `{"pattern":"^(?!x)"}`, `{"v":"x"}`},
		{"such a pattern under not", `{"not":{"pattern":"^(?!x)"}}`, `{"v":"x"}`},
		{"such a pattern for names", `{"patternProperties":{"^(?!y)":{}},"additionalProperties":false}`, `{"v":{"x":1}}`},
		{"a reference to another document", `{"$ref":"other.json"}`, `{"v":1}`},
		{"a reference to itself", `{"$ref":"#/properties/v"}`, `{"v":1}`},
		{"an unknown type", `{"type":"uuid"}`, `{"v":"x"}`},
		{"a schema that is not JSON", `{`, `{"v":1}`},
		{"a number too long to compare", `{"maximum":1}`, `{"v":1e999999999}`},
		{"a space as JavaScript knows it", `{"pattern":"^a\\sb$"}`, `{"v":"a\u00a0b"}`},
		{"a word as Python knows it", `{"pattern":"^\\w+$"}`, `{"v":"café"}`},
		{"a decimal multiple", `{"multipleOf":0.1}`, `{"v":0.3}`},
	} {
		if got, err := specOfValue(c.schema).CheckArguments([]byte(c.args)); err != nil || string(got) != c.args {
			t.Errorf("%s: got %s, %v", c.name, got, err)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`{"type":"integer"}`, `"many"`, `/v: expected integer, got string`},
		{`{"type":"integer"}`, `"007"`, `/v: expected integer, got string`},
		{`{"type":"integer"}`, `"1.5"`, `/v: expected integer, got number`},
		{`{"type":"string"}`, `1`, `/v: expected string, got number`},
		{`{"type":["string","null"]}`, `1`, `/v: expected string or null, got number`},
		{`{"enum":["a","b"]}`, `"c"`, `/v: expected "a" or "b", got "c"`},
		{`{"required":["a","b"]}`, `{}`, `/v: missing required properties "a", "b"`},
		{`{"required":["a"],"properties":{"a":{"type":"string"}}}`, `{"a":null}`, `/v/a: expected string, got null`},
		{`{"additionalProperties":false}`, `{"b":1,"a":1}`, `/v: unexpected properties "a", "b"`},
		{`{"items":{"minimum":1.5}}`, `[2,1]`, `/v/1: expected at least 1.5`},
		{`{"maximum":5,"exclusiveMaximum":true}`, `5`, `/v: expected less than 5`},
		{`{"multipleOf":2}`, `3`, `/v: expected a multiple of 2`},
		{`{"minLength":2}`, `"a"`, `/v: expected at least 2 characters, got 1`},
		{`{"maxItems":1}`, `[1,2]`, `/v: expected at most 1 item, got 2`},
		{`{"minProperties":1}`, `{}`, `/v: expected at least 1 property, got 0`},
		{`{"pattern":"^\\d+$"}`, `"x"`, `/v: expected a match of the pattern ^\d+$, got "x"`},
		{`{"pattern":"^[a-z]+$"}`, `"é"`, `/v: expected a match of the pattern ^[a-z]+$, got "é"`},
		{`{"propertyNames":{"maxLength":1}}`, `{"ab":1}`, `/v: the property name "ab" is not allowed`},
		{`{"uniqueItems":true}`, `[1,2,1.0]`, `/v: expected no repeats, but items 0 and 2 are equal`},
		{`{"contains":{"const":1}}`, `[2]`, `/v: expected at least 1 item that fits "contains", got 0`},
		{`{"dependentRequired":{"a":["b"]}}`, `{"a":1}`, `/v: missing property "b", which "a" requires`},
		{`{"$ref":"#/$defs/node","unevaluatedProperties":false}`, `{"n":[]}`, `/v/n: expected integer, got array`},
		{`false`, `1`, `/v: no value is allowed here`},
		{`{"$ref":"#/$defs/node"}`, `{"n":"1","next":{"n":[]}}`, `/v/next/n: expected integer, got array`},
		{taggedUnion, `{"kind":"flag","of":3}`, `/v/of: expected boolean, got number`},
		{taggedUnion, `{"kind":"sum","of":3}`, `/v/kind: expected "count" or "flag", got "sum"`},
		{`{"anyOf":[{"required":["a"]},{"required":["b"]}]}`, `{}`, `/v: fits no variant; fix [/v: missing required property "a"] or [/v: missing required property "b"]`},
		{`{"oneOf":[{},{}]}`, `1`, `/v: fits more than one variant, but must fit exactly one`},
	} {
		want := "the arguments do not match the tool's schema:\n- " + c.want
		if got, err := specOfValue(c.schema).CheckArguments([]byte(`{"v":` + c.value + `}`)); err == nil ||
			err.Error() != want {
			t.Errorf("%s against %s: got %s, %v\nwant %s", c.value, c.schema, got, err, c.want)
		}
	}
}

func TestArgumentsThatAreNoObject(t *testing.T) {
	for args, want := range map[string]string{
		`[1]`:                        "must be a JSON object, not [1]",
		`"7"`:                        "must be a JSON object, not 7",
		`"{\"a\":"`:                  "not valid JSON: unexpected end of JSON input at byte 5; send one complete JSON object",
		`{}{}`:                       "not valid JSON",
		`}`:                          "not valid JSON",
		strings.Repeat(`{"a":`, 1e6): "nested more than 256 levels deep",
	} {
		if _, err := prompt.ArgumentsObject([]byte(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %s", args, err, want)
		}
	}
}

func TestManyMistakesGiveAShortAnswer(t *testing.T) {
	args := `{"v":["` + strings.Repeat("é", 10_000) + `"` + strings.Repeat(`,0`, 999) + `]}`
	_, err := specOfValue(`{"items":{"const":1}}`).CheckArguments([]byte(args))
	if text := fmt.Sprint(err); len(text) > 1000 || !strings.HasSuffix(text, "\n- and 990 more") {
		t.Errorf("got %.2000s", text)
	}
}
