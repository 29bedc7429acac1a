package rules

import (
	"cmp"
	"fmt"
	"strings"

	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/prompt/rawjson"
)

// This file puts rules into words. They are shown as written, so never with a variable's value.

// Name is how a person finds the rule in the list of all rules, such as "rule 2".
func (r *Rule) Name() string {
	if r.Number == 0 {
		return "a rule for " + r.Path
	}
	return fmt.Sprintf("rule %d", r.Number)
}

// String gives a person the rule's name and all that it says.
func (r *Rule) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s: %s %s %s", r.Name(), r.Action, r.Tool, r.Conditions()))
}

// Brief names the rule for the activity log, without its conditions.
func (r *Rule) Brief() string {
	if r.Pending {
		return fmt.Sprintf("%s: %s, from the project", r.Name(), r.Action)
	}
	return fmt.Sprintf("%s: %s %s", r.Name(), r.Action, r.Tool)
}

// ForModel is as much of String as a model may read.
func (r *Rule) ForModel() string {
	if r.Pending {
		return r.Brief()
	}
	return strings.TrimSpace(r.Brief() + " " + r.conditions(withoutKeys))
}

// Conditions says for a person when the rule applies, and is empty for always.
func (r *Rule) Conditions() string {
	return r.conditions(func(operand *value) string { return string(operand.raw) })
}

// withoutKeys masks an operand, since a rule may name a key to keep it from being sent.
func withoutKeys(operand *value) string {
	if masked := redact.MaskKeys(operand.text); masked != operand.text {
		return string(rawjson.MustMarshal(masked))
	}
	return redact.MaskKeys(string(operand.raw))
}

var verbs = map[string]string{"under": "is under", "host": "has the host"}

func (r *Rule) conditions(show func(operand *value) string) string {
	var clauses []string
	addClause := func(word string, conditions []condition) {
		var tests []string
		for _, c := range conditions {
			subject := strings.ReplaceAll(c.argument, everyString, "the text")
			tests = append(tests, subject+" "+cmp.Or(verbs[c.test], c.test)+" "+show(c.operand))
		}
		if len(tests) > 0 {
			clauses = append(clauses, word+" "+strings.Join(tests, " and "))
		}
	}
	addClause("when", r.when)
	addClause("unless", r.unless)
	if r.only != nil {
		clauses = append(clauses, "with no arguments but "+string(r.only.raw))
	}
	return strings.Join(clauses, ", ")
}
