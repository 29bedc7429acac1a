package server

import (
	linked "container/list"
	"context"
)

// queue is the requests that a server has, and those that wait their turn.
type queue struct {
	open    map[*openRequest]bool
	calls   int         // of the open requests, those that MaxConcurrent counts
	waiting linked.List // of *openRequest
}

func (r *openRequest) isCall() bool { return r.Kind == CallTool || r.Kind == ReadResource }

// takeTurn returns nil when the request may be sent, with its clock running.
func (s *Session) takeTurn(r *openRequest) (err error) {
	s.mu.Lock()
	var place *linked.Element
	if r.isCall() {
		place = s.queue.waiting.PushBack(r)
	} else {
		place = s.queue.waiting.PushFront(r)
	}
	s.admitLocked()
	waits := len(r.admitted) == 0
	s.mu.Unlock()

	select {
	case err = <-r.admitted:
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
		r := first.Value.(*openRequest)
		full := r.isCall() && s.options.MaxConcurrent > 0 && q.calls >= s.options.MaxConcurrent
		switch {
		case s.status.Err != nil:
			r.admitted <- ErrOutdated
		case full, isClosed(s.conn.Done()), s.suspectLocked():
			return
		default:
			q.open[r] = true
			if r.isCall() {
				q.calls++
			}
			r.clock = startCountdown(r.Timeout, r.expired)
			r.admitted <- nil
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
