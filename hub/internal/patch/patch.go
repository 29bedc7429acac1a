// Package patch makes reversible edits to JSON and TOML files that other programs
// own. It keeps every byte that an edit does not concern, and a journal for undo.
package patch

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// An Edit sets or removes one member of a file, or one item of a list.
type Edit struct {
	Key    []string        `json:"key"`
	Value  json.RawMessage `json:"value,omitempty"`
	Item   bool            `json:"item,omitempty"`   // Value is an item of the list at Key
	Remove bool            `json:"remove,omitempty"` // a member is removed only if it still equals Value, if that is given
	// Owned has undo take the member out even if someone has changed it.
	Owned bool `json:"owned,omitempty"`
	// Kept has undo leave the member in a file that someone else has changed.
	Kept bool `json:"kept,omitempty"`
	// Was is the member's earlier text, or empty if there was none. Apply fills it in.
	Was string `json:"was,omitempty"`
}

// A document is a file's text in one format.
type document interface {
	// get returns a member as JSON, or nil.
	get(key []string) json.RawMessage
	// take removes a member, and returns text that restore takes.
	take(key []string) (string, error)
	restore(key []string, text string) error
	// put returns the text of the member that it has replaced.
	put(key []string, value json.RawMessage) (string, error)
	// setItem makes a list hold an item, or lack it.
	setItem(key []string, item json.RawMessage, present bool) error
	text() []byte
}

func open(path string, text []byte) (document, error) {
	if filepath.Ext(path) == ".toml" {
		return openTOML(text)
	}
	return openJSON(text)
}

// A File is a file's parsed text. Edits change it in memory only.
type File struct{ doc document }

// Parse reads text in the format that its path names.
func Parse(path string, text []byte) (File, error) {
	doc, err := open(path, text)
	return File{doc}, err
}

// Get returns a member as JSON, or nil.
func (f File) Get(key ...string) json.RawMessage { return f.doc.get(key) }

// Equal compares two JSON texts, whatever their spacing and the order of their keys.
func Equal(a, b []byte) bool {
	var x, y any
	_, _ = json.Unmarshal(a, &x), json.Unmarshal(b, &y) // a missing one is null
	return reflect.DeepEqual(x, y)
}

// Apply returns the text with the edits made, and those of them that changed something.
func Apply(path string, text []byte, edits []Edit) (_ []byte, made []Edit, err error) {
	f, err := Parse(path, text)
	if err == nil {
		made, err = f.Apply(edits...)
	}
	if len(made) == 0 {
		return text, nil, err
	}
	return f.doc.text(), made, nil
}

// Apply makes edits, and returns those that changed something.
func (f File) Apply(edits ...Edit) (made []Edit, err error) {
	doc := f.doc
	for _, e := range edits {
		switch current := doc.get(e.Key); {
		case e.Item && hasItem(current, e.Value) != e.Remove, e.Remove && current == nil:
			continue
		case e.Item:
			e.Was, err = string(current), doc.setItem(e.Key, e.Value, !e.Remove)
		case e.Remove && e.Value != nil && !Equal(current, e.Value):
			err = fmt.Errorf("%q has changed since the plan was made", strings.Join(e.Key, "."))
		case e.Remove:
			e.Value = nil
			e.Was, err = doc.take(e.Key)
		case Equal(current, e.Value):
			continue
		default:
			e.Was, err = doc.put(e.Key, e.Value)
		}
		if err != nil {
			return nil, err
		}
		made = append(made, e)
	}
	return made, nil
}

func hasItem(list, item json.RawMessage) bool {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items) // what is no list has no items
	return slices.ContainsFunc(items, func(other json.RawMessage) bool { return Equal(other, item) })
}

// revert undoes edits, last first, and keeps whatever someone has changed since.
func revert(path string, text []byte, edits []Edit) ([]byte, error) {
	doc, err := open(path, text)
	for i := len(edits) - 1; i >= 0 && err == nil; i-- {
		switch e, current := edits[i], doc.get(edits[i].Key); {
		case e.Kept:
		case e.Item:
			if hasItem(current, e.Value) != e.Remove {
				err = doc.setItem(e.Key, e.Value, e.Remove)
			}
			if e.Was == "" && string(doc.get(e.Key)) == "[]" {
				_, err = doc.take(e.Key)
			}
		case e.Remove && current == nil:
			err = doc.restore(e.Key, e.Was)
		case !e.Remove && current != nil && (e.Owned || Equal(current, e.Value)):
			if _, err = doc.take(e.Key); err == nil && e.Was != "" {
				err = doc.restore(e.Key, e.Was)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return doc.text(), nil
}
