package wire

import (
	"encoding/json"

	"roo-mcp-sidecar/hub"
)

// ApprovalQuestion asks whether one call may be sent. Ask and Text are Roo's.
type ApprovalQuestion struct {
	Ask         string            `json:"ask" jsonschema:"enum=use_mcp_server"`
	Text        string            `json:"text"`
	ExecutionID string            `json:"executionId"`
	Reason      string            `json:"reason"`
	Cause       hub.ApprovalCause `json:"cause" jsonschema:"enum=not-allowed,enum=switched-off,enum=changed,enum=rule,enum=creation"`
	ServerName  string            `json:"serverName"`
	ToolName    string            `json:"toolName,omitempty"`
	URI         string            `json:"uri,omitempty"`
	// FormattedArguments are indented, with invisible characters spelt out.
	FormattedArguments string         `json:"formattedArguments,omitempty"`
	Details            string         `json:"details,omitempty"`
	Script             string         `json:"script,omitempty"` // that makes the call
	CanRemember        []hub.Remember `json:"canRemember" jsonschema:"enum=script,enum=task,enum=always"`
	Rule               string         `json:"rule,omitempty"` // the rule that asks
	Grants             []hub.Grant    `json:"grants,omitempty"`
	// Confinement offers to create the server in a sandbox, and says what it could then reach.
	Confinement string `json:"confinement,omitempty"`
	// Agent is what another program that makes the call says it is, and AgentFolder where it works.
	Agent       string `json:"agent,omitempty"`
	AgentFolder string `json:"agentFolder,omitempty"`
}

// ApprovalAnswer denies unless Approved is true.
type ApprovalAnswer struct {
	Approved bool         `json:"approved"`
	Feedback string       `json:"feedback,omitempty"`
	Remember hub.Remember `json:"remember,omitempty" jsonschema:"enum=script,enum=task,enum=always"`
	Grant    string       `json:"grant,omitempty"`   // the id of one of the question's grants
	Confine  bool         `json:"confine,omitempty"` // takes the question's offer of confinement
}

// ConsentAnswer covers all the servers of its question.
type ConsentAnswer struct {
	Approved bool `json:"approved"`
}

// SecretAnswer has no value if the user gave none.
type SecretAnswer struct {
	Value string `json:"value,omitempty"`
}

// ElicitationQuestion is a server's question: a form, or a page to visit.
type ElicitationQuestion struct {
	ServerName      string          `json:"serverName"`
	ExecutionID     string          `json:"executionId,omitempty"`
	Mode            string          `json:"mode" jsonschema:"enum=form,enum=url"`
	Message         string          `json:"message"`
	RequestedSchema json.RawMessage `json:"requestedSchema,omitempty"`
	URL             string          `json:"url,omitempty"`
}

// ElicitationAnswer is MCP's ElicitResult.
type ElicitationAnswer struct {
	Action  string          `json:"action" jsonschema:"enum=accept,enum=decline,enum=cancel"`
	Content json.RawMessage `json:"content,omitempty"`
}

// Address is an http or https URL.
type Address struct {
	URL string `json:"url"`
}

// FileLocation is a place in a config file. Lines count from 1.
type FileLocation struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// Logged is a new line of a server's log.
type Logged struct {
	ServerParams
	Entry hub.LogEntry `json:"entry"`
}

// Progressed is a server's report on a running call.
type Progressed struct {
	ExecutionID string `json:"executionId"`
	hub.Progress
}

// Post is one of webviewmsg's …Post types.
type Post any
