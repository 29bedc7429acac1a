package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

// Replace gives an entry new content. undo puts back what was there, byte for
// byte, in a later edit of the file.
func (d *Document) Replace(name string, entry json.RawMessage) (undo Change, err error) {
	value, err := d.layout.Format(entry, d.layout.MemberLead(d.section()))
	object, isObject := value.(*hujson.Object)
	if !isObject {
		return nil, fmt.Errorf("the entry %q is not an object: %w", name, err)
	}
	earlier, err := d.swap(name, *object)
	return func(later *Document) error {
		_, err := later.swap(name, earlier)
		return err
	}, err
}

// Relaunch gives an entry the launch and the origin of e, and leaves alone each
// field that is so already.
func (d *Document) Relaunch(name string, e Entry) error {
	current, err := d.entry(name)
	if err != nil {
		return err
	}
	var was, is map[string]json.RawMessage
	err = errors.Join(
		json.Unmarshal(jsonc.Compact(ReadEntry(current.Value)), &was),
		json.Unmarshal(jsonc.Compact(e), &is),
	)
	for _, field := range []string{"command", "args", "env", "url", "headers", "registry"} {
		if is[field] == nil {
			err = errors.Join(err, d.Unset(name, field))
		} else if !bytes.Equal(is[field], was[field]) {
			err = errors.Join(err, d.Set(name, field, is[field]))
		}
	}
	return err
}

func (d *Document) swap(name string, content hujson.Object) (earlier hujson.Object, err error) {
	entry, err := d.entry(name)
	if err != nil {
		return earlier, err
	}
	object := entry.Value.Value.(*hujson.Object)
	earlier, *object, d.changed = *object, content, true
	return earlier, nil
}
