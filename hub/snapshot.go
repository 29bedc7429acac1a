package hub

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"roo-mcp-sidecar/hub/internal/catalog"
)

// Snapshot is the hub at one moment. Nothing in it may be changed.
type Snapshot struct {
	Servers  []*Server // projects first, each in file order
	Problems []Problem // files that cannot be read
	Warnings []Problem // faults of a file that stop nothing

	Settings         Settings
	Workspace        Workspace
	GlobalConfigPath string
	StateDir         string

	ToolCount   int // enabled tools of the servers on offer
	ServerCount int

	byName     map[string]*Server // the entry that each name refers to
	catalog    catalog.Catalog
	superseded chan struct{}
}

// Superseded is closed once there is a newer snapshot. A reader that loops on
// it skips the snapshots it was too slow for.
func (s *Snapshot) Superseded() <-chan struct{} { return s.superseded }

// Snapshot returns the present state.
func (h *Hub) Snapshot() *Snapshot {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.snapshot
}

// publishLocked replaces the snapshot with one of the entries as they show now.
func (h *Hub) publishLocked() {
	previous, reading := h.snapshot, h.reading
	next := &Snapshot{
		Problems: reading.Problems, Warnings: reading.Warnings, Settings: reading.Settings, Workspace: reading.Window,
		GlobalConfigPath: h.opts.GlobalConfigPath, StateDir: h.opts.StateDir,
		Servers: make([]*Server, len(h.entries)), byName: make(map[string]*Server, len(h.entries)), superseded: make(chan struct{}),
	}
	if h.unwatched != nil {
		warning := Problem{Path: h.opts.GlobalConfigPath, Message: "Edits apply only after a refresh, as the sidecar " + h.unwatched.Error()}
		next.Warnings = append([]Problem{warning}, next.Warnings...)
	}
	var offers []*catalog.Offer
	for i, e := range h.entries {
		// An entry that is not in force still answers for a name that no other has.
		if next.Servers[i] = e.view; e.wanted.InForce || next.byName[e.ref.Name] == nil {
			next.byName[e.ref.Name] = e.view
		}
		if e.view.offer != nil {
			offers = append(offers, e.view.offer)
		}
	}
	switches := catalog.Switches{Enabled: next.Settings.MCPEnabled, Creation: next.Settings.EnableMCPServerCreation}
	next.catalog = catalog.New(offers, switches, &previous.catalog)
	next.ServerCount, next.ToolCount = len(offers), next.catalog.ToolCount(nil)
	h.snapshot = next
	close(previous.superseded)
}

// Settle waits for the servers that are on their first attempt, and for the
// lists that servers have said are out of date, or until ctx ends.
func (h *Hub) Settle(ctx context.Context) *Snapshot {
	return h.awaitNone(ctx, func(s *Server) bool { return s.State == StateConnecting })
}

// AwaitLists is [Hub.Settle] that makes do with a cached list.
func (h *Hub) AwaitLists(ctx context.Context) *Snapshot {
	return h.awaitNone(ctx, func(s *Server) bool { return s.State == StateConnecting && s.offer == nil })
}

func (h *Hub) awaitNone(ctx context.Context, pending func(*Server) bool) *Snapshot {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	h.refreshAll(ctx)
	for ctx.Err() == nil {
		snapshot := h.Snapshot()
		if !slices.ContainsFunc(snapshot.Servers, pending) {
			h.refreshAll(ctx)
			break
		}
		select {
		case <-snapshot.superseded:
		case <-ctx.Done():
		}
	}
	return h.Snapshot()
}

// refreshAll leaves the snapshot with every server's latest word.
func (h *Hub) refreshAll(ctx context.Context) {
	var listings sync.WaitGroup
	for _, s := range h.Snapshot().Servers {
		if s.launch == nil {
			continue
		}
		if status, _ := s.launch.Status(); !status.Outdated() {
			s.entry.refresh(s.launch)
			continue
		}
		listings.Go(func() {
			s.launch.AwaitTools(ctx)
			s.entry.refresh(s.launch)
		})
	}
	listings.Wait()
}

// Find returns the entry that ref names.
func (s *Snapshot) Find(ref ServerRef) (*Server, error) {
	if server := s.byName[ref.Name]; server != nil && matches(ref, server.ServerRef) {
		return server, nil
	}
	for _, server := range s.Servers {
		if matches(ref, server.ServerRef) {
			return server, nil
		}
	}
	if ref.Source != "" {
		return nil, fmt.Errorf("there is no %s server named %q", ref.Source, ref.Name)
	}
	return nil, fmt.Errorf("there is no server named %q", ref.Name)
}

func matches(ref, entry ServerRef) bool {
	return ref.Name == entry.Name &&
		(ref.Source == "" || ref.Source == entry.Source) &&
		(ref.ProjectPath == "" || ref.ProjectPath == entry.ProjectPath)
}
