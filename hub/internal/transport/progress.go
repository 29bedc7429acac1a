package transport

import (
	"context"
	"sync"
	"time"
)

// Progress is a server's report on a call that is running.
type Progress struct {
	Progress, Total float64
	Message         string
	// TaskWait is set once the call has become a task, which may take any time.
	// The next report is due after that long, and only then does silence begin.
	TaskWait time.Duration
}

// A watcher takes the server's notifications about one running call.
type watcher struct {
	ctx     context.Context
	changed chan struct{} // signals that its task may have changed; nil until it has one

	mu       sync.Mutex
	report   func(Progress) // nil once the call has returned
	last     Progress
	measured bool // the server gives numbers of its own
}

func (w *watcher) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.report = nil
}

func (w *watcher) progressed(progress, total float64, message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last, w.measured = Progress{progress, total, message, w.last.TaskWait}, true
	if w.report != nil {
		w.report(w.last)
	}
}

// polled reports a task's status. Without numbers from the server, it counts the polls.
func (w *watcher) polled(status string, wait time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last.Message, w.last.TaskWait = status, wait
	if !w.measured {
		w.last.Progress++
	}
	if w.report != nil {
		w.report(w.last)
	}
}

// watchers finds a watcher by its progress token (an int64) or its task's id.
type watchers struct{ byKey sync.Map }

func (all *watchers) add(key any, w *watcher) (remove func()) {
	all.byKey.Store(key, w)
	return func() { all.byKey.CompareAndDelete(key, w) }
}

func (all *watchers) find(key any) (*watcher, bool) {
	found, _ := all.byKey.Load(key)
	w, ok := found.(*watcher)
	return w, ok
}
