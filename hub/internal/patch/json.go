package patch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

type jsonDocument struct {
	root   hujson.ObjectMember
	layout jsonc.Layout
}

func openJSON(text []byte) (document, error) {
	root, err := jsonc.ParseTree(bytes.Clone(text))
	if err != nil {
		return nil, err
	}
	d := &jsonDocument{hujson.ObjectMember{Value: root}, jsonc.LayoutOf(text, root)}
	if root.Value == nil {
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = slices.Concat(text, []byte(d.layout.EOL))
		}
		d.root.Value = hujson.Value{BeforeExtra: text, Value: &hujson.Object{}, AfterExtra: []byte(d.layout.EOL + "\n")}
	} else if jsonc.Kind(root) != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	return d, nil
}

func (d *jsonDocument) text() []byte {
	packed := d.root.Value.Pack()
	return packed[:len(packed)-1] // the line feed that jsonc.Parse added
}

func standard(v hujson.Value) json.RawMessage {
	v = v.Clone()
	v.Minimize()
	return v.Pack()
}

func (d *jsonDocument) get(key []string) json.RawMessage {
	if member := jsonc.At(d.root.Value, key...); member != nil {
		return standard(member.Value)
	}
	return nil
}

func (d *jsonDocument) written(key []string) string {
	if member := jsonc.At(d.root.Value, key...); member != nil {
		return hujson.Value{Value: member.Value.Value}.String()
	}
	return ""
}

func (d *jsonDocument) take(key []string) (string, error) {
	was, parent := d.written(key), cmp.Or(jsonc.At(d.root.Value, key[:len(key)-1]...), &d.root)
	jsonc.RemoveMembers(parent.Value.Value.(*hujson.Object), key[len(key)-1])
	return was, nil
}

func (d *jsonDocument) set(key []string, value hujson.ValueTrimmed) error {
	for depth := 1; depth < len(key); depth++ {
		member := jsonc.At(d.root.Value, key[:depth]...)
		if member != nil && !strings.ContainsRune("{n", rune(jsonc.Kind(member.Value))) {
			return fmt.Errorf("%q is not an object", strings.Join(key[:depth], "."))
		}
	}
	d.layout.Set(d.root, key, value)
	return nil
}

func (d *jsonDocument) restore(key []string, text string) error {
	value, err := hujson.Parse([]byte(text))
	if err != nil {
		return err
	}
	return d.set(key, value.Value)
}

func (d *jsonDocument) put(key []string, raw json.RawMessage) (string, error) {
	was := d.written(key)
	value, err := d.layout.Format(raw, d.layout.LeadAt(len(key)))
	if err != nil {
		return "", err
	}
	return was, d.set(key, value)
}

func (d *jsonDocument) setItem(key []string, item json.RawMessage, present bool) error {
	if Equal(d.get(key), nil) {
		if err := d.set(key, &hujson.Array{}); err != nil {
			return err
		}
	}
	member := jsonc.At(d.root.Value, key...)
	list, isList := member.Value.Value.(*hujson.Array)
	value, err := hujson.Parse(slices.Clone(item))
	switch {
	case err != nil || !isList:
		return cmp.Or(err, fmt.Errorf("%q is not a list", strings.Join(key, ".")))
	case present:
		d.layout.OpenList(*member)
		d.layout.AppendElement(list, value.Value)
		return nil
	}
	const marker = "\x00removed"
	for i := range list.Elements {
		if Equal(standard(list.Elements[i]), item) {
			list.Elements[i].Value = hujson.String(marker)
		}
	}
	jsonc.RemoveElements(list, marker)
	return nil
}
