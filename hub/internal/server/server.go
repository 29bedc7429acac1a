// Package server keeps one launch running for its callers: its process,
// session, backoff, lists and subscriptions. It knows nothing of config files,
// workspaces or approval.
package server

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/launcher"
	"roo-mcp-sidecar/hub/internal/redact"
)

// State is what a server is doing, or what it waits for.
type State string

// The states.
const (
	Connecting  State = "connecting"
	Connected   State = "connected"
	Retrying    State = "retrying"
	Failed      State = "failed"
	NeedsSignIn State = "needs-sign-in"
)

// The levels of a log line.
const (
	LevelError = "error"
	LevelWarn  = "warn"
	LevelInfo  = "info"
)

// Status is a server at one moment.
type Status struct {
	State    State
	Advice   string         // what is wrong and what to do
	Session  uint64         // identifies the connection; 0 for none
	Lists    *catalog.Lists `json:"-"` // live with a session, else from before
	Pid      int
	Callers  int
	SignedIn bool
	// ListsHoldSecret is set when a server echoes a variable's value in its
	// lists, which must then not reach the disk.
	ListsHoldSecret bool

	Timing
}

// Timing is the part of a status that only tells a request what to wait for.
type Timing struct {
	Stale     bool      // a change of its tools has been announced and not yet listed
	Expires   time.Time // when the first of its lists is no longer fresh; zero for never
	FailedAt  time.Time // of the latest start that failed
	NotBefore time.Time // of the next start
}

// Terms are what one caller asks of a server. They apply without a restart.
type Terms struct {
	StartTimeout, Timeout time.Duration
	MaxConcurrent         int      // 0 for no limit
	Subscribed            []string // URIs
}

// AskFunc puts a server's question to a person and returns MCP's ElicitResult.
type AskFunc func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)

// A Listener hears of a server. Only Ask may block, and none may call back.
type Listener struct {
	Status          func(Status)
	Log             func(Line)
	ResourceUpdated func(uri string)
	Ask             AskFunc // takes the questions that belong to no one request
}

// A Line is something that a server said, or that happened to it.
type Line struct {
	Level, Message string
	Fault          bool // it belongs in the error history
}

// A Server is one launch. Its methods are safe for concurrent use.
type Server struct {
	spec   Spec
	masker *redact.Masker
	ctx    context.Context // ends when it is stopped
	wake   chan struct{}

	mu      sync.Mutex
	status  Status
	changed chan struct{} // closed and replaced whenever a wait may be over
	callers []*Caller
	joined  int         // callers, ever
	conn    *connection // nil unless there is a session
	traffic traffic
}

// New starts nothing before [Server.Run]. The server is stopped by ending ctx.
func New(ctx context.Context, spec Spec) *Server {
	return &Server{
		spec: spec, masker: redact.NewMasker(spec.Launch.Secrets), ctx: ctx,
		wake: make(chan struct{}, 1), changed: make(chan struct{}), status: Status{State: Connecting},
		traffic: traffic{open: map[*openRequest]bool{}, abandoned: map[*Caller]time.Time{}},
	}
}

// Status returns the present status.
func (s *Server) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// update changes the state under the lock, and tells whoever waits or listens.
func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.status
	change()
	close(s.changed)
	s.changed = make(chan struct{})
	s.admitLocked()
	if s.status != before {
		for _, c := range s.callers {
			c.listener.Status(s.status)
		}
	}
}

// await returns once holds, which runs under the lock, is true.
func (s *Server) await(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		done, changed := holds(), s.changed
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A Caller is one user of a server.
type Caller struct {
	server   *Server
	listener Listener
	terms    Terms // guarded by Server.mu
}

// Join adds a caller, who hears the status at once.
func (s *Server) Join(listener Listener, terms Terms) *Caller {
	c := &Caller{server: s, listener: listener, terms: terms}
	s.update(func() {
		s.callers = append(slices.Clip(s.callers), c)
		s.joined++
		s.status.Callers = len(s.callers)
		if s.conn != nil {
			for _, line := range s.conn.introduction() {
				listener.Log(s.masked(line))
			}
		}
	})
	if len(terms.Subscribed) > 0 {
		signal(s.wake)
	}
	return c
}

// Leave removes the caller, which must end its own requests.
func (c *Caller) Leave() {
	s := c.server
	s.update(func() {
		s.callers = slices.DeleteFunc(slices.Clone(s.callers), func(other *Caller) bool { return other == c })
		s.status.Callers = len(s.callers)
		s.followLocked()
	})
}

// Update changes the caller's terms.
func (c *Caller) Update(terms Terms) {
	s := c.server
	s.update(func() {
		if terms.StartTimeout > c.terms.StartTimeout && s.status.State == Failed {
			s.status.State, s.status.NotBefore = Connecting, time.Time{}
			signal(s.wake)
		}
		c.terms = terms
		s.followLocked()
	})
}

// Wake has a server that waits for a call or for a credential try again.
func (c *Caller) Wake() { signal(c.server.wake) }

// terms returns what satisfies every caller.
func (s *Server) terms() Terms {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := Terms{StartTimeout: time.Second, Timeout: time.Second}
	for _, c := range s.callers {
		all.StartTimeout, all.Timeout = max(all.StartTimeout, c.terms.StartTimeout), max(all.Timeout, c.terms.Timeout)
	}
	if len(s.callers) == 0 {
		return Terms{StartTimeout: time.Minute, Timeout: time.Minute}
	}
	return all
}

// listeners may be ranged over without the lock, since the slice is never changed in place.
func (s *Server) listeners() []*Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.callers
}

func (s *Server) log(line Line) {
	line = s.masked(line)
	for _, c := range s.listeners() {
		c.listener.Log(line)
	}
}

func (s *Server) masked(line Line) Line {
	line.Message = s.masker.Mask(line.Message)
	return line
}

// logOutput records what the server itself says. Only a level that it chose
// counts: a line on stderr is no sign of trouble.
func (s *Server) logOutput(level, message string) {
	switch level {
	case "error", "critical", "alert", "emergency":
		level = LevelError
	case "warning", LevelWarn:
		level = LevelWarn
	case launcher.LevelProgress:
		level = LevelInfo
		s.update(func() {
			if s.status.State == Connecting {
				s.status.Advice = s.masker.Mask(message)
			}
		})
	default:
		level = LevelInfo
	}
	s.log(Line{Level: level, Message: message})
}

func warning(message string) Line { return Line{LevelWarn, message, true} }

// signal leaves a token in c unless one is waiting already.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
