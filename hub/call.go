package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/audit"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/prompt"
)

// CallRequest is a tool call as a model emitted it.
type CallRequest struct {
	// Name is a native name or a built-in tool. If Server is set, it is that
	// server's own name for the tool.
	Name        string
	Server      string
	Arguments   json.RawMessage // an object, or the JSON text of one
	TaskID      string
	ExecutionID string   // made up if empty
	Servers     []string // the servers that it may reach; nil is all
	Blocks      bool     // fill in Result.Blocks
	Whole       bool     // do not cut the text
	Scripts     bool     // the model may run scripts, so a search gives signatures
	Caller      Caller
	// ForApp marks the call of an MCP App. It reaches the tools that are visible
	// to apps, in place of those visible to a model, and its result is not cut.
	ForApp bool
}

// ReadRequest is a resource read by a program, which wants MCP's own result.
type ReadRequest struct {
	Server      string
	URI         string
	TaskID      string
	ExecutionID string
	Servers     []string
	Caller      Caller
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
	// Summary says to a person what Text says to the model, where that is our own JSON.
	Summary   string `json:"summary,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
	// AppNote tells a person where the tool's MCP App can be seen.
	AppNote string `json:"appNote,omitempty"`

	Blocks     []json.RawMessage `json:"-"` // MCP content blocks, if asked for
	Structured json.RawMessage   `json:"-"`
	Raw        json.RawMessage   `json:"-"` // MCP's result, unchecked, from ReadResource or with Blocks
}

// A call is one request on its way through the hub.
type call struct {
	CallRequest
	hub *Hub

	// What it turned out to mean.
	server, tool, uri string
	args              json.RawMessage
	generic           bool // it came through a built-in tool
	wantsRaw          bool
	explaining        bool // it ends at its decision

	script  *scriptRun     // that makes it, if any
	hasTurn bool           // among the script's calls, to put a question
	whole   *prompt.Output // what the script gets
	masked  bool

	verdict    policy.Verdict
	approvedBy string
	approved   *prepared // what a person said yes to
	feedback   string
	sentAt     time.Time
	resultSize int
}

// Call resolves, repairs, validates, approves, sends and formats a call.
// Whatever goes wrong is in the result, in words for the model.
func (h *Hub) Call(ctx context.Context, req CallRequest) *Result {
	c := &call{CallRequest: req, hub: h}
	return c.run(ctx, c.dispatch)
}

// ReadResource is [Hub.Call] for a resource, approval included.
func (h *Hub) ReadResource(ctx context.Context, req ReadRequest) *Result {
	c := &call{hub: h, wantsRaw: true, CallRequest: CallRequest{
		TaskID: req.TaskID, ExecutionID: req.ExecutionID, Servers: req.Servers, Caller: req.Caller,
	}}
	return c.run(ctx, func(ctx context.Context) (*Result, error) { return c.perform(ctx, c.resource(req.Server, req.URI)) })
}

func (c *call) run(ctx context.Context, do func(context.Context) (*Result, error)) *Result {
	h := c.hub
	ctx, cancel := h.bind(ctx)
	defer cancel()
	defer h.running.add(c, cancel)()

	result, err := do(ctx)
	if err != nil {
		result = failure(ctx, err)
	} else if c.feedback != "" {
		c.prefix(result, toJSON(outcome{Status: "approved", Feedback: c.feedback}))
	}
	if c.Blocks && result.Blocks == nil {
		result.Blocks = []json.RawMessage{textBlock(result.Text)}
	}
	if result.Images == nil {
		result.Images = []string{}
	}
	result.ConsecutiveMistakes = h.tasks.Mistakes(c.TaskID, result.Status == StatusInvalid && c.script == nil)
	c.record(result)
	c.report(Execution{Phase: PhaseFinished, Result: result})
	return result
}

func (c *call) dispatch(ctx context.Context) (*Result, error) {
	if !c.hub.Snapshot().Settings.MCPEnabled {
		return nil, errMCPOff
	}
	switch {
	case c.Server != "":
		return c.perform(ctx, c.toolOf(c.Server, c.Name, c.Arguments))
	case prompt.Builtin(c.Name) != nil:
		return c.builtin(ctx)
	}
	return c.perform(ctx, c.nativeTool)
}

// maxChars is where the result is cut, given where its server's would be.
func (c *call) maxChars(usual int) int {
	if c.Whole || c.ForApp {
		return math.MaxInt
	}
	return usual
}

func (c *call) start() {
	if c.sentAt.IsZero() {
		c.sentAt = time.Now()
		c.report(Execution{Phase: PhaseStarted})
	}
}

func (c *call) progress(p Progress) {
	c.report(Execution{Phase: PhaseProgress, Progress: p})
	if c.Caller.OnProgress != nil {
		c.Caller.OnProgress(p)
	}
}

func (c *call) report(e Execution) {
	if onExecution := c.hub.opts.Host.OnExecution; onExecution != nil {
		e.ID, e.Server, e.Tool, e.URI = c.ExecutionID, c.server, c.toolName(), c.uri
		e.Arguments, e.Sent, e.Answered = c.args, !c.sentAt.IsZero(), c.resultSize > 0
		onExecution(e)
	}
}

// toolName falls back on what the model wrote, for a call that led nowhere.
func (c *call) toolName() string {
	if c.tool == "" && c.uri == "" {
		return c.Name
	}
	return c.tool
}

func (c *call) record(result *Result) {
	record := audit.Record{
		Time: time.Now(), Server: c.server, Tool: c.toolName(), ApprovedBy: c.approvedBy,
		Outcome: string(result.Status), ResultBytes: c.resultSize,
	}
	if c.uri != "" {
		// A URI is an argument, and may hold a key.
		record.Tool = prompt.AccessResource
	}
	if rule := c.verdict.Rule; rule != nil {
		record.Rule = rule.Brief()
	}
	if !c.sentAt.IsZero() {
		record.DurationMs = record.Time.Sub(c.sentAt).Milliseconds()
	}
	if err := c.hub.audit.Write(record); err != nil {
		if view := c.hub.Snapshot().byName[c.server]; view != nil {
			view.entry.note(server.LevelWarn, fmt.Sprintf("Cannot write the audit log: %v", err))
		}
	}
}

func (c *call) prefix(result *Result, note string) {
	result.Text = note + "\n\n" + result.Text
	if result.Blocks != nil {
		result.Blocks = append([]json.RawMessage{textBlock(note)}, result.Blocks...)
	}
}

func (r *Result) append(note string) {
	r.Text += "\n\n" + note
	if r.Blocks != nil {
		r.Blocks = append(r.Blocks, textBlock(note))
	}
}

func failure(ctx context.Context, err error) *Result {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return &Result{Status: refused.status, Text: toJSON(refused.outcome), Summary: strings.TrimSpace(refused.Message + " " + refused.Feedback)}
	}
	if ctx.Err() != nil {
		const message = "The call was cancelled."
		return &Result{Status: StatusError, Text: toJSON(outcome{Status: "error", Message: message, Error: "cancelled"}), Summary: message, Cancelled: true}
	}
	return &Result{
		Status: StatusError, Text: toJSON(outcome{Status: "error", Message: "The call failed.", Error: err.Error()}), Summary: "The call failed: " + err.Error(),
	}
}
