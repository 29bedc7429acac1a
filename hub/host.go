package hub

import (
	"context"
	"encoding/json"

	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/server"
)

// Host is the program around the hub. A nil field means that it cannot do
// that. The Ask functions may wait for a person and must return when their
// context ends; the On functions must not block.
type Host struct {
	AskConsent func(context.Context, ConsentRequest) (bool, error)
	// AskSecret returns "" when the user gives none.
	AskSecret func(context.Context, SecretRequest) (string, error)
	// Elicit takes the questions that no Caller does. Without it, servers are
	// told that there is no elicitation.
	Elicit ElicitFunc
	// OpenURL shows a sign-in page in the user's browser.
	OpenURL func(ctx context.Context, url string) error
	// ExternalURL gives the address by which that browser reaches a loopback URL.
	ExternalURL func(ctx context.Context, url string) (string, error)

	OnExecution       func(Execution)
	OnLog             func(ServerRef, LogEntry)
	OnResourceUpdated func(server, uri string)
}

// Caller is whoever makes one call, and the way to that caller's user.
type Caller struct {
	// AskApproval denies when it is nil or fails. Its error reaches the model.
	AskApproval func(context.Context, ApprovalRequest) (Approval, error)
	Elicit      ElicitFunc
	OnProgress  func(Progress)
	// Meta is the _meta object that the server is sent.
	Meta json.RawMessage
}

// ElicitFunc puts a server's question to the user and returns MCP's ElicitResult.
type ElicitFunc func(context.Context, Elicitation) (json.RawMessage, error)

// Elicitation is a server's question to the user.
type Elicitation struct {
	Server      string
	ExecutionID string          // empty when it belongs to no call
	Params      json.RawMessage // MCP's ElicitRequest params
}

// ApprovalCause is why a call is not approved by itself.
type ApprovalCause string

// The causes of an approval question.
const (
	CauseNotAllowed  = ApprovalCause(policy.NotAllowed)
	CauseSwitchedOff = ApprovalCause(policy.SwitchedOff)
	CauseChanged     = ApprovalCause(policy.Changed)
	CauseRule        = ApprovalCause(policy.Ruled) // only an answer about this one call will do
	CauseCreation    = ApprovalCause("creation")
)

// Remember is how long an approval holds. The zero value is once.
type Remember string

// The spans of an approval.
const (
	RememberScript Remember = "script" // all further calls of the script
	RememberTask   Remember = "task"
	RememberAlways Remember = "always"
)

// ApprovalRequest asks whether one call may be sent.
type ApprovalRequest struct {
	ExecutionID string
	Server      string
	Tool        string          // empty for a resource read
	URI         string          // empty for a tool call
	Arguments   json.RawMessage // exactly what will be sent
	Cause       ApprovalCause
	Reason      string // the cause, in words
	// Generic is set when the call came through a built-in tool, whose
	// approval by a client says nothing about what it reaches.
	Generic bool
	// Details is plain text that the user must see: the diff of a changed
	// definition, or the files and commands of a new server.
	Details     string
	Script      string // that makes the call, if any
	CanRemember []Remember
	Rule        string // the rule that asks, in words
	Grants      []Grant
	// Confinement, if set, offers to create the server in a sandbox, and says what it could then reach.
	Confinement string
}

// Approval answers an ApprovalRequest.
type Approval struct {
	Approved bool
	Feedback string
	Remember Remember
	Grant    string // the ID of one of the question's grants, in place of Remember
	Confine  bool   // takes the question's offer of confinement
	// By names who answered in the audit log. The default is "user".
	By string
}

// ConsentRequest asks whether a project's servers may run.
type ConsentRequest struct {
	ProjectPath string          `json:"projectPath"`
	Servers     []ConsentServer `json:"servers"`
}

// ConsentServer is what one project entry would run or contact, with its
// variables unexpanded.
type ConsentServer struct {
	Name    string   `json:"name"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	URL     string   `json:"url,omitempty"`
	// Target is the quoted command line or the URL.
	Target string `json:"target"`
	// Details lists, in words, all else that is consented to: folder,
	// environment, variables and where they go, and what is always allowed.
	Details []string `json:"details"`
	// Confined says whether a local server runs in a sandbox.
	Confined *bool `json:"confined,omitempty"`
}

// SecretRequest asks for the value of a ${secret:NAME}.
type SecretRequest struct {
	Name   string `json:"name"`
	Server string `json:"serverName"`
}

// Progress is a server's report on a running call.
type Progress = server.Progress

// Phase is how far a call has come.
type Phase string

// A call ends with PhaseFinished, whichever of the others came before.
// A preview is no call, and nothing need follow it.
const (
	PhasePreview  Phase = "preview"
	PhaseAsking   Phase = "asking"
	PhaseStarted  Phase = "started"
	PhaseProgress Phase = "progress"
	PhaseFinished Phase = "finished"
)

// Execution is one step of a call. The steps of one call arrive in order.
type Execution struct {
	ID        string
	Phase     Phase
	Server    string
	Tool      string
	URI       string
	Arguments []byte   // JSON; incomplete in a preview
	Sent      bool     // PhaseStarted has been reported
	Answered  bool     // Result is a reply, not our account of a failure
	Progress  Progress // in PhaseProgress
	Result    *Result  // in PhaseFinished
}
