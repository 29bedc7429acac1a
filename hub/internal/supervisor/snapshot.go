package supervisor

import (
	"context"
	"slices"
	"sync"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// Snapshot is all servers at one moment. Nothing in it may be changed.
type Snapshot struct {
	*workspace.Reading
	catalog.Catalog
	Servers []*Server // in order of precedence

	GlobalConfigPath string
	StateDir         string

	byName  map[string]*Server // the entry that each name refers to
	current context.Context
}

// Superseded is closed once there is a newer snapshot. A reader that loops on
// it skips the snapshots that it was too slow for.
func (s *Snapshot) Superseded() <-chan struct{} { return s.current.Done() }

// Snapshot returns the present state.
func (s *Set) Snapshot() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The caller may have seen a view that its supervisor is still to report.
	if slices.ContainsFunc(s.snapshot.Servers, func(v *Server) bool { return v.supervisor.view.Load() != v }) {
		s.changed()
	}
	if s.snapshot.current.Err() != nil {
		s.snapshot = s.buildSnapshot(s.snapshot)
	}
	return s.snapshot
}

func (s *Set) buildSnapshot(previous *Snapshot) *Snapshot {
	// This comes first, so that a view which is published from here on supersedes the snapshot.
	current, supersede := context.WithCancel(context.Background())
	s.supersede.Store(&supersede)

	reading := *s.reading
	next := &Snapshot{
		Reading: &reading, GlobalConfigPath: s.GlobalConfigPath, StateDir: s.StateDir,
		byName: map[string]*Server{}, current: current,
	}
	if s.unwatched != nil {
		message := "Edits apply only after a refresh, as the sidecar " + s.unwatched.Error()
		next.Warnings = slices.Concat([]api.Problem{{Path: s.GlobalConfigPath, Message: message}}, next.Warnings)
	}
	var toolSets []*catalog.ToolSet
	for _, sup := range s.supervisors {
		v := sup.view.Load()
		next.Servers = append(next.Servers, v)
		// An entry that is not in force still answers for a name that no other has.
		if v.Entry.InForce || next.byName[v.Name] == nil {
			next.byName[v.Name] = v
		}
		if v.ToolSet != nil {
			toolSets = append(toolSets, v.ToolSet)
		}
	}
	switches := catalog.Switches{Enabled: next.Settings.MCPEnabled, Creation: next.Settings.EnableMCPServerCreation}
	next.Catalog = catalog.New(toolSets, switches, &previous.Catalog)
	return next
}

// Named returns the entry that a name refers to, or nil.
func (s *Snapshot) Named(name string) *Server { return s.byName[name] }

// Find returns the entry that ref names.
func (s *Snapshot) Find(ref api.ServerRef) (*Server, error) {
	if v := s.byName[ref.Name]; v != nil && ref.Matches(v.ServerRef) {
		return v, nil
	}
	for _, v := range s.Servers {
		if ref.Matches(v.ServerRef) {
			return v, nil
		}
	}
	return nil, ref.NotFound()
}

// Listed returns the servers whose lists a model may see. A nil scope is all.
func (s *Snapshot) Listed(scope []string) (listed []*Server) {
	for _, toolSet := range s.Within(scope) {
		listed = append(listed, s.byName[toolSet.Server])
	}
	return listed
}

// Settle waits for the servers that are on their first attempt, and for the
// lists that servers have said are out of date, or until ctx ends.
func (s *Set) Settle(ctx context.Context) *Snapshot {
	for _, v := range s.awaitNone(ctx, func(v *Server) bool { return v.State == api.StateConnecting }).Servers {
		awaitQueue(ctx, v.saved)
	}
	return s.Snapshot()
}

// AwaitLists is [Set.Settle] that makes do with a cached list.
func (s *Set) AwaitLists(ctx context.Context) *Snapshot {
	return s.awaitNone(ctx, func(v *Server) bool { return v.State == api.StateConnecting && v.ToolSet == nil })
}

func (s *Set) awaitNone(ctx context.Context, pending func(*Server) bool) *Snapshot {
	ctx, cancel := s.Bind(ctx)
	defer cancel()
	for ctx.Err() == nil {
		var listings sync.WaitGroup
		for _, v := range s.Snapshot().Servers {
			if latest := v.Latest(); latest.liveStatus().Outdated() {
				listings.Go(func() { latest.awaitTools(ctx) })
			}
		}
		listings.Wait()
		snapshot := s.Snapshot()
		if !slices.ContainsFunc(snapshot.Servers, pending) {
			return snapshot
		}
		select {
		case <-snapshot.Superseded():
		case <-ctx.Done():
		}
	}
	return s.Snapshot()
}
