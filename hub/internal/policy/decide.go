// Package policy decides whether one prepared call may be sent, and keeps what
// that rests on: pins and the grants of tasks. It knows no server and asks nobody.
package policy

import (
	"fmt"
	"strings"

	"roo-mcp-sidecar/hub/internal/rules"
)

// Action is what becomes of a call.
type Action = rules.Action

// The actions.
const (
	Allow = rules.Allow
	Ask   = rules.Ask
	Deny  = rules.Deny
)

// ByRule is who approved a call that a rule allows.
const ByRule = "rule"

// Cause is why a call is not approved by itself.
type Cause string

// The causes of a question.
const (
	NotAllowed  Cause = "not-allowed"
	SwitchedOff Cause = "switched-off"
	Changed     Cause = "changed"
	Ruled       Cause = "rule"
)

// Facts are all that a decision rests on.
type Facts struct {
	Automatic bool   // both switches of auto-approval are on
	Resource  bool   // it is a read, and not a tool's call
	AllowedBy string // the entry's key that lets it run unasked, if any
	Change    string // how the tool differs from its pin
	Ruling    rules.Verdict
	InTask    bool
	Granted   bool // the user has approved such calls for its task

	InScript      bool
	ScriptGranted bool // the user has approved all calls of its script
}

// A Verdict is the outcome of [Decide].
type Verdict struct {
	Action Action
	By     string      // what allows it, for the audit log
	Rule   *rules.Rule // that allows, denies or asks, if any

	Cause   Cause
	Reason  string // the cause, in words
	Details string
	// What an answer may be remembered for.
	ForScript, ForTask, ForGood bool
	// Permitted says that the entry allows this very call, so that "for good" need only pin it.
	Permitted bool
}

// Decide allows or denies a call, or says what to ask.
func Decide(f Facts) Verdict {
	ask := Verdict{Action: Ask, ForTask: f.Automatic && f.InTask, ForGood: f.Automatic, Permitted: f.AllowedBy != "" || f.Ruling.Action == Allow}
	ask.ForScript = f.Automatic && f.InScript && f.Change == ""
	switch rule := f.Ruling.Rule; {
	case f.Ruling.Action == Deny:
		return Verdict{Action: Deny, Rule: rule, Reason: because("The user's rules deny this call", rule.Brief(), f.Ruling)}
	case f.Ruling.Action == Ask:
		return Verdict{Action: Ask, Rule: rule, Cause: Ruled, Reason: because("Your rules ask about each such call", rule.String(), f.Ruling), Details: f.Change}
	case f.Automatic && f.Ruling.Action == Allow && f.Change == "":
		return Verdict{Action: Allow, Rule: rule, By: ByRule}
	case f.Automatic && f.AllowedBy != "" && f.Change == "":
		return Verdict{Action: Allow, By: f.AllowedBy}
	case f.Automatic && f.Granted:
		return Verdict{Action: Allow, By: "task"}
	case ask.ForScript && f.ScriptGranted:
		return Verdict{Action: Allow, By: "script"}
	case f.Change != "":
		ask.Cause, ask.Reason, ask.Details = Changed, "This tool's definition has changed since it was always allowed.", f.Change
	case !f.Automatic:
		ask.Cause, ask.Reason = SwitchedOff, "Auto-approval is switched off, so every call asks."
	case f.Resource:
		ask.Cause, ask.Reason = NotAllowed, "Reading this server's resources is not always allowed."
	default:
		ask.Cause, ask.Reason = NotAllowed, "This tool is not always allowed."
	}
	return ask
}

func because(what, rule string, ruling rules.Verdict) string {
	// A repository's words reach no model until the user has seen them.
	if ruling.Rule.Pending && ruling.Action == Deny {
		return fmt.Sprintf("%s (%s).", what, rule)
	}
	text := fmt.Sprintf("%s (%s). %s", what, rule, ruling.Rule.Reason)
	// With *, strings that disagree are the usual case.
	if ruling.Unclear != "" && ruling.Unclear != "*" {
		text = fmt.Sprintf("%s The rule applies because %q is not clearly outside it: it needs one value of the right type, such as an absolute path or a whole URL.", strings.TrimSpace(text), ruling.Unclear)
	}
	return strings.TrimSpace(text)
}
