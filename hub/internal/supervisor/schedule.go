package supervisor

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/share"
)

// This file decides when a server is started and stopped.

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// A server that lasts this long, or completes a call, is not in a crash loop.
	stableAfter = 30 * time.Second
	maxCrashes  = 5
)

// A schedule is what one launch has been through, and when it starts next.
type schedule struct {
	state         api.State
	problem       api.Error
	missingSecret string
	status        server.Status // of the present session
	expanded      string        // identifies what the entry was last expanded to
	detectedType  string

	failures      int // in a row
	failedStarts  int
	everConnected bool
	demanded      bool      // someone waits for it
	resting       bool      // it was stopped on purpose, and stays so until it is used
	retryAt       time.Time // when it starts by itself; zero for never
	notBefore     time.Time // the earliest that a demand can start it
}

// usage is apart from the goroutine, so that a call need not wait for that.
type usage struct {
	mu       sync.Mutex
	users    int
	lastUsed time.Time
}

func (u *usage) add(users int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.users, u.lastUsed = u.users+users, time.Now()
}

func (u *usage) idleLocked() time.Duration {
	if u.users > 0 {
		return 0
	}
	return time.Since(u.lastUsed)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (sup *supervisor) demand() { sup.demanded = sup.attempt == nil }

func (sup *supervisor) startIsDue() bool {
	if sup.launch == nil || sup.attempt != nil {
		return false
	}
	mode, now := sup.set.Start, time.Now()
	eager := catalog.Scope(sup.set.Servers).Has(sup.ref.Name) &&
		(mode == StartAll || mode == StartConfigured && (!sup.entry.IsLazy || sup.listing == nil))
	firstStart := sup.state == api.StateIdle && !sup.resting && (eager || len(sup.subscribers) > 0)
	onDemand := sup.demanded && !now.Before(sup.notBefore)
	retry := !sup.retryAt.IsZero() && !now.Before(sup.retryAt)
	return firstStart || onDemand || retry
}

// timer fires when a start or an idle stop may be due.
func (sup *supervisor) timer() <-chan time.Time {
	switch {
	case sup.launch == nil:
	case sup.mayIdle():
		sup.usage.mu.Lock()
		defer sup.usage.mu.Unlock()
		return time.After(seconds(sup.entry.IdleTimeout) - sup.usage.idleLocked())
	case sup.attempt != nil:
	case sup.demanded:
		return time.After(time.Until(sup.notBefore))
	case !sup.retryAt.IsZero():
		return time.After(time.Until(sup.retryAt))
	}
	return nil
}

func (sup *supervisor) mayIdle() bool {
	return sup.attempt != nil && sup.status.Connected && sup.entry.IdleTimeout > 0 && len(sup.subscribers) == 0
}

func (sup *supervisor) stopIfIdle() {
	if !sup.mayIdle() {
		return
	}
	// Under the lock, a call either keeps the session or finds it ended.
	sup.usage.mu.Lock()
	idle := sup.usage.idleLocked() >= seconds(sup.entry.IdleTimeout)
	if idle {
		sup.stopAttempt(share.Unused)
	}
	sup.usage.mu.Unlock()
	if idle {
		sup.state, sup.problem, sup.resting = api.StateIdle, api.Error{}, true
		sup.log(api.LevelInfo, "Stopped, as it was idle for its idleTimeout.")
	}
}

// sessionEnded decides what follows the end of a session.
func (sup *supervisor) sessionEnded(status server.Status, lasted time.Duration) {
	cause := status.Err
	if cause.Kind == server.Stopped || cause.Kind == server.Restarted {
		sup.state, sup.problem = api.StateIdle, api.Error{}
		sup.demanded, sup.resting = cause.Kind == server.Restarted, cause.Kind == server.Stopped
		return
	}
	if status.Connected && (status.Worked || lasted > stableAfter) {
		sup.failures = 0
	}
	sup.failures++
	delay := max(backoff(sup.failures), cause.RetryAfter)
	next := time.Now().Add(delay)
	state, problem := api.StateRetrying, api.Error{Message: cause.Message}
	switch {
	case cause.Kind == server.SignInNeeded:
		state, problem = api.StateNeedsSignIn, sup.signInProblem(cause)
	case cause.RetryAfter > 0:
		sup.retryAt, sup.notBefore = next, next
	case sup.entry.Remote() && (sup.everConnected || cause.Kind == server.Unreachable):
		sup.retryAt = next // networks come back, and a call need not wait for the next try
	case sup.everConnected && sup.failures < maxCrashes:
		sup.retryAt, sup.notBefore = next, next
	default:
		// Calls spend at most half their time waiting for a server that never starts.
		state, sup.notBefore = api.StateFailed, time.Now().Add(max(delay, min(lasted, time.Minute)))
		if sup.everConnected {
			const crashed = "It stopped %d times in a row, so it is left stopped. " +
				"Fix the cause, then restart it. Last time: %s"
			problem.Message = fmt.Sprintf(crashed, sup.failures, cause.Message)
		}
	}
	if !status.Connected {
		sup.failedStarts++
	}
	sup.state, sup.problem = state, problem
	sup.logProblem(api.LevelError, problem.Error())
}

// expansionFailed leaves the server stopped until it is next needed.
func (sup *supervisor) expansionFailed(err error) {
	state, problem := api.StateFailed, api.Error{Message: err.Error()}
	if missing, ok := errors.AsType[*config.MissingSecretError](err); ok {
		state, sup.missingSecret = api.StateNeedsSecret, missing.Name
		problem = api.Error{Message: problem.Message + ".", Command: "secret set " + missing.Name}
	}
	if problem != sup.problem {
		sup.logProblem(api.LevelError, problem.Error())
	}
	sup.state, sup.problem = state, problem
	sup.failedStarts++
}

func (sup *supervisor) signInProblem(cause *server.Error) api.Error {
	return api.Error{Message: cause.Message, Command: "login " + config.QuoteWord(sup.ref.Name)}
}

func backoff(failures int) time.Duration {
	delay := min(firstBackoff<<min(failures-1, 10), maxBackoff)
	return delay*3/4 + rand.N(delay/2)
}
