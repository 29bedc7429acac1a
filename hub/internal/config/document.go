package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

// Document is a file that is being edited. It keeps every byte that an edit
// does not concern.
type Document struct {
	path     string
	original []byte
	root     hujson.Value
	layout   jsonc.Layout
	entries  map[string]hujson.ObjectMember // the one that counts, by name

	changed, removed bool
}

func newDocument(path string, raw, text []byte, root hujson.Value) *Document {
	d := &Document{
		path:     path,
		original: raw,
		root:     root,
		layout:   jsonc.LayoutOf(text, root),
		entries:  map[string]hujson.ObjectMember{},
	}
	if root.Value == nil {
		d.root = hujson.Value{BeforeExtra: text, Value: &hujson.Object{}, AfterExtra: []byte(d.layout.EOL + "\n")}
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			d.root.BeforeExtra = slices.Concat(text, []byte(d.layout.EOL))
		}
		d.section()
	}
	for _, section := range d.sections() {
		for _, member := range jsonc.Members(section.Value) {
			d.entries[jsonc.Text(member.Name)] = member
		}
	}
	return d
}

// Bytes is the text as it would be saved.
func (d *Document) Bytes() []byte {
	packed := d.root.Pack()
	return packed[:len(packed)-1] // the line feed that jsonc.Parse added
}

// File is what [Load] would return if the document were saved now.
func (d *Document) File() File {
	file, _ := parse(d.path, d.Bytes())
	return file
}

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
		d.layout.AppendMember(hujson.ObjectMember{Value: d.root}, SectionKeys[0], &hujson.Object{})
	}
	sections := d.sections()
	last := sections[len(sections)-1]
	if jsonc.Kind(last.Value) == 'n' {
		last.Value.Value = &hujson.Object{}
	}
	return *last
}

func (d *Document) errNoServer(name string) error {
	return fmt.Errorf("%s has no server named %q", d.path, name)
}

func (d *Document) entry(name string) (hujson.ObjectMember, error) {
	entry, found := d.entries[name]
	if !found {
		return entry, d.errNoServer(name)
	}
	if jsonc.Kind(entry.Value) != '{' {
		return entry, fmt.Errorf("the entry %q in %s is not an object: fix it in the file", name, d.path)
	}
	return entry, nil
}

// Set gives a field of an entry a value.
func (d *Document) Set(name, field string, value any) error {
	entry, err := d.entry(name)
	if err != nil {
		return err
	}
	if list, ok := value.([]string); ok && list == nil {
		value = []string{}
	}
	text, err := jsonc.Marshal(value)
	if err != nil {
		return err
	}
	tree, err := hujson.Parse(text)
	if err != nil {
		return err
	}
	if list, ok := tree.Value.(*hujson.Array); ok {
		for i := 1; i < len(list.Elements); i++ {
			list.Elements[i].BeforeExtra = []byte(" ")
		}
	}
	if member := jsonc.Member(entry.Value, field); member != nil {
		member.Value.Value = tree.Value
	} else {
		d.layout.AppendMember(entry, field, tree.Value)
	}
	d.changed = true
	return nil
}

// Unset takes a field out of an entry.
func (d *Document) Unset(name, field string) error {
	entry, err := d.entry(name)
	d.changed = err == nil && jsonc.Take(entry.Value, field).Value != nil || d.changed
	return err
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
	d.changed = true
	return nil
}

// Add appends an entry. It fails if the name is taken.
func (d *Document) Add(name string, entry json.RawMessage) error {
	if _, taken := d.entries[name]; taken {
		return fmt.Errorf("%s has a server named %q already: choose another name", d.path, name)
	}
	section := d.section()
	lead := d.layout.MemberLead(section)
	value, err := d.layout.Format(entry, lead)
	if err != nil {
		return fmt.Errorf("the entry %q: %w", name, err)
	}
	d.entries[name] = d.layout.AppendMember(section, name, value)
	d.changed = true
	return nil
}

// Remove deletes an entry, with any duplicates that would take its place.
// Comments around it stay.
func (d *Document) Remove(name string) error {
	if _, found := d.entries[name]; !found {
		return d.errNoServer(name)
	}
	for _, section := range d.sections() {
		if object, ok := section.Value.Value.(*hujson.Object); ok {
			jsonc.RemoveMembers(object, name)
		}
	}
	delete(d.entries, name)
	d.changed, d.removed = true, true
	return nil
}

// SetPath gives a value to a member within an entry, such as sandbox.network. A nil value removes it.
func (d *Document) SetPath(name string, path []string, value json.RawMessage) error {
	entry, err := d.entry(name)
	if err != nil {
		return err
	}
	d.changed = true
	if value == nil {
		if parent := cmp.Or(jsonc.At(entry.Value, path[:len(path)-1]...), &entry); jsonc.Kind(parent.Value) == '{' {
			jsonc.RemoveMembers(parent.Value.Value.(*hujson.Object), path[len(path)-1])
		}
		return nil
	}
	tree, err := hujson.Parse(value)
	if err == nil {
		d.layout.Set(entry, path, tree.Value)
	}
	return err
}
