package server

import (
	linked "container/list"
	"context"
)

// queue is the requests that a server has, and those that wait their turn.
type queue struct {
	open    map[*openRequest]bool
	calls   int         // of the open requests, those that MaxConcurrent counts
	waiting linked.List // of *waiter
}

type waiter struct {
	request  *openRequest
	expired  func()
	admitted chan error
}

func (r *openRequest) isCall() bool { return r.Kind == CallTool || r.Kind == ReadResource }

// takeTurn returns nil when the request may be sent, with its clock running.
func (s *Session) takeTurn(r *openRequest, expired func()) (err error) {
	w := &waiter{r, expired, make(chan error, 1)}
	s.mu.Lock()
	var place *linked.Element
	if r.isCall() {
		place = s.queue.waiting.PushBack(w)
	} else {
		place = s.queue.waiting.PushFront(w)
	}
	s.admitLocked()
	waits := len(w.admitted) == 0
	s.mu.Unlock()

	select {
	case err = <-w.admitted:
		if err == nil && waits && r.Confirm != nil && !r.confirm() {
			err = ErrOutdated
		}
	case <-r.ctx.Done():
		err = context.Cause(r.ctx)
	}
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queue.waiting.Remove(place)
		if s.queue.open[r] {
			s.closeLocked(r)
		}
	}
	return err
}

func (r *openRequest) confirm() bool {
	defer r.clock.pause()()
	return r.Confirm(r.ctx)
}

// admitLocked lets waiting requests go, oldest first.
func (s *Session) admitLocked() {
	q := &s.queue
	for first := q.waiting.Front(); first != nil; first = q.waiting.Front() {
		w := first.Value.(*waiter)
		full := w.request.isCall() && s.options.MaxConcurrent > 0 && q.calls >= s.options.MaxConcurrent
		switch {
		case s.status.Err != nil:
			w.admitted <- ErrOutdated
		case full, isClosed(s.conn.Done()), s.suspectLocked():
			return
		default:
			q.open[w.request] = true
			if w.request.isCall() {
				q.calls++
			}
			w.request.clock = startCountdown(w.request.Timeout, w.expired)
			w.admitted <- nil
		}
		q.waiting.Remove(first)
	}
}

func (s *Session) closeLocked(r *openRequest) {
	r.clock.stop()
	delete(s.queue.open, r)
	if r.isCall() {
		s.queue.calls--
	}
	s.admitLocked()
	if s.suspectLocked() && len(s.queue.open) == 0 {
		Signal(s.probeDue)
	}
}
