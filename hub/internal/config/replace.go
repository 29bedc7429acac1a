package config

import (
	"encoding/json"
	"fmt"

	"github.com/tailscale/hujson"
)

// Replace gives an entry new content. undo puts back what was there, byte for
// byte, in a later edit of the file.
func (d *Document) Replace(name string, entry json.RawMessage) (undo Change, err error) {
	value, err := d.layout.format(entry, d.layout.memberLead(d.section()))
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

func (d *Document) swap(name string, content hujson.Object) (earlier hujson.Object, err error) {
	entry, err := d.entry(name)
	if err != nil {
		return earlier, err
	}
	object := entry.Value.Value.(*hujson.Object)
	earlier, *object, d.changed = *object, content, true
	return earlier, nil
}
