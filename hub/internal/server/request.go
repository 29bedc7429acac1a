package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

// progressCeiling is how many timeouts a request can last by reporting progress.
const progressCeiling = 10

// MayHaveRun ends the error of a call whose outcome is unknown, so that a model does not repeat it.
const MayHaveRun = "The call may have run. If it changes something, check before you repeat it"

// Declined answers an elicitation that nobody can be shown.
var Declined = json.RawMessage(`{"action":"decline"}`)

// Kind is what a request asks for.
type Kind int

// The kinds of request.
const (
	CallTool     Kind = iota // Name, with the arguments as Payload
	ReadResource             // Name is the URI
	GetPrompt                // Name, with the arguments as Payload
	Complete                 // Payload is MCP's params
	Subscribe                // waits until Name, one of Options.Subscribed, is subscribed to
	AwaitTools               // waits until the status has the server's current tools
	CheckSignIn              // looks at the stored sign-in again
)

// A Request is something to do on a session. Its JSON fields are []byte, so
// that they reach another process unchanged.
type Request struct {
	Kind    Kind
	Name    string        `json:",omitempty"`
	Payload []byte        `json:",omitempty"`
	Meta    []byte        `json:",omitempty"`
	Timeout time.Duration // of silence, from when it is sent

	// Confirm, if set, is asked after a wait in the queue whether the request may
	// still be sent. If not, the request fails with [ErrOutdated].
	Confirm  func(context.Context) bool `json:"-"`
	Progress func(api.Progress)         `json:"-"` // must not block
	Elicit   ElicitFunc                 `json:"-"`
	// Owner and Abandoned let a [Listener] tell whose elicitation it has. Abandoned
	// is called when the request is given up after it was sent.
	Owner     any    `json:"-"`
	Abandoned func() `json:"-"`
}

// An openRequest is one that waits for its turn, or that the server is working on.
type openRequest struct {
	Request
	ctx       context.Context
	admitted  chan error // is sent the outcome of its wait
	clock     *countdown // set once it is admitted
	expired   func()
	atCeiling atomic.Bool
	isTask    atomic.Bool
}

type openRequestKey struct{}

// Do sends a request at most once.
func (s *Session) Do(ctx context.Context, req Request) (json.RawMessage, error) {
	if s.auth.Outlived() {
		s.Stop(ErrRestarted)
	}
	switch status, _ := s.Status(); {
	case !status.Connected || status.Err != nil:
		return nil, ErrOutdated
	case req.Kind == AwaitTools:
		return nil, s.awaitTools(ctx)
	case req.Kind == CheckSignIn:
		s.retryAfterSignIn()
		return nil, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	open := &openRequest{Request: req, admitted: make(chan error, 1)}
	open.ctx = context.WithValue(ctx, openRequestKey{}, open)
	open.expired = func() { cancel(open.timeoutError(s.conn.Info().Address)) }
	if err := s.takeTurn(open); err != nil {
		return nil, err
	}
	sentAt := time.Now()
	result, err := s.send(open)
	cause := context.Cause(ctx)
	s.finish(open, err, sentAt)

	switch {
	case err == nil:
		return result, nil
	case errors.Is(cause, context.Canceled):
		return nil, cause
	case cause != nil:
		return nil, req.Unknown(cause.Error())
	}
	return nil, s.explain(ctx, req, err)
}

// explain says what a request's failure means, and notes what it says of the session.
func (s *Session) explain(ctx context.Context, req Request, err error) *Error {
	described := s.describe(err)
	status, _ := s.Status()
	switch {
	case errors.Is(err, transport.ErrNotSent):
		// The caller must see that the session has ended before it tries again.
		_ = s.await(ctx, func() bool { return !isClosed(s.conn.Done()) })
		described.Kind = NotRun
		return described
	case errors.Is(err, oauth.ErrSignInNeeded):
		// The session stays: the server may want more scope for one tool only.
		s.update(func() { s.status.SignInNeeded = described })
	case status.Err == ErrStopped || status.Err == ErrRestarted:
		return req.Unknown("the server was stopped or restarted during the request")
	}
	if transport.MayHaveRun(err) {
		return req.Unknown(described.Message)
	}
	return described
}

// Unknown is the error of a request that may or may not have run.
func (r Request) Unknown(message string) *Error {
	if r.Kind == CallTool {
		message += "\n" + MayHaveRun
	}
	return &Error{Message: message}
}

func (s *Session) send(r *openRequest) (json.RawMessage, error) {
	switch r.Kind {
	case CallTool:
		call := transport.ToolCall{Name: r.Name, Arguments: r.Payload, Meta: r.Meta, Progress: r.progressed}
		return s.conn.Call(r.ctx, call)
	case ReadResource:
		return s.conn.ReadResource(r.ctx, r.Name, r.Meta)
	case GetPrompt:
		return s.conn.GetPrompt(r.ctx, r.Name, r.Payload, r.Meta)
	case Complete:
		return s.conn.Complete(r.ctx, r.Payload)
	default:
		return nil, s.syncSubscription(r.ctx, r.Name)
	}
}

// finish notes what the end of a request says of the server.
func (s *Session) finish(r *openRequest, err error, sentAt time.Time) {
	if err != nil && r.ctx.Err() != nil && r.Abandoned != nil {
		r.Abandoned()
	}
	_, timedOut := errors.AsType[timeoutError](context.Cause(r.ctx))
	s.mu.Lock()
	switch {
	case err == nil || s.conn.LastHeard().After(sentAt):
		s.silentTimeouts = 0
	case timedOut:
		s.silentTimeouts++
	}
	s.status.Worked = s.status.Worked || err == nil // read only at the end, so nobody is woken
	s.closeLocked(r)
	s.mu.Unlock()
	if err == nil {
		s.retryAfterSignIn()
	}
}

// progressed restarts the timeout, up to the ceiling. A task has none.
func (r *openRequest) progressed(p transport.Progress) {
	r.clock.restart(func(total time.Duration) time.Duration {
		if p.TaskWait > 0 {
			r.isTask.Store(true)
			return p.TaskWait + r.Timeout
		}
		left := progressCeiling*r.Timeout - total
		r.atCeiling.Store(left <= r.Timeout)
		return min(r.Timeout, left)
	})
	if r.Progress != nil {
		r.Progress(api.Progress{Progress: p.Progress, Total: p.Total, Message: p.Message})
	}
}

// A timeoutError ends a request that got no answer in time.
type timeoutError struct{ error }

func (r *openRequest) timeoutError(address string) error {
	const advice = `To allow longer, raise "timeout" in the server's entry`
	seconds, from := r.Timeout.Seconds(), ""
	if r.atCeiling.Load() {
		const problem = "timed out: the server reported progress but did not finish in %d times its timeout of %g s. %s"
		return fmt.Errorf(problem, progressCeiling, seconds, advice)
	}
	if address != "" {
		from = " from " + address
	}
	if r.isTask.Load() {
		from += " about the task that it had started"
	}
	return timeoutError{fmt.Errorf("timed out after %g s without an answer%s. %s", seconds, from, advice)}
}

// elicit passes an elicitation to whoever made the request behind it. Before 2026
// the protocol does not say which request that is, so all open ones are paused.
func (s *Session) elicit(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	s.mu.Lock()
	open := slices.Collect(maps.Keys(s.queue.open))
	s.mu.Unlock()
	own, named := ctx.Value(openRequestKey{}).(*openRequest)
	if named {
		open = []*openRequest{own}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	var requests []*Request
	for _, r := range open {
		defer r.clock.pause()()
		requests = append(requests, &r.Request)
	}
	if len(open) == 1 {
		defer context.AfterFunc(open[0].ctx, cancel)()
	}
	if named && own.Elicit != nil {
		return own.Elicit(ctx, params)
	}
	return s.listener.Elicit(ctx, params, requests)
}
