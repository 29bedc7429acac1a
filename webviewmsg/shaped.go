package webviewmsg

import (
	"encoding/json"

	"roo-mcp-sidecar/prompt/rawjson"
)

// Shaped is JSON that passes through as bytes. T only says, to the schema and
// to the reader, what it is expected to hold.
type Shaped[T any] json.RawMessage

// MarshalJSON returns the bytes as they are.
func (s Shaped[T]) MarshalJSON() ([]byte, error) { return json.RawMessage(s).MarshalJSON() }

// JSONSchemaAlias gives the schema generator the type to describe.
func (Shaped[T]) JSONSchemaAlias() any { return *new(T) }

// ShapedList labels a server's list. It is never nil.
func ShapedList[T any](items []json.RawMessage) []Shaped[T] {
	list := make([]Shaped[T], len(items))
	for i, item := range items {
		list[i] = Shaped[T](item)
	}
	return list
}

// overlay lays our fields over a server's object. Those named in reserved are
// ours even when we leave them out, so that a server cannot speak for the user.
func overlay[T any](theirs json.RawMessage, ours T, reserved ...string) Shaped[T] {
	members := map[string]json.RawMessage{}
	for name, value := range rawjson.Members(theirs) {
		members[name] = value
	}
	for _, name := range reserved {
		delete(members, name)
	}
	for name, value := range rawjson.Members(rawjson.MustMarshal(ours)) {
		members[name] = value
	}
	return rawjson.MustMarshal(members)
}
