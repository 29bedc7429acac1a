package jsontree

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/encoding/json"

	"roo-mcp-sidecar/prompt/rawjson"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 256

var errTooDeep = fmt.Errorf("nested more than %d levels deep", MaxDepth)

// Check returns why data is not one JSON value within MaxDepth, building nothing.
func Check(data []byte) error {
	// The tokenizer goes first because, unlike Valid, it does not recurse.
	t := json.NewTokenizer(data)
	for t.Next() {
		if (t.Delim == '{' || t.Delim == '[') && t.Depth >= MaxDepth {
			return errTooDeep
		}
	}
	if t.Err != nil || !json.Valid(data) {
		return syntaxError(data)
	}
	return nil
}

// syntaxError asks the standard decoder, whose errors give a position.
func syntaxError(data []byte) error {
	if syntax, ok := errors.AsType[*stdjson.SyntaxError](stdjson.Unmarshal(data, &struct{}{})); ok {
		return fmt.Errorf("not valid JSON: %w at byte %d", syntax, syntax.Offset)
	}
	return errors.New("not valid JSON")
}

// Parse reads one JSON value. Of two members with one key, the last counts.
func Parse(data []byte) (*Value, error) {
	if err := Check(data); err != nil {
		return nil, err
	}
	return build(&rawjson.Scanner{Rest: data}), nil
}

func build(s *rawjson.Scanner) *Value {
	kind := Number
	switch s.Peek() {
	case '{':
		object := NewObject()
		for key := range s.Members() {
			object.Set(strings.Clone(key), build(s))
		}
		return object
	case '[':
		array := NewArray()
		for range s.Items() {
			array.items = append(array.items, build(s))
		}
		return array
	case '"':
		kind = String
	case 't', 'f':
		kind = Bool
	case 'n':
		kind = Null
	}
	return &Value{kind: kind, literal: string(s.Value())}
}

// JSON returns v as compact JSON.
func (v *Value) JSON() []byte { return bytes.Clone(v.appendTo(nil)) }

// String returns v as compact JSON.
func (v *Value) String() string { return string(v.appendTo(nil)) }

func (v *Value) appendTo(b []byte) []byte {
	switch v.Kind() {
	case Absent:
		return b
	case Array:
		b = append(b, '[')
		for i, item := range v.items {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.appendTo(b)
		}
		return append(b, ']')
	case Object:
		b = append(b, '{')
		for i, key := range v.keys {
			if i > 0 {
				b = append(b, ',')
			}
			b = v.members[key].appendTo(append(appendString(b, key), ':'))
		}
		return append(b, '}')
	default:
		return append(b, v.literal...)
	}
}

func appendString(b []byte, s string) []byte { return json.AppendEscape(b, s, 0) }

// Size returns about how many bytes v takes as JSON.
func (v *Value) Size() int {
	if v == nil {
		return 0
	}
	size := len(v.literal) + 1
	for _, item := range v.items {
		size += item.Size()
	}
	for key, member := range v.members {
		size += len(key) + 3 + member.Size()
	}
	return size
}
