package transport

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	firstDelay   = 250 * time.Millisecond
	longestDelay = 30 * time.Second
	steadyAfter  = 10 * time.Second // a stream that lasted this long starts afresh
)

// A backoff spaces the attempts to reopen a stream or reach a server.
type backoff struct {
	delay   time.Duration
	started time.Time // the latest attempt
}

func newBackoff() *backoff { return &backoff{delay: firstDelay, started: time.Now()} }

// wait pauses for at least as long as the server asked, and reports whether
// ctx is still live.
func (b *backoff) wait(ctx context.Context, asked time.Duration) bool {
	if time.Since(b.started) > steadyAfter {
		b.delay = firstDelay
	}
	live := sleep(ctx, max(asked, b.delay/2+rand.N(b.delay/2)))
	b.delay, b.started = min(2*b.delay, longestDelay), time.Now()
	return live
}

// sleep reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// either returns a context that has ctx's values and also ends with other.
func either(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() { stop(); cancel() }
}

func waitAtMost(timeout time.Duration, group *sync.WaitGroup) {
	waiting, done := context.WithCancel(context.Background())
	go func() { group.Wait(); done() }()
	sleep(waiting, timeout)
}

// trySend drops value if c has no room for it.
func trySend[T any](c chan<- T, value T) {
	select {
	case c <- value:
	default:
	}
}
