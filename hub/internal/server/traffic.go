package server

import (
	queue "container/list"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"
)

// traffic is the requests that a server has, and those that wait their turn.
type traffic struct {
	open    map[*openRequest]bool
	calls   int        // of the open requests, those that MaxConcurrent counts
	waiting queue.List // of *waiter
	// abandoned says until when the server may still be at work on something
	// that a caller has given up.
	abandoned map[*Caller]time.Time
}

type waiter struct {
	conn    *connection
	request *openRequest
	expired func()
	verdict chan error
}

func (r *openRequest) isCall() bool { return r.Kind == CallTool || r.Kind == ReadResource }

// takeTurn returns when the request may be sent, with its clock running.
func (s *Server) takeTurn(conn *connection, r *openRequest, expired func()) error {
	w := &waiter{conn, r, expired, make(chan error, 1)}
	s.mu.Lock()
	if !s.status.Expires.IsZero() && time.Now().After(s.status.Expires) {
		defer s.update(func() { s.relistExpiredLocked(conn) })
	}
	var place *queue.Element
	if r.isCall() {
		place = s.traffic.waiting.PushBack(w)
	} else {
		place = s.traffic.waiting.PushFront(w)
	}
	s.admitLocked()
	s.mu.Unlock()
	select {
	case err := <-w.verdict:
		return err
	case <-r.ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.traffic.waiting.Remove(place); s.traffic.open[r] {
		s.closeLocked(r)
	}
	return context.Cause(r.ctx)
}

// admitLocked lets waiting requests go, oldest first.
func (s *Server) admitLocked() {
	t := &s.traffic
	for first := t.waiting.Front(); first != nil; first = t.waiting.Front() {
		w := first.Value.(*waiter)
		switch {
		case w.conn != s.conn:
			w.verdict <- ErrSuperseded
		case isClosed(w.conn.Done()) && s.ctx.Err() == nil, w.conn.suspect(), w.request.isCall() && s.fullLocked():
			return
		default:
			if t.open[w.request] = true; w.request.isCall() {
				t.calls++
			}
			w.request.clock = startCountdown(w.request.Timeout, w.expired)
			w.verdict <- nil
		}
		t.waiting.Remove(first)
	}
}

// fullLocked obeys the strictest caller.
func (s *Server) fullLocked() bool {
	return slices.ContainsFunc(s.callers, func(c *Caller) bool {
		return c.terms.MaxConcurrent > 0 && s.traffic.calls >= c.terms.MaxConcurrent
	})
}

func (s *Server) closeLocked(r *openRequest) {
	r.clock.stop()
	if delete(s.traffic.open, r); r.isCall() {
		s.traffic.calls--
	}
	s.admitLocked()
	if s.conn != nil && s.conn.suspect() && len(s.traffic.open) == 0 {
		signal(s.conn.probeDue)
	}
}

// finish notes what the end of a request says of the server.
func (s *Server) finish(conn *connection, r *openRequest, err error, sentAt time.Time) {
	_, timedOut := errors.AsType[timeoutError](context.Cause(r.ctx))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil || conn.LastHeard().After(sentAt):
		conn.silentTimeouts = 0
	case timedOut:
		conn.silentTimeouts++
	}
	if err != nil && r.ctx.Err() != nil {
		maps.DeleteFunc(s.traffic.abandoned, func(_ *Caller, until time.Time) bool { return time.Now().After(until) })
		s.traffic.abandoned[r.caller] = time.Now().Add(r.Timeout)
	}
	if err == nil {
		if conn.worked.Store(true); s.status.State == NeedsSignIn {
			signal(s.wake)
		}
	}
	s.closeLocked(r)
}

// Declined answers a question that nobody may be shown.
var Declined = json.RawMessage(`{"action":"decline"}`)

// ask passes a server's question to whoever made the request behind it. Before
// 2026 the protocol does not say which request that is, so all that it could be
// are paused.
func (s *Server) ask(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	caller, requests := s.askerOf(ctx)
	if caller == nil {
		s.log(Line{Level: LevelWarn, Message: `A question was declined, since it could have been meant for another caller. With "maxConcurrentCalls": 1 that is clear.`})
		return Declined, nil
	}
	for _, r := range requests {
		defer r.clock.pause()()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	if len(requests) == 1 {
		defer context.AfterFunc(requests[0].ctx, cancel)()
		if requests[0].Ask != nil {
			return requests[0].Ask(ctx, params)
		}
	}
	return caller.listener.Ask(ctx, params)
}

// askerOf returns the one caller that a question can be for, or nil.
func (s *Server) askerOf(ctx context.Context) (*Caller, []*openRequest) {
	if own, ok := ctx.Value(openRequestKey{}).(*openRequest); ok {
		return own.caller, []*openRequest{own}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := slices.Collect(maps.Keys(s.traffic.open))
	if s.joined == 1 && len(s.callers) == 1 {
		return s.callers[0], requests
	}
	if len(requests) == 0 || slices.ContainsFunc(requests, func(r *openRequest) bool { return r.caller != requests[0].caller }) {
		return nil, nil
	}
	for caller, until := range s.traffic.abandoned {
		if caller != requests[0].caller && time.Now().Before(until) {
			return nil, nil
		}
	}
	return requests[0].caller, requests
}
