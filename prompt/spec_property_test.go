package prompt_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

// schemaMaker writes random schemas and values from so few names and numbers
// that many of the values are valid.
type schemaMaker struct {
	*rand.Rand
	draft7, rootUnion bool
}

func (m schemaMaker) pick(options ...string) string { return options[m.IntN(len(options))] }

func (m schemaMaker) name() string { return m.pick(`"a"`, `"b"`, `"type"`, `"$ref"`) }

func (m schemaMaker) value(depth int) string {
	switch n := m.IntN(4); {
	case depth > 0 && n == 0:
		return m.object(depth - 1)
	case depth > 0 && n == 1:
		return m.pick(`[]`, `[`+m.value(depth-1)+`]`, `[`+m.value(depth-1)+`, `+m.value(depth-1)+`]`)
	}
	return m.pick(`null`, `true`, `0`, `1`, `2.5`, `9007199254740993`, `""`, `"x"`, `"1"`, `"true"`, `"[1]"`, `"{}"`)
}

func (m schemaMaker) object(depth int) string {
	var members []string
	for _, name := range []string{`"type"`, `"b"`, `"a"`} {
		if m.IntN(2) == 0 {
			members = append(members, name+": "+m.value(depth))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// schema refers to definitions only when inPart, below a property or item, so every cycle can be decided.
func (m schemaMaker) schema(depth int, inPart bool) string {
	if m.IntN(12) == 0 {
		return m.pick("true", "true", "false")
	}
	if inPart && m.IntN(5) == 0 {
		return `{"$ref":` + m.pick(`"#"`, `"#/definitions/x"`, `"#/definitions/y"`, `"#/properties/a"`) + `}`
	}
	members := map[string]json.RawMessage{}
	for range 1 + m.IntN(3) {
		key, value := m.keyword(depth, inPart)
		members[key] = json.RawMessage(value)
	}
	encoded, _ := json.Marshal(members)
	return string(encoded)
}

func (m schemaMaker) keyword(depth int, inPart bool) (key, value string) {
	same := func() string { return m.schema(depth-1, inPart) }
	part := func() string { return m.schema(depth-1, true) }
	kinds := 8
	if depth > 0 {
		kinds = 16
	}
	switch m.IntN(kinds) {
	case 0, 1:
		return "type", m.pick(`"object"`, `"array"`, `"string"`, `"integer"`, `"boolean"`, `["string","null"]`,
			`["object","array"]`, `["integer","number","object"]`)
	case 2:
		return "enum", `["y",` + m.value(1) + `]`
	case 3:
		return "required", `[` + m.name() + `]`
	case 4:
		return m.pick("minimum", "exclusiveMaximum", "minLength", "maxItems", "minProperties"), "1"
	case 5:
		return m.pick("description", "title"), m.pick(`"one"`, `"two"`)
	case 6:
		return m.pick("const", "default"), m.value(1)
	case 7:
		return "pattern", `"^x"`
	case 8, 9:
		return "properties", `{"a":` + part() + `,` + m.pick(`"b"`, `"type"`, `"$ref"`) + `:` + part() + `}`
	case 10:
		return m.pick("items", "additionalProperties", "contains"), part()
	case 11, 12:
		return m.pick("anyOf", "oneOf", "allOf"), `[` + same() + `,` + same() + `]`
	case 13:
		return m.pick("not", "if", "then", "else"), same()
	case 14:
		if m.draft7 {
			return "dependencies", `{"a":` + m.pick(`["b"]`, same()) + `}`
		}
		if m.rootUnion {
			// The test uses unevaluatedProperties to tell which properties a variant names.
			return "unevaluatedItems", part()
		}
		return m.pick("unevaluatedProperties", "unevaluatedItems"), part()
	}
	if !m.draft7 {
		return "prefixItems", `[` + part() + `]`
	}
	if m.IntN(2) == 0 {
		return "additionalItems", part()
	}
	return "items", `[` + part() + `]`
}

func (m schemaMaker) tool() []byte {
	var head string
	if m.draft7 {
		head = `"$schema":"http://json-schema.org/draft-07/schema#",`
	}
	if m.rootUnion {
		variant := func() string {
			return fmt.Sprintf(`{"properties":{%s:%s}%s}`, m.name(), m.schema(1, true),
				m.pick(``, `,"required":[`+m.name()+`]`, `,"additionalProperties":false`))
		}
		head += fmt.Sprintf(`%q:[%s,%s],`, m.pick("anyOf", "oneOf", "allOf"), variant(),
			m.pick(variant(), m.schema(2, false)))
	}
	return fmt.Appendf(nil, `{%s"type":"object","properties":{"a":%s,"b":%s},"definitions":{"x":%s,"y":%s}}`,
		head, m.schema(2, false), m.schema(2, true), m.schema(2, false), m.schema(1, false))
}

func TestRandomSchemasKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	var valid, repaired, refused int
	for seed := range uint64(150) {
		m := schemaMaker{rand.New(rand.NewPCG(seed, 0)), seed%3 == 1, seed%3 == 0}
		source := m.tool()
		original, err := compileSchema(decodeExactly(t, source))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, source)
		}
		// A variant can be written if it can with the properties that it names.
		intended := original
		if m.rootUnion {
			if intended, err = compileSchema(
				decodeExactly(t,
					fmt.Appendf(nil, `{"unevaluatedProperties":false,"allOf":[{"$id":"tool",%s]}`, source[1:])),
			); err != nil {
				t.Fatal(err)
			}
		}
		spec := prompt.NewSpec("", source)
		normalized, unusable := spec.Schema()
		converted := original
		if unusable == nil {
			if converted, err = compileSchema(decodeExactly(t, normalized)); err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, normalized)
			}
			if again := normalize(t, normalized); !bytes.Equal(again, normalized) {
				t.Errorf("seed %d: normalising again changed\n%s\nto\n%s", seed, normalized, again)
			}
			checkEveryFormat(t, "", source)
		}
		for range 30 {
			args := []byte(m.object(2))
			isValid := original.Validate(decodeExactly(t, args)) == nil
			before := intended.Validate(decodeExactly(t, args)) == nil
			after := unusable == nil && converted.Validate(decodeExactly(t, args)) == nil
			// Only a flattened union may come to accept more.
			if before && !after || after && !before && !m.rootUnion {
				t.Fatalf("seed %d: %s was valid: %v\n%s\n%s%v", seed, args, before, source, normalized, unusable)
			}
			checked, err := spec.CheckArguments(args)
			switch {
			case isValid && bytes.Equal(checked, args):
				valid++
			case !isValid && err != nil:
				refused++
			case !isValid && original.Validate(decodeExactly(t, checked)) == nil:
				repaired++
			default:
				t.Fatalf("seed %d: %s (valid: %v) gave %s, %v\n%s", seed, args, isValid, checked, err, source)
			}
		}
	}
	t.Logf("%d arguments left alone, %d repaired, %d refused", valid, repaired, refused)
	if min(valid, repaired, refused) < 30 {
		t.Error("the generator hardly reaches one of the outcomes")
	}
}
