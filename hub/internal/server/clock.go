package server

import (
	"context"
	"sync"
	"time"
)

const longestTick = time.Second

// A countdown measures only the time in which this process runs. After the
// machine has slept it starts over, since the server had no chance to answer.
type countdown struct {
	expired func()

	mu         sync.Mutex
	timer      *time.Timer
	full, left time.Duration
	total      time.Duration // counted so far, across restarts
	tickBegan  time.Time
	tick       time.Duration
	pauses     int
	stopped    bool
}

func startCountdown(limit time.Duration, expired func()) *countdown {
	c := &countdown{expired: expired, full: limit, left: limit}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(limit, c.ticked)
	c.armLocked()
	return c
}

func (c *countdown) armLocked() {
	c.tick, c.tickBegan = min(c.left, c.full/4, longestTick), time.Now()
	c.timer.Reset(c.tick)
}

// awakeLocked is how much of the present tick has passed, and false after a sleep.
func (c *countdown) awakeLocked() (time.Duration, bool) {
	// Some systems' monotonic clock stands still in sleep, and the wall clock does not.
	passed := max(time.Since(c.tickBegan), time.Now().Round(0).Sub(c.tickBegan.Round(0)))
	return min(passed, c.tick), passed < 2*c.tick+longestTick/2
}

func (c *countdown) ticked() {
	c.mu.Lock()
	if c.stopped || c.pauses > 0 {
		c.mu.Unlock()
		return
	}
	passed, awake := c.awakeLocked()
	c.total, c.left = c.total+passed, c.left-passed
	if !awake {
		c.left = c.full
	}
	c.stopped = c.left <= 0
	if !c.stopped {
		c.armLocked()
	}
	over := c.stopped
	c.mu.Unlock()
	if over {
		c.expired()
	}
}

// restart gives the time that grant returns for the total so far.
func (c *countdown) restart(grant func(total time.Duration) time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped || c.pauses > 0 {
		return
	}
	passed, _ := c.awakeLocked()
	c.total += passed
	c.left = max(grant(c.total), 0) // a negative tick would look like a sleep
	c.armLocked()
}

// pause stops the clock, which starts over once every pause has ended.
func (c *countdown) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pauses--
		if c.pauses == 0 && !c.stopped {
			c.left = c.full
			c.armLocked()
		}
	}
}

func (c *countdown) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.timer.Stop()
}

// WithTimeout is [context.WithTimeout] that does not count time asleep. Only the cause tells a timeout.
func WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	clock := startCountdown(limit, func() { cancel(deadlineError{}) })
	return ctx, func() { clock.stop(); cancel(nil) }
}

// deadlineError is [context.DeadlineExceeded] in words for the user.
type deadlineError struct{}

func (deadlineError) Error() string { return "the time ran out" }
func (deadlineError) Unwrap() error { return context.DeadlineExceeded }
