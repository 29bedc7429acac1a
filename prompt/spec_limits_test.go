package prompt_test

import (
	"fmt"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

// series joins n copies of a pattern in which <i> counts and <j> is one ahead.
func series(n int, pattern string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("<i>", fmt.Sprint(i), "<j>", fmt.Sprint(i+1)).Replace(pattern)
	}
	return strings.Join(parts, ",")
}

// fanOut returns definitions of which d0 stands for 2^60 copies of leaf.
func fanOut(keyword, leaf string) string {
	return `"$defs":{` + series(60,
		`"d<i>":{"`+keyword+`":[{"$ref":"#/$defs/d<j>"},{"$ref":"#/$defs/d<j>"}]}`) + `,"d60":` + leaf + `}`
}

// hostileSchemas would take years, or all memory, without the limits.
var hostileSchemas = []struct{ name, schema, refusal string }{
	{"long", `{"description":"` + strings.Repeat("x", 5<<20) + `"}`, "larger than 4 MiB"},
	{"deep", strings.Repeat(`{"not":`, 300_000) + `{}` + strings.Repeat(`}`, 300_000), "nested more than 256 levels"},
	{"allOf fans out at the root", `{"$ref":"#/$defs/d0",` + fanOut("allOf", `{}`) + `}`, "too large"},
	{"anyOf fans out at the root", `{"$ref":"#/$defs/d0",` + fanOut("anyOf", `{"required":["a"]}`) + `}`, "too large"},
	{"thousands of variants", `{"anyOf":[` + series(3000, `{"properties":{"p<i>":{}}}`) + `]}`, "too large"},
	{
		"long identifiers multiply",
		`{"$id":"x:/` + strings.Repeat("x", 2000) + `/","$defs":{` + series(5000, `"d<i>":{"$id":"<i>"}`) + `}}`,
		"too large",
	},
	{
		"references are sought at every level",
		strings.Repeat(`{"not":`, 240) + `{"allOf":[` + series(2000, `{"$ref":"#/a/b<i>"}`) + `]}` + strings.Repeat(`}`,
			240),
		"too large",
	},
	{"dynamic scopes multiply", `{"$ref":"a0","$defs":{` + series(40, `
		"a<i>":{"$id":"a<i>","$dynamicAnchor":"n<i>","anyOf":[{"$ref":"a<j>"},{"$ref":"b<j>"}]},
		"b<i>":{"$id":"b<i>","$dynamicAnchor":"n<i>","anyOf":[{"$ref":"a<j>"},{"$ref":"b<j>"}]}`) + `}}`, "too large"},
}

func TestHostileSchemasAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range hostileSchemas {
		_, err := prompt.NewSpec("", []byte(c.schema)).Schema()
		if err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %s", c.name, err, c.refusal)
		}
	}
}

func BenchmarkRefuseHostileSchema(b *testing.B) {
	for _, c := range hostileSchemas {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := prompt.NewSpec("", []byte(c.schema)).Schema(); err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}

func TestFanOutBelowTheRootStaysSmallAndBlocksNoCall(t *testing.T) {
	t.Parallel()
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		source := `{"properties":{"v":{"$ref":"#/$defs/d0"}},` + fanOut(keyword, `{"type":"integer"}`) + `}`
		spec := prompt.NewSpec("", []byte(source))
		for format := range providerRules {
			if definition, err := spec.Definition("t", format); err != nil || len(definition) > 100*len(source) {
				t.Errorf("%s for %s: %d bytes, %v", keyword, format, len(definition), err)
			}
		}
		const args = `{"v":"x"}`
		if got, err := spec.CheckArguments([]byte(args)); string(got) != args {
			t.Errorf("%s: got %s, %v; want the server to decide", keyword, got, err)
		}
	}
}

func TestLongChainsOfReferencesBlockNoCall(t *testing.T) {
	t.Parallel()
	chain := series(4000, `"d<i>":{"$ref":"#/$defs/d<j>"}`)
	source := `{"properties":{"v":{"$ref":"#/$defs/d0"}},"$defs":{` + chain +
		`,"d4000":{"type":"array","items":{"$ref":"#/$defs/d0"}}}}`
	// The padding pays for a million steps, each a level deeper in the stack.
	nested := strings.Repeat("[", 250) + "1" + strings.Repeat("]", 250)
	args := `{"v":` + nested + `,"padding":[` + series(20_000, "0") + `]}`
	if got, err := prompt.NewSpec("", []byte(source)).CheckArguments([]byte(args)); string(got) != args {
		t.Errorf("got %.80s, %v; want the server to decide", got, err)
	}
}

func TestCostlyPatternsBlockNoCall(t *testing.T) {
	for name, properties := range map[string]string{
		"slow to compile": series(1000, `"p<i>":{"pattern":"(abcdefghij<i>){1000}"}`),
		"slow to parse":   `"p0":{"pattern":"` + strings.Repeat(`(?i)[\\pL\\pN]`, 10_000) + `"}`,
	} {
		const args = `{"p0":"-"}`
		if got, err := prompt.NewSpec("", []byte(`{"properties":{`+properties+`}}`)).
			CheckArguments([]byte(args)); string(got) != args {
			t.Errorf("%s: got %s, %v; want the server to decide", name, got, err)
		}
	}
}

// Each of these would take minutes if its keyword escaped the budget.
func TestCostlyKeywordsStayWithinTheBudget(t *testing.T) {
	t.Parallel()
	list := func(items string) string { return `{"properties":{"v":{"items":` + items + `}}}` }
	numbers := `{"enum":[` + series(30_000, "<i>") + `]}`
	for _, c := range []struct{ name, schema, v, refusal string }{
		{"enum", list(numbers), series(30_000, "29999.0"), ""},
		{"enum, one wrong", list(numbers), series(30_000, "<j>"), "/v/29999: expected 0 or 1 or 2"},
		{"required", list(`{"required":[` + series(30_000, `"<i>"`) + `]}`), series(30_000, "{}"), ""},
		{"pattern", list(`{"pattern":"` + strings.Repeat("[ab]{1000}", 40) + `c"}`), `"` + strings.Repeat("a", 1<<20) + `"`, ""},
		{"pattern, many texts", list(`{"pattern":"[ab]{900}c"}`), series(3000, `"`+strings.Repeat("a", 1000)+`"`), ""},
	} {
		args := `{"v":[` + c.v + `]}`
		got, err := prompt.NewSpec("", []byte(c.schema)).CheckArguments([]byte(args))
		if c.refusal == "" && string(got) != args || c.refusal != "" && !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %.80s, %v", c.name, got, err)
		}
	}
}
