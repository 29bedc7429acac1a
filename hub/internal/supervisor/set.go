// Package supervisor keeps each configured server in the state that its entry
// asks for. One goroutine for each entry starts, restarts and stops its sessions.
// Config goes down to it as a value, and its status comes up as a [Server].
package supervisor

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/secret"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/share"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/watch"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// A Set is the supervisors of one client. Its methods are safe for concurrent use.
type Set struct {
	Options
	State     *store.Dir
	Secrets   *secret.Store
	Workspace *workspace.Workspace

	watcher   *watch.Watcher // nil follows no file
	unwatched error          // why files cannot be followed
	connect   func(context.Context, connectRequest) (connection, error)
	ctx       context.Context // ends with Close
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	supersede atomic.Pointer[context.CancelFunc] // marks the snapshot as out of date
	restarts  restartRequests

	applying sync.Mutex // orders readings of the files

	// mu guards the rest. No supervisor takes it, and it is never held across I/O.
	mu          sync.Mutex
	reading     *workspace.Reading
	supervisors []*supervisor // of reading.Entries
	snapshot    *Snapshot
}

const reloadDebounce = 500 * time.Millisecond

// Open reads the config files and cached lists, and starts the servers that are
// due. It waits for none. With follow, it applies later changes to the files.
func Open(opts Options, follow bool) (*Set, error) {
	s, err := newSet(opts)
	if err != nil {
		return nil, err
	}
	if follow {
		s.watcher, s.unwatched = watch.New(reloadDebounce)
		if opts.Start == StartOnDemand { // it is a command, and most are over by then
			s.watcher.Postpone(100 * time.Millisecond)
		}
		s.watcher.Watch(s.Secrets.Files(), s.CredentialsChanged)
		s.followRestartRequests()
	}
	s.load()
	return s, nil
}

func newSet(opts Options) (*Set, error) {
	state, err := opts.OpenState()
	if err != nil {
		return nil, err
	}
	s := &Set{Options: opts, State: state, Secrets: secret.Open(state), reading: &workspace.Reading{}}
	s.connect = s.openSession
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.snapshot = s.buildSnapshot(&Snapshot{})
	return s, nil
}

func (s *Set) load() {
	s.Workspace = workspace.New(s.ctx, workspace.Options{
		GlobalPath: s.GlobalConfigPath, State: s.State, Watcher: s.watcher, Overrides: s.Settings,
		Agent: s.Agent, Servers: s.Inline, ReadOnly: s.ReadOnly, OnChange: func() { s.apply(false) },
	})
	s.Workspace.SetWindow(s.Window)
}

// apply makes the supervisors match the latest reading of the files.
func (s *Set) apply(secretsChanged bool) {
	s.applying.Lock()
	defer s.applying.Unlock()
	reading, previous := s.Workspace.Reading(), s.reading
	if s.ctx.Err() != nil || !secretsChanged && reflect.DeepEqual(reading, previous) {
		return
	}
	// A window that turns to another folder has edited nothing, so its shared servers may linger.
	release := share.Linger
	if reflect.DeepEqual(reading.Window, previous.Window) {
		release = share.Outdated
	}
	leaving := map[api.ServerRef]*supervisor{}
	for _, sup := range s.supervisors {
		leaving[sup.ref] = sup
	}
	var supervisors []*supervisor
	var changes []func()
	for _, entry := range reading.Entries {
		sup := leaving[entry.Ref]
		delete(leaving, entry.Ref)
		if sup == nil {
			sup = s.newSupervisor(entry)
		}
		supervisors = append(supervisors, sup)
		if next := sup.readConfig(entry, secretsChanged); next != nil {
			changes = append(changes, func() { sup.do(func() { sup.configure(*next, release) }) })
		}
		sup.watchFiles(entry)
	}
	for _, sup := range leaving {
		sup.watchFiles(nil)
		changes = append(changes, func() { sup.do(func() { sup.end(release) }) })
	}

	// No snapshot may show half of a reading.
	s.mu.Lock()
	defer s.mu.Unlock()
	var configured sync.WaitGroup
	for _, change := range changes {
		configured.Go(change)
	}
	configured.Wait()
	s.reading, s.supervisors = reading, supervisors
	s.changed()
}

// changed keeps the last snapshot of a set that is closing, so that no client is told of an empty one.
func (s *Set) changed() {
	if s.ctx.Err() == nil {
		(*s.supersede.Load())()
	}
}

// Bind returns a context that also ends when the set is closed.
func (s *Set) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// Close returns once every server that is not shared has stopped.
func (s *Set) Close() {
	s.cancel()
	s.applying.Lock()
	for _, sup := range s.supervisors {
		sup.do(func() { sup.end(share.Linger) })
	}
	s.applying.Unlock()
	_ = s.watcher.Close()
	s.workers.Wait()
	s.Secrets.Close()
}

// SecretKey is where the value of ${secret:name} is stored.
func SecretKey(name string) string { return "secret/" + name }

func (s *Set) readSecret(name string) (string, bool, error) { return s.Secrets.Get(SecretKey(name)) }

// CredentialsChanged applies a change to the stored secrets or sign-ins.
func (s *Set) CredentialsChanged() {
	s.apply(true)
	for _, v := range s.Snapshot().Servers {
		if !v.MayRun() || v.State == api.StateIdle {
			continue
		}
		// A server whose secret was removed keeps running.
		spec, err := s.Expand(v.Entry)
		switch changed := v.ReadsSecret && v.expanded != expansionOf(spec, err); {
		case changed && (err == nil || !v.connected()):
			v.restartIfUnchanged(share.Outdated)
		case v.connected() && v.Entry.Remote():
			_, _ = v.Do(s.ctx, server.Request{Kind: server.CheckSignIn}) // the status shows the outcome
		case v.State == api.StateNeedsSignIn:
			v.supervisor.do(v.supervisor.demand)
		}
	}
}
