package server

import (
	"errors"
	"net/netip"
	"net/url"
	"time"

	"roo-mcp-sidecar/hub/internal/transport"
)

const (
	maxSilentTimeouts = 2
	probePatience     = 5 * time.Second

	// How long a remote server may be quiet before we see whether it is still there.
	nearbyHeartbeat  = 5 * time.Second
	distantHeartbeat = time.Minute
)

// suspect holds new requests back until the open ones have ended and a probe has
// settled the matter: a single-threaded server that is busy looks dead.
// The caller holds Server.mu.
func (c *connection) suspect() bool { return c.silentTimeouts >= maxSilentTimeouts }

// probe returns an error if a suspect server does not answer at all.
func (s *Server) probe(conn *connection) error {
	s.mu.Lock()
	due := conn.suspect() && len(s.traffic.open) == 0
	s.mu.Unlock()
	if !due {
		return nil
	}
	began := time.Now()
	ctx, cancel := within(conn.ctx, min(s.terms().Timeout, probePatience))
	defer cancel()
	if err := conn.Ping(ctx); err == nil || conn.LastHeard().After(began) {
		s.update(func() { conn.silentTimeouts = 0 })
		return nil
	}
	conn.worked.Store(true) // it took timeouts to get here, so this is no crash loop
	if s.remote() {
		return errors.New("the server stopped answering: two requests timed out and a probe got no reply, so we reconnect")
	}
	return errors.New("the server stopped answering: two requests timed out and a probe got no reply, so it is restarted")
}

// heartbeat is nil for a local server, whose end we see.
func (s *Server) heartbeat() <-chan time.Time {
	address, err := url.Parse(s.spec.Launch.URL)
	if !s.remote() || err != nil {
		return nil
	}
	if ip, _ := netip.ParseAddr(address.Hostname()); ip.IsLoopback() || address.Hostname() == "localhost" {
		return time.After(nearbyHeartbeat)
	}
	return time.After(distantHeartbeat)
}

// checkReachable returns an error if a remote server with nothing to do has gone.
func (s *Server) checkReachable(conn *connection) error {
	s.mu.Lock()
	unused := len(s.traffic.open) == 0 && s.status.State == Connected
	s.mu.Unlock()
	if !unused || time.Since(conn.LastHeard()) < nearbyHeartbeat/2 {
		return nil
	}
	ctx, cancel := within(conn.ctx, probePatience)
	defer cancel()
	err := conn.Ping(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if transport.Unreachable(err) && ctx.Err() == nil && transport.RetryAfter(err) == 0 && len(s.traffic.open) == 0 {
		s.conn = nil // so that no request slips in before it is closed
		return err
	}
	return nil
}
