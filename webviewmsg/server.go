package webviewmsg

import (
	"encoding/json"

	"roo-mcp-sidecar/hub/api"
)

// McpServer is Roo's shape of an entry. The fields from State on are added.
type McpServer struct {
	Name              string                        `json:"name"`
	Config            string                        `json:"config"`
	Status            string                        `json:"status" jsonschema:"enum=connected,enum=connecting,enum=disconnected"`
	Error             string                        `json:"error"`
	ErrorHistory      []api.LogEntry                `json:"errorHistory"`
	Tools             []Shaped[McpTool]             `json:"tools"`
	Resources         []Shaped[McpResource]         `json:"resources"`
	ResourceTemplates []Shaped[McpResourceTemplate] `json:"resourceTemplates"`
	Disabled          bool                          `json:"disabled"`
	Timeout           float64                       `json:"timeout"`
	Source            string                        `json:"source" jsonschema:"enum=global,enum=project,enum=local,enum=inline"`
	ProjectPath       string                        `json:"projectPath,omitempty"`
	Instructions      string                        `json:"instructions,omitempty"`

	State     api.State `json:"state" jsonschema:"enum=connected,enum=connecting,enum=retrying,enum=idle,enum=failed,enum=disabled,enum=off,enum=invalid,enum=blocked,enum=shadowed,enum=needs-consent,enum=needs-trust,enum=needs-sign-in,enum=needs-secret"`
	StateText string    `json:"stateText"`
	Health    string    `json:"health" jsonschema:"enum=good,enum=busy,enum=waiting,enum=failing,enum=inactive"`
	// Advice is Error for a view that has a button for the remedy.
	Advice string `json:"advice,omitempty"`
	// Remedy is the one thing that would get it running; Actions are the others that apply.
	Remedy  api.Remedy `json:"remedy,omitempty" jsonschema:"enum=login,enum=consent,enum=trust,enum=secret,enum=fixType,enum=edit,enum=restart"`
	Actions []string   `json:"actions" jsonschema:"enum=restart,enum=login,enum=logout,enum=secret"`

	Prompts         []Shaped[McpPrompt] `json:"prompts"`
	Warnings        []string            `json:"warnings"`
	Rules           []api.Rule          `json:"rules,omitempty"`
	Sandbox         *Sandbox            `json:"sandbox,omitempty"`
	Secrets         []string            `json:"secrets,omitempty"` // the names of those that it reads
	ConfigPath      string              `json:"configPath"`
	Target          string              `json:"target"`
	Lazy            bool                `json:"lazy"`
	Local           bool                `json:"local"` // it is a command, and so can be shared
	Shared          bool                `json:"shared"`
	Callers         int                 `json:"callers,omitempty"` // of its shared process, this one included
	SignedIn        bool                `json:"signedIn"`
	Cached          bool                `json:"cached"`
	ProtocolVersion string              `json:"protocolVersion,omitempty"`
	EstimatedTokens int                 `json:"estimatedTokens"`
}

// McpTool is a tool and the user's decisions. The server's other fields pass through.
type McpTool struct {
	Name             string          `json:"name"`
	Description      string          `json:"description,omitempty"`
	InputSchema      json.RawMessage `json:"inputSchema,omitempty"`
	AlwaysAllow      bool            `json:"alwaysAllow"`
	EnabledForPrompt bool            `json:"enabledForPrompt"`

	AutoApproved    bool   `json:"unasked"` // as far as is known, a call would run without a prompt
	EstimatedTokens int    `json:"estimatedTokens"`
	Fingerprint     string `json:"fingerprint"`
	Change          string `json:"change,omitempty"`  // a unified diff from the definition that was allowed
	Problem         string `json:"problem,omitempty"` // why models are not offered it
	AppNote         string `json:"appNote,omitempty"` // where its MCP App can be seen
	AppOnly         bool   `json:"appOnly,omitempty"` // only that app may call it
	// Ruled is what its rules make of it.
	Ruled string `json:"ruled,omitempty" jsonschema:"enum=allow,enum=ask,enum=deny,enum=depends"`
}

// McpResource is MCP's, as the server sent it.
type McpResource struct {
	URI         string `json:"uri"`
	Name        string `json:"name"`
	MIMEType    string `json:"mimeType,omitempty"`
	Description string `json:"description,omitempty"`
}

// McpResourceTemplate is MCP's, with the names of its variables added.
type McpResourceTemplate struct {
	URITemplate string   `json:"uriTemplate"`
	Name        string   `json:"name"`
	MIMEType    string   `json:"mimeType,omitempty"`
	Description string   `json:"description,omitempty"`
	Variables   []string `json:"variables"`
}

// McpPrompt is MCP's, as the server sent it.
type McpPrompt struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Arguments   []struct {
		Name        string `json:"name"`
		Description string `json:"description,omitempty"`
		Required    bool   `json:"required,omitempty"`
	} `json:"arguments,omitempty"`
}

// Sandbox is an entry's sandbox as it is written, and the hosts that it has refused.
type Sandbox struct {
	Write    []string  `json:"write,omitempty"`
	Read     *[]string `json:"read,omitempty"` // an empty list differs from none
	DenyRead []string  `json:"denyRead,omitempty"`
	Hosts    []string  `json:"hosts,omitempty"`
	AnyHost  bool      `json:"anyHost,omitempty"`
	Refused  []string  `json:"refused,omitempty"`
}
