// Package server holds one session with one server: its start, lists, queue of
// requests, timeouts and subscriptions. A session that has ended stays ended.
// The package knows nothing of config files, restarts, sharing or approval.
package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/launcher"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/transport"
)

// Status is a session at one moment.
type Status struct {
	Connected bool   // it has connected, even if it has ended since
	Err       *Error // why it has ended; nil until then
	Progress  string // what the start is waiting for
	Worked    bool   // the server has completed a request, or lasted through timeouts

	Peer    string // the server's name and version
	Pid     int
	Clients int // of a shared session
	// Account identifies the sign-in that opened the session. It is empty without one.
	Account string
	// SignInNeeded is set while the server refuses requests until the user signs in again.
	SignInNeeded *Error

	Lists        *catalog.Lists `json:"-"`
	Warnings     string         // about its launch and its lists, one on each line
	RefusedHosts string         // by its sandbox, separated by spaces
	// ListsHoldSecret is set when a server echoes a variable's value in its
	// lists, which must then not reach the disk.
	ListsHoldSecret bool
	Stale           bool      // a change of its tools has been announced and not yet listed
	Expires         time.Time // when the first of its lists is no longer fresh; zero for never
}

// Outdated reports whether the server has, or may have, other lists than these.
func (s Status) Outdated() bool {
	return s.Stale || !s.Expires.IsZero() && time.Now().After(s.Expires)
}

// Options are the settings that can change during a session.
type Options struct {
	StartTimeout, Timeout time.Duration
	MaxConcurrent         int      // 0 for no limit
	Subscribed            []string // URIs
}

// ElicitFunc shows an elicitation to a person and returns MCP's ElicitResult.
type ElicitFunc func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)

// A Listener takes what a server says outside any reply. Only Elicit may block.
type Listener struct {
	Log             func(level, message string)
	ResourceUpdated func(uri string)
	Trace           func(line string) // is given each protocol message; may be nil
	// Elicit takes the elicitations for which the protocol names no request.
	// open are the requests that one could belong to.
	Elicit func(ctx context.Context, params json.RawMessage, open []*Request) (json.RawMessage, error)
}

// A Session is safe for concurrent use.
type Session struct {
	spec     Spec
	listener Listener
	masker   *redact.Masker
	auth     *oauth.Bound    // nil for a local server
	ctx      context.Context // ends with the session
	cancel   context.CancelFunc
	conn     *transport.Session // set before the status says Connected

	probeDue    chan struct{}
	subscribing chan struct{} // holds a token while a subscription is being changed

	mu             sync.Mutex
	status         Status
	changed        chan struct{} // closed and replaced whenever a wait may be over
	options        Options
	lists          [transport.ListKinds]list
	subscribed     map[string]func(context.Context) // how to end each subscription
	queue          queue
	notices        []string // from its launcher
	silentTimeouts int      // in a row, with no sign of life
}

// New starts nothing before [Session.Run].
func New(spec Spec, options Options, listener Listener) *Session {
	s := &Session{
		spec: spec, options: options, listener: listener, masker: redact.NewMasker(spec.Launch.Secrets),
		probeDue: make(chan struct{}, 1), subscribing: make(chan struct{}, 1), changed: make(chan struct{}),
		subscribed: map[string]func(context.Context){}, queue: queue{open: map[*openRequest]bool{}},
	}
	for kind, items := range spec.Known.All() {
		s.lists[kind] = newList(items)
	}
	if spec.Auth != nil {
		s.auth = spec.Auth.Bind()
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Run connects, and returns once the session has ended and its processes are gone.
func (s *Session) Run() {
	err := s.connect()
	if err == nil {
		err = s.monitor()
	}
	// The end is published first, since a process tree can take seconds to stop.
	s.Stop(s.describe(err))
	if s.conn != nil {
		s.conn.Close()
	}
}

// Stop ends the session, unless it has ended already. It does not wait.
func (s *Session) Stop(cause *Error) {
	s.update(func() { s.status.Err = cmp.Or(s.status.Err, cause) })
	s.cancel()
}

// Status returns the present status, and a channel that is closed when it may have changed.
func (s *Session) Status() (Status, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status, s.changed
}

// SetOptions applies to all later requests.
func (s *Session) SetOptions(options Options) {
	s.update(func() {
		s.options = options
		s.syncSubscriptionsLocked()
	})
}

func (s *Session) currentOptions() Options {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.options
}

// update changes the state under the lock, and wakes whoever waits.
func (s *Session) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
	s.admitLocked()
}

// await returns once holds, which runs under the lock, is true, or the session has ended.
func (s *Session) await(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		done, ended, changed := holds(), s.status.Err != nil, s.changed
		s.mu.Unlock()
		switch {
		case done:
			return nil
		case ended:
			return ErrOutdated
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// connect opens the connection and gets the first lists.
func (s *Session) connect() (err error) {
	opts := transport.Options{
		Launch: s.spec.Launch, ProtocolVersion: s.spec.Launch.ProtocolVersion, Roots: s.spec.Roots,
		Version: s.spec.Version, Extensions: s.spec.Extensions, Legacy: s.spec.Known != nil && s.spec.Known.Legacy,
		Log: s.log, ResourceUpdated: s.listener.ResourceUpdated, OnListChanged: s.listsChanged,
	}
	if trace := s.listener.Trace; trace != nil {
		opts.Trace = func(line string) { trace(s.masker.Mask(line)) }
	}
	if s.spec.Elicits {
		opts.Elicit = s.elicit
	}
	if s.auth != nil {
		opts.Auth = s.auth
	}
	if s.spec.remote() {
		if opts.HTTP, err = s.spec.HTTPClient(); err != nil {
			return err
		}
	}
	limit := s.currentOptions().StartTimeout
	ctx, cancel := WithTimeout(s.ctx, limit)
	defer cancel()
	if err = ctx.Err(); err == nil {
		s.conn, err = transport.Connect(ctx, opts)
	}
	if err == nil {
		err = s.listAll(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		const advice = `if it is just slow, raise "startTimeout" in its entry`
		return fmt.Errorf("%w (%g s): %s. %w", errStartTimeout, limit.Seconds(), advice, err)
	}
	if err != nil {
		return err
	}
	info := s.conn.Info()
	s.update(func() {
		s.status.Connected, s.status.Progress, s.status.Pid, s.status.Account = true, "", info.Pid, s.auth.Account()
		s.status.Peer = s.masker.Mask(strings.TrimSpace(cmp.Or(info.Name, "the server") + " " + info.Version))
		s.publishListsLocked(true)
		s.syncSubscriptionsLocked()
	})
	return nil
}

// log passes on what the server says. Only a level that it chose counts: a line
// on stderr is no sign of trouble.
func (s *Session) log(level, message string) {
	message = s.masker.Mask(message)
	switch level {
	case "error", "critical", "alert", "emergency":
		level = api.LevelError
	case "warning", api.LevelWarn:
		level = api.LevelWarn
	case launcher.LevelNotice:
		s.update(func() {
			s.notices = append(s.notices, message)
			s.publishListsLocked(false)
		})
		return
	case launcher.LevelRefused:
		s.update(func() { s.status.RefusedHosts += " " + message })
		level, message = api.LevelWarn, launcher.Refusal(message)
	case launcher.LevelProgress:
		level = api.LevelInfo
		s.update(func() { s.status.Progress = message })
	default:
		level = api.LevelInfo
	}
	s.listener.Log(level, message)
}

// Signal leaves a token in c, unless one is waiting already.
func Signal(c chan struct{}) {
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
