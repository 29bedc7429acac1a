package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/audit"
	"roo-mcp-sidecar/hub/internal/transport"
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
	Caller      Caller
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
	Raw        json.RawMessage   `json:"-"` // MCP's result, from ReadResource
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

	approvedBy string
	approved   string // the grant that approvedBy gave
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
	return c.run(ctx, func(ctx context.Context) (*Result, error) { return c.read(ctx, req.Server, req.URI) })
}

func (c *call) run(ctx context.Context, do func(context.Context) (*Result, error)) *Result {
	h := c.hub
	ctx, cancel := h.bind(ctx)
	defer cancel()
	defer h.running.add(&c.ExecutionID, cancel)()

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
	result.ConsecutiveMistakes = h.tasks.count(c.TaskID, result.Status == StatusInvalid)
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
		return c.useTool(ctx, c.Server, c.Name, c.Arguments)
	case prompt.Builtin(c.Name) != nil:
		return c.builtin(ctx)
	}
	if err := c.resolveNative(ctx); err != nil {
		return nil, err
	}
	return c.callTool(ctx, c.Arguments)
}

func (c *call) useTool(ctx context.Context, server, tool string, args json.RawMessage) (*Result, error) {
	if err := c.resolveTool(ctx, server, tool); err != nil {
		return nil, err
	}
	return c.callTool(ctx, args)
}

func (c *call) callTool(ctx context.Context, emitted json.RawMessage) (*Result, error) {
	args, err := prompt.ArgumentsObject(emitted)
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	admit := func(server *Server) (permit, error) {
		tool := server.tool(c.tool)
		if tool == nil || !tool.Enabled {
			return permit{}, unknownTool(server, c.tool)
		}
		c.args = args
		if validate := server.plan.Entry.ValidateArguments; validate == nil || *validate {
			if c.args, err = tool.spec.CheckArguments(args); err != nil {
				return permit{}, c.invalidArguments(err)
			}
		}
		return c.hub.toolPermit(ctx, server, tool), nil
	}
	return c.perform(ctx, admit, prompt.FormatToolResult, func(ctx context.Context, session *transport.Session, f *flight) (json.RawMessage, error) {
		return session.CallTool(ctx, c.tool, c.args, func(p transport.Progress) {
			f.extend()
			c.progress(Progress{Progress: p.Progress, Total: p.Total, Message: p.Message})
		})
	})
}

func (c *call) read(ctx context.Context, server, uri string) (*Result, error) {
	if _, err := c.resolveServer(c.hub.Snapshot(), server); err != nil {
		return nil, err
	}
	c.uri = uri
	admit := func(server *Server) (permit, error) { return c.hub.resourcePermit(server, uri), nil }
	return c.perform(ctx, admit, prompt.FormatResource, func(ctx context.Context, session *transport.Session, _ *flight) (json.RawMessage, error) {
		return session.ReadResource(ctx, uri)
	})
}

type formatter func(json.RawMessage, prompt.Limits, prompt.Saver) prompt.Output

// perform is the part that tools and resources share. admit checks the call
// against the live server and says what would permit it.
func (c *call) perform(ctx context.Context, admit func(*Server) (permit, error), format formatter, request request) (*Result, error) {
	var raw json.RawMessage
	limits := prompt.Limits{Blocks: c.Blocks}
	err := c.hub.use(ctx, c.server, func(l *lease, server *Server) (err error) {
		if server, err = c.obtainApproval(ctx, l, server, admit); err != nil {
			return err
		}
		c.start()
		limits.MaxChars = server.plan.Entry.MaxOutputChars
		raw, err = server.send(ctx, &flight{executionID: c.ExecutionID, elicit: c.Caller.Elicit}, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.resultSize = len(raw)
	out := format(raw, limits, c.hub.outputs)
	result := &Result{Status: StatusCompleted, Text: out.Text, Images: out.Images, OutputFile: out.OutputFile, Blocks: out.Blocks, Structured: out.Structured}
	if out.IsError {
		result.Status = StatusError
	}
	if c.wantsRaw {
		result.Raw = raw
	}
	return result, nil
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
	if !c.sentAt.IsZero() {
		record.DurationMs = record.Time.Sub(c.sentAt).Milliseconds()
	}
	if err := c.hub.audit.Write(record); err != nil {
		if server := c.hub.Snapshot().counting[c.server]; server != nil && server.run != nil {
			server.run.log(levelWarn, fmt.Sprintf("Cannot write the audit log: %v", err))
		}
	}
}

func (c *call) prefix(result *Result, note string) {
	result.Text = note + "\n\n" + result.Text
	if result.Blocks != nil {
		result.Blocks = append([]json.RawMessage{textBlock(note)}, result.Blocks...)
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
