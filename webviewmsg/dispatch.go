package webviewmsg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"

	"roo-mcp-sidecar/prompt/rawjson"
)

// ViewMessage is a message from the view. Its type says which other fields it has: see handle.go.
type ViewMessage struct {
	Type string
	raw  json.RawMessage
}

// UnmarshalJSON keeps the message's bytes for its handler.
func (m *ViewMessage) UnmarshalJSON(raw []byte) error {
	if raw[0] != '{' {
		return errors.New("the message must be an object")
	}
	m.Type, _ = rawjson.String(rawjson.Member(raw, "type"))
	m.raw = slices.Clone(raw)
	return nil
}

// JSONSchema describes each type of message.
func (ViewMessage) JSONSchema() *jsonschema.Schema {
	schema := &jsonschema.Schema{}
	for _, name := range MessageTypes() {
		shape := *handlers[name].schema()
		fields := shape.Properties
		shape.Version, shape.Properties = "", jsonschema.NewProperties()
		shape.Properties.Set("type", &jsonschema.Schema{Const: name})
		for field, value := range fields.FromOldest() {
			shape.Properties.Set(field, value)
		}
		shape.Required = slices.Concat([]string{"type"}, shape.Required)
		schema.OneOf = append(schema.OneOf, &shape)
	}
	return schema
}

type handler struct {
	mayWait bool
	schema  func() *jsonschema.Schema
	run     func(*View, context.Context, json.RawMessage) error
}

// inOrder handles a message that is quick, and whose order matters.
func inOrder[Fields any](handle func(*View, context.Context, *Fields) error) handler {
	schema := sync.OnceValue(func() *jsonschema.Schema {
		reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true}
		return reflector.Reflect(new(Fields))
	})
	return handler{schema: schema, run: func(v *View, ctx context.Context, raw json.RawMessage) error {
		// A missing switch must not be taken for "off".
		for _, name := range schema().Required {
			if value := string(rawjson.Member(raw, name)); value == "" || value == "null" || value == `""` {
				return fmt.Errorf("the message lacks %q", name)
			}
		}
		fields := new(Fields)
		err := json.Unmarshal(raw, fields)
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			field := mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:]
			return fmt.Errorf("the field %q cannot be a JSON %s", field, mistyped.Value)
		}
		if err != nil {
			return err
		}
		return handle(v, ctx, fields)
	}}
}

// mayWait handles a message that may wait for a person or a server, so nothing may queue behind it.
func mayWait[Fields any](handle func(*View, context.Context, *Fields) error) handler {
	h := inOrder(handle)
	h.mayWait = true
	return h
}

// MessageTypes lists the messages that [View.Handle] takes.
func MessageTypes() []string { return slices.Sorted(maps.Keys(handlers)) }

// MayWait reports whether the message can wait for a person or a server. The
// others must be handled in the order in which they were sent.
func (m *ViewMessage) MayWait() bool { return handlers[m.Type].mayWait }

// Handle returns once the message is applied and saved.
func (v *View) Handle(ctx context.Context, m *ViewMessage) error {
	h, known := handlers[m.Type]
	if !known {
		return fmt.Errorf("unknown webview message type %.100q", m.Type)
	}
	return h.run(v, ctx, m.raw)
}
