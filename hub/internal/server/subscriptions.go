package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// followLocked has the session subscribed to exactly what the callers want.
func (s *Server) followLocked() {
	conn := s.conn
	if conn == nil {
		return
	}
	wanted := map[string]bool{}
	for _, c := range s.callers {
		for _, uri := range c.terms.Subscribed {
			wanted[uri] = true
		}
	}
	for uri := range conn.subscribed {
		if !wanted[uri] {
			wanted[uri] = false
		}
	}
	for uri, want := range wanted {
		if want == (conn.subscribed[uri] != nil) {
			continue
		}
		go func() {
			ctx, cancel := within(conn.ctx, s.terms().Timeout)
			defer cancel()
			if err := s.follow(ctx, conn, uri); err != nil && want && conn.ctx.Err() == nil {
				s.log(Line{Level: LevelWarn, Message: fmt.Sprintf("Cannot follow %s: %v", uri, err)})
			}
		}()
	}
}

// follow subscribes or unsubscribes, whichever is wanted by the time that its
// turn comes, so that the last wish wins in whatever order they are served.
func (s *Server) follow(ctx context.Context, conn *connection, uri string) (err error) {
	select {
	case conn.subscribing <- struct{}{}:
		defer func() { <-conn.subscribing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for err == nil {
		s.mu.Lock()
		want, unsubscribe := len(s.subscribersLocked(uri)) > 0, conn.subscribed[uri]
		s.mu.Unlock()
		switch {
		case want == (unsubscribe != nil):
			return nil
		case want:
			unsubscribe, err = conn.Subscribe(ctx, uri)
		default:
			unsubscribe(ctx)
		}
		s.mu.Lock()
		if delete(conn.subscribed, uri); want && err == nil {
			conn.subscribed[uri] = unsubscribe
		}
		s.mu.Unlock()
	}
	return err
}

func (s *Server) subscribersLocked(uri string) []*Caller {
	return slices.DeleteFunc(slices.Clone(s.callers), func(c *Caller) bool { return !slices.Contains(c.terms.Subscribed, uri) })
}

// resourceUpdated also reaches the subscribers of a resource that holds uri,
// since a server may name just the part that changed.
func (s *Server) resourceUpdated(uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.callers {
		if s.joined == 1 || slices.ContainsFunc(c.terms.Subscribed, func(whole string) bool { return isPartOf(uri, whole) }) {
			c.listener.ResourceUpdated(uri)
		}
	}
}

func isPartOf(uri, whole string) bool {
	rest, within := strings.CutPrefix(uri, whole)
	return within && (rest == "" || strings.HasSuffix(whole, "/") || strings.ContainsAny(rest[:1], "/#?"))
}
