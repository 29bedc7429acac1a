package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	rulesKey          = "rules"
	allowedServersKey = "allowedServers"
)

// restrictingFields are all that an entry without a command or URL may have.
var restrictingFields = []string{rulesKey, "disabledTools", "enabledTools", "disabled"}

// onlyRestricts reports whether an entry has restricting fields, and no others.
func onlyRestricts(entry hujson.Value) bool {
	fields := slices.DeleteFunc(slices.Clone(jsonc.Members(entry)), func(m hujson.ObjectMember) bool {
		return isComment(jsonc.Text(m.Name))
	})
	isOther := func(m hujson.ObjectMember) bool { return !slices.Contains(restrictingFields, jsonc.Text(m.Name)) }
	return len(fields) > 0 && !slices.ContainsFunc(fields, isOther)
}

// isGuarded reports whether an entry has a restriction, or was meant to.
func isGuarded(entry hujson.Value) bool {
	return slices.ContainsFunc(jsonc.Members(entry), func(m hujson.ObjectMember) bool {
		name := jsonc.Text(m.Name)
		isEmpty := jsonc.Kind(m.Value) == '[' && len(jsonc.Elements(m.Value)) == 0
		return meantGuard(name) != "" || name == "enabledTools" || name == "disabledTools" && !isEmpty
	})
}

// readPolicy reads a top-level member that holds no servers. A restriction that
// cannot be read is an error in the whole file, since it may be about any server.
func (f *File) readPolicy(r *reader, root hujson.Value, member hujson.ObjectMember) error {
	key, own := jsonc.Text(member.Name), reader{lineEnds: r.lineEnds}
	meant := likely(key, []string{rulesKey, allowedServersKey})
	switch {
	case meant == "" || !strings.EqualFold(key[:1], meant[:1]): // "files" is no misspelling of "rules"
		if !isComment(key) && key != "$schema" {
			r.warn(member.Name, "unknown key %.60q is ignored", key)
		}
	case key != meant:
		return fmt.Errorf("%.60q would be ignored, and restrict nothing: write %q", key, meant)
	case jsonc.Member(root, key).Name.StartOffset != member.Name.StartOffset:
		return fmt.Errorf("%q is given twice, and the first would restrict nothing: join them", key)
	case jsonc.Kind(member.Value) == 'n':
	case key == rulesKey:
		f.Rules = append(f.Rules, own.parseRules(own.rulesText(member.Value), member.Value, "")...)
	default:
		f.AllowedServers = append([]string{}, own.list(key, member.Value)...)
	}
	if own.problem != "" {
		return errors.New(strings.TrimSuffix(own.problem, "."))
	}
	return nil
}

// rulesText reads the list as compact JSON, so that comments and layout do not
// count for consent. An empty list is none.
func (r *reader) rulesText(list hujson.Value) json.RawMessage {
	if jsonc.Kind(list) != '[' {
		r.refuse(`"rules" must be a list, such as [{"tool": "delete_*", "action": "deny"}].`)
	}
	if len(jsonc.Elements(list)) == 0 {
		return nil
	}
	return minimized(list)
}

// parseRules parses the rulesText of a list, and gives each rule its line.
func (r *reader) parseRules(text []byte, list hujson.Value, entry string) []rules.Rule {
	all, err := rules.Parse(text)
	if err != nil {
		r.refuse("Fix %v.", err)
	}
	for i := range all {
		all[i].Entry, all[i].Line = entry, r.line(jsonc.Elements(list)[i])
		if entry != "" && all[i].Server != "" {
			r.refuse(`Rule %d has a "server", which belongs only in the "rules" at the top of the file.`, i+1)
		}
	}
	return all
}

// KeepGuards gives entry, which takes the place of s, its restrictions and its sandbox.
func (s Server) KeepGuards(entry json.RawMessage) (json.RawMessage, error) {
	if s.Guarded && s.Invalid != "" {
		const format = "the entry %q has rules or a sandbox to keep, but is invalid, so the user must fix it first: %s"
		return nil, fmt.Errorf(format, s.Name, s.Invalid)
	}
	tree, err := hujson.Parse(slices.Clone(entry))
	if err != nil {
		return nil, err
	}
	guards := Entry{DisabledTools: s.Entry.DisabledTools, EnabledTools: s.Entry.EnabledTools, Sandbox: s.Entry.Sandbox}
	for field, value := range rawjson.Members(jsonc.Compact(guards)) {
		jsonc.Put(tree, field, json.RawMessage(value))
	}
	var kept []json.RawMessage
	for _, rule := range rules.Restrictions(s.rules) {
		kept = append(kept, rule.JSON)
	}
	if len(kept) > 0 {
		jsonc.Put(tree, rulesKey, kept)
	}
	return tree.Pack(), nil
}
