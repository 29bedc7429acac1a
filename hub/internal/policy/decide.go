// Package policy decides whether one prepared call may be sent, and keeps what
// that rests on: pins and the grants of tasks. It knows no server and asks nobody.
package policy

import (
	"fmt"
	"strings"

	"roo-mcp-sidecar/hub/api"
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

// Facts are all that a decision rests on.
type Facts struct {
	Automatic bool   // both switches of auto-approval are on
	Resource  bool   // it is a read, and not a tool's call
	AllowedBy string // the entry's key that lets it run without approval, if any
	Change    string // how the tool differs from its pin
	Ruling    rules.Verdict
	// WritesMask says that its arguments hold the mask that stood for a key in an earlier result.
	WritesMask bool
	InTask     bool
	Granted    bool // the user has approved such calls for its task

	InScript      bool
	ScriptGranted bool // the user has approved all calls of its script
}

// A Verdict is the outcome of [Decide].
type Verdict struct {
	Action Action
	By     string      // what allows it, for the audit log
	Rule   *rules.Rule // that allows, denies or asks, if any

	Cause   api.ApprovalCause
	Reason  string // the cause, in words that may reach a model
	Details string // only for the person who is asked
	// What an answer may be remembered for.
	ForScript, ForTask, ForAlways bool
	// Permitted says that the entry allows this very call, so that "always" need only pin it.
	Permitted bool
}

// Decide allows or denies a call, or says what to ask.
func Decide(f Facts) Verdict {
	ask := Verdict{
		Action:    Ask,
		ForTask:   f.Automatic && f.InTask,
		ForAlways: f.Automatic,
		Permitted: f.AllowedBy != "" || f.Ruling.Action == Allow,
	}
	ask.ForScript = f.Automatic && f.InScript && f.Change == ""
	switch {
	case f.Ruling.Action == Deny:
		return Verdict{Action: Deny, Rule: f.Ruling.Rule, Reason: because("The user's rules deny this call", f.Ruling)}
	case f.WritesMask:
		const reason = "The arguments contain ***, which stood for a masked key in an earlier result. " +
			"If they are saved, that key is lost."
		return Verdict{Action: Ask, Cause: api.CauseMasked, Reason: reason, Details: f.Change}
	case f.Ruling.Action == Ask:
		return askByRule(f.Ruling, f.Change)
	case f.Automatic && f.Ruling.Action == Allow && f.Change == "":
		return Verdict{Action: Allow, Rule: f.Ruling.Rule, By: ByRule}
	case f.Automatic && f.AllowedBy != "" && f.Change == "":
		return Verdict{Action: Allow, By: f.AllowedBy}
	case f.Automatic && f.Granted:
		return Verdict{Action: Allow, By: "task"}
	case ask.ForScript && f.ScriptGranted:
		return Verdict{Action: Allow, By: "script"}
	case f.Change != "":
		ask.Cause, ask.Details = api.CauseChanged, f.Change
		ask.Reason = "This tool's definition has changed since it was always allowed."
	case !f.Automatic:
		ask.Cause, ask.Reason = api.CauseSwitchedOff, "Auto-approval is switched off, so every call needs your approval."
	case f.Resource:
		ask.Cause, ask.Reason = api.CauseNotAllowed, "Reading this server's resources needs your approval."
	default:
		ask.Cause, ask.Reason = api.CauseNotAllowed, "This tool needs your approval."
	}
	return ask
}

// askByRule words its Reason for a model too, which is told it when nobody can be asked.
func askByRule(ruling rules.Verdict, change string) Verdict {
	rule, reason := ruling.Rule, because("Your rules ask about each such call", ruling)
	if rule.Pending {
		change = strings.TrimSpace(fmt.Sprintf("%s. %s\n%s", rule, rule.Reason, change))
	}
	return Verdict{Action: Ask, Rule: rule, Cause: api.CauseRule, Reason: reason, Details: change}
}

// because says why a rule applies. A repository's words reach no model until the user has consented to them.
func because(what string, ruling rules.Verdict) string {
	rule := ruling.Rule
	text := fmt.Sprintf("%s (%s).", what, rule.ForModel())
	if rule.Pending {
		if !rule.Unconditional() {
			text += " It depends on the arguments: `roo-mcp-sidecar rule list` shows the user how."
		}
		return text
	}
	text = strings.TrimSpace(text + " " + rule.Reason)
	// With *, strings that disagree are the usual case.
	if ruling.Unclear != "" && ruling.Unclear != "*" {
		text += fmt.Sprintf(" The rule applies because %q is not clearly outside it: "+
			"it needs one value of the right type, such as an absolute path or a whole URL.", ruling.Unclear)
	}
	return text
}
