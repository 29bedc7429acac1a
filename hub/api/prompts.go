package api

import (
	"context"
	"encoding/json"
)

// Host is the program around a hub. A nil field means that it cannot do that.
// The Ask functions may wait for a person, and must return when their context
// ends. The On functions must not block.
type Host struct {
	AskConsent func(context.Context, ConsentRequest) (bool, error)
	// AskSecret returns "" when the user gives none.
	AskSecret func(context.Context, SecretRequest) (string, error)
	// Elicit takes the elicitations that no Caller does. Without it, servers are
	// told that there is no elicitation.
	Elicit ElicitFunc
	// OpenURL shows a sign-in page in the user's browser.
	OpenURL func(ctx context.Context, url string) error
	// ExternalURL gives the address by which that browser reaches a loopback URL.
	ExternalURL func(ctx context.Context, url string) (string, error)

	OnExecution       func(Execution)
	OnLog             func(ServerRef, LogEntry)
	OnMessage         func(server, line string) // each protocol message of a private server, masked
	OnResourceUpdated func(server, uri string)
}

// Caller is the client that makes one call, and the way to its user.
type Caller struct {
	// Agent is what the client calls itself. The log uses it if the hub was given no name.
	Agent string
	// AskApproval denies when it is nil or fails. Its error reaches the model.
	AskApproval func(context.Context, ApprovalRequest) (Approval, error)
	Elicit      ElicitFunc
	OnProgress  func(Progress)
	// Meta is the _meta object that the server is sent.
	Meta json.RawMessage
}

// ElicitFunc shows an elicitation to the user and returns MCP's ElicitResult.
type ElicitFunc func(context.Context, Elicitation) (json.RawMessage, error)

// Elicitation is a server's request for input from the user.
type Elicitation struct {
	Server      string
	ExecutionID string          // empty when it belongs to no call
	Params      json.RawMessage // MCP's ElicitRequest params
}

// ApprovalCause is why a call needs approval.
type ApprovalCause string

// The causes of an approval prompt.
const (
	CauseNotAllowed  ApprovalCause = "not-allowed"
	CauseSwitchedOff ApprovalCause = "switched-off"
	CauseChanged     ApprovalCause = "changed"
	CauseRule        ApprovalCause = "rule"   // only an answer about this one call will do
	CauseMasked      ApprovalCause = "masked" // its arguments may write a masked key back as ***
	CauseCreation    ApprovalCause = "creation"
)

// Remember is how long an approval holds. The zero value is once.
type Remember string

// How long an approval can hold.
const (
	RememberScript Remember = "script" // all further calls of the script
	RememberTask   Remember = "task"
	RememberAlways Remember = "always"
)

// ApprovalRequest asks whether one call may be sent.
type ApprovalRequest struct {
	ExecutionID string `json:"executionId"`
	Server      string `json:"serverName"`
	Tool        string `json:"toolName,omitempty"`
	Description string `json:"description,omitempty"` // of the tool
	URI         string `json:"uri,omitempty"`
	// Arguments is the JSON text that will be sent.
	Arguments string `json:"arguments,omitempty"`

	Cause  ApprovalCause `json:"cause" jsonschema:"enum=not-allowed,enum=switched-off,enum=changed,enum=rule,enum=masked,enum=creation"`
	Reason string        `json:"reason"`         // the cause, in words
	Rule   string        `json:"rule,omitempty"` // the rule that asks, in words
	// Details is text that the user must see: the diff of a changed definition,
	// or the files and commands of a new server.
	Details string `json:"details,omitempty"`
	Script  string `json:"script,omitempty"` // that makes the call
	// Generic is set when the call came through a built-in tool, so that a
	// client's own approval says nothing about what it reaches.
	Generic bool `json:"-"`

	CanRemember []Remember `json:"canRemember" jsonschema:"enum=script,enum=task,enum=always"`
	Grants      []Grant    `json:"grants,omitempty"`
	// Sandbox is set if the server can be created in a sandbox, and says what it could then reach.
	Sandbox string `json:"confinement,omitempty"`

	// Agent is what another program that makes the call says it is, and AgentFolder where it works.
	Agent       string `json:"agent,omitempty"`
	AgentFolder string `json:"agentFolder,omitempty"`
}

// A Grant is an answer that permanently allows calls like this one, and less than the whole tool.
type Grant struct {
	ID    string `json:"id" jsonschema:"enum=folder,enum=workspace,enum=host"`
	Label string `json:"label"`
	Rule  string `json:"rule"` // the JSON that would be written into the entry
}

// Approval answers an ApprovalRequest. It denies unless Approved is true.
type Approval struct {
	Approved bool     `json:"approved"`
	Feedback string   `json:"feedback,omitempty"`
	Remember Remember `json:"remember,omitempty" jsonschema:"enum=script,enum=task,enum=always"`
	Grant    string   `json:"grant,omitempty"`   // the ID of one of the request's grants, in place of Remember
	Sandbox  bool     `json:"confine,omitempty"` // creates the server in a sandbox
	// By names who answered in the log. The default is "user".
	By string `json:"-"`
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
	// Change is a unified diff from the target that had consent before, if that was another.
	Change string `json:"change,omitempty"`
	// Details lists, in words, all else that is consented to: folder,
	// environment, variables and where they go, and what is always allowed.
	Details []string `json:"details"`
	// Sandboxed says whether a local server runs in a sandbox.
	Sandboxed *bool `json:"confined,omitempty"`
}

// SecretRequest asks for the value of a ${secret:NAME}.
type SecretRequest struct {
	Name   string `json:"name"`
	Server string `json:"serverName"`
}
