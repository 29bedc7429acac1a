package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

// progressCeiling is how many timeouts a request can last by reporting progress.
const progressCeiling = 10

var (
	// ErrSuperseded means that the request's session ended before its turn came.
	// It never left this program.
	ErrSuperseded = errors.New("the server was restarted")
	// ErrNotSent marks a request that the server provably did not run.
	ErrNotSent = transport.ErrNotSent
)

// Kind is what a request asks for.
type Kind int

// The kinds of request.
const (
	CallTool     Kind = iota // Name, with the arguments as Payload
	ReadResource             // Name is the URI
	GetPrompt                // Name, with the arguments as Payload
	Complete                 // Payload is MCP's params
	Subscribe                // waits until a URI of the caller's terms is followed
	AwaitTools               // waits until the status has the server's current tools
)

// A Request is something to do on one session.
type Request struct {
	Kind    Kind
	Session uint64
	Name    string
	Payload json.RawMessage `json:"-"`
	Meta    json.RawMessage `json:",omitempty"`
	Timeout time.Duration   // of silence, from when it is sent

	Progress func(Progress) `json:"-"` // must not block
	Ask      AskFunc        `json:"-"`
}

// Progress is a server's report on a running call.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

// A MaskedError keeps the kind of an error whose text has been masked.
type MaskedError struct {
	Text string
	Kind error
}

func (e *MaskedError) Error() string { return e.Text }
func (e *MaskedError) Unwrap() error { return e.Kind }

// An openRequest is one that the server is working on.
type openRequest struct {
	Request
	caller    *Caller
	ctx       context.Context
	clock     *countdown
	atCeiling atomic.Bool
	isTask    atomic.Bool
}

type openRequestKey struct{}

// Do sends a request at most once. Its error is fit to show: it names the cause
// and holds no secret.
func (c *Caller) Do(ctx context.Context, req Request) (json.RawMessage, error) {
	s := c.server
	s.mu.Lock()
	conn := s.conn
	s.mu.Unlock()
	switch {
	case conn == nil || conn.id != req.Session:
		return nil, ErrSuperseded
	case conn.auth.Outlived():
		c.Wake()
		return nil, cmp.Or(s.await(ctx, func() bool { return s.conn != conn }), ErrSuperseded)
	case req.Kind == AwaitTools:
		return nil, s.awaitTools(ctx, conn)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	open := &openRequest{Request: req, caller: c}
	open.ctx = context.WithValue(ctx, openRequestKey{}, open)
	if err := s.takeTurn(conn, open, func() { cancel(open.timedOut(conn)) }); err != nil {
		return nil, err
	}
	sentAt := time.Now()
	result, err := s.send(conn, open)
	cause := context.Cause(ctx)
	s.finish(conn, open, err, sentAt)

	switch {
	case err == nil:
		return result, nil
	case errors.Is(cause, context.Canceled):
		return nil, cause
	case cause != nil:
		return nil, open.warned(cause)
	case errors.Is(err, transport.ErrNotSent):
		// The caller must find another session in the status before it tries again.
		_ = s.await(ctx, func() bool { return s.conn != conn || !isClosed(conn.Done()) })
		return nil, &MaskedError{s.masker.Mask(err.Error()), ErrNotSent}
	case errors.Is(err, oauth.ErrSignInNeeded):
		// The session stays: the server may want more scope for one tool only.
		s.update(func() {
			if s.conn == conn {
				s.status.State, s.status.Advice = NeedsSignIn, s.signInAdvice(err)
			}
		})
		return nil, errors.New(s.signInAdvice(err))
	case s.ctx.Err() != nil:
		return nil, open.warned(errors.New("the server was stopped or restarted during the request"))
	case transport.MayHaveRun(err):
		return nil, open.warned(errors.New(s.masker.Mask(err.Error())))
	default:
		return nil, errors.New(s.masker.Mask(err.Error()))
	}
}

// warned keeps a model from doing what we do not: sending a call twice.
func (r *openRequest) warned(err error) error {
	if r.Kind != CallTool {
		return err
	}
	return fmt.Errorf("%w\nThe call may have run. If it changes something, check before you repeat it", err)
}

func (s *Server) send(conn *connection, r *openRequest) (json.RawMessage, error) {
	switch r.Kind {
	case CallTool:
		return conn.Call(r.ctx, transport.ToolCall{Name: r.Name, Arguments: r.Payload, Meta: r.Meta, Progress: r.progressed})
	case ReadResource:
		return conn.ReadResource(r.ctx, r.Name, r.Meta)
	case GetPrompt:
		return conn.GetPrompt(r.ctx, r.Name, r.Payload, r.Meta)
	case Complete:
		return conn.Complete(r.ctx, r.Payload)
	default:
		return nil, s.follow(r.ctx, conn, r.Name)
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
		r.Progress(Progress{p.Progress, p.Total, p.Message})
	}
}

// A timeoutError ends a request that got no answer in time.
type timeoutError struct{ error }

func (r *openRequest) timedOut(conn *connection) error {
	const advice = `To allow longer, raise "timeout" in the server's entry`
	if r.atCeiling.Load() {
		return fmt.Errorf("timed out: the server reported progress but did not finish in %d times its timeout of %g s. %s", progressCeiling, r.Timeout.Seconds(), advice)
	}
	from := ""
	if address := conn.Info().Address; address != "" {
		from = " from " + address
	}
	if r.isTask.Load() {
		from += " about the task that it had started"
	}
	return timeoutError{fmt.Errorf("timed out after %g s without an answer%s. %s", r.Timeout.Seconds(), from, advice)}
}
