package call

import (
	"context"
	"strconv"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
)

// executions lets a call be cancelled by someone who did not make it.
type executions struct {
	mu      sync.Mutex
	lastID  int64
	cancels map[*call]context.CancelFunc // not by id, since clients may repeat one
}

// add fills in an empty id with a timestamp, which is what Roo's view expects.
func (e *executions) add(c *call, cancel context.CancelFunc) (remove func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c.ExecutionID == "" {
		e.lastID = max(e.lastID+1, time.Now().UnixMilli())
		c.ExecutionID = strconv.FormatInt(e.lastID, 10)
	}
	e.cancels[c] = cancel
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.cancels, c)
	}
}

// Cancel ends a running call, or withdraws its request.
func (r *Runner) Cancel(executionID string) {
	r.running.mu.Lock()
	defer r.running.mu.Unlock()
	for c, cancel := range r.running.cancels {
		if c.ExecutionID == executionID {
			cancel()
		}
	}
}

// Preview reports a call that the model is still writing. It starts no server
// and runs nothing.
func (r *Runner) Preview(executionID, name, partialArguments string) prompt.Preview {
	preview := prompt.PreviewArguments(name, partialArguments)
	if ids := r.servers.Snapshot().Names().Resolve(name); len(ids) == 1 {
		preview.Server, preview.Tool = ids[0].Server, ids[0].Tool
	}
	if onExecution := r.servers.Host.OnExecution; onExecution != nil {
		onExecution(api.Execution{
			ID: executionID, Phase: api.PhasePreview,
			Server: preview.Server, Tool: preview.Tool, URI: preview.URI, Arguments: []byte(preview.Arguments),
		})
	}
	return preview
}
