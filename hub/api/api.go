// Package api holds the types that the hub, the JSON-RPC protocol, the command
// line and TypeScript have in common. It imports nothing of ours. A released
// JSON name must keep working.
package api

import "fmt"

// ServerRef names one entry. With only a Name it means the entry in force.
type ServerRef struct {
	Name        string `json:"serverName"`
	Source      string `json:"source,omitempty" jsonschema:"enum=global,enum=project,enum=local,enum=inline"`
	ProjectPath string `json:"projectPath,omitempty"`
}

// Matches reports whether r, with its empty fields as wildcards, names entry.
func (r ServerRef) Matches(entry ServerRef) bool {
	return r.Name == entry.Name &&
		(r.Source == "" || r.Source == entry.Source) &&
		(r.ProjectPath == "" || r.ProjectPath == entry.ProjectPath)
}

// NotFound is the error for a ref that names no entry.
func (r ServerRef) NotFound() error {
	if r.Source != "" {
		return fmt.Errorf("there is no %s server named %q", r.Source, r.Name)
	}
	return fmt.Errorf("there is no server named %q", r.Name)
}

// State is what a server is doing, or what it waits for.
type State string

// The states of a server that may run.
const (
	StateIdle        State = "idle"
	StateConnecting  State = "connecting"
	StateConnected   State = "connected"
	StateRetrying    State = "retrying"
	StateFailed      State = "failed"
	StateNeedsSignIn State = "needs-sign-in"
	StateNeedsSecret State = "needs-secret"
)

// The states of a server that may not run.
const (
	StateDisabled     State = "disabled"
	StateOff          State = "off"
	StateInvalid      State = "invalid"
	StateBlocked      State = "blocked" // by the policy of another layer
	StateShadowed     State = "shadowed"
	StateNeedsConsent State = "needs-consent"
	StateNeedsTrust   State = "needs-trust"
)

// A Remedy is the one action that would get a server running.
type Remedy string

// The remedies.
const (
	RemedyLogin   Remedy = "login"
	RemedyConsent Remedy = "consent"
	RemedyTrust   Remedy = "trust"
	RemedySecret  Remedy = "secret"
	RemedyFixType Remedy = "fixType"
	RemedyEdit    Remedy = "edit"
	RemedyRestart Remedy = "restart"
)

// An Error says what is wrong, and apart from that what to do, so that a view
// can show a button where a terminal shows a command.
type Error struct {
	Message string `json:"message"`
	Remedy  Remedy `json:"remedy,omitempty"`
	// Command is the arguments of roo-mcp-sidecar that apply the remedy, if any do.
	Command string `json:"command,omitempty"`
}

func (e Error) Error() string {
	if e.Command == "" {
		return e.Message
	}
	return fmt.Sprintf("%s In a terminal, run `roo-mcp-sidecar %s`.", e.Message, e.Command)
}

// Problem is something wrong in a file.
type Problem struct {
	Path    string `json:"path"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	switch {
	case p.Column > 0:
		return fmt.Sprintf("%s:%d:%d: %s", p.Path, p.Line, p.Column, p.Message)
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Message)
	}
	return p.Path + ": " + p.Message
}

// The levels of a [LogEntry].
const (
	LevelError = "error"
	LevelWarn  = "warn"
	LevelInfo  = "info"
)

// LogEntry is one line of a server's log or error history.
type LogEntry struct {
	Message   string `json:"message"`
	Timestamp int64  `json:"timestamp"` // milliseconds since the epoch
	Level     string `json:"level" jsonschema:"enum=error,enum=warn,enum=info"`
}

// Rule is one of the user's rules, in words for a person.
type Rule struct {
	Number     int    `json:"number"` // as `rule remove` takes it
	Name       string `json:"name"`
	Action     string `json:"action" jsonschema:"enum=allow,enum=ask,enum=deny"`
	Server     string `json:"server"`
	Tool       string `json:"tool"`
	Agent      string `json:"agent,omitempty"`
	Conditions string `json:"conditions,omitempty"`
	Reason     string `json:"reason,omitempty"`

	Layer string `json:"layer" jsonschema:"enum=managed,enum=global,enum=project,enum=local,enum=inline"`
	Path  string `json:"path"`
	Line  int    `json:"line"`
	// NeedsConsent marks a project's allow rule that does not apply yet.
	NeedsConsent bool `json:"needsConsent,omitempty"`
}
