package server

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"time"

	"roo-mcp-sidecar/hub/internal/transport"
)

const (
	maxSilentTimeouts = 2
	probeTimeout      = 5 * time.Second

	// How long a remote server may be quiet before we check that it is still there.
	nearbyHeartbeat  = 5 * time.Second
	distantHeartbeat = time.Minute
)

// monitor returns why the connection is over.
func (s *Session) monitor() (err error) {
	heartbeat := s.heartbeat()
	for err == nil {
		select {
		case <-s.ctx.Done():
			err = s.ctx.Err()
		case <-s.conn.Done():
			err = cmp.Or(s.conn.Err(), errors.New("the connection was closed"))
		case <-s.probeDue:
			err = s.probe()
		case <-heartbeat:
			err = s.checkReachable()
		}
	}
	return err
}

// suspectLocked holds new requests back until the open ones have ended and a
// probe has been answered: a single-threaded server that is busy looks dead.
func (s *Session) suspectLocked() bool { return s.silentTimeouts >= maxSilentTimeouts }

// probe returns an error if a suspect server does not answer at all.
func (s *Session) probe() error {
	s.mu.Lock()
	due := s.suspectLocked() && len(s.queue.open) == 0
	s.mu.Unlock()
	if !due {
		return nil
	}
	began := time.Now()
	ctx, cancel := WithTimeout(s.ctx, min(s.currentOptions().Timeout, probeTimeout))
	defer cancel()
	if s.conn.Ping(ctx) == nil || s.conn.LastHeard().After(began) {
		s.update(func() { s.silentTimeouts = 0 })
		return nil
	}
	s.update(func() { s.status.Worked = true }) // it took timeouts to get here, so this is no crash loop
	const silent = "the server stopped answering: two requests timed out and a probe got no reply, "
	if s.spec.remote() {
		return errors.New(silent + "so we reconnect")
	}
	return errors.New(silent + "so it is restarted")
}

// heartbeat is nil for a local server, whose exit we see.
func (s *Session) heartbeat() <-chan time.Time {
	address, err := url.Parse(s.spec.Launch.URL)
	if !s.spec.remote() || err != nil {
		return nil
	}
	if ip, _ := netip.ParseAddr(address.Hostname()); ip.IsLoopback() || address.Hostname() == "localhost" {
		return time.Tick(nearbyHeartbeat)
	}
	return time.Tick(distantHeartbeat)
}

// checkReachable returns an error if a remote server with nothing to do has gone.
func (s *Session) checkReachable() error {
	s.mu.Lock()
	unused := len(s.queue.open) == 0 && s.status.SignInNeeded == nil
	s.mu.Unlock()
	if !unused || time.Since(s.conn.LastHeard()) < nearbyHeartbeat/2 {
		return nil
	}
	ctx, cancel := WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	err := s.conn.Ping(ctx)
	if !transport.Unreachable(err) || ctx.Err() != nil || transport.RetryAfter(err) > 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue.open) > 0 {
		return nil
	}
	s.status.Err = cmp.Or(s.status.Err, s.describe(err)) // so that no request gets in before it is closed
	return err
}
