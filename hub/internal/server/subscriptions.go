package server

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"roo-mcp-sidecar/hub/api"
)

// syncSubscriptionsLocked has the session subscribed to exactly what its options name.
func (s *Session) syncSubscriptionsLocked() {
	if !s.status.Connected {
		return
	}
	for _, uri := range slices.AppendSeq(slices.Clone(s.options.Subscribed), maps.Keys(s.subscribed)) {
		needed := slices.Contains(s.options.Subscribed, uri)
		if needed == (s.subscribed[uri] != nil) {
			continue
		}
		go func() {
			ctx, cancel := WithTimeout(s.ctx, s.currentOptions().Timeout)
			defer cancel()
			if err := s.syncSubscription(ctx, uri); err != nil && needed && s.ctx.Err() == nil {
				s.log(api.LevelWarn, fmt.Sprintf("Cannot follow %s: %v", uri, err))
			}
		}()
	}
}

// syncSubscription subscribes or unsubscribes as the options say when its turn
// comes, so that the latest options win in whatever order it is called.
func (s *Session) syncSubscription(ctx context.Context, uri string) (err error) {
	select {
	case s.subscribing <- struct{}{}:
		defer func() { <-s.subscribing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for err == nil {
		s.mu.Lock()
		needed, unsubscribe := slices.Contains(s.options.Subscribed, uri), s.subscribed[uri]
		s.mu.Unlock()
		switch {
		case needed == (unsubscribe != nil):
			return nil
		case needed:
			unsubscribe, err = s.conn.Subscribe(ctx, uri)
		default:
			unsubscribe(ctx)
		}
		s.mu.Lock()
		delete(s.subscribed, uri)
		if needed && err == nil {
			s.subscribed[uri] = unsubscribe
		}
		s.mu.Unlock()
	}
	return err
}
