// Package watch reports changes to files and folders.
package watch

import (
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Watcher reports changes to files and folders. It never polls.
type Watcher struct {
	debounce time.Duration
	system   *fsnotify.Watcher
	drained  chan struct{}

	// arming is held around calls to system. On Windows these wait for events to
	// be taken, so the goroutine that takes them must never wait for this lock.
	arming    sync.Mutex
	users     map[string]int // of each watched folder
	postponed bool

	mu            sync.Mutex
	subscriptions map[*subscription]bool
}

type subscription struct {
	paths   []string
	changed func()

	survey survey // written under both locks

	// Guarded by Watcher.mu.
	timer   *time.Timer
	touched bool // an event hit a path itself, and not just the way to it
}

// New returns a watcher that reports a change once debounce has passed
// without another. If it fails, the nil watcher can still be used, and reports nothing.
func New(debounce time.Duration) (*Watcher, error) {
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files (on Linux, raise fs.inotify.max_user_instances): %w", err)
	}
	w := &Watcher{
		debounce: debounce, system: system, drained: make(chan struct{}),
		users: map[string]int{}, subscriptions: map[*subscription]bool{},
	}
	go w.takeEvents()
	return w, nil
}

// Postpone asks the system for no watch until delay has passed, and then reports what has changed meanwhile.
// That is for a process that may end sooner: Linux takes about 10 ms to end a process that has watches.
func (w *Watcher) Postpone(delay time.Duration) {
	if w == nil {
		return
	}
	set := func(postponed bool) {
		w.arming.Lock()
		defer w.arming.Unlock()
		w.postponed = postponed
	}
	set(true)
	time.AfterFunc(delay, func() {
		set(false)
		w.lookAtEverything()
	})
}

func (w *Watcher) lookAtEverything() { w.schedule(func(survey) (bool, bool) { return true, false }) }

// Watch calls changed, on a goroutine of its own, after any of paths is created,
// written, replaced or removed. A folder counts with all that it holds. The paths
// need not exist, and may lead through links.
//
// Neither stop nor Close waits for a call that is under way or about to begin.
func (w *Watcher) Watch(paths []string, changed func()) (stop func()) {
	if w == nil {
		return func() {}
	}
	s := &subscription{paths: paths, changed: changed}
	w.arming.Lock()
	defer w.arming.Unlock()
	w.mu.Lock()
	w.subscriptions[s] = true
	w.mu.Unlock()
	w.arm(s)
	return func() {
		w.arming.Lock()
		defer w.arming.Unlock()
		w.mu.Lock()
		delete(w.subscriptions, s)
		w.mu.Unlock()
		w.adopt(s, survey{})
	}
}

// Close ends every watch.
func (w *Watcher) Close() error {
	if w == nil {
		return nil
	}
	w.arming.Lock()
	defer w.arming.Unlock()
	w.mu.Lock()
	clear(w.subscriptions)
	w.mu.Unlock()
	err := w.system.Close()
	<-w.drained
	return err
}

// arm watches the folders that matter now. It looks again afterwards, since one
// that was made in between sent no event. The caller holds w.arming.
func (w *Watcher) arm(s *subscription) {
	const attempts = 10
	next := takeSurvey(s.paths)
	for i := 0; i < attempts && !w.postponed; i++ {
		w.adopt(s, next)
		next = takeSurvey(s.paths)
		if maps.Equal(next.folders, s.survey.folders) && maps.Equal(next.names, s.survey.names) {
			break
		}
	}
	w.adopt(s, next)
}

func (w *Watcher) adopt(s *subscription, next survey) {
	w.mu.Lock()
	previous := s.survey
	s.survey = next
	w.mu.Unlock()
	for folder := range next.folders {
		w.users[folder]++
		// Added each time, as it may be a new folder of the same name. One that is
		// gone shows in the next survey; one that we may not read cannot be helped.
		if !w.postponed {
			_ = w.system.Add(folder)
		}
	}
	for folder := range previous.folders {
		w.users[folder]--
		if w.users[folder] == 0 {
			delete(w.users, folder)
			_ = w.system.Remove(folder) // the watch of a deleted folder is gone already
		}
	}
}

func (w *Watcher) takeEvents() {
	defer close(w.drained)
	for {
		select {
		case event, open := <-w.system.Events:
			if !open {
				return
			}
			name := filepath.Clean(event.Name)
			w.schedule(func(s survey) (bool, bool) {
				concerned, direct := s.concerns(name)
				// Indexers and backups change attributes all the time.
				return concerned, direct && event.Op != fsnotify.Chmod
			})
		case _, open := <-w.system.Errors:
			if !open {
				return
			}
			w.lookAtEverything() // events were lost
		}
	}
}

func (w *Watcher) schedule(judge func(survey) (concerned, direct bool)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.subscriptions {
		concerned, direct := judge(s.survey)
		if !concerned {
			continue
		}
		s.touched = s.touched || direct
		if s.timer == nil {
			s.timer = time.AfterFunc(w.debounce, func() { w.settle(s) })
		} else {
			s.timer.Reset(w.debounce)
		}
	}
}

// settle runs once events have stopped. It does nothing for a watch that has ended meanwhile.
func (w *Watcher) settle(s *subscription) {
	w.arming.Lock()
	w.mu.Lock()
	active, changed := w.subscriptions[s], s.touched
	s.touched = false
	w.mu.Unlock()
	if active {
		before := s.survey.stamps
		w.arm(s)
		changed = changed || !maps.Equal(before, s.survey.stamps)
	}
	w.arming.Unlock()
	if active && changed {
		s.changed()
	}
}
