// Package jsontree holds JSON as a tree that can be edited and written back
// with its key order and digits intact. It knows nothing of schemas.
package jsontree

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"roo-mcp-sidecar/prompt/rawjson"
)

// Kind is the JSON type of a Value.
type Kind uint8

// The kinds. Absent is the kind of a nil *Value.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// String returns the kind's name in JSON Schema.
func (k Kind) String() string {
	return [...]string{"absent", "null", "boolean", "number", "string", "array", "object"}[k]
}

// Value is one JSON value. Reading from nil, or from a value of another kind,
// gives a zero result, so lookups can be chained.
type Value struct {
	kind    Kind
	literal string // a scalar as it was written
	items   []*Value
	keys    []string
	members map[string]*Value
}

// NewObject returns an empty object.
func NewObject() *Value { return &Value{kind: Object, members: map[string]*Value{}} }

// NewArray returns an array of items.
func NewArray(items ...*Value) *Value { return &Value{kind: Array, items: items} }

// NewString returns s as a JSON string.
func NewString(s string) *Value { return &Value{kind: String, literal: string(appendString(nil, s))} }

// NewStrings returns an array of strings.
func NewStrings(list []string) *Value {
	items := make([]*Value, len(list))
	for i, s := range list {
		items[i] = NewString(s)
	}
	return NewArray(items...)
}

// NewNumber returns the number with the given JSON spelling.
func NewNumber(literal string) *Value { return &Value{kind: Number, literal: literal} }

// False returns the value false.
func False() *Value { return &Value{kind: Bool, literal: "false"} }

// Kind returns the JSON type of v.
func (v *Value) Kind() Kind {
	if v == nil {
		return Absent
	}
	return v.kind
}

// IsTrue reports whether v is the value true.
func (v *Value) IsTrue() bool { return v.Kind() == Bool && v.literal == "true" }

// IsFalse reports whether v is the value false.
func (v *Value) IsFalse() bool { return v.Kind() == Bool && v.literal == "false" }

// Text returns the content of a string.
func (v *Value) Text() string {
	if v.Kind() != String {
		return ""
	}
	if !strings.Contains(v.literal, `\`) {
		return v.literal[1 : len(v.literal)-1]
	}
	text, _ := rawjson.String([]byte(v.literal))
	return text
}

// Items returns the elements of an array. Assigning to one changes the array.
func (v *Value) Items() []*Value {
	if v == nil {
		return nil
	}
	return v.items
}

// Strings returns the strings among the elements of an array.
func (v *Value) Strings() []string {
	var list []string
	for _, item := range v.Items() {
		if item.kind == String {
			list = append(list, item.Text())
		}
	}
	return list
}

// Len returns the number of members of an object, or of items of an array.
func (v *Value) Len() int {
	if v == nil {
		return 0
	}
	return len(v.keys) + len(v.items)
}

// Get returns a member of an object, or nil.
func (v *Value) Get(key string) *Value {
	if v == nil {
		return nil
	}
	return v.members[key]
}

// Has reports whether an object has at least one of keys.
func (v *Value) Has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return v.Get(key) != nil })
}

// Members yields the members of an object in order. The loop may change it:
// members that it adds or removes are not yielded.
func (v *Value) Members() iter.Seq2[string, *Value] {
	return func(yield func(string, *Value) bool) {
		if v == nil {
			return
		}
		for _, key := range slices.Clone(v.keys) {
			if member := v.members[key]; member != nil && !yield(key, member) {
				return
			}
		}
	}
}

// Parts yields the members of an object, or the items of an array with their indexes as names.
func (v *Value) Parts() iter.Seq2[string, *Value] {
	if v.Kind() != Array {
		return v.Members()
	}
	return func(yield func(string, *Value) bool) {
		for i, item := range v.items {
			if !yield(strconv.Itoa(i), item) {
				return
			}
		}
	}
}

// Set replaces a member in its place, or adds it at the end, and returns v.
func (v *Value) Set(key string, member *Value) *Value {
	if v.members[key] == nil {
		v.keys = append(v.keys, key)
	}
	v.members[key] = member
	return v
}

// Delete removes a member and returns it, or nil.
func (v *Value) Delete(key string) *Value {
	member := v.Get(key)
	if member != nil {
		delete(v.members, key)
		i := slices.Index(v.keys, key)
		v.keys = slices.Delete(v.keys, i, i+1)
	}
	return member
}

// Extract moves the members whose keys match into a new object.
func (v *Value) Extract(match func(key string) bool) *Value {
	taken := NewObject()
	if v == nil {
		return taken
	}
	v.keys = slices.DeleteFunc(v.keys, func(key string) bool {
		if !match(key) {
			return false
		}
		taken.Set(key, v.members[key])
		delete(v.members, key)
		return true
	})
	return taken
}

// Take moves the named members into a new object.
func (v *Value) Take(keys ...string) *Value {
	return v.Extract(func(key string) bool { return slices.Contains(keys, key) })
}

// Clone returns a copy that shares nothing changeable with v.
func (v *Value) Clone() *Value {
	if v.Kind() < Array {
		return v
	}
	c := &Value{kind: v.kind, items: slices.Clone(v.items), keys: slices.Clone(v.keys), members: maps.Clone(v.members)}
	for i, item := range c.items {
		c.items[i] = item.Clone()
	}
	for key, member := range c.members {
		c.members[key] = member.Clone()
	}
	return c
}

// Contains reports whether v or any value inside it matches.
func (v *Value) Contains(match func(*Value) bool) bool {
	inside := func(child *Value) bool { return child.Contains(match) }
	return match(v) || slices.ContainsFunc(v.items, inside) ||
		slices.ContainsFunc(v.keys, func(key string) bool { return inside(v.members[key]) })
}
