package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/invopop/jsonschema"
	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/rules"
)

// rules reads the list as compact JSON, so that comments and layout do not
// count for consent. An empty list is none.
func (r *reader) rules(v hujson.Value) json.RawMessage {
	list, isList := v.Value.(*hujson.Array)
	if !isList {
		r.refuse(`"rules" must be a list, such as [{"tool": "delete_*", "action": "deny"}].`)
	}
	if !isList || len(list.Elements) == 0 {
		return nil
	}
	text := minimized(v)
	if _, err := rules.Parse(text); err != nil {
		r.refuse("Fix %v.", err)
	}
	return text
}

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
	if _, err := rules.Parse(slices.Concat([]byte("["), rule, []byte("]"))); err != nil {
		return errors.Unwrap(err) // without its number in that list
	}
	added, err := hujson.Parse(rule)
	if err != nil {
		return err
	}
	if member := jsonc.Member(owner.Value, rulesKey); member == nil {
		d.layout.AppendMember(owner, rulesKey, &hujson.Array{})
	} else if jsonc.Kind(member.Value) == 'n' {
		member.Value.Value = &hujson.Array{}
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

// KeepGuards gives entry, which takes the place of s, its restrictions and its sandbox.
func (s Server) KeepGuards(entry json.RawMessage) (json.RawMessage, error) {
	if s.Guarded && s.Invalid != "" {
		return nil, fmt.Errorf(
			"the entry %q has rules or a sandbox to keep, but is invalid, so the user must fix it first: %s",
			s.Name,
			s.Invalid,
		)
	}
	tree, err := hujson.Parse(slices.Clone(entry))
	if err != nil {
		return nil, err
	}
	var kept []json.RawMessage
	all, _ := rules.Parse(s.Entry.Rules) // malformed ones make it invalid
	for _, rule := range rules.Restrictions(all) {
		kept = append(kept, rule.JSON)
	}
	if len(kept) > 0 {
		jsonc.Put(tree, "rules", kept)
	}
	if len(s.Entry.DisabledTools) > 0 {
		jsonc.Put(tree, "disabledTools", s.Entry.DisabledTools)
	}
	if s.Entry.EnabledTools != nil {
		jsonc.Put(tree, "enabledTools", s.Entry.EnabledTools)
	}
	if s.Entry.Sandbox != nil {
		jsonc.Put(tree, "sandbox", s.Entry.Sandbox)
	}
	return tree.Pack(), nil
}

// ruleShape and testsShape describe a rule to an editor.
type ruleShape struct {
	Server string                `json:"server,omitempty" jsonschema_description:"In a top-level rule, a server's name or a pattern such as db*. The default is *."`
	Agent  string                `json:"agent,omitempty" jsonschema_description:"The rule applies only to the gateway with this --agent name."`
	Tool   string                `json:"tool" jsonschema_description:"A tool's name, or a pattern such as read_* or *."`
	When   map[string]testsShape `json:"when,omitempty" jsonschema_description:"Tests that must all pass, by argument. Dots lead to nested ones, and * is every string."`
	Unless map[string]testsShape `json:"unless,omitempty" jsonschema_description:"The rule does not apply if all of these pass."`
	Only   []string              `json:"only,omitempty" jsonschema_description:"An allow rule applies only if the call has no arguments but these."`
	Action string                `json:"action" jsonschema:"enum=allow,enum=ask,enum=deny" jsonschema_description:"deny beats ask, and ask beats allow, whatever their order."`
	Reason string                `json:"reason,omitempty" jsonschema_description:"Shown in the prompt, and told to the model with a denial."`
}

type testsShape struct {
	Equals   any    `json:"equals,omitempty" jsonschema_description:"This JSON value."`
	Matches  string `json:"matches,omitempty" jsonschema_description:"A regular expression (RE2) for the whole text."`
	Contains string `json:"contains,omitempty" jsonschema_description:"This text, in any letter case."`
	Under    string `json:"under,omitempty" jsonschema_description:"A path in this folder, after .. and symbolic links."`
	Host     string `json:"host,omitempty" jsonschema_description:"A URL with this host, or with one below *.example.com."`
}

func describeRules(field *jsonschema.Schema) {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true}
	field.Type, field.Items = "array", reflector.Reflect(ruleShape{})
	field.Items.Version = ""
}
