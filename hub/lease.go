package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"roo-mcp-sidecar/hub/internal/transport"
)

// maxResends bounds how often a request that provably did not run is sent to a
// renewed session.
const maxResends = 2

// A lease keeps a server from being stopped as idle, and follows it through
// restarts.
type lease struct {
	hub  *Hub
	name string
	held *supervisor
}

// await returns the server once it is connected and its lists are current,
// starting it if need be. It gives up when an attempt that it waited for fails.
func (l *lease) await(ctx context.Context) (*Server, error) {
	var (
		watched      *supervisor
		failedStarts int
		listChanges  int64
	)
	for {
		snapshot, server := l.hold()
		if server == nil {
			return nil, fmt.Errorf("there is no server named %q", l.name)
		}
		if server.run == nil {
			return nil, server.unavailable()
		}
		st := server.status
		if watched != server.run {
			watched, failedStarts, listChanges = server.run, st.failedStarts, server.run.listChanges.Load()
		}
		switch {
		case st.session != nil:
			if st.listChanges >= listChanges && !isClosed(st.session.Done()) {
				return server, nil
			}
		case st.state == StateConnecting:
		case st.state == StateIdle, st.state == StateRetrying && st.failedStarts == failedStarts && !st.throttled:
			signal(server.run.wake)
		default:
			return nil, server.unavailable()
		}
		select {
		case <-snapshot.superseded:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// hold counts us as a user of the server in the same step as it reads it, so
// that an idle stop comes either before or not at all.
func (l *lease) hold() (*Snapshot, *Server) {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	server := l.hub.snapshot.counting[l.name]
	if server != nil && server.run != nil && server.run != l.held {
		l.releaseLocked()
		l.held = server.run
		l.held.users++
		l.held.wanted = true
	}
	return l.hub.snapshot, server
}

func (l *lease) release() {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	l.releaseLocked()
}

func (l *lease) releaseLocked() {
	if l.held != nil {
		l.held.users--
		l.held.lastUsed = time.Now()
		l.held = nil
	}
}

// use runs attempt on the named server, and again on a renewed session only
// if the server provably did not run it.
func (h *Hub) use(ctx context.Context, name string, attempt func(*lease, *Server) error) error {
	l := &lease{hub: h, name: name}
	defer l.release()
	for resends := 0; ; resends++ {
		server, err := l.await(ctx)
		if err != nil {
			return err
		}
		if err = attempt(l, server); !errors.Is(err, transport.ErrNotSent) || resends == maxResends {
			return err
		}
	}
}

func (s *Server) unavailable() error {
	switch s.State {
	case StateDisabled:
		return fmt.Errorf("server %q is disabled", s.Name)
	case StateOff:
		return errMCPOff
	default:
		return fmt.Errorf("server %q is not available (%s): %s", s.Name, s.State, s.Error)
	}
}

var errMCPOff = errors.New("MCP is switched off in the settings")

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
