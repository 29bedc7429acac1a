// Package wire holds the params and results of the JSON-RPC protocol. They are
// the one source of its JSON Schema and of the extension's TypeScript types.
// It holds no behaviour. A released name or field must keep working.
package wire

import (
	"encoding/json"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/webviewmsg"
)

// ProtocolVersion changes only when a host written for the last one would break.
const ProtocolVersion = 1

// Empty is {}.
type Empty struct{}

// Workspace is the window that the sidecar serves.
type Workspace struct {
	WorkspaceFolders []string `json:"workspaceFolders,omitempty"`
	WorkspaceTrusted *bool    `json:"workspaceTrusted,omitempty"`
	Proxy            *string  `json:"proxy,omitempty"`
	NoProxy          []string `json:"noProxy,omitempty"`
}

// InitializeParams start the hub.
type InitializeParams struct {
	GlobalConfigPath string `json:"globalConfigPath,omitempty"`
	StateDir         string `json:"stateDir,omitempty"`
	// Servers, if given, is a map of entries that replaces the global and project servers.
	Servers json.RawMessage `json:"servers,omitempty"`
	// Agent names the host in rules and in the activity log.
	Agent string `json:"agent,omitempty"`
	Workspace
	Settings     hub.SettingsPatch `json:"settings,omitempty"`
	Capabilities Capabilities      `json:"capabilities,omitempty"`
}

// Capabilities say what the host can do with the optional messages.
type Capabilities struct {
	// ExecutionStatus is true unless the host says otherwise, since Roo's view needs it.
	ExecutionStatus *bool `json:"executionStatus,omitempty"`

	Elicitation bool `json:"elicitation,omitempty"`
	Secrets     bool `json:"secrets,omitempty"`
	// Approvals takes the prompts of gateways that run with --approval editor.
	Approvals bool `json:"approvals,omitempty"`
}

// InitializeResult names the sidecar.
type InitializeResult struct {
	Name            string `json:"name"`
	Version         string `json:"version"`
	ProtocolVersion int    `json:"protocolVersion"`
}

// Wait is how long a request may wait for servers on their first attempt.
type Wait struct {
	WaitMs float64 `json:"waitMs,omitempty"`
}

// Scope limits a request to the named servers. Absent means all; empty, none.
type Scope struct {
	Servers []string `json:"servers,omitempty"`
}

// ServerList is every entry, and what is wrong with the files.
type ServerList struct {
	MCPServers []webviewmsg.Shaped[webviewmsg.McpServer] `json:"mcpServers"`
	Problems   []api.Problem                             `json:"problems"`
	Warnings   []api.Problem                             `json:"warnings"`
}

// ServerLog is a server's latest lines, oldest first.
type ServerLog struct {
	Entries []api.LogEntry `json:"entries"`
}

// DefinitionsParams choose the tools and their shape.
type DefinitionsParams struct {
	Wait
	Scope
	Format    string `json:"format,omitempty" jsonschema:"enum=openai,enum=openai-responses,enum=anthropic,enum=gemini,enum=bedrock"`
	Separator string `json:"separator,omitempty" jsonschema:"enum=--,enum=__"`
	Scripts   bool   `json:"scripts,omitempty"`
	Discovery string `json:"discovery,omitempty" jsonschema:"enum=all,enum=search,enum=auto"`
}

// SearchParams ask for the tools that fit a request.
type SearchParams struct {
	Wait
	Scope
	Query string `json:"query"`
	Limit int    `json:"limit,omitempty"`
}

// SearchResult is best first.
type SearchResult struct {
	Matches []hub.Match `json:"matches"`
}

// Tracking ties a call to its task and to the messages about it.
type Tracking struct {
	TaskID      string `json:"taskId,omitempty"`
	ExecutionID string `json:"executionId,omitempty"`
}

// CallParams are what a model emitted.
type CallParams struct {
	api.CallRequest
	// Raw also returns the server's own result.
	Raw bool `json:"raw,omitempty"`
}

// CallResult is ready to give back to the model.
type CallResult struct {
	api.Result
	// Own is the server's own result, if it was asked for and there is one.
	Own json.RawMessage `json:"result,omitempty"`
}

// SaveParams are a result's text, or one of its images.
type SaveParams struct {
	Text    string `json:"text,omitempty"`
	DataURL string `json:"dataUrl,omitempty"`
}

// PreviewParams are a call that the model is still writing.
type PreviewParams struct {
	ExecutionID string `json:"executionId"`
	Name        string `json:"name"`
	Arguments   string `json:"arguments,omitempty"`
}

// Preview is what can be told of such a call so far.
type Preview struct {
	ServerName string `json:"serverName,omitempty"`
	ToolName   string `json:"toolName,omitempty"`
	URI        string `json:"uri,omitempty"`
	Arguments  string `json:"arguments,omitempty"`
}

// Text is a model's reply, or a part of a system prompt.
type Text struct {
	Text string `json:"text"`
}

// ParseResult is the calls in a reply, in order.
type ParseResult struct {
	Calls []ParsedCall `json:"calls"`
}

// ParsedCall is ready for tools/call, or for tools/preview while it is partial.
type ParsedCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Partial   bool            `json:"partial"`
}

// TaskParams name a task.
type TaskParams struct {
	TaskID string `json:"taskId"`
}

// SystemParams shape the MCP part of a system prompt.
type SystemParams struct {
	Wait
	Scope
	Discovery string `json:"discovery,omitempty" jsonschema:"enum=all,enum=search,enum=auto"`
	TextTools bool   `json:"textTools,omitempty"`
	Scripts   bool   `json:"scripts,omitempty"`
}

// GatewayAddress is where an MCP client reaches this sidecar's hub.
type GatewayAddress struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

// GatewayParams shape what that client is offered.
type GatewayParams struct {
	Scripts   bool   `json:"scripts,omitempty"`
	Discovery string `json:"discovery,omitempty" jsonschema:"enum=all,enum=search,enum=auto"`
}

// CancelParams name a request of the sender's own.
type CancelParams struct {
	ID json.RawMessage `json:"id"`
}
