package policy

import (
	"maps"
	"slices"
	"sync"
)

// maxTasks bounds what is kept for hosts that never say a task has ended.
const maxTasks = 1000

// A Grant is what an approval covers. Another launch, key or account, or a tool
// that is defined differently, needs a new one.
type Grant struct {
	Server, Identity       string
	Tool, Fingerprint, URI string
}

// Tasks holds what is remembered for each task. Only tasks with something to
// remember take room.
type Tasks struct {
	mu    sync.Mutex
	byID  map[string]*task
	order []string // oldest first
}

type task struct {
	mistakes int
	grants   map[Grant]bool
}

func (t *Tasks) open(id string) *task {
	if t.byID == nil {
		t.byID = map[string]*task{}
	}
	if t.byID[id] == nil {
		if len(t.order) == maxTasks {
			delete(t.byID, t.order[0])
			t.order = t.order[1:]
		}
		t.byID[id], t.order = &task{grants: map[Grant]bool{}}, append(t.order, id)
	}
	return t.byID[id]
}

// Mistakes returns the task's consecutive mistakes, after adding one if told to.
func (t *Tasks) Mistakes(id string, another bool) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if another {
		t.open(id).mistakes++
	}
	if task := t.byID[id]; task != nil {
		return task.mistakes
	}
	return 0
}

// ResetMistakes notes a call that was well formed.
func (t *Tasks) ResetMistakes(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if task := t.byID[id]; task != nil {
		task.mistakes = 0
	}
}

// Give remembers an approval until the task ends.
func (t *Tasks) Give(id string, grant Grant) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open(id).grants[grant] = true
}

// Has reports whether the task was given that grant.
func (t *Tasks) Has(id string, grant Grant) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id] != nil && t.byID[id].grants[grant]
}

// Revoke ends what any task was granted on one server.
func (t *Tasks) Revoke(server string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, task := range t.byID {
		maps.DeleteFunc(task.grants, func(grant Grant, _ bool) bool { return grant.Server == server })
	}
}

// End forgets a task.
func (t *Tasks) End(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byID, id)
	t.order = slices.DeleteFunc(t.order, func(other string) bool { return other == id })
}
