// Package rules parses rules and judges calls by their arguments.
//
// A test passes, fails or has an unknown outcome. The package fails closed: an
// unknown outcome makes a deny or an ask apply, but never an allow. It reads the
// file system only to follow links, and knows nothing of sessions or prompts.
package rules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/rawjson"
)

// Action is what a rule does to the calls that it applies to.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// strictness is -1 for no action.
func (a Action) strictness() int { return slices.Index([]Action{Allow, Ask, Deny}, a) }

// Rule is one rule as it is written, so it holds no variable's value.
type Rule struct {
	Server string // a pattern; empty stands for every server
	Agent  string // empty stands for every client
	Tool   string
	Action Action
	Reason string
	JSON   json.RawMessage
	Origin

	when, unless []condition
	only         *value // the arguments that a call may have; nil for any
}

// Origin says where a rule is written.
type Origin struct {
	Number int // from 1; 0 for one that stands in for an unreadable file, or for an agent's own setting
	Layer  string
	Path   string
	Line   int
	Entry  string // the entry that holds it; empty at the top of a file
	Folder string // the project that its file belongs to, if any
	// Pending marks a project's rule that the user has not consented to. If it
	// allows, it does not apply. If it restricts, none of its text reaches a model.
	Pending bool
}

// A condition is one test of one argument.
type condition struct {
	argument, test string
	operand        *value
}

// everyString is the argument that stands for all strings at any depth.
const everyString = "*"

// commentFields are fields in which people keep notes.
var commentFields = []string{"comment", "$comment", "//", "description", "name"}

// Parse reads a list of rules from standard JSON. Nothing is an empty list.
func Parse(list []byte) ([]Rule, error) {
	var all []Rule
	for text := range rawjson.Items(list) {
		r, err := ParseOne(text)
		r.Number = len(all) + 1
		if err != nil {
			return nil, fmt.Errorf(`rule %d of "rules": %w`, r.Number, err)
		}
		all = append(all, r)
	}
	return all, nil
}

// ParseOne reads a rule from standard JSON.
func ParseOne(text []byte) (Rule, error) {
	r := Rule{JSON: text}
	err := r.read(parseValue(text))
	return r, err
}

func (r *Rule) read(v *value) (err error) {
	if v.kind != object {
		return errors.New(`it must be an object, such as {"tool": "delete_*", "action": "deny"}`)
	}
	if err := v.checkDistinct(); err != nil {
		return err
	}
	texts := map[string]*string{
		"server": &r.Server, "agent": &r.Agent, "tool": &r.Tool, "action": (*string)(&r.Action), "reason": &r.Reason,
	}
	for i, name := range v.names {
		switch field := v.items[i]; {
		case name == "when":
			r.when, err = readConditions(name, field)
		case name == "unless":
			r.unless, err = readConditions(name, field)
			if err == nil && len(r.unless) == 0 {
				err = errors.New(`an empty "unless" would switch the rule off: remove it`)
			}
		case name == "only":
			r.only = field
		case texts[name] != nil && field.kind == text:
			*texts[name] = field.text
		case texts[name] != nil:
			err = fmt.Errorf("%q must be text in double quotes", name)
		case !slices.Contains(commentFields, name):
			err = fmt.Errorf(`unknown field %.60q: a rule has "server", "agent", "tool", "when", "unless", "only", `+
				`"action" and "reason"`, name)
		}
		if err != nil {
			return err
		}
	}
	isNotText := func(item *value) bool { return item.kind != text }
	switch {
	case !isPattern(r.Tool):
		return errors.New(`"tool" must be a tool's name, or a pattern such as "read_*" or "*"`)
	case v.member("server") != nil && !isPattern(r.Server):
		return errors.New(`"server" must be a server's name, or a pattern such as "db*" or "*"`)
	case v.member("agent") != nil && (r.Agent == "" || strings.ContainsAny(r.Agent, "*?")):
		return errors.New(`"agent" must be one agent's name, such as "codex": leave it out for all agents`)
	case r.Action.strictness() < 0:
		return errors.New(`"action" must be "allow", "ask" or "deny"`)
	case r.only != nil && (r.Action != Allow || r.only.kind != list || slices.ContainsFunc(r.only.items, isNotText)):
		return errors.New(`"only" belongs in an "allow" rule, and lists the names of arguments, such as ["path"]`)
	}
	return nil
}

func isPattern(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err == nil && pattern != "" && pattern == strings.TrimSpace(pattern)
}

func readConditions(field string, v *value) (all []condition, err error) {
	malformed := fmt.Errorf(`%q must give tests for arguments, such as {"path": {"under": "~/notes"}}`, field)
	if v.kind != object {
		return nil, malformed
	}
	if err := v.checkDistinct(); err != nil {
		return nil, err
	}
	for i, argument := range v.names {
		tests := v.items[i]
		if len(tests.names) == 0 {
			return nil, malformed
		}
		isName := !strings.Contains(argument, "*") && !slices.Contains(strings.Split(argument, "."), "")
		if !isName && argument != everyString {
			return nil, fmt.Errorf(`%.60q in %q is not an argument's name, a dotted name or "*"`, argument, field)
		}
		if err := tests.checkDistinct(); err != nil {
			return nil, err
		}
		for j, test := range tests.names {
			c := condition{argument, test, tests.items[j]}
			if err := c.check(); err != nil {
				return nil, fmt.Errorf("in the test of %.60q, %w", argument, err)
			}
			all = append(all, c)
		}
	}
	return all, nil
}

// Unconditional reports whether the rule applies whatever the arguments are.
func (r *Rule) Unconditional() bool { return len(r.when)+len(r.unless) == 0 && r.only == nil }

// Covers reports whether the rule is about a tool.
func (r *Rule) Covers(tool string) bool { return matchName(r.Tool, tool) }

// CoversServer reports whether the rule is about the server of that name.
func (r *Rule) CoversServer(name string) bool {
	return r.Entry == name || r.Entry == "" && matchName(r.Servers(), name)
}

// Servers is the name or pattern of the servers that the rule is about.
func (r *Rule) Servers() string { return cmp.Or(r.Entry, r.Server, "*") }

func matchName(pattern, name string) bool {
	// A name is no path, so * must also match a slash.
	plain := func(name string) string { return strings.ReplaceAll(name, "/", "\x00") }
	matched, _ := path.Match(plain(pattern), plain(name))
	return matched || pattern == name
}

// Includes reports whether r plainly applies to every call that other applies
// to, and is at least as strict. An allow is included only by an allow.
func (r *Rule) Includes(other *Rule) bool {
	includes := func(pattern, inner string) bool {
		return pattern == "*" || pattern == inner || !globChars.MatchString(inner) && matchName(pattern, inner)
	}
	sameTest := func(a, b condition) bool {
		return a.argument == b.argument && a.test == b.test && bytes.Equal(a.operand.raw, b.operand.raw)
	}
	sameTests := slices.EqualFunc(r.when, other.when, sameTest) && slices.EqualFunc(r.unless, other.unless, sameTest) &&
		r.Conditions() == other.Conditions() // which has "only" too
	asStrict := r.Action == other.Action || r.Action == Deny && other.Action == Ask
	itsServers := (r.Entry == "" || r.Entry == other.Servers()) && includes(r.Servers(), other.Servers())
	itsAgent := r.Agent == "" || r.Agent == other.Agent
	return asStrict && itsServers && itsAgent && includes(r.Tool, other.Tool) && (r.Unconditional() || sameTests)
}

// Mention reports whether any of the rules has that text in it.
func Mention(all []Rule, text string) bool {
	return slices.ContainsFunc(all, func(r Rule) bool { return bytes.Contains(r.JSON, []byte(text)) })
}

// Restrictions returns the deny and ask rules.
func Restrictions(all []Rule) []Rule {
	return slices.DeleteFunc(slices.Clone(all), func(r Rule) bool { return r.Action == Allow })
}
