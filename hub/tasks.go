package hub

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/prompt"
)

// maxTasks bounds what is kept for hosts that never say a task has ended.
const maxTasks = 1000

// tasks holds what is remembered per task. Only tasks with something to
// remember take room.
type tasks struct {
	mu    sync.Mutex
	byID  map[string]*task
	order []string // oldest first
}

type task struct {
	mistakes int
	grants   map[string]bool
}

func (t *tasks) open(id string) *task {
	if t.byID == nil {
		t.byID = map[string]*task{}
	}
	if t.byID[id] == nil {
		if len(t.order) == maxTasks {
			delete(t.byID, t.order[0])
			t.order = t.order[1:]
		}
		t.byID[id], t.order = &task{grants: map[string]bool{}}, append(t.order, id)
	}
	return t.byID[id]
}

// count returns the task's consecutive mistakes, after adding one if told to.
func (t *tasks) count(id string, mistaken bool) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if mistaken {
		t.open(id).mistakes++
	}
	if task := t.byID[id]; task != nil {
		return task.mistakes
	}
	return 0
}

func (t *tasks) resetMistakes(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if task := t.byID[id]; task != nil {
		task.mistakes = 0
	}
}

func (t *tasks) grant(id, grant string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open(id).grants[grant] = true
}

func (t *tasks) granted(id, grant string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id] != nil && t.byID[id].grants[grant]
}

// revoke ends what any task was granted on one launch.
func (t *tasks) revoke(launchID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, task := range t.byID {
		maps.DeleteFunc(task.grants, func(grant string, _ bool) bool { return strings.HasPrefix(grant, launchID) })
	}
}

// EndTask forgets a task's mistakes and the approvals given for it.
func (h *Hub) EndTask(taskID string) {
	t := &h.tasks
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byID, taskID)
	t.order = slices.DeleteFunc(t.order, func(id string) bool { return id == taskID })
}

// executions lets a call be cancelled by someone who did not make it.
type executions struct {
	mu      sync.Mutex
	lastID  int64
	cancels map[*string]context.CancelFunc // by pointer, since callers may repeat an id
}

// add fills in an empty id with a timestamp, which is what Roo's view expects.
func (e *executions) add(id *string, cancel context.CancelFunc) (remove func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if *id == "" {
		e.lastID = max(e.lastID+1, time.Now().UnixMilli())
		*id = strconv.FormatInt(e.lastID, 10)
	}
	if e.cancels == nil {
		e.cancels = map[*string]context.CancelFunc{}
	}
	e.cancels[id] = cancel
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.cancels, id)
	}
}

// Cancel ends a running call, or withdraws its question.
func (h *Hub) Cancel(executionID string) {
	h.running.mu.Lock()
	defer h.running.mu.Unlock()
	for id, cancel := range h.running.cancels {
		if *id == executionID {
			cancel()
		}
	}
}

// Preview reports a call that the model is still writing. It starts no server
// and runs nothing.
func (h *Hub) Preview(executionID, name, partialArguments string) prompt.Preview {
	preview := prompt.PreviewArguments(name, partialArguments)
	if ids := h.Snapshot().names().Resolve(name); len(ids) == 1 {
		preview.Server, preview.Tool = ids[0].Server, ids[0].Tool
	}
	if onExecution := h.opts.Host.OnExecution; onExecution != nil {
		onExecution(Execution{
			ID: executionID, Phase: PhasePreview,
			Server: preview.Server, Tool: preview.Tool, URI: preview.URI, Arguments: []byte(preview.Arguments),
		})
	}
	return preview
}
