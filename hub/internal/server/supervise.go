package server

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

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

// Run connects, and connects again, until the server is stopped. It returns
// when its processes are gone.
func (s *Server) Run() {
	failures, everConnected := 0, false
	for s.ctx.Err() == nil {
		began := time.Now()
		conn, err := s.start()
		if err == nil {
			everConnected = true
			if err = s.serve(conn); conn.worked.Load() || time.Since(began) > stableAfter {
				failures = 0
			}
		}
		failures++
		// Published before Close, which may take seconds to end the tree.
		wait := s.fail(setback{err, failures, conn != nil, everConnected, time.Since(began)})
		if conn != nil {
			conn.close()
		}
		wait()
	}
}

// serve looks after a connection, and returns why it is over.
func (s *Server) serve(conn *connection) error {
	for {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-conn.Done():
			return cmp.Or(conn.Err(), errors.New("the connection was closed"))
		case <-s.wake:
			if conn.auth.Outlived() {
				return oauth.ErrSignInChanged
			}
			s.update(func() {
				if s.followLocked(); s.status.State == NeedsSignIn {
					s.relistLocked(conn, transport.Tools, true)
				}
			})
		case <-conn.probeDue:
			if err := s.probe(conn); err != nil {
				return err
			}
		case <-s.heartbeat():
			if err := s.checkReachable(conn); err != nil {
				return err
			}
		}
	}
}

// A setback is a start that failed, or a connection that was lost.
type setback struct {
	err                         error
	inARow                      int
	wasConnected, everConnected bool
	took                        time.Duration
}

// fail publishes why the server is down and returns the wait before the next attempt.
func (s *Server) fail(b setback) (wait func()) {
	if s.ctx.Err() != nil {
		s.update(func() { s.conn = nil })
		return func() {}
	}
	if errors.Is(b.err, oauth.ErrSignInChanged) {
		s.update(func() { s.conn, s.status.State, s.status.Session, s.status.Advice = nil, Connecting, 0, "" })
		return func() {}
	}
	next := Status{State: Retrying, Advice: b.err.Error()}
	delay := backoff(b.inARow)
	wait = func() { s.sleep(time.After(delay), nil) }
	switch {
	case errors.Is(b.err, oauth.ErrSignInNeeded):
		next.State, next.Advice = NeedsSignIn, s.signInAdvice(b.err)
		if len(s.spec.Launch.Headers) > 0 {
			next.Advice += fmt.Sprintf(` If it takes a key instead, check "headers": %v`, b.err)
		}
		wait = func() { s.sleep(nil, s.wake) }
	case transport.RetryAfter(b.err) > 0:
		delay = max(delay, transport.RetryAfter(b.err))
		next.NotBefore = time.Now().Add(delay)
	case s.remote() && (b.everConnected || transport.Unreachable(b.err) || errors.Is(b.err, errStartTimeout)):
		// Networks come back, and a call need not wait for the next turn.
		wait = func() { s.sleep(time.After(delay), s.wake) }
	case !b.everConnected || b.inARow >= maxCrashes:
		if next.State = Failed; b.everConnected {
			next.Advice = fmt.Sprintf("It stopped %d times in a row, so it is left stopped. Fix the cause, then restart it. Last time: %s", b.inARow, b.err)
		}
		// Calls spend at most half their time waiting for a server that never starts.
		next.NotBefore, wait = time.Now().Add(max(delay, min(b.took, time.Minute))), s.awaitRetry
	}
	s.log(Line{LevelError, next.Advice, true})
	s.update(func() {
		was := s.status
		next.Advice, next.Callers, next.FailedAt = s.masker.Mask(next.Advice), was.Callers, was.FailedAt
		next.Lists, next.ListsHoldSecret, next.SignedIn = was.Lists, was.ListsHoldSecret, was.SignedIn && next.State != NeedsSignIn
		if !b.wasConnected {
			next.FailedAt = time.Now()
		}
		if next.State == Failed && len(s.wake) > 0 {
			<-s.wake // it was meant for the attempt that has just failed
		}
		s.status, s.conn = next, nil
	})
	return wait
}

// awaitRetry returns when a failed server is wanted and its backoff is over.
func (s *Server) awaitRetry() {
	s.sleep(nil, s.wake)
	for s.ctx.Err() == nil {
		left := time.Until(s.Status().NotBefore)
		if left <= 0 {
			return
		}
		s.sleep(time.After(left), s.wake)
	}
}

func (s *Server) remote() bool { return s.spec.Launch.URL != "" }

func (s *Server) signInAdvice(cause error) string {
	why := ""
	if known, ok := errors.AsType[*oauth.SignInError](cause); ok {
		why = ", since " + s.masker.Mask(known.Reason)
	}
	return fmt.Sprintf("The server asks you to sign in%s. Use Sign in in the MCP view, or run `roo-mcp-sidecar login %s`.", why, s.spec.Launch.Name)
}

func backoff(failures int) time.Duration {
	delay := min(firstBackoff<<min(failures-1, 10), maxBackoff)
	return delay*3/4 + rand.N(delay/2)
}

func (s *Server) sleep(timer <-chan time.Time, wake <-chan struct{}) {
	select {
	case <-timer:
	case <-wake:
	case <-s.ctx.Done():
	}
}
