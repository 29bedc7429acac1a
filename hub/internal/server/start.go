package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

// extrasPatience is how long the other lists may hold up the tools at a start.
const extrasPatience = 2 * time.Second

var errStartTimeout = errors.New("the server was not ready in time")

// The ways of starting, each tried when the one before has timed out. The cache
// stores their numbers.
const (
	inFull = iota
	withoutOptions
	inOlderRevision
)

var concessions = [...]string{
	withoutOptions:  "without what is optional (questions, roots and announced changes)",
	inOlderRevision: "with the older revision of the protocol",
}

// A connection is one session and what we know of it.
type connection struct {
	*transport.Session
	id     uint64
	auth   *oauth.Bound    // nil for a local server
	ctx    context.Context // ends with it
	cancel context.CancelFunc
	way    int  // in which it was started
	proven bool // the server has shown that it needs that way

	worked      atomic.Bool // a request has completed
	probeDue    chan struct{}
	subscribing chan struct{} // holds a token while a subscription is being changed

	// Guarded by Server.mu.
	lists          [transport.ListKinds]list
	subscribed     map[string]func(context.Context) // how to end each subscription
	silentTimeouts int                              // in a row, with no sign of life
}

func (c *connection) close() {
	c.cancel()
	if c.Session != nil {
		c.Close()
	}
}

// start connects and lists, and publishes the connection if that succeeds.
func (s *Server) start() (*connection, error) {
	known := cmp.Or(s.Status().Lists, s.spec.Known)
	way, proven := inFull, true
	if known != nil && s.Status().FailedAt.IsZero() {
		way = min(max(known.Fallback, inFull), inOlderRevision)
	}
	for {
		limit := s.terms().StartTimeout
		conn := &connection{
			id: rand.Uint64() | 1, way: way, proven: proven, subscribed: map[string]func(context.Context){},
			probeDue: make(chan struct{}, 1), subscribing: make(chan struct{}, 1),
		}
		for kind, items := range known.All() {
			conn.lists[kind] = list{items: items, hurry: make(chan struct{}, 1)}
		}
		err := s.attempt(conn, known != nil && known.Legacy, limit)
		if err == nil {
			return conn, nil
		}
		conn.close()
		greeted := conn.Session != nil
		canGoOlder := s.spec.Launch.ProtocolVersion == "" && (!greeted || !conn.Info().Legacy)
		switch {
		case !errors.Is(err, errStartTimeout):
			return nil, err
		case s.terms().StartTimeout > limit:
			continue
		case way == inOlderRevision, way == withoutOptions && !canGoOlder:
			return nil, err
		}
		// One that said nothing at all may only have been slow.
		way, proven = way+1, proven && greeted
		s.log(Line{Level: LevelWarn, Message: fmt.Sprintf("It was not ready in %g s, so it is tried again %s.", limit.Seconds(), concessions[way])})
	}
}

func (s *Server) attempt(conn *connection, legacy bool, limit time.Duration) error {
	conn.ctx, conn.cancel = context.WithCancel(s.ctx)
	opts, err := s.options(conn)
	if err != nil {
		return err
	}
	opts.Legacy, opts.Plain = legacy || conn.way == inOlderRevision, conn.way == withoutOptions
	ctx, cancel := within(s.ctx, limit)
	defer cancel()
	if conn.Session, err = transport.Connect(ctx, opts); err == nil {
		err = s.listAll(ctx, conn)
	}
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return fmt.Errorf("%w (%g s): if it is just slow, raise \"startTimeout\" in its entry. %w", errStartTimeout, limit.Seconds(), err)
	} else if err != nil {
		return err
	}
	signedIn := s.spec.Auth != nil && s.spec.Auth.SignedIn()
	s.update(func() {
		for _, line := range conn.introduction() {
			for _, c := range s.callers {
				c.listener.Log(s.masked(line))
			}
		}
		was := s.status
		s.status = Status{State: Connected, Session: conn.id, Pid: conn.Info().Pid, SignedIn: signedIn, Callers: was.Callers, Lists: was.Lists, ListsHoldSecret: was.ListsHoldSecret}
		s.conn = conn
		s.publishListsLocked(true)
		s.followLocked()
	})
	return nil
}

func (s *Server) options(conn *connection) (opts transport.Options, err error) {
	opts = transport.Options{
		Launch: s.spec.Launch, ProtocolVersion: s.spec.Launch.ProtocolVersion, Roots: s.spec.Roots,
		Version: s.spec.Version, Extensions: s.spec.Extensions,
		Log: s.logOutput, ResourceUpdated: s.resourceUpdated,
		OnListChanged: func(kinds ...transport.ListKind) {
			for _, kind := range kinds {
				s.update(func() { s.announcedLocked(conn, kind) })
			}
		},
	}
	if s.spec.Elicits {
		opts.Elicit = s.ask
	}
	if s.spec.Auth != nil {
		conn.auth = s.spec.Auth.Bind()
		opts.Auth = conn.auth
	}
	if s.remote() {
		opts.HTTP, err = s.spec.HTTPClient()
	}
	return opts, err
}

// listAll fails only if the tools cannot be had. Another list that is late
// follows when it comes.
func (s *Server) listAll(ctx context.Context, conn *connection) (err error) {
	s.update(func() {
		for kind := range transport.ListKind(transport.ListKinds) {
			conn.lists[kind].begun = true
			s.relistLocked(conn, kind, true)
		}
	})
	tools := &conn.lists[transport.Tools]
	var listErr error
	if err = s.await(ctx, func() bool { listErr = tools.err; return tools.covered > 0 }); err != nil {
		return errors.New("it did not list its tools")
	} else if listErr != nil && !conn.Info().Legacy && !transport.MayHaveRun(listErr) && !errors.Is(listErr, oauth.ErrSignInNeeded) {
		return fmt.Errorf(`listing tools: %w. If it lists them only under an older revision, set "protocolVersion" to "2025-11-25"`, listErr)
	} else if listErr != nil {
		return fmt.Errorf("listing tools: %w", listErr)
	}
	ctx, cancel := within(ctx, extrasPatience)
	defer cancel()
	_ = s.await(ctx, func() bool {
		return min(conn.lists[transport.Resources].covered, conn.lists[transport.Templates].covered, conn.lists[transport.Prompts].covered) > 0
	})
	return nil
}

// introduction is what each caller is told of a connection. The caller holds Server.mu.
func (c *connection) introduction() []Line {
	info := c.Info()
	peer := strings.TrimSpace(cmp.Or(info.Name, "the server") + " " + info.Version)
	if info.Pid != 0 {
		peer += fmt.Sprintf(" (process %d)", info.Pid)
	}
	lines := []Line{{Level: LevelInfo, Message: fmt.Sprintf("Connected to %s with protocol %s; %d tools.", peer, info.ProtocolVersion, len(c.lists[transport.Tools].items))}}
	if c.way != inFull {
		lines = append(lines, warning(fmt.Sprintf("It runs %s, since it was not ready in time otherwise. Restart it to try in full.", concessions[c.way])))
	}
	for i := range c.lists {
		for _, text := range c.lists[i].warnings {
			lines = append(lines, warning(text))
		}
	}
	return lines
}
