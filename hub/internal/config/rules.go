package config

import (
	"bytes"
	"encoding/json"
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
		r.refuse("Mend %v.", err)
	}
	return text
}

func minimized(v hujson.Value) []byte {
	v = v.Clone()
	v.Minimize()
	return v.Pack()
}

// AddRule appends a rule to an entry's, unless another window already has.
func (d *Document) AddRule(name string, rule json.RawMessage) error {
	entry, err := d.entry(name)
	if err != nil {
		return err
	}
	if jsonc.Kind(jsonc.Field(entry.Value, "rules")) == 'n' {
		if err := d.Set(name, "rules", []string{}); err != nil {
			return err
		}
	}
	list, isList := jsonc.Field(entry.Value, "rules").Value.(*hujson.Array)
	added, err := hujson.Parse(rule)
	if !isList || err != nil {
		return fmt.Errorf(`mend "rules" of the entry %q in %s first`, name, d.path)
	}
	d.layout.OpenList(*jsonc.Member(entry.Value, "rules")) // so that each rule gets a line
	if !slices.ContainsFunc(list.Elements, func(v hujson.Value) bool { return bytes.Equal(minimized(v), rule) }) {
		d.layout.AppendElement(list, added.Value)
		d.changed = true
	}
	return nil
}

// KeepGuards gives entry, which takes the place of s, its deny and ask rules and its sandbox.
func (s Server) KeepGuards(entry json.RawMessage) (json.RawMessage, error) {
	if s.Guarded && s.Invalid != "" {
		return nil, fmt.Errorf("the entry %q has rules or a sandbox to keep, but is invalid, so the user must mend it first: %s", s.Name, s.Invalid)
	}
	tree, err := hujson.Parse(slices.Clone(entry))
	if err != nil {
		return nil, err
	}
	var kept []json.RawMessage
	all, _ := rules.Parse(s.Entry.Rules) // malformed ones make it invalid
	for _, rule := range rules.Guards(all, "") {
		kept = append(kept, rule.JSON)
	}
	if len(kept) > 0 {
		jsonc.Put(tree, "rules", kept)
	}
	if s.Entry.Sandbox != nil {
		jsonc.Put(tree, "sandbox", s.Entry.Sandbox)
	}
	return tree.Pack(), nil
}

// ruleShape and testsShape describe a rule to an editor.
type ruleShape struct {
	Tool   string                `json:"tool" jsonschema_description:"A tool's name, or a pattern such as read_* or *."`
	When   map[string]testsShape `json:"when,omitempty" jsonschema_description:"Tests that must all pass, by argument. Dots lead to nested ones, and * is every string."`
	Unless map[string]testsShape `json:"unless,omitempty" jsonschema_description:"The rule does not apply if all of these pass."`
	Action string                `json:"action" jsonschema:"enum=allow,enum=ask,enum=deny" jsonschema_description:"deny beats ask, and ask beats allow, whatever their order."`
	Reason string                `json:"reason,omitempty" jsonschema_description:"Shown in the question, and told to the model with a denial."`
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
