package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/prompt/rawjson"
)

// The states of a claim that holds no server.
const (
	Idle        server.State = "idle"
	NeedsSecret server.State = "needs-secret"
)

// An Order says which server an entry wants, and who hears of it.
type Order struct {
	Origin, Revision string // as in a [Ticket]
	// Resolve expands the launch. It is called only when the server is needed.
	Resolve func() (server.Spec, error)
	Shared  Source         // nil for a server of one's own
	Known   *catalog.Lists // stand in until the server has listed

	Log             func(server.Line)
	ResourceUpdated func(uri string)
	Ask             server.AskFunc
}

// Wishes are the part of an order that can change while the server runs.
type Wishes struct {
	Terms
	Eager       bool          // start before anything needs it
	IdleTimeout time.Duration // 0 for never
}

// Status is a claim at one moment.
type Status struct {
	server.Status
	Shared        bool // it is, or would be, in the shared pool
	MissingSecret string
	Faults        int // counts the lines of its error history
}

// A Claim is one entry's hold on a server. It takes the server when it is
// needed, lets go when it is idle, and takes it again after it was stopped.
type Claim struct {
	order  Order
	ctx    context.Context
	cancel context.CancelFunc
	wake   chan struct{} // the need or the wishes have changed
	done   chan struct{}

	// updating orders what is told to the handle. It comes before mu, which the
	// server's own lock precedes.
	updating sync.Mutex

	mu       sync.Mutex
	status   Status
	changed  chan struct{}
	wishes   Wishes
	held     *attachment // nil unless attached
	parting  Parting
	users    int
	lastUsed time.Time
	wanted   bool // start even if lazy
	resting  bool // stopped for being idle, or by the user: stay so until used
}

// An attachment is one handle, from the request for it to its end.
type attachment struct {
	launch string // digest of what it was expanded to
	shared bool
	ended  chan struct{}

	// Guarded by Claim.mu.
	handle Handle
	latest server.Status
	over   bool
}

// NewClaim starts the server, if it is due, once previous is done. That may be nil.
func NewClaim(order Order, wishes Wishes, wanted bool, previous *Claim) *Claim {
	c := &Claim{
		order: order, wishes: wishes, wanted: wanted,
		wake: make(chan struct{}, 1), done: make(chan struct{}), changed: make(chan struct{}),
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.status = Status{Status: server.Status{State: Idle, Lists: order.Known}, Shared: order.Shared != nil}
	c.leaveIdleLocked()
	go func() {
		defer close(c.done)
		if previous != nil {
			<-previous.done
		}
		c.run()
	}()
	return c
}

// End lets go of the server for good. The status stays as it was.
func (c *Claim) End(parting Parting) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.parting = parting
		c.cancel()
	}
}

// Ended is closed by End, and Done once the server has been let go.
func (c *Claim) Ended() <-chan struct{} { return c.ctx.Done() }

// Done is closed when the claim holds nothing and never will.
func (c *Claim) Done() <-chan struct{} { return c.done }

// Status returns the present status, and a channel that its next change closes.
func (c *Claim) Status() (Status, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status, c.changed
}

// Wish applies changes that need no restart.
func (c *Claim) Wish(wishes Wishes) {
	c.mu.Lock()
	c.wishes = wishes
	c.leaveIdleLocked()
	c.mu.Unlock()
	c.tellTerms()
	signal(c.wake)
}

func (c *Claim) tellTerms() {
	c.updating.Lock()
	defer c.updating.Unlock()
	c.mu.Lock()
	terms, handle := c.wishes.Terms, c.handleLocked()
	c.mu.Unlock()
	if handle != nil {
		handle.Update(terms)
	}
}

func (c *Claim) handleLocked() Handle {
	if c.held == nil || c.held.over {
		return nil
	}
	return c.held.handle
}

// leaveIdleLocked has an idle claim start if it is due.
func (c *Claim) leaveIdleLocked() {
	if due := c.wanted || !c.resting && (c.wishes.Eager || len(c.wishes.Subscribed) > 0); due && c.status.State == Idle {
		c.showLocked(server.Status{State: server.Connecting})
	}
}

// showLocked keeps the lists that it has unless there are others, and their pointer with them.
func (c *Claim) showLocked(next server.Status) {
	if next.Lists == nil {
		next.ListsHoldSecret = c.status.ListsHoldSecret
	}
	if next.Lists == nil || next.Lists.Equal(c.status.Lists) {
		next.Lists = c.status.Lists
	}
	c.status.Status, c.status.MissingSecret = next, ""
	c.announceLocked()
}

func (c *Claim) announceLocked() {
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Claim) log(line server.Line) {
	c.order.Log(line)
	if line.Fault {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.status.Faults++
		c.announceLocked()
	}
}

func (c *Claim) run() {
	for c.awaitNeed() {
		if a, err := c.attach(); err == nil {
			parting := c.hold(a)
			parting.Unneeded = parting.Unneeded || !a.shared
			a.handle.Release(parting)
		} else if c.ctx.Err() == nil {
			c.fail(err)
			c.sleep(nil)
		}
	}
	// A server may linger from another caller, or from an earlier command.
	if c.order.Shared != nil && c.parting.Outdated {
		c.order.Shared.Retire(c.order.Origin, c.order.Revision)
	}
}

// awaitNeed returns true when it is time to take the server, false when the claim has ended.
func (c *Claim) awaitNeed() bool {
	for c.ctx.Err() == nil {
		c.mu.Lock()
		c.leaveIdleLocked()
		due := c.status.State != Idle
		c.mu.Unlock()
		if due {
			return true
		}
		c.sleep(nil)
	}
	return false
}

func (c *Claim) sleep(timer <-chan time.Time) {
	select {
	case <-timer:
	case <-c.wake:
	case <-c.ctx.Done():
	}
}

// fail shows why the launch cannot be expanded.
func (c *Claim) fail(err error) {
	c.mu.Lock()
	repeated := c.status.Advice == err.Error()
	c.mu.Unlock()
	if !repeated {
		c.log(server.Line{Level: server.LevelError, Message: err.Error(), Fault: true})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.showLocked(server.Status{State: server.Failed, Advice: err.Error(), Timing: server.Timing{FailedAt: time.Now()}})
	if missing, ok := errors.AsType[*config.MissingSecretError](err); ok {
		c.status.State, c.status.MissingSecret = NeedsSecret, missing.Name
	}
}

func launchDigest(launch config.Launch) string { return digest.Of(string(rawjson.MustMarshal(launch))) }

// attach takes the server from the shared pool, or else runs it privately.
func (c *Claim) attach() (*attachment, error) {
	spec, err := c.order.Resolve()
	if err != nil {
		return nil, err
	}
	launch := launchDigest(spec.Launch)
	status, _ := c.Status()
	spec.Known = status.Lists
	if c.order.Shared != nil {
		// A command that cannot be found fails as a private one does, with advice.
		if ticket, err := sharedTicket(c.ctx, spec); err == nil {
			a, err := c.take(c.order.Shared, ticket, launch)
			if err == nil || c.ctx.Err() != nil {
				return a, err
			}
			c.log(server.Line{Level: server.LevelWarn, Fault: true, Message: fmt.Sprintf("It runs privately, since the shared pool cannot be used: %v", err)})
		}
	}
	return c.take(new(Pool), Ticket{Spec: spec}, launch)
}

// sharedTicket has a key that is equal for equal launches, whatever the callers
// call them and whatever variables they merely inherit.
func sharedTicket(ctx context.Context, spec server.Spec) (Ticket, error) {
	spec, executable, err := spec.Portable(ctx)
	same := spec.Launch
	same.Command, same.Name, same.Inherited, same.Secrets = executable, "", nil, nil
	same.Project, same.GlobalConfig = "", ""
	if spec.Known != nil {
		hints := *spec.Known
		hints.Tools, spec.Known = nil, &hints
	}
	return Ticket{Key: digest.Of(launchDigest(same), fmt.Sprintf("%#v", spec.Roots)), Spec: spec}, err
}

func (c *Claim) take(source Source, ticket Ticket, launch string) (*attachment, error) {
	a := &attachment{launch: launch, shared: source == c.order.Shared, ended: make(chan struct{})}
	c.mu.Lock()
	ticket.Origin, ticket.Revision, ticket.Terms = c.order.Origin, c.order.Revision, c.wishes.Terms
	c.mu.Unlock()
	handle, err := source.Attach(c.ctx, ticket, Listener{
		Listener: server.Listener{
			Status: func(status server.Status) { c.heard(a, func() { a.latest = status }) },
			Log:    c.log, ResourceUpdated: c.order.ResourceUpdated, Ask: c.order.Ask,
		},
		Ended: func(restarted bool) {
			c.heard(a, func() {
				a.over, a.latest = true, server.Status{State: Idle}
				if c.wanted, c.resting = restarted, !restarted; restarted {
					a.latest.State = server.Connecting
				}
				close(a.ended)
			})
		},
	})
	if err != nil {
		return nil, err
	}
	c.heard(a, func() {
		a.handle, c.held, c.lastUsed, c.status.Shared = handle, a, time.Now(), a.shared
	})
	c.tellTerms() // they may have changed meanwhile
	return a, nil
}

// heard applies news of an attachment, and shows it once requests can be made there.
func (c *Claim) heard(a *attachment, apply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if apply(); c.held == a && c.ctx.Err() == nil {
		c.showLocked(a.latest)
	}
}

// hold returns when the server is to be let go, and says why.
func (c *Claim) hold(a *attachment) Parting {
	for {
		c.mu.Lock()
		var idleCheck <-chan time.Time
		limit := c.wishes.IdleTimeout
		switch left := limit - time.Since(c.lastUsed); {
		case c.ctx.Err() != nil:
			defer c.mu.Unlock()
			return c.parting
		case a.over:
			defer c.mu.Unlock()
			return Parting{}
		case limit == 0:
		case c.users > 0 || len(c.wishes.Subscribed) > 0 || c.status.State != server.Connected:
			c.lastUsed, idleCheck = time.Now(), time.After(limit)
		case left > 0:
			idleCheck = time.After(left)
		default:
			c.held, c.wanted, c.resting = nil, false, true
			c.showLocked(server.Status{State: Idle})
			c.mu.Unlock()
			c.log(server.Line{Level: server.LevelInfo, Message: "Stopped, as it was idle for its idleTimeout."})
			return Parting{Unneeded: true}
		}
		c.mu.Unlock()
		select {
		case <-idleCheck:
		case <-c.wake:
		case <-a.ended:
		case <-c.ctx.Done():
		}
	}
}

// LaunchChanged reports whether the launch would now be expanded to something else,
// as after a secret was replaced. One that cannot be expanded keeps running.
func (c *Claim) LaunchChanged() bool {
	c.mu.Lock()
	a := c.held
	c.mu.Unlock()
	if a == nil {
		return false
	}
	spec, err := c.order.Resolve()
	return err == nil && launchDigest(spec.Launch) != a.launch
}

// Do sends a request on the session that [Claim.Await] gave.
func (c *Claim) Do(ctx context.Context, req server.Request) (json.RawMessage, error) {
	c.mu.Lock()
	handle := c.handleLocked()
	req.Timeout = cmp.Or(req.Timeout, c.wishes.Timeout)
	c.mu.Unlock()
	if handle == nil || c.ctx.Err() != nil {
		return nil, server.ErrSuperseded
	}
	return handle.Do(ctx, req)
}

// signal leaves a token in c unless one is waiting already.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
