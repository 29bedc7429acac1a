package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"roo-mcp-sidecar/prompt/rawjson"
)

// An outcome is ordered, so that min is "and".
type outcome int8

const (
	fails outcome = iota
	unknown
	passes
)

func certain(holds bool) outcome {
	if holds {
		return passes
	}
	return fails
}

// agreed is the outcome of several things, which is unknown unless they share it.
func agreed[T any](things []T, test func(T) outcome) outcome {
	shared := fails
	for i, thing := range things {
		o := test(thing)
		if o == unknown || i > 0 && o != shared {
			return unknown
		}
		shared = o
	}
	return shared
}

type kind int8

const (
	unreadable kind = iota
	absent
	null
	boolean
	number
	text
	list
	object
)

// A value is JSON that keeps what a decoder loses: repeated names, and digits.
type value struct {
	kind  kind
	raw   []byte
	text  string   // of a string
	names []string // of an object's items
	items []*value

	// What tests have worked out, since many rules may ask the same.
	folded, host, digits *string
	places               *[]place
}

func parseValue(raw []byte) *value {
	if !json.Valid(raw) { // which also bounds the depth
		return &value{}
	}
	return scanValue(&rawjson.Scanner{Rest: raw})
}

func scanValue(s *rawjson.Scanner) *value {
	first := s.Peek()
	v, start := &value{}, s.Rest
	switch first {
	case '{':
		v.kind = object
		for name := range s.Members() {
			v.names, v.items = append(v.names, name), append(v.items, scanValue(s))
		}
	case '[':
		v.kind = list
		for range s.Items() {
			v.items = append(v.items, scanValue(s))
		}
	default:
		v.raw, v.kind = s.Value(), number
		switch first {
		case '"':
			v.kind = text
			v.text, _ = rawjson.String(v.raw)
		case 't', 'f':
			v.kind = boolean
		case 'n':
			v.kind = null
		}
		return v
	}
	v.raw = start[:len(start)-len(s.Rest)]
	return v
}

func (v *value) checkDistinct() error {
	seen := map[string]bool{}
	for _, name := range v.names {
		if seen[name] && !slices.Contains(commentFields, name) {
			return fmt.Errorf("%.60q is given twice", name)
		}
		seen[name] = true
	}
	return nil
}

// member is nil if there is none. Servers differ on a name that is repeated or
// in another letter case, so that is unreadable.
func (v *value) member(name string) (found *value) {
	for i, other := range v.names {
		if strings.EqualFold(other, name) {
			if found != nil || other != name {
				return &value{}
			}
			found = v.items[i]
		}
	}
	return found
}

// find returns what a dotted name leads to, through any lists on the way. A
// name may itself hold a dot, so every reading counts.
func (v *value) find(name string) (found []*value) {
	switch v.kind {
	case list:
		for _, item := range v.items {
			found = append(found, item.find(name)...)
		}
	case object:
		if whole := v.member(name); whole != nil {
			found = append(found, whole)
		}
		for i, c := range name {
			if c != '.' {
				continue
			}
			if outer := v.member(name[:i]); outer != nil {
				found = append(found, outer.find(name[i+1:])...)
			}
		}
	default:
		return []*value{{}}
	}
	if len(found) == 0 {
		return []*value{{kind: absent}}
	}
	return found
}

// walk visits v and all that it holds.
func (v *value) walk(visit func(*value)) {
	visit(v)
	for _, item := range v.items {
		item.walk(visit)
	}
}

// equals gives unknown for another type, which a server may convert.
func (v *value) equals(want *value) outcome {
	switch {
	case v.kind != want.kind && (want.kind != null || v.kind == unreadable):
		return unknown
	case v.kind != want.kind, v.kind == list && len(v.items) != len(want.items):
		return fails
	case v.kind == text:
		return certain(v.text == want.text)
	case v.kind == number:
		return certain(v.canonical() == want.canonical())
	case v.kind == boolean || v.kind == null:
		return certain(v.raw[0] == want.raw[0])
	}
	all := passes
	for _, name := range v.names {
		all = min(all, certain(want.member(name) != nil))
	}
	for i, expected := range want.items {
		if v.kind == list {
			all = min(all, v.items[i].equals(expected))
		} else if item := v.member(want.names[i]); item != nil {
			all = min(all, item.equals(expected))
		} else {
			return fails
		}
	}
	return all
}

func (v *value) canonical() string {
	return once(&v.digits, func() string { return canonicalNumber(v.raw) })
}

// canonicalNumber spells 10, 10.0 and 1e1 alike, without rounding.
func canonicalNumber(raw []byte) string {
	mantissa, power, _ := strings.Cut(strings.ToLower(string(raw)), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	if digits == "" {
		return "0"
	}
	exponent, err := strconv.ParseInt(cmp.Or(power, "0"), 10, 32)
	if err != nil {
		return string(raw) // no number that a program can use has such an exponent
	}
	return fmt.Sprint(negative, " ", strings.TrimLeft(digits, "0"), " ", exponent+int64(len(whole)-len(digits)))
}

func fold(s string) string { return strings.ToLower(strings.ToUpper(s)) }

// once keeps the result of work in memo.
func once[T any](memo **T, work func() T) T {
	if *memo == nil {
		*memo = new(work())
	}
	return **memo
}
