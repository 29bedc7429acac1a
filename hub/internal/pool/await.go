package pool

import (
	"context"
	"errors"
	"time"

	"roo-mcp-sidecar/hub/internal/server"
)

// backoffPatience is how much of a server's backoff a request waits out.
const backoffPatience = 2 * time.Second

// Why [Claim.Await] gives no session.
var (
	ErrEnded       = errors.New("the entry has changed")
	ErrUnavailable = errors.New("the server is not available") // the status says why
)

// Use keeps the server from being stopped as idle until done is called.
func (c *Claim) Use() (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.users--
		c.lastUsed = time.Now()
	}
}

// Await returns once the server is connected and its tools are current,
// starting it if need be. It gives up when an attempt that it waited for fails.
func (c *Claim) Await(ctx context.Context) error {
	began, relisted := time.Now(), false
	for {
		status, changed := c.Status()
		switch down := status.State == server.Retrying || status.State == server.Failed || status.State == server.NeedsSignIn; {
		case c.ctx.Err() != nil:
			return ErrEnded
		case status.Session != 0 && status.Stale && !relisted:
			c.AwaitTools(ctx)
			relisted = true
			continue
		case status.Session != 0:
			return ctx.Err()
		case status.State == server.Connecting:
		case status.State == Idle, down && !status.FailedAt.After(began) && time.Until(status.NotBefore) < backoffPatience:
			c.Wake()
		default:
			return ErrUnavailable
		}
		select {
		case <-changed:
		case <-c.ctx.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// AwaitTools returns once the status has the tools that the server has announced,
// or that replace those whose time is up. It starts nothing.
func (c *Claim) AwaitTools(ctx context.Context) {
	if status, _ := c.Status(); status.Outdated() {
		// Whatever goes wrong, the lists that there are will have to do.
		_, _ = c.Do(ctx, server.Request{Kind: server.AwaitTools, Session: status.Session})
	}
}

// Outdated reports whether the server has, or may have, other lists than these.
func (s Status) Outdated() bool {
	return s.Stale || !s.Expires.IsZero() && time.Now().After(s.Expires)
}

// Wake starts an idle server, and has one that is down try again.
func (c *Claim) Wake() {
	c.mu.Lock()
	c.wanted = true
	handle := c.handleLocked()
	c.mu.Unlock()
	if signal(c.wake); handle != nil {
		handle.Wake()
	}
}
