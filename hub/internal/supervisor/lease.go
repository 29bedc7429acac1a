package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/share"
)

const (
	// longestBackoffWait is how much of a server's backoff a request waits out.
	longestBackoffWait = 3 * time.Second
	// maxResends bounds how often a request that provably did not run is sent again.
	maxResends = 2
)

// ErrMCPOff refuses every call while the user has MCP switched off.
var ErrMCPOff = errors.New("MCP is switched off in the settings")

// A Lease follows the server of one name through restarts and edits, and keeps it from being stopped as idle.
type Lease struct {
	set     *Set
	name    string
	held    *supervisor
	resends int
}

// Lease starts nothing before [Lease.Await]. The caller must release it.
func (s *Set) Lease(name string) *Lease { return &Lease{set: s, name: name} }

// Release lets the server become idle.
func (l *Lease) Release() { l.hold(nil) }

func (l *Lease) hold(sup *supervisor) {
	if sup != nil {
		sup.usage.add(1)
	}
	if l.held != nil {
		l.held.usage.add(-1)
	}
	l.held = sup
}

// Await returns the server once it is connected and its tools are current, and
// starts it if need be. It fails when a start that it has waited for fails.
func (l *Lease) Await(ctx context.Context) (*Server, error) {
	var first *Server
	for relisted := false; ctx.Err() == nil && l.set.ctx.Err() == nil; {
		named := l.set.Snapshot().Named(l.name)
		if named == nil {
			return nil, api.ServerRef{Name: l.name}.NotFound()
		}
		l.hold(named.supervisor)
		v := named.Latest()
		if first == nil || first.launch != v.launch {
			first = v
		}
		switch {
		case v.launch != named.launch:
			continue // the name may refer to another entry now
		case !v.MayRun():
			return nil, v.Unavailable()
		case v.connected() && v.liveStatus().Stale && !relisted:
			v.awaitTools(ctx)
			relisted = true
			continue
		case v.connected():
			return v, nil
		case v.State == api.StateConnecting:
		case v.failedStarts > first.failedStarts, v.State == api.StateNeedsSecret,
			time.Until(v.notBefore) > longestBackoffWait:
			return nil, v.Unavailable()
		default:
			v.supervisor.do(func() {
				// A start that has failed since v was taken was the one to wait for.
				if v.supervisor.failedStarts == v.failedStarts {
					v.supervisor.demand()
				}
			})
		}
		select {
		case <-v.superseded:
		case <-ctx.Done():
		}
	}
	return nil, cmp.Or(context.Cause(ctx), context.Canceled)
}

// MayResend reports whether an error of [Server.Do] proves that the request did not run.
func (l *Lease) MayResend(err error) bool {
	if server.KindOf(err) == server.NotRun {
		l.resends++
		return l.resends <= maxResends
	}
	return server.KindOf(err) == server.Outdated
}

// AwaitServer starts a server if need be, and returns it once it is connected.
func (s *Set) AwaitServer(ctx context.Context, name string) (*Server, error) {
	lease := s.Lease(name)
	defer lease.Release()
	return lease.Await(ctx)
}

// AwaitList waits for a server whose list is missing, cached or about to change.
// It fails only when ctx ends: the next snapshot tells the rest.
func (s *Set) AwaitList(ctx context.Context, v *Server) error {
	if v.ToolSet == nil || v.State == api.StateConnecting || v.State == api.StateIdle {
		_, _ = s.AwaitServer(ctx, v.Name)
	} else {
		v.Latest().awaitTools(ctx)
	}
	return ctx.Err()
}

// Latest returns the same entry with all that its session has reported so far.
func (v *Server) Latest() *Server {
	sup := v.supervisor
	v = sup.view.Load()
	if v.conn != nil && (v.session.Err() != nil || !sameStatus(v.liveStatus(), v.status)) {
		sup.do(func() {})
	}
	return sup.view.Load()
}

func (v *Server) liveStatus() (status server.Status) {
	if v.conn != nil {
		status, _ = v.conn.Status()
	}
	return status
}

// awaitTools returns once the tools that the server has announced, or that replace
// those whose time is up, are in the snapshot. It starts nothing.
func (v *Server) awaitTools(ctx context.Context) {
	if v.liveStatus().Outdated() {
		_, _ = v.Do(ctx, server.Request{Kind: server.AwaitTools}) // if this fails, the old lists will have to do
		v.Latest()
	}
}

// Do sends a request on the session that v shows, and on no other.
func (v *Server) Do(ctx context.Context, req server.Request) (json.RawMessage, error) {
	if !v.connected() || v.session.Err() != nil {
		return nil, server.ErrOutdated
	}
	req.Timeout = seconds(v.Entry.Timeout)
	result, err := v.conn.Do(ctx, req)
	if err != nil {
		v.Latest() // the failure may have changed its state
		// The session's own masker knows no token.
		err = &server.Error{Message: v.launch.mask(err.Error()), Kind: server.KindOf(err)}
	}
	return result, err
}

// Subscribe has every session of the entry follow a resource, until unsubscribe is called.
func (v *Server) Subscribe(uri string) (unsubscribe func()) {
	sup := v.supervisor
	count := func(more int) {
		sup.do(func() {
			sup.subscribers[uri] += more
			if sup.subscribers[uri] == 0 {
				delete(sup.subscribers, uri)
			}
			sup.usage.add(0)
			sup.sendOptions()
		})
	}
	count(1)
	return sync.OnceFunc(func() { count(-1) })
}

// Stop lets go of the server until it is next used, and waits for that.
func (v *Server) Stop(ctx context.Context) {
	sup := v.supervisor
	sup.do(func() {
		sup.stopAttempt(share.Unused)
		sup.schedule = schedule{state: api.StateIdle, resting: true}
	})
	v.AwaitStopped(ctx)
}

// AwaitStopped waits for the processes of an entry that is not to run to be gone.
func (v *Server) AwaitStopped(ctx context.Context) {
	var last chan struct{}
	v.supervisor.do(func() { last = v.supervisor.sessions.last })
	awaitQueue(ctx, last)
}

func awaitQueue(ctx context.Context, last <-chan struct{}) {
	if last != nil {
		select {
		case <-last:
		case <-ctx.Done():
		}
	}
}
