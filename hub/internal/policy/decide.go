// Package policy decides whether one prepared call may be sent, and keeps what
// that rests on: pins and the grants of tasks. It knows no server and asks nobody.
package policy

// Action is what becomes of a call.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// Cause is why a call is not approved by itself.
type Cause string

// The causes of a question.
const (
	NotAllowed  Cause = "not-allowed"
	SwitchedOff Cause = "switched-off"
	Changed     Cause = "changed"
)

// Facts are all that a decision rests on.
type Facts struct {
	Automatic bool   // both switches of auto-approval are on
	Resource  bool   // it is a read, and not a tool's call
	AllowedBy string // the entry's key that lets it run unasked, if any
	Change    string // how the tool differs from its pin
	InTask    bool
	Granted   bool // the user has approved such calls for its task
}

// A Verdict is the outcome of [Decide].
type Verdict struct {
	Action Action
	By     string // what allows it, for the audit log

	Cause   Cause
	Reason  string // the cause, in words
	Details string
	// What an answer may be remembered for.
	ForTask, ForGood bool
}

// Decide allows a call, or says what to ask.
func Decide(f Facts) Verdict {
	ask := Verdict{Action: Ask, ForTask: f.Automatic && f.InTask, ForGood: f.Automatic}
	switch {
	case f.Automatic && f.AllowedBy != "" && f.Change == "":
		return Verdict{Action: Allow, By: f.AllowedBy}
	case f.Automatic && f.Granted:
		return Verdict{Action: Allow, By: "task"}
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
