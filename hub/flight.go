package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

// progressCeiling is how many timeouts a request can last by reporting progress.
const progressCeiling = 10

// A flight is one request that a server is working on, and its timeout.
type flight struct {
	executionID string
	elicit      ElicitFunc
	ctx         context.Context
	timeout     time.Duration

	mu       sync.Mutex
	timer    *time.Timer
	ceiling  time.Time
	pauses   int
	pausedAt time.Time
}

type flightKey struct{}

type request func(context.Context, *transport.Session, *flight) (json.RawMessage, error)

// send makes one request under the entry's timeout. Its error is fit to show:
// it names the cause and holds no secret.
func (s *Server) send(ctx context.Context, f *flight, request request) (json.RawMessage, error) {
	run := s.run
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, flightKey{}, f))
	defer cancel(nil)
	f.ctx, f.timeout = ctx, seconds(s.Timeout)
	f.mu.Lock()
	f.ceiling = time.Now().Add(progressCeiling * f.timeout)
	f.timer = time.AfterFunc(f.timeout, func() { cancel(f.timedOut()) })
	f.mu.Unlock()
	defer f.timer.Stop()
	defer run.track(f)()

	result, err := request(ctx, s.status.session, f)
	switch {
	case err == nil:
		run.worked.Store(true)
		if s.State == StateNeedsSignIn {
			signal(run.wake)
		}
		return result, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, transport.ErrNotSent):
		return nil, &shownError{run.mask(err.Error()), transport.ErrNotSent}
	case errors.Is(err, oauth.ErrSignInNeeded):
		return nil, run.demandSignIn(s.status.session)
	case run.ctx.Err() != nil:
		return nil, errors.New("the server was stopped or restarted during the request, which may have run")
	default:
		return nil, errors.New(run.mask(err.Error()))
	}
}

// A shownError keeps the kind of an error whose text has been masked.
type shownError struct {
	text string
	kind error
}

func (e *shownError) Error() string { return e.text }
func (e *shownError) Unwrap() error { return e.kind }

func (s *supervisor) track(f *flight) (untrack func()) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.flights[f] = true
	return func() {
		s.hub.mu.Lock()
		defer s.hub.mu.Unlock()
		delete(s.flights, f)
	}
}

func (f *flight) timedOut() error {
	const advice = `To allow longer, raise "timeout" in the server's entry`
	f.mu.Lock()
	defer f.mu.Unlock()
	if !time.Now().Before(f.ceiling) {
		return fmt.Errorf("timed out: the server reported progress but did not finish in %d times its timeout of %g s. %s", progressCeiling, f.timeout.Seconds(), advice)
	}
	return fmt.Errorf("timed out after %g s without an answer. %s", f.timeout.Seconds(), advice)
}

// extend restarts the timeout, up to the ceiling.
func (f *flight) extend() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pauses == 0 && f.ctx.Err() == nil {
		f.timer.Reset(min(f.timeout, time.Until(f.ceiling)))
	}
}

// pause stops the clock while a person answers.
func (f *flight) pause() (resume func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pauses++; f.pauses == 1 {
		f.timer.Stop()
		f.pausedAt = time.Now()
	}
	return func() {
		f.mu.Lock()
		if f.pauses--; f.pauses == 0 {
			f.ceiling = f.ceiling.Add(time.Since(f.pausedAt))
		}
		f.mu.Unlock()
		f.extend()
	}
}

// elicit passes a server's question to whoever made the request behind it.
// Before 2026 the protocol does not say which request that is, so all of the
// server's are paused, and the host is asked unless there is just one.
func (s *supervisor) elicit(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	s.hub.mu.Lock()
	flights := slices.Collect(maps.Keys(s.flights))
	s.hub.mu.Unlock()
	if own, ok := ctx.Value(flightKey{}).(*flight); ok {
		flights = []*flight{own}
	}
	for _, f := range flights {
		defer f.pause()()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	ask, question := s.hub.opts.Host.Elicit, Elicitation{Server: s.slot.ref.Name, Params: params}
	if len(flights) == 1 {
		f := flights[0]
		defer context.AfterFunc(f.ctx, cancel)()
		if question.ExecutionID = f.executionID; f.elicit != nil {
			ask = f.elicit
		}
	}
	return ask(ctx, question)
}
