package arguments

import (
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// keyBytesPerStep prices the making of a value's key.
const keyBytesPerStep = 32

// choices is an enum or a const as a set.
type choices struct {
	keys   map[string]bool
	kinds  [jsontree.Object + 1]bool
	quoted []string // as many as fill a line
}

func newChoices(values ...*value) choices {
	set, line := choices{keys: make(map[string]bool, len(values))}, 0
	for _, v := range values {
		set.keys[string(appendKey(nil, v))], set.kinds[v.Kind()] = true, true
		if line <= maxLine {
			set.quoted = append(set.quoted, quote(v))
			line += len(quote(v) + " or ")
		}
	}
	return set
}

func (p *pass) keyOf(v *value) string {
	key := appendKey(nil, v)
	p.steps -= len(key) / keyBytesPerStep
	return string(key)
}

// appendKey writes a text that two values share just if JSON Schema calls them equal.
func appendKey(key []byte, v *value) []byte {
	switch v.Kind() {
	case jsontree.String:
		text := v.Text()
		key = append(append(strconv.AppendInt(key, int64(len(text)), 10), '"'), text...)
	case jsontree.Array, jsontree.Object:
		key = append(key, v.Kind().String()...)
		parts := maps.Collect(v.Parts())
		for _, name := range slices.Sorted(maps.Keys(parts)) {
			key = appendKey(strconv.AppendQuote(key, name), parts[name])
		}
	default:
		if n, ok := exactNumber(v); ok {
			key = append(key, n.RatString()...)
		} else {
			key = append(key, v.String()...)
		}
	}
	return append(key, ',')
}

// exactNumber refuses a number such as 1e999999, which is short to write and very slow to compare exactly.
func exactNumber(v *value) (n *big.Rat, ok bool) {
	literal := strings.ToLower(v.String())
	_, exponent, _ := strings.Cut(literal, "e")
	if len(literal) > 1000 || len(strings.TrimLeft(exponent, "+-0")) > 3 {
		return nil, false
	}
	return new(big.Rat).SetString(literal)
}

// number leaves the arguments to the server if v is too large to compare.
func (p *pass) number(v *value) *big.Rat {
	n, ok := exactNumber(v)
	if !ok {
		p.giveUp()
		return big.NewRat(1, 1)
	}
	return n
}
