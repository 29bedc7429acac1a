// Package pool knows which launches run and who holds them, in this process or
// in the one that all of a user's callers share. It knows nothing of who may
// call what.
package pool

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/server"
)

// A Ticket asks for a server. Tickets with one key get the same one.
type Ticket struct {
	Key string
	// Origin is the entry, and Revision its present launch: a server whose entry
	// has been edited gives way to its successor.
	Origin, Revision string
	Spec             server.Spec
	Terms            Terms
}

// Terms are what a holder asks of a server.
type Terms struct {
	server.Terms
	Linger time.Duration // how long it stays after this holder has gone
}

// A Listener hears of a server, and lastly, unless it left first, of its end.
type Listener struct {
	server.Listener
	Ended func(restarted bool)
}

// A Parting says why a holder lets go. The zero value lets the server linger.
type Parting struct {
	Unneeded bool // this holder asks for no lingering
	Outdated bool // nobody's wish for lingering holds any longer
	// RestartIfBefore ends the server for all holders if it is older than that.
	RestartIfBefore time.Time
}

// A Handle is one hold on a server.
type Handle interface {
	Do(context.Context, server.Request) (json.RawMessage, error)
	// Update and Wake do not block, and take effect before any later request.
	Update(Terms)
	Wake()
	// Release returns when the server's processes are gone, if that ends it.
	Release(Parting)
}

// A Source gives out servers: a [Pool], or the way to one in another process.
type Source interface {
	// Attach has the listener hear a status before it returns.
	Attach(context.Context, Ticket, Listener) (Handle, error)
	// Retire stops what is left of an entry's launch that nobody holds. With no
	// revision, it is any launch whose origin begins so.
	Retire(origin, revision string)
}

// A Pool runs servers in this process. The zero value is ready.
type Pool struct {
	mu      sync.Mutex
	tenants map[*tenant]bool // until their processes are gone
	// OnEmpty, if set, is called when the last server has gone.
	OnEmpty func()
}

// A tenant is a server and its holders.
type tenant struct {
	ticket  Ticket // the first
	server  *server.Server
	started time.Time
	cancel  context.CancelFunc
	gone    chan struct{}

	// Guarded by Pool.mu.
	holders     map[*holder]bool
	names       map[string]bool // that its callers have for it
	staysUntil  time.Time
	lingerTimer *time.Timer
	outdated    bool
	stopping    bool
}

type holder struct {
	*server.Caller
	pool   *Pool
	tenant *tenant
	ended  func(restarted bool)
	linger time.Duration // guarded by Pool.mu
}

// Attach starts the ticket's server unless it runs.
func (p *Pool) Attach(_ context.Context, ticket Ticket, listener Listener) (Handle, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found *tenant
	var predecessors []*tenant
	for t := range p.tenants {
		if t.ticket.Origin == ticket.Origin && t.ticket.Revision != ticket.Revision && t.ticket.Key != ticket.Key {
			t.outdated = true
			p.settleLocked(t)
		}
		switch {
		case t.ticket.Key == ticket.Key && !t.stopping:
			found, t.outdated = t, false // the edit may have been taken back
		case t.stopping && (t.ticket.Key == ticket.Key || t.ticket.Origin == ticket.Origin):
			predecessors = append(predecessors, t)
		}
	}
	if found == nil {
		found = p.newTenantLocked(ticket)
		defer func() { go p.run(found, predecessors) }() // once it has a caller to tell
	}
	h := &holder{found.server.Join(listener.Listener, ticket.Terms.Terms), p, found, listener.Ended, ticket.Terms.Linger}
	found.holders[h], found.names[ticket.Spec.Launch.Name] = true, true
	return h, nil
}

func (p *Pool) newTenantLocked(ticket Ticket) *tenant {
	ctx, cancel := context.WithCancel(context.Background())
	t := &tenant{
		ticket: ticket, server: server.New(ctx, ticket.Spec), started: time.Now(), cancel: cancel, gone: make(chan struct{}),
		holders: map[*holder]bool{}, names: map[string]bool{},
	}
	if p.tenants == nil {
		p.tenants = map[*tenant]bool{}
	}
	p.tenants[t] = true
	return t
}

// run waits for the earlier processes to end, as they may hold a port or a lock.
func (p *Pool) run(t *tenant, predecessors []*tenant) {
	for _, earlier := range predecessors {
		<-earlier.gone
	}
	t.server.Run()
	p.mu.Lock()
	delete(p.tenants, t)
	empty := len(p.tenants) == 0
	p.mu.Unlock()
	close(t.gone)
	if empty && p.OnEmpty != nil {
		p.OnEmpty()
	}
}

// settleLocked stops a server that nobody holds, now or when it has lingered.
func (p *Pool) settleLocked(t *tenant) {
	if t.lingerTimer != nil {
		t.lingerTimer.Stop()
	}
	switch left := time.Until(t.staysUntil); {
	case len(t.holders) > 0:
	case left <= 0 || t.outdated || t.server.Status().State == server.Failed:
		p.stopLocked(t, false)
	default:
		t.lingerTimer = time.AfterFunc(left, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.settleLocked(t)
		})
	}
}

func (p *Pool) stopLocked(t *tenant, restarted bool) {
	t.stopping = true
	for h := range t.holders {
		h.Leave()
		h.ended(restarted)
	}
	clear(t.holders)
	t.cancel()
}

func (h *holder) Update(terms Terms) {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	h.linger = terms.Linger
	h.Caller.Update(terms.Terms)
}

func (h *holder) Release(parting Parting) {
	p, t := h.pool, h.tenant
	p.mu.Lock()
	if t.holders[h] {
		delete(t.holders, h)
		h.Leave()
		if until := time.Now().Add(h.linger); !parting.Unneeded && until.After(t.staysUntil) {
			t.staysUntil = until
		}
		if t.outdated = t.outdated || parting.Outdated; t.started.Before(parting.RestartIfBefore) {
			p.stopLocked(t, true)
		}
		p.settleLocked(t)
	}
	stopping := t.stopping
	p.mu.Unlock()
	if stopping {
		<-t.gone
	}
}

// Retire implements [Source].
func (p *Pool) Retire(origin, revision string) {
	p.stop(func(t *tenant) bool {
		same := t.ticket.Origin == origin && t.ticket.Revision == revision
		return len(t.holders) == 0 && (same || revision == "" && strings.HasPrefix(t.ticket.Origin, origin))
	})
}

// Running is a server of a pool.
type Running struct {
	Name    string `json:"name"`
	Pid     int    `json:"pid"` // 0 while it has no process that answers
	Clients int    `json:"clients"`
	State   string `json:"state"`
	Folder  string `json:"folder"` // that it runs in, which tells namesakes apart
}

// List returns the servers that are not being stopped.
func (p *Pool) List() (all []Running) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for t := range p.tenants {
		if !t.stopping {
			all = append(all, t.describe())
		}
	}
	return all
}

func (t *tenant) describe() Running {
	status := t.server.Status()
	return Running{t.ticket.Spec.Launch.Name, status.Pid, len(t.holders), string(status.State), t.ticket.Spec.Launch.Cwd}
}

// Stop ends the servers of that name, or all for "", and returns when they are gone.
func (p *Pool) Stop(name string) []Running {
	return p.stop(func(t *tenant) bool { return name == "" || t.names[name] })
}

func (p *Pool) stop(chosen func(*tenant) bool) (stopped []Running) {
	p.mu.Lock()
	tenants := slices.DeleteFunc(slices.Collect(maps.Keys(p.tenants)), func(t *tenant) bool { return !chosen(t) })
	for _, t := range tenants {
		if !t.stopping {
			stopped = append(stopped, t.describe())
			p.stopLocked(t, false)
		}
	}
	p.mu.Unlock()
	for _, t := range tenants {
		<-t.gone
	}
	return stopped
}

func (p *Pool) empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.tenants) == 0
}
