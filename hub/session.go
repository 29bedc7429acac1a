package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/transport"
)

// relistPause keeps a flood of list_changed from taking a whole core.
const relistPause = 100 * time.Millisecond

var errStartTimeout = errors.New("the server was not ready in time")

// resolve expands the entry's variables. Their values live only in the result
// and in the masker.
func (h *Hub) resolve(p *plan) (config.Launch, error) {
	vars := p.vars()
	vars.Secret = func(name string) (string, bool, error) { return h.secrets.Get(secretKey(name)) }
	launch, err := p.Entry.Resolve(vars)
	if err == nil && p.readEnvDigest() != p.envDigest {
		// What was read may not be what was consented to. The reload that
		// follows the change starts the server again, or asks again.
		return config.Launch{}, errors.New("its env file changed while it was starting; restart it")
	}
	return launch, err
}

// connect makes one attempt, and publishes the session if it succeeds.
func (s *supervisor) connect() (*transport.Session, error) {
	current := s.view()
	limit := current.plan.Entry.StartTimeout
	ctx, cancel := context.WithTimeout(s.ctx, seconds(limit))
	defer cancel()

	opts, err := s.transportOptions()
	if err != nil {
		return nil, err
	}
	opts.Legacy = current.status.listing != nil && current.status.listing.Legacy
	session, err := transport.Connect(ctx, opts)
	if err == nil {
		if err = s.list(ctx, session); err != nil {
			defer session.Close()
		}
	}
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("%w (%g s): if it is just slow, raise \"startTimeout\" in its entry. %w", errStartTimeout, limit, err)
	case err != nil:
		return nil, err
	}
	return session, nil
}

// supervisorView is a consistent look at what a supervisor shares with the hub.
type supervisorView struct {
	plan   *plan
	status status
}

func (s *supervisor) view() supervisorView {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	return supervisorView{s.slot.plan, s.status}
}

func (s *supervisor) transportOptions() (transport.Options, error) {
	launch, err := s.hub.resolve(s.launch)
	if err != nil {
		return transport.Options{}, err
	}
	s.masker.Store(config.NewMasker(launch.Secrets))
	host := s.hub.opts.Host
	opts := transport.Options{
		Launch: launch, Roots: s.launch.roots, Version: s.hub.opts.Version, Log: s.logOutput,
		ListChanged: func() {
			s.listChanges.Add(1)
			signal(s.relist)
		},
		ResourceUpdated: func(uri string) {
			if host.OnResourceUpdated != nil {
				host.OnResourceUpdated(s.slot.ref.Name, uri)
			}
		},
	}
	if host.Elicit != nil {
		opts.Elicit = s.elicit
	}
	if s.launch.remote() {
		if opts.HTTP, err = transport.NewHTTPClient(launch, s.launch.proxy); err != nil {
			return opts, err
		}
		opts.Auth = s.authorizer(launch, opts.HTTP)
	}
	return opts, nil
}

// list fetches the lists and publishes them with their session.
func (s *supervisor) list(ctx context.Context, session *transport.Session) error {
	changes := s.listChanges.Load()
	fetched, err := session.Lists(ctx)
	if err != nil {
		return err
	}
	info, before := session.Info(), s.view().status
	live := newListing(lists{
		Legacy: info.Legacy, ProtocolVersion: info.ProtocolVersion, Instructions: s.mask(info.Instructions),
		Tools: fetched.Tools, Resources: fetched.Resources, Templates: fetched.Templates, Prompts: fetched.Prompts,
	})
	unchanged := live.equal(before.listing)
	if unchanged {
		live = before.listing
	}
	if before.session != session {
		peer := strings.TrimSpace(cmp.Or(info.Name, "the server") + " " + info.Version)
		if info.Pid != 0 {
			peer += fmt.Sprintf(" (process %d)", info.Pid)
		}
		s.log(levelInfo, fmt.Sprintf("Connected to %s with protocol %s; %d tools.", peer, info.ProtocolVersion, len(live.tools)))
	}
	if before.session != session || !unchanged {
		for _, warning := range fetched.Warnings {
			s.fault(levelWarn, warning)
		}
	}
	signedIn := s.signedIn()
	s.update(func(st *status) {
		*st = status{state: StateConnected, session: session, listing: live, listChanges: changes, failedStarts: st.failedStarts, signedIn: signedIn}
	})
	if !unchanged {
		s.writeCache(live)
	}
	return nil
}

// serve looks after a session. It returns nil if it was stopped on purpose.
func (s *supervisor) serve(session *transport.Session) error {
	s.hub.mu.Lock()
	s.lastUsed = time.Now()
	subscribed := slices.Collect(maps.Keys(s.slot.subscriptions))
	s.hub.mu.Unlock()
	for _, uri := range subscribed {
		if err := s.within(func(ctx context.Context) error { return session.Subscribe(ctx, uri) }); err != nil {
			s.log(levelWarn, fmt.Sprintf("Cannot follow %s again: %v", uri, err))
		}
	}
	for {
		s.pinTrusted()
		idleCheck, stopped := s.stopIfIdle()
		if stopped {
			s.log(levelInfo, "Stopped, as it was idle for its idleTimeout.")
			return nil
		}
		select {
		case <-s.ctx.Done():
			return nil
		case <-session.Done():
			return cmp.Or(session.Err(), errors.New("the connection was closed"))
		case <-s.relist:
			s.refresh(session)
			s.sleep(time.After(relistPause), session.Done())
		case <-s.wake:
			if s.view().status.state == StateNeedsSignIn {
				s.refresh(session)
			}
		case <-idleCheck:
		}
	}
}

// refresh keeps the lists that it has when new ones cannot be had.
func (s *supervisor) refresh(session *transport.Session) {
	changes := s.listChanges.Load()
	if err := s.within(func(ctx context.Context) error { return s.list(ctx, session) }); err != nil && s.ctx.Err() == nil {
		s.fault(levelWarn, "Cannot refresh its lists: "+err.Error())
		s.update(func(st *status) { st.listChanges = changes })
	}
}

// within runs a request of our own under the entry's timeout.
func (s *supervisor) within(request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(s.ctx, seconds(s.view().plan.Entry.Timeout))
	defer cancel()
	return request(ctx)
}

// stopIfIdle withdraws the session if nothing has used it for idleTimeout.
// Otherwise it returns when to look again, which is never by default.
func (s *supervisor) stopIfIdle() (again <-chan time.Time, stopped bool) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	limit := seconds(s.slot.plan.Entry.IdleTimeout)
	switch left := limit - time.Since(s.lastUsed); {
	case limit == 0:
		return nil, false
	case s.inUseLocked():
		return time.After(limit), false
	case left > 0:
		return time.After(left), false
	}
	s.wanted, s.rested = false, true
	s.status.state, s.status.advice, s.status.session = StateIdle, "", nil
	s.publishLocked()
	return nil, true
}
