package webviewmsg

import (
	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/prompt/rawjson"
)

// ServersPost is the whole list. It is posted on every change.
type ServersPost struct {
	Type       string              `json:"type" jsonschema:"enum=mcpServers"`
	MCPServers []Shaped[McpServer] `json:"mcpServers"`
	Overview   Overview            `json:"overview"`
}

// Overview is what holds across servers.
type Overview struct {
	ToolCount       int  `json:"toolCount"`
	ServerCount     int  `json:"serverCount"`
	EstimatedTokens int  `json:"estimatedTokens"`
	ToolThreshold   int  `json:"toolThreshold"`
	TooManyTools    bool `json:"tooManyTools"`
	// Failing names the servers that are broken, Waiting those that wait for the user.
	Failing []string `json:"failing"`
	Waiting []string `json:"waiting"`

	Problems    []api.Problem `json:"problems"` // files that cannot be read
	Diagnostics []Diagnostic  `json:"diagnostics"`

	GlobalConfigPath string   `json:"globalConfigPath"`
	WorkspaceFolders []string `json:"workspaceFolders"`
	WorkspaceTrusted bool     `json:"workspaceTrusted"`
}

// Diagnostic is something to underline in a config file.
type Diagnostic struct {
	api.Problem
	Severity string `json:"severity" jsonschema:"enum=error,enum=warning"`
}

// StatePost is posted at launch, after a delete and when a setting changes.
type StatePost struct {
	Type  string `json:"type" jsonschema:"enum=state"`
	State struct {
		hub.Settings
		MCPServers []Shaped[McpServer] `json:"mcpServers"`
	} `json:"state"`
}

// StatusPost is Roo's report on a call. Text is the JSON of an executionStatus.
type StatusPost struct {
	Type string `json:"type" jsonschema:"enum=mcpExecutionStatus"`
	Text string `json:"text"`
}

// CallsPost updates the recent calls: IDs are all that remain, newest first,
// and Calls are those that changed.
type CallsPost struct {
	Type  string       `json:"type" jsonschema:"enum=mcpCalls"`
	IDs   []string     `json:"ids"`
	Calls []RecentCall `json:"calls"`
}

// RecentCall is a call as the view lists it, with long arguments cut.
type RecentCall struct {
	ExecutionID string        `json:"executionId"`
	ServerName  string        `json:"serverName"`
	ToolName    string        `json:"toolName,omitempty"`
	URI         string        `json:"uri,omitempty"`
	Status      string        `json:"status" jsonschema:"enum=preview,enum=asking,enum=running,enum=completed,enum=error,enum=denied,enum=invalid,enum=cancelled"`
	StartedAt   int64         `json:"startedAt"` // milliseconds since the epoch
	DurationMs  int64         `json:"durationMs,omitempty"`
	Progress    *api.Progress `json:"progress,omitempty"`
	Arguments   string        `json:"arguments,omitempty"`
	Output      string        `json:"output,omitempty"`
	OutputFile  string        `json:"outputFile,omitempty"`
	Files       []string      `json:"files,omitempty"`
	Images      []string      `json:"images,omitempty"`
	// ImagesDropped counts those that made room for later results.
	ImagesDropped int    `json:"imagesDropped,omitempty"`
	AppNote       string `json:"appNote,omitempty"`
}

// ImportsPost lists the servers that other clients have.
type ImportsPost struct {
	Type    string                `json:"type" jsonschema:"enum=mcpImports"`
	Sources []manage.ImportSource `json:"sources"`
}

// RegistryPost answers a search of the registry.
type RegistryPost struct {
	Type    string                  `json:"type" jsonschema:"enum=mcpRegistry"`
	Query   string                  `json:"query"`
	Servers []manage.RegistryServer `json:"servers"`
	Error   string                  `json:"error,omitempty"`
}

// UpdatesPost lists the entries from the registry that have a newer version.
type UpdatesPost struct {
	Type    string          `json:"type" jsonschema:"enum=mcpUpdates"`
	Updates []manage.Update `json:"updates"`
}

// SecretsPost names the stored secrets.
type SecretsPost struct {
	Type  string   `json:"type" jsonschema:"enum=mcpSecrets"`
	Names []string `json:"names"`
}

// AgentsPost lists the other clients on this machine.
type AgentsPost struct {
	Type   string      `json:"type" jsonschema:"enum=mcpAgents"`
	Agents []api.Agent `json:"agents"`
}

// SetupPost tells how far setup has come.
type SetupPost struct {
	Type     string     `json:"type" jsonschema:"enum=mcpSetup"`
	Stage    string     `json:"stage" jsonschema:"enum=planned,enum=running,enum=done,enum=undone"`
	Setup    *api.Setup `json:"setup,omitempty"`
	Progress string     `json:"progress,omitempty"`
	Restored []string   `json:"restored,omitempty"` // paths
}

// ActivityPost has records of the activity log, oldest first.
type ActivityPost struct {
	Type    string         `json:"type" jsonschema:"enum=mcpActivity"`
	Records []api.Activity `json:"records"`
	// IsFirst marks the post that replaces all earlier ones.
	IsFirst bool `json:"isFirst"`
	// Session is this sidecar's, whose latest calls are in mcpCalls too.
	Session string `json:"session"`
}

// AskText is Roo's JSON string for an approval prompt.
func AskText(q api.ApprovalRequest) string {
	ask := struct {
		Type       string `json:"type"`
		ServerName string `json:"serverName"`
		ToolName   string `json:"toolName,omitempty"`
		Arguments  string `json:"arguments,omitempty"`
		URI        string `json:"uri,omitempty"`
	}{"use_mcp_tool", q.Server, q.Tool, q.Arguments, q.URI}
	if q.URI != "" {
		ask.Type = "access_mcp_resource"
	}
	return string(rawjson.MustMarshal(ask))
}
