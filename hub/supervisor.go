package hub

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// A server that lasts this long, or completes a call, is in no crash loop.
	stableAfter = 30 * time.Second
	maxCrashes  = 5
)

// status is a supervisor's state, as a value that snapshots can keep.
type status struct {
	state   State
	advice  string
	session *transport.Session // nil unless connected
	listing *listing           // live with a session, else from before

	firstAttempt  bool
	failedStarts  int   // lets a waiting call tell a new failure from an old one
	listChanges   int64 // the list_changed notifications that listing reflects
	throttled     bool  // the server asked us to stay away for now
	signedIn      bool
	missingSecret string
}

// offersLists keeps tools on offer through a restart, so that prompt caches hold.
func (s status) offersLists() bool {
	return s.session != nil || s.state == StateConnecting || s.state == StateRetrying || s.state == StateIdle
}

// A supervisor owns the process and connection of one launch of one entry.
// When the way of launching changes, a new supervisor takes over.
type supervisor struct {
	hub      *Hub
	slot     *slot
	launch   *plan // for launching only: slot.plan has the fields that apply live
	launchID string

	ctx    context.Context
	cancel context.CancelFunc
	wake   chan struct{} // the plan, the demand or a credential has changed
	relist chan struct{}

	listChanges atomic.Int64
	worked      atomic.Bool // a call has completed on this session
	masker      atomic.Pointer[config.Masker]

	authMu sync.Mutex
	auth   *oauth.Authorizer

	// Guarded by Hub.mu.
	status   status
	users    int // calls and subscribers
	lastUsed time.Time
	flights  map[*flight]bool
	wanted   bool // start even if lazy
	rested   bool // stopped for being idle: stay so until used
}

// startLocked replaces the slot's supervisor. The new one waits for the old
// one's processes to end, as they may hold a port or a lock.
func (h *Hub) startLocked(slot *slot, known *listing, wanted bool) {
	slot.stopLocked()
	s := &supervisor{
		hub: h, slot: slot, launch: slot.plan, launchID: slot.plan.launchID(),
		wake: make(chan struct{}, 1), relist: make(chan struct{}, 1),
		status: status{state: StateIdle, listing: known}, flights: map[*flight]bool{}, wanted: wanted,
	}
	s.ctx, s.cancel = context.WithCancel(h.ctx)
	if s.dueLocked() {
		s.status.state, s.status.firstAttempt = StateConnecting, true
	}
	previous, stopped := slot.stopped, make(chan struct{})
	slot.run, slot.stopped = s, stopped
	h.spawnLocked(func() {
		defer close(stopped)
		if previous != nil {
			<-previous
		}
		s.supervise()
	})
}

func (s *slot) stopLocked() {
	if s.run != nil {
		s.run.cancel()
		s.run = nil
	}
}

func (s *supervisor) launches(p *plan) bool { return s != nil && s.launchID == p.launchID() }

// dueLocked reports whether an idle server should start.
func (s *supervisor) dueLocked() bool {
	switch mode := s.hub.opts.Start; {
	case s.wanted || s.inUseLocked():
		return true
	case s.rested || mode == StartOnDemand:
		return false
	default:
		return mode == StartAll || !s.slot.plan.lazy || s.status.listing == nil
	}
}

func (s *supervisor) inUseLocked() bool { return s.users > 0 || len(s.slot.subscriptions) > 0 }

// update changes the status, and publishes it unless s has been replaced.
func (s *supervisor) update(change func(*status)) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	change(&s.status)
	s.publishLocked()
}

func (s *supervisor) publishLocked() {
	if s.slot.run == s {
		s.hub.republishLocked(s.slot)
	}
}

func (s *supervisor) supervise() {
	failures, everConnected := 0, false
	for s.awaitDemand() {
		session, err := s.connect()
		if err == nil {
			everConnected = true
			since := time.Now()
			err = s.serve(session)
			if s.worked.Swap(false) || time.Since(since) > stableAfter {
				failures = 0
			}
		}
		var wait func()
		if err != nil && s.ctx.Err() == nil {
			failures++
			// Published before Close, which may take seconds to end the tree.
			wait = s.fail(err, failures, session != nil, everConnected)
		}
		if session != nil {
			session.Close()
		}
		if wait != nil {
			wait()
		}
	}
}

// awaitDemand returns true when it is time to connect, false when s has ended.
func (s *supervisor) awaitDemand() bool {
	for s.ctx.Err() == nil {
		s.hub.mu.Lock()
		idle := s.status.state == StateIdle
		due := !idle || s.dueLocked()
		if idle && due {
			s.status.state, s.status.firstAttempt = StateConnecting, true
			s.publishLocked()
		}
		s.hub.mu.Unlock()
		if due {
			return true
		}
		s.sleep(nil, s.wake)
	}
	return false
}

// fail publishes why the server is down and returns the wait before the next attempt.
func (s *supervisor) fail(err error, failures int, wasConnected, everConnected bool) (wait func()) {
	next := status{state: StateRetrying, advice: err.Error()}
	delay := backoff(failures)
	wait = func() { s.sleep(time.After(delay), nil) }
	var missing *config.MissingSecretError
	switch {
	case errors.As(err, &missing):
		next.state, next.missingSecret = StateNeedsSecret, missing.Name
		s.hub.promptForSecret(missing.Name, s.slot.ref.Name)
		wait = func() { s.sleep(nil, s.wake) }
	case errors.Is(err, oauth.ErrSignInNeeded):
		next.state, next.advice = StateNeedsSignIn, s.signInAdvice()
		if len(s.launch.Entry.Headers) > 0 {
			next.advice += fmt.Sprintf(` If it takes a key instead, check "headers": %v`, err)
		}
		wait = func() { s.sleep(nil, s.wake) }
	case transport.RetryAfter(err) > 0:
		next.throttled, delay = true, max(delay, transport.RetryAfter(err))
	case s.launch.remote() && (everConnected || transport.Unreachable(err) || errors.Is(err, errStartTimeout)):
		// Networks come back, and a call need not wait for the next turn.
		wait = func() { s.sleep(time.After(delay), s.wake) }
	case !everConnected || failures >= maxCrashes:
		if next.state = StateFailed; everConnected {
			next.advice = fmt.Sprintf("It stopped %d times in a row, so it is left stopped. Fix the cause, then restart it. Last time: %s", failures, err)
		}
		wait = func() { s.sleep(nil, nil) }
	}
	s.fault(levelError, next.advice)
	s.update(func(st *status) {
		next.advice, next.listing, next.failedStarts = s.mask(next.advice), st.listing, st.failedStarts
		next.signedIn = st.signedIn && next.state != StateNeedsSignIn
		if !wasConnected {
			next.failedStarts++
		}
		*st = next
	})
	return wait
}

func backoff(failures int) time.Duration {
	delay := min(firstBackoff<<min(failures-1, 10), maxBackoff)
	return delay*3/4 + rand.N(delay/2)
}

func (s *supervisor) sleep(timer <-chan time.Time, wake <-chan struct{}) {
	select {
	case <-timer:
	case <-wake:
	case <-s.ctx.Done():
	}
}

// signal leaves a token in c unless one is waiting already.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
