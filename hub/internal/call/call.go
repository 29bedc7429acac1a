// Package call is the one path of a tool call or resource read, for every
// frontend: resolve, prepare, decide, invoke, render. It also holds the built-in tools.
package call

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/audit"
	"roo-mcp-sidecar/hub/internal/outputs"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/script"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt"
)

// A Runner makes the calls of one client. Its methods are safe for concurrent use.
type Runner struct {
	servers *supervisor.Set
	audit   *audit.Log
	outputs *outputs.Folder
	scripts *script.Engine
	tasks   policy.Tasks
	running executions
	session string
	// hasMasked is set once a key has been masked in a result.
	hasMasked atomic.Bool
}

// NewRunner returns a runner for the servers of a set.
func NewRunner(servers *supervisor.Set) *Runner {
	return &Runner{
		servers: servers, scripts: script.NewEngine(), session: strings.ToLower(rand.Text()[:8]),
		audit: audit.Open(servers.State.Path(audit.Folder)), outputs: outputs.Open(servers.State.Path("outputs")),
	}
}

// Sweep removes old saved results.
func (r *Runner) Sweep() { r.outputs.Sweep() }

// Close releases the activity log.
func (r *Runner) Close() { r.audit.Close() }

// A call is one request on its way through the hub.
type call struct {
	api.CallRequest
	*Runner

	// What it turned out to mean.
	server, tool, uri string
	args              json.RawMessage
	generic           bool // it came through a built-in tool
	explaining        bool // it ends at its decision

	script  *scriptRun     // that makes it, if any
	hasTurn bool           // among the script's calls, to put a request
	whole   *prompt.Output // what the script gets
	masker  *redact.Masker // of the server that it was sent to

	verdict    policy.Verdict
	approvedBy string
	approved   *prepared // what a person said yes to
	feedback   string
	sentAt     time.Time
	resultSize int
}

// Call resolves, repairs, validates, approves, sends and formats a call.
// Whatever goes wrong is in the result, in words for the model.
func (r *Runner) Call(ctx context.Context, req api.CallRequest) *api.Result {
	c := &call{CallRequest: req, Runner: r}
	return c.run(ctx, c.dispatch)
}

func (c *call) run(ctx context.Context, do func(context.Context) (*api.Result, error)) *api.Result {
	ctx, cancel := c.servers.Bind(ctx)
	defer cancel()
	defer c.running.add(c, cancel)()

	result, err := do(ctx)
	if err != nil {
		result = c.failure(ctx, err)
	} else if c.feedback != "" {
		result.Summary = cmp.Or(result.Summary, result.Text)
		c.prefix(result, toJSON(outcome{Status: "approved", Feedback: c.feedback}))
	}
	if c.Blocks && result.Blocks == nil {
		result.Blocks = []json.RawMessage{textBlock(result.Text)}
	}
	if result.Images == nil {
		result.Images = []string{}
	}
	result.ConsecutiveMistakes = c.tasks.Mistakes(c.TaskID, result.Status == api.StatusInvalid && c.script == nil)
	c.record(result)
	c.report(api.Execution{Phase: api.PhaseFinished, Result: result})
	return result
}

func (c *call) dispatch(ctx context.Context) (*api.Result, error) {
	if !c.servers.Snapshot().Settings.MCPEnabled {
		return nil, supervisor.ErrMCPOff
	}
	switch {
	case c.URI != "":
		return c.perform(ctx, c.resource(c.Server, c.URI))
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
		c.report(api.Execution{Phase: api.PhaseStarted})
	}
}

func (c *call) progress(p api.Progress) {
	c.report(api.Execution{Phase: api.PhaseProgress, Progress: p})
	if c.Caller.OnProgress != nil {
		c.Caller.OnProgress(p)
	}
}

func (c *call) report(e api.Execution) {
	if onExecution := c.servers.Host.OnExecution; onExecution != nil {
		e.ID, e.Server, e.Tool, e.URI = c.ExecutionID, c.server, c.toolName(), c.uri
		e.Agent = c.Caller.Agent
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

func (c *call) prefix(result *api.Result, note string) {
	result.Text = note + "\n\n" + result.Text
	if result.Blocks != nil {
		result.Blocks = append([]json.RawMessage{textBlock(note)}, result.Blocks...)
	}
}

func appendNote(r *api.Result, note string) {
	r.Text += "\n\n" + note
	if r.Blocks != nil {
		r.Blocks = append(r.Blocks, textBlock(note))
	}
}

func (c *call) failure(ctx context.Context, err error) *api.Result {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return &api.Result{Status: refused.status, Text: toJSON(refused.outcome), Summary: refused.summary()}
	}
	if ctx.Err() != nil {
		message := "The call was cancelled."
		if c.sentAt.IsZero() {
			message = "The call was cancelled before it was sent."
		}
		return &api.Result{
			Status:    api.StatusError,
			Text:      toJSON(outcome{Status: "error", Message: message, Error: "cancelled"}),
			Summary:   message,
			Cancelled: true,
		}
	}
	return &api.Result{
		Status:  api.StatusError,
		Text:    toJSON(outcome{Status: "error", Message: "The call failed.", Error: err.Error()}),
		Summary: "The call failed: " + err.Error(),
	}
}
