package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/rules"
)

func minimized(v hujson.Value) []byte {
	v = v.Clone()
	v.Minimize()
	return v.Pack()
}

// rulesOwner returns an entry, or for an empty name the whole file.
func (d *Document) rulesOwner(name string) (hujson.ObjectMember, error) {
	if name == "" {
		return hujson.ObjectMember{Value: d.root}, nil
	}
	return d.entry(name)
}

// AddRule appends a rule to an entry, or with no name to the top of the file,
// unless it is there already.
func (d *Document) AddRule(name string, rule json.RawMessage) error {
	owner, err := d.rulesOwner(name)
	if err != nil {
		return err
	}
	if _, err := rules.ParseOne(rule); err != nil {
		return err
	}
	added, err := hujson.Parse(rule)
	if err != nil {
		return err
	}
	if jsonc.Kind(jsonc.Field(owner.Value, rulesKey)) == 'n' {
		d.layout.Set(owner, []string{rulesKey}, &hujson.Array{})
	}
	member := jsonc.Member(owner.Value, rulesKey)
	list, isList := member.Value.Value.(*hujson.Array)
	if !isList {
		return fmt.Errorf(`fix "rules" of the entry %q in %s first`, name, d.path)
	}
	d.layout.OpenList(*member) // so that each rule gets a line
	if indexOfRule(list.Elements, minimized(added)) < 0 {
		d.layout.AppendElement(list, added.Value)
	}
	return nil
}

func indexOfRule(list []hujson.Value, rule []byte) int {
	return slices.IndexFunc(list, func(v hujson.Value) bool { return bytes.Equal(minimized(v), rule) })
}

// RemoveRule takes out the rule with that compact text. Comments around it stay.
func (d *Document) RemoveRule(name string, rule json.RawMessage) error {
	owner, err := d.rulesOwner(name)
	if err != nil {
		return err
	}
	list := jsonc.Field(owner.Value, rulesKey)
	i := indexOfRule(jsonc.Elements(list), rule)
	if i < 0 {
		return fmt.Errorf("%s no longer has that rule", d.path)
	}
	const marker = "removed" // which no rule can be, as each is an object
	jsonc.Elements(list)[i].Value = hujson.String(marker)
	jsonc.RemoveElements(list.Value.(*hujson.Array), marker)
	d.removed = true
	return nil
}
