// Package call is the one path of a tool call or resource read, for every
// frontend: resolve, prepare, decide, invoke, render. It also holds the built-in tools.
package call

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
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
		running: executions{cancels: map[*call]context.CancelFunc{}},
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

	script  *scriptRun     // the script that makes it, if any
	hasTurn bool           // among the script's calls, to show a prompt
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
		prependNote(result, toJSON(outcome{Status: "approved", Feedback: c.feedback}))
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
		return c.readResource(ctx, c.Server, c.URI)
	case c.isBuiltin():
		return c.builtin(ctx)
	}
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	return c.callTool(ctx, c.Arguments)
}

func (c *call) isBuiltin() bool { return c.Server == "" && prompt.Builtin(c.Name) != nil }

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
