package arguments

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// keyBytesPerStep prices the making of a value's key.
const keyBytesPerStep = 32

// choices is an enum or a const as a set. The validator would compare a value
// with each in turn, at a cost that no hook can count. It is also the error for
// a value outside it.
type choices struct {
	keys   map[string]bool
	kinds  [jsontree.Object + 1]bool
	quoted []string // as many as fill a line
}

func (*choices) Error() string { return "not among the choices" }

// takeChoices removes const and enum from s.
func takeChoices(s *jsonschema.Schema) (taken []*choices) {
	if s.Const != nil {
		taken = append(taken, newChoices([]any{*s.Const}))
	}
	if s.Enum != nil {
		taken = append(taken, newChoices(s.Enum.Values))
	}
	s.Const, s.Enum = nil, nil
	return taken
}

func newChoices(values []any) *choices {
	set, line := &choices{keys: make(map[string]bool, len(values))}, 0
	for _, v := range values {
		set.keys[string(appendKey(nil, v))], set.kinds[kindOf(v)] = true, true
		if line <= maxLine {
			set.quoted = append(set.quoted, quote(v))
			line += len(quote(v) + " or ")
		}
	}
	return set
}

// choose returns the first of sets that lacks v.
func (c *Checker) choose(sets []*choices, v any) error {
	for _, set := range sets {
		key := appendKey(nil, v)
		c.spend(len(key) / keyBytesPerStep)
		if !set.keys[string(key)] {
			c.spend(len(set.quoted) / 4) // for explaining it
			return set
		}
	}
	return nil
}

// appendKey writes a text that two values share just if JSON Schema calls them equal.
func appendKey(key []byte, v any) []byte {
	switch v := v.(type) {
	case bool:
		key = strconv.AppendBool(key, v)
	case string:
		key = append(append(strconv.AppendInt(key, int64(len(v)), 10), '"'), v...)
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(v)) // huge numbers never get here
		key = append(key, exact.RatString()...)
	case []any:
		key = append(key, '[')
		for _, item := range v {
			key = appendKey(key, item)
		}
		key = append(key, ']')
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			key = appendKey(appendKey(key, name), v[name])
		}
		key = append(key, '}')
	}
	return append(key, ',')
}
