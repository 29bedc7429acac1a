package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/prompt/rawjson"
)

// Document is a file that is being edited. It keeps every byte that an edit
// does not concern.
type Document struct {
	path     string
	original []byte
	root     hujson.Value
	layout   jsonc.Layout
	removed  bool // an entry or a rule, so the file needs a backup
}

func newDocument(path string, raw, text []byte, root hujson.Value) *Document {
	d := &Document{path: path, original: raw, root: root, layout: jsonc.LayoutOf(text, root)}
	if root.Value == nil {
		d.root = hujson.Value{BeforeExtra: text, Value: &hujson.Object{}, AfterExtra: []byte(d.layout.EOL + "\n")}
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			d.root.BeforeExtra = slices.Concat(text, []byte(d.layout.EOL))
		}
		d.section()
	}
	return d
}

// Bytes is the text as it would be saved.
func (d *Document) Bytes() []byte {
	packed := d.root.Pack()
	return packed[:len(packed)-1] // the line feed that jsonc.Parse added
}

// File is what [Load] would return if the document were saved now.
func (d *Document) File() File { return Parse(d.path, d.Bytes()) }

func (d *Document) sections() (sections []*hujson.ObjectMember) {
	members := jsonc.Members(d.root)
	for i := range members {
		if slices.Contains(SectionKeys, jsonc.Text(members[i].Name)) {
			sections = append(sections, &members[i])
		}
	}
	return sections
}

// section returns the object that new entries go into, which it creates if need be.
func (d *Document) section() hujson.ObjectMember {
	if len(d.sections()) == 0 {
		d.layout.AppendMember(hujson.ObjectMember{Value: d.root}, ServersKey, &hujson.Object{})
	}
	sections := d.sections()
	last := sections[len(sections)-1]
	if jsonc.Kind(last.Value) == 'n' {
		last.Value.Value = &hujson.Object{}
	}
	return *last
}

// find returns the entry of that name that counts, which is the last.
func (d *Document) find(name string) (hujson.ObjectMember, error) {
	for _, section := range slices.Backward(d.sections()) {
		if entry := jsonc.Member(section.Value, name); entry != nil {
			return *entry, nil
		}
	}
	return hujson.ObjectMember{}, fmt.Errorf("%s has no server named %q", d.path, name)
}

// entry is find for an entry whose fields are to be edited.
func (d *Document) entry(name string) (hujson.ObjectMember, error) {
	entry, err := d.find(name)
	if err == nil && jsonc.Kind(entry.Value) != '{' {
		err = fmt.Errorf("the entry %q in %s is not an object: fix it in the file", name, d.path)
	}
	return entry, err
}

// Set gives a field of an entry a value.
func (d *Document) Set(name, field string, value any) error {
	if list, ok := value.([]string); ok && list == nil {
		value = []string{}
	}
	text, err := jsonc.Marshal(value)
	if err != nil {
		return err
	}
	if items := slices.Collect(rawjson.Items(text)); len(items) > 1 {
		text = fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(", ")))
	}
	return d.SetPath(name, []string{field}, text)
}

// Unset takes a field out of an entry.
func (d *Document) Unset(name, field string) error { return d.SetPath(name, []string{field}, nil) }

// SetPath gives a value to a member within an entry, such as sandbox.network. A nil value removes it.
func (d *Document) SetPath(name string, path []string, value json.RawMessage) error {
	entry, err := d.entry(name)
	if err != nil {
		return err
	}
	if value == nil {
		parent := entry.Value
		for _, field := range path[:len(path)-1] {
			parent = jsonc.Field(parent, field)
		}
		jsonc.Take(parent, path[len(path)-1])
		return nil
	}
	tree, err := hujson.Parse(value)
	if err != nil {
		return err
	}
	d.layout.Set(entry, path, tree.Value)
	return nil
}

// SetListed puts item into a list of an entry, or takes it out.
func (d *Document) SetListed(name, field, item string, present bool) error {
	entry, err := d.entry(name)
	if err != nil {
		return err
	}
	value := jsonc.Field(entry.Value, field)
	var r reader
	var items []string
	if jsonc.Kind(value) != 'n' {
		items = r.list(field, value)
	}
	if r.problem != "" {
		return fmt.Errorf("fix the entry %q in %s first: %s", name, d.path, r.problem)
	}
	if slices.Contains(items, item) == present {
		return nil
	}
	list, isList := value.Value.(*hujson.Array)
	switch {
	case !isList && present:
		return d.Set(name, field, append(items, item))
	case !isList:
		return d.Set(name, field, []string{})
	case present:
		d.layout.AppendElement(list, hujson.String(item))
	default:
		jsonc.RemoveElements(list, item)
	}
	return nil
}

// Add appends an entry. It fails if the name is taken.
func (d *Document) Add(name string, entry json.RawMessage) error {
	if _, err := d.find(name); err == nil {
		return fmt.Errorf("%s has a server named %q already: choose another name", d.path, name)
	}
	section := d.section()
	value, err := d.layout.Format(entry, d.layout.MemberLead(section))
	if err != nil {
		return fmt.Errorf("the entry %q: %w", name, err)
	}
	d.layout.AppendMember(section, name, value)
	return nil
}

// Remove deletes an entry, with any duplicates that would take its place.
// Comments around it stay.
func (d *Document) Remove(name string) error {
	if _, err := d.find(name); err != nil {
		return err
	}
	for _, section := range d.sections() {
		jsonc.Take(section.Value, name)
	}
	d.removed = true
	return nil
}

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

func (d *Document) swap(name string, content hujson.Object) (earlier hujson.Object, err error) {
	entry, err := d.entry(name)
	if err != nil {
		return earlier, err
	}
	object := entry.Value.Value.(*hujson.Object)
	earlier, *object = *object, content
	return earlier, nil
}

// Relaunch gives an entry the launch and the origin of e, and leaves alone each
// field that is so already.
func (d *Document) Relaunch(name string, e Entry) error {
	current, err := d.entry(name)
	if err != nil {
		return err
	}
	before, after := jsonc.Compact(ReadEntry(current.Value)), jsonc.Compact(e)
	for _, field := range []string{"command", "args", "env", "url", "headers", "registry"} {
		if value := rawjson.Member(after, field); value == nil {
			err = errors.Join(err, d.Unset(name, field))
		} else if !bytes.Equal(value, rawjson.Member(before, field)) {
			err = errors.Join(err, d.Set(name, field, json.RawMessage(value)))
		}
	}
	return err
}
