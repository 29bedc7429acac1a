// Package rules reads an entry's "rules" and judges calls by their arguments.
//
// A test has three outcomes. What cannot be judged is in doubt, and doubt makes
// a deny or an ask apply but never an allow. The package reads the file system
// only to follow links. It knows nothing of servers, pins or questions.
package rules

import (
	"bytes"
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
	Number int    // its place in its list, from 1
	From   string // the entry that it was inherited from, if any
	Tool   string
	Action Action
	Reason string
	JSON   json.RawMessage

	when, unless []condition
}

// A condition is one test of one argument.
type condition struct {
	argument, test string
	operand        *value
}

// everyString is the argument that stands for all strings at any depth.
const everyString = "*"

// remarks are fields in which people keep notes.
var remarks = []string{"comment", "$comment", "//", "description", "name"}

// Parse reads a list of rules from standard JSON. Nothing is an empty list.
func Parse(list []byte) ([]Rule, error) {
	var all []Rule
	for text := range rawjson.Items(list) {
		r := Rule{Number: len(all) + 1, JSON: text}
		if err := r.read(parseValue(text)); err != nil {
			return nil, fmt.Errorf(`rule %d of "rules": %w`, r.Number, err)
		}
		all = append(all, r)
	}
	return all, nil
}

func (r *Rule) read(v *value) (err error) {
	if v.kind != object {
		return errors.New(`it must be an object, such as {"tool": "delete_*", "action": "deny"}`)
	}
	if err := v.checkDistinct(); err != nil {
		return err
	}
	texts := map[string]*string{"tool": &r.Tool, "action": (*string)(&r.Action), "reason": &r.Reason}
	for i, name := range v.names {
		switch field := v.items[i]; {
		case name == "when":
			r.when, err = readConditions(name, field)
		case name == "unless":
			if r.unless, err = readConditions(name, field); err == nil && len(r.unless) == 0 {
				err = errors.New(`an empty "unless" would switch the rule off: remove it`)
			}
		case texts[name] != nil && field.kind == text:
			*texts[name] = field.text
		case texts[name] != nil:
			err = fmt.Errorf("%q must be text in double quotes", name)
		case !slices.Contains(remarks, name):
			err = fmt.Errorf(`unknown field %.60q: a rule has "tool", "when", "unless", "action" and "reason"`, name)
		}
		if err != nil {
			return err
		}
	}
	if _, err := path.Match(r.Tool, ""); err != nil || r.Tool == "" || r.Tool != strings.TrimSpace(r.Tool) {
		return errors.New(`"tool" must be a tool's name, or a pattern such as "read_*" or "*"`)
	}
	if r.Action.strictness() < 0 {
		return errors.New(`"action" must be "allow", "ask" or "deny"`)
	}
	return nil
}

func readConditions(field string, v *value) (all []condition, err error) {
	malformed := fmt.Errorf(`%q must give tests for arguments, such as {"path": {"under": "${workspaceFolder}"}}`, field)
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
		if argument != everyString && (strings.Contains(argument, "*") || slices.Contains(strings.Split(argument, "."), "")) {
			return nil, fmt.Errorf(`%.60q in %q is not an argument's name, names joined by dots, or "*"`, argument, field)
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

// Covers reports whether the rule is about a tool.
func (r *Rule) Covers(tool string) bool {
	// A tool's name is no path, so * must also match a slash.
	plain := func(name string) string { return strings.ReplaceAll(name, "/", "\x00") }
	matched, _ := path.Match(plain(r.Tool), plain(tool))
	return matched || r.Tool == tool
}

// Conditions says for a person when the rule applies, and is empty for always.
func (r *Rule) Conditions() string {
	var clauses []string
	for i, conditions := range [][]condition{r.when, r.unless} {
		var tests []string
		for _, c := range conditions {
			tests = append(tests, c.String())
		}
		if len(tests) > 0 {
			clauses = append(clauses, []string{"when ", "unless "}[i]+strings.Join(tests, " and "))
		}
	}
	return strings.Join(clauses, ", ")
}

func (c condition) String() string {
	subject, verb := c.argument, c.test
	if subject == everyString {
		subject = "the text"
	}
	switch c.test {
	case "under":
		verb = "is under"
	case "host":
		verb = "has the host"
	}
	return fmt.Sprintf("%s %s %s", subject, verb, c.operand.raw)
}

// Name is how a person finds the rule, such as "rule 2".
func (r *Rule) Name() string {
	if r.From != "" {
		return fmt.Sprintf("rule %d of %s", r.Number, r.From)
	}
	return fmt.Sprintf("rule %d", r.Number)
}

// String gives the rule's name and what it says.
func (r *Rule) String() string { return strings.TrimSpace(r.Brief() + " " + r.Conditions()) }

// Brief is String without the tests, whose text is not for a log or a model.
func (r *Rule) Brief() string { return fmt.Sprintf("%s: %s %s", r.Name(), r.Action, r.Tool) }

// Mention reports whether any of the rules has that text in it.
func Mention(all []Rule, text string) bool {
	return slices.ContainsFunc(all, func(r Rule) bool { return bytes.Contains(r.JSON, []byte(text)) })
}

// Guards returns the deny and ask rules, for an entry that takes the place of from.
func Guards(all []Rule, from string) (kept []Rule) {
	for _, r := range all {
		if r.From = from; r.Action != Allow {
			kept = append(kept, r)
		}
	}
	return kept
}
