package wire

import (
	"encoding/json"

	"roo-mcp-sidecar/hub/api"
)

// ApprovalPrompt asks whether one call may be sent. Ask and Text are Roo's.
type ApprovalPrompt struct {
	Ask  string `json:"ask" jsonschema:"enum=use_mcp_server"`
	Text string `json:"text"`
	// FormattedArguments are indented, with invisible characters spelled out.
	FormattedArguments string `json:"formattedArguments,omitempty"`
	api.ApprovalRequest
}

// ApprovalAnswer denies unless Approved is true.
type ApprovalAnswer api.Approval

// ConsentAnswer covers all the servers of its prompt.
type ConsentAnswer struct {
	Approved bool `json:"approved"`
}

// SecretAnswer has no value if the user gave none.
type SecretAnswer struct {
	Value string `json:"value,omitempty"`
}

// ElicitationPrompt is a server's elicitation: a form, or a page to visit.
type ElicitationPrompt struct {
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
	api.ServerRef
	Entry api.LogEntry `json:"entry"`
}

// Progressed is a server's report on a running call.
type Progressed struct {
	ExecutionID string `json:"executionId"`
	api.Progress
}

// Post is one of webviewmsg's …Post types.
type Post any
