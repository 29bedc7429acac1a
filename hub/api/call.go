package api

import "encoding/json"

// CallRequest is a tool call as a model emitted it, or a resource read.
type CallRequest struct {
	// Name is a native name or a built-in tool. If Server is set, it is that
	// server's own name for the tool.
	Name        string          `json:"name"`
	Arguments   json.RawMessage `json:"arguments,omitempty"` // an object, or the JSON text of one
	TaskID      string          `json:"taskId,omitempty"`
	ExecutionID string          `json:"executionId,omitempty"` // generated if empty
	// Servers are those that it may reach. Absent means all, and empty none.
	Servers []string `json:"servers,omitempty"`
	// Scripts says that the model may run scripts, so that a search gives signatures.
	Scripts *bool `json:"scripts,omitempty"`

	Server  string `json:"-"`
	URI     string `json:"-"` // reads this resource of Server
	Blocks  bool   `json:"-"` // fills in Result.Blocks
	AsTyped bool   `json:"-"` // sends the arguments with no repair or validation
	Whole   bool   `json:"-"` // does not cut the text
	// ForApp marks the call of an MCP App. It reaches the tools that are visible
	// to apps, in place of those visible to a model, and its result is not cut.
	ForApp bool   `json:"-"`
	Caller Caller `json:"-"`
}

// Status is how a call ended.
type Status string

// The ways a call can end.
const (
	StatusCompleted Status = "completed"
	StatusError     Status = "error" // the tool or its server failed
	StatusDenied    Status = "denied"
	StatusInvalid   Status = "invalid" // the model's mistake
)

// Result is the outcome of a call.
type Result struct {
	Status              Status   `json:"status" jsonschema:"enum=completed,enum=error,enum=denied,enum=invalid"`
	Text                string   `json:"text"`   // ready for the model
	Images              []string `json:"images"` // data URLs
	ConsecutiveMistakes int      `json:"consecutiveMistakes"`
	OutputFile          string   `json:"outputFile,omitempty"` // holds the whole text, if Text does not
	Files               []string `json:"files,omitempty"`      // hold the binary content that was saved
	// Summary says to a person what Text says to the model, where they differ.
	Summary   string `json:"summary,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
	// AppNote tells a person where the tool's MCP App can be seen.
	AppNote string `json:"appNote,omitempty"`

	Blocks     []json.RawMessage `json:"-"` // MCP content blocks, if asked for
	Structured json.RawMessage   `json:"-"`
	Raw        json.RawMessage   `json:"-"` // MCP's result, masked but unchecked
}

// An Explanation is what would become of a call.
type Explanation struct {
	Decision  string          `json:"decision"` // allow, ask or deny
	Reason    string          `json:"reason"`
	Rule      string          `json:"rule,omitempty"`
	Origin    *Rule           `json:"origin,omitempty"` // that rule, with its layer, file and line
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"` // as they would be sent
}

// Progress is a server's report on a running call.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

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
	Agent     string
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
