package wire

import (
	"encoding/json"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/webviewmsg"
)

// ListParams choose whose prompts or resources are listed. Without a name, all.
type ListParams struct {
	Wait
	Scope
	ServerName string `json:"serverName,omitempty"`
}

// PromptList is the prompts of each server that has some.
type PromptList struct {
	Servers []ServerPrompts `json:"servers"`
}

// ServerPrompts are as the server sent them.
type ServerPrompts struct {
	ServerName string                                    `json:"serverName"`
	Prompts    []webviewmsg.Shaped[webviewmsg.McpPrompt] `json:"prompts"`
}

// GetPromptParams fill in one prompt.
type GetPromptParams struct {
	ServerName string            `json:"serverName"`
	Name       string            `json:"name"`
	Arguments  map[string]string `json:"arguments,omitempty"`
}

// PromptResult is MCP's result, and its messages as one text.
type PromptResult struct {
	Description string            `json:"description,omitempty"`
	Messages    []json.RawMessage `json:"messages"`
	Text        string            `json:"text"`
}

// CompleteParams are MCP's, with the server to ask.
type CompleteParams struct {
	ServerName string `json:"serverName"`
	CompletionQuery
}

// CompletionQuery is an argument of a prompt or template, as far as it is typed.
type CompletionQuery struct {
	Ref struct {
		Type string `json:"type" jsonschema:"enum=ref/prompt,enum=ref/resource"`
		Name string `json:"name,omitempty"`
		URI  string `json:"uri,omitempty"`
	} `json:"ref"`
	Argument struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"argument"`
	Context *struct {
		Arguments map[string]string `json:"arguments,omitempty"`
	} `json:"context,omitempty"`
}

// Completion is MCP's result.
type Completion struct {
	Completion struct {
		Values  []string `json:"values"`
		Total   int      `json:"total,omitempty"`
		HasMore bool     `json:"hasMore,omitempty"`
	} `json:"completion"`
}

// ResourceList is the resources and templates of each server that has some.
type ResourceList struct {
	Servers []ServerResources `json:"servers"`
}

// ServerResources are as the server sent them.
type ServerResources struct {
	ServerName        string                                              `json:"serverName"`
	Resources         []webviewmsg.Shaped[webviewmsg.McpResource]         `json:"resources"`
	ResourceTemplates []webviewmsg.Shaped[webviewmsg.McpResourceTemplate] `json:"resourceTemplates"`
}

// Resource names one resource of one server.
type Resource struct {
	ServerName string `json:"serverName"`
	URI        string `json:"uri"`
}

// Subscription is one request for a resource's updates. Those with
// different ids end separately.
type Subscription struct {
	Resource
	SubscriptionID string `json:"subscriptionId,omitempty"`
}

// ReadParams name a resource, or a template and its variables.
type ReadParams struct {
	Resource
	Variables map[string]string `json:"variables,omitempty"`
	Tracking
	Scope
}

// ReadResult has the whole contents if the read completed, and else the reason in Text.
type ReadResult struct {
	Status   api.Status                            `json:"status" jsonschema:"enum=completed,enum=error,enum=denied,enum=invalid"`
	URI      string                                `json:"uri"`
	Text     string                                `json:"text"`
	Summary  string                                `json:"summary,omitempty"`
	Contents []webviewmsg.Shaped[ResourceContents] `json:"contents"`
}

// ResourceContents is MCP's: either Text, or Blob in base64.
type ResourceContents struct {
	URI      string `json:"uri"`
	MIMEType string `json:"mimeType,omitempty"`
	Text     string `json:"text,omitempty"`
	Blob     string `json:"blob,omitempty"`
}
