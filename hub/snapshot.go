package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"roo-mcp-sidecar/prompt"
)

// State is what a server is doing, or what it waits for.
type State string

// The states of a server.
const (
	StateConnected    State = "connected"
	StateConnecting   State = "connecting"
	StateRetrying     State = "retrying"
	StateIdle         State = "idle"
	StateFailed       State = "failed"
	StateDisabled     State = "disabled"
	StateOff          State = "off"
	StateInvalid      State = "invalid"
	StateShadowed     State = "shadowed"
	StateNeedsConsent State = "needs-consent"
	StateNeedsTrust   State = "needs-trust"
	StateNeedsSignIn  State = "needs-sign-in"
	StateNeedsSecret  State = "needs-secret"
)

// The files that an entry can come from.
const (
	SourceGlobal  = "global"
	SourceProject = "project"
)

// ServerRef names one entry. With only a Name it means the entry that counts.
type ServerRef struct {
	Name        string
	Source      string
	ProjectPath string
}

// Problem is something wrong in a file.
type Problem struct {
	Path    string `json:"path"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// Server is one entry at one moment. Snapshots share the pointer for as long
// as nothing in it changes.
type Server struct {
	ServerRef
	ConfigPath string
	Line       int
	Config     string // the entry as JSON, with defaults, secrets masked
	Target     string // its command line or URL, unexpanded
	Type       string
	Timeout    float64

	State    State
	Error    string // what is wrong and what to do
	History  []LogEntry
	Warnings []Problem

	Disabled    bool
	Lazy        bool
	MissingType bool
	ReadsSecret bool
	SignedIn    bool
	Cached      bool // the lists are from an earlier connection

	ProtocolVersion string
	Instructions    string
	Tools           []Tool
	Resources       []json.RawMessage
	Templates       []json.RawMessage
	Prompts         []json.RawMessage

	slot   *slot
	plan   *plan
	run    *supervisor // nil unless the entry may run
	status status
	offer  string // identifies what a model sees of it; empty if nothing
}

// Tool is a server's tool and what the user decided about it.
type Tool struct {
	Name        string
	Description string
	Raw         json.RawMessage // as the server sent it
	InputSchema json.RawMessage
	Fingerprint string // of Description and InputSchema
	ReadOnly    bool   // the server's own hint

	AlwaysAllow bool
	Unasked     bool // as far as is known, a call would run without a question
	Enabled     bool
	Change      string // how it differs from the definition that was allowed

	spec *prompt.Spec
}

// Spec returns the tool as models are shown it.
func (t Tool) Spec() *prompt.Spec { return t.spec }

// Problem says why the tool cannot be offered, if so.
func (t Tool) Problem() string {
	if _, err := t.spec.Schema(); err != nil {
		return err.Error()
	}
	return ""
}

// EstimatedTokens is about what the tool's definition costs in each request.
func (t Tool) EstimatedTokens() int {
	const envelopeBytes = 90
	schema, err := t.spec.Schema()
	if err != nil {
		return 0
	}
	return prompt.EstimateTokens(envelopeBytes + len(t.Name) + len(t.Description) + len(schema))
}

// EstimatedTokens is about what its enabled tools cost in each request.
func (s *Server) EstimatedTokens() (tokens int) {
	for tool := range s.enabledTools {
		tokens += tool.EstimatedTokens()
	}
	return tokens
}

// MayRun reports whether the files, the settings and the user let it run.
func (s *Server) MayRun() bool { return s.run != nil }

func (s *Server) tool(name string) *Tool {
	if s.status.listing != nil {
		if i, ok := s.status.listing.byName[name]; ok {
			return &s.Tools[i]
		}
	}
	return nil
}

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

	counting   map[string]*Server // the entry that counts, by name
	names      func() *prompt.Names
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

// Settle waits for the servers that are on their first attempt, or until ctx ends.
func (h *Hub) Settle(ctx context.Context) *Snapshot {
	return h.awaitNone(ctx, func(s *Server) bool { return s.status.firstAttempt })
}

// AwaitLists is [Hub.Settle] that makes do with a cached list.
func (h *Hub) AwaitLists(ctx context.Context) *Snapshot {
	return h.awaitNone(ctx, func(s *Server) bool { return s.status.firstAttempt && s.status.listing == nil })
}

func (h *Hub) awaitNone(ctx context.Context, pending func(*Server) bool) *Snapshot {
	for {
		snapshot := h.Snapshot()
		if !slices.ContainsFunc(snapshot.Servers, pending) {
			return snapshot
		}
		select {
		case <-snapshot.superseded:
		case <-ctx.Done():
			return h.Snapshot()
		case <-h.ctx.Done():
			return snapshot
		}
	}
}

// Find returns the entry that ref names.
func (s *Snapshot) Find(ref ServerRef) (*Server, error) {
	if server := s.counting[ref.Name]; server != nil && ref.matches(server.ServerRef) {
		return server, nil
	}
	for _, server := range s.Servers {
		if ref.matches(server.ServerRef) {
			return server, nil
		}
	}
	if ref.Source != "" {
		return nil, fmt.Errorf("there is no %s server named %q", ref.Source, ref.Name)
	}
	return nil, fmt.Errorf("there is no server named %q", ref.Name)
}

func (r ServerRef) matches(entry ServerRef) bool {
	return r.Name == entry.Name &&
		(r.Source == "" || r.Source == entry.Source) &&
		(r.ProjectPath == "" || r.ProjectPath == entry.ProjectPath)
}

// publishLocked replaces the snapshot with next, filled in from the slots.
func (h *Hub) publishLocked(next Snapshot) {
	previous := h.snapshot
	next.Servers = make([]*Server, len(h.slots))
	next.counting = make(map[string]*Server, len(h.slots))
	next.superseded = make(chan struct{})
	next.ToolCount, next.ServerCount = 0, 0
	for i, slot := range h.slots {
		if slot.view == nil {
			slot.view = slot.buildView()
		}
		next.Servers[i] = slot.view
		// An entry that does not count still answers for a name that no other has.
		if slot.plan.counts || next.counting[slot.ref.Name] == nil {
			next.counting[slot.ref.Name] = slot.view
		}
		if slot.view.offer != "" {
			next.ServerCount++
			next.ToolCount += enabledCount(slot.view.Tools)
		}
	}
	if next.names = previous.names; next.names == nil || !next.SameOffer(previous) {
		next.names = nameTable(next.Offered(nil))
	}
	h.snapshot = &next
	close(previous.superseded)
}

// nameTable names disabled tools too, so that switching one off renames no
// other and a call to it can be explained.
func nameTable(servers []*Server) func() *prompt.Names {
	return sync.OnceValue(func() *prompt.Names {
		var ids []prompt.ToolID
		for _, server := range servers {
			for i := range server.Tools {
				ids = append(ids, prompt.ToolID{Server: server.Name, Tool: server.Tools[i].Name})
			}
		}
		return prompt.NewNames(ids)
	})
}

func enabledCount(tools []Tool) (n int) {
	for i := range tools {
		if tools[i].Enabled {
			n++
		}
	}
	return n
}
