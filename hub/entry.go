package hub

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/pool"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt/rawjson"
)

const defaultLinger = 300.0

// An entry is one server of one file. It outlives its launches and holds what
// must survive a restart.
type entry struct {
	hub     *Hub
	ref     ServerRef
	journal journal
	pins    *policy.Pins

	envWatch, sourceWatch workspace.Watch // used by apply alone
	parsing               sync.Mutex      // so that new lists are parsed once
	detecting             sync.Mutex      // so that the server is asked for its type once

	// Guarded by Hub.mu.
	wanted      *workspace.Entry
	rules       *rules.Set
	launch      *launch     // nil unless the entry may run
	lastClaim   *pool.Claim // which the next one waits for
	subscribers map[string]int
	view        *Server
}

// A launch is an entry's claim on its server, for as long as it is started the same way.
type launch struct {
	*pool.Claim
	wanted *workspace.Entry // as it was then: the entry has the fields that apply live
	cache  catalog.Cache
	given  givenKeys

	// Guarded by Hub.mu.
	shown   pool.Status
	listing *catalog.Listing
}

func (l *launch) is(wanted *workspace.Entry) bool {
	return l != nil && l.wanted.LaunchID == wanted.LaunchID
}

// spec is what servers are told of us.
func (h *Hub) spec(wanted *workspace.Entry) server.Spec {
	spec := server.Spec{Roots: wanted.RootFolders, Version: h.opts.Version, Proxy: wanted.Proxy, NoProxy: wanted.NoProxy, Elicits: true, Extensions: sharedExtensions}
	if !wanted.IsShared {
		spec.Elicits, spec.Extensions = h.opts.Host.Elicit != nil, h.opts.Extensions
	}
	return spec
}

// expand adds the launch, with the values of its variables.
func (h *Hub) expand(wanted *workspace.Entry) (spec server.Spec, err error) {
	spec = h.spec(wanted)
	spec.Launch, err = wanted.Expand(h.readSecret)
	spec.Launch.Name, spec.Launch.StateDir = wanted.Ref.Name, h.opts.StateDir
	spec.Launch.Project, spec.Launch.GlobalConfig = wanted.Ref.ProjectPath, h.opts.GlobalConfigPath
	return spec, err
}

func (h *Hub) cacheOf(wanted *workspace.Entry) catalog.Cache {
	spec := h.spec(wanted)
	capabilities := rawjson.MustMarshal([]any{spec.Elicits, slices.Sorted(maps.Keys(spec.Extensions))})
	return catalog.Cache{State: h.state, LaunchID: wanted.LaunchID, Capabilities: string(capabilities)}
}

// startLocked replaces the entry's launch. known stands in until the server has listed.
func (e *entry) startLocked(known *catalog.Listing, now bool) {
	h, wanted := e.hub, e.wanted
	l := &launch{wanted: wanted, cache: h.cacheOf(wanted), listing: known}
	origin := wanted.Path + "\x00" + wanted.Ref.Name + "\x00"
	order := pool.Order{
		Origin: origin + wanted.Vars.DefaultCwd, Revision: wanted.LaunchID,
		Resolve: func() (server.Spec, error) {
			if !wanted.IsShared && !wanted.Remote() {
				h.shared.Retire(origin, "") // it may linger from when it was shared
			}
			return e.resolveAsDetected(l)
		},
		Log: e.log, Ask: h.askFor(e.ref.Name, "", nil),
		ResourceUpdated: func(uri string) {
			if updated := h.opts.Host.OnResourceUpdated; updated != nil {
				updated(e.ref.Name, uri)
			}
		},
	}
	if known != nil {
		order.Known = known.Lists
	}
	if wanted.IsShared {
		order.Shared = h.shared
	}
	l.Claim = pool.NewClaim(order, e.wishes(known), now, e.lastClaim)
	l.shown, _ = l.Status()
	e.launch, e.lastClaim = l, l.Claim
	h.workers.Go(func() { e.follow(l, order.Known) })
}

// end lets go of the entry's server. The caller holds Hub.mu.
func (e *entry) end(parting pool.Parting) {
	if e.launch != nil {
		e.launch.End(parting)
		e.launch = nil
	}
}

func (e *entry) wishes(known *catalog.Listing) pool.Wishes {
	seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
	wanted, opts, linger := e.wanted, &e.hub.opts, defaultLinger
	if wanted.Linger != nil {
		linger = *wanted.Linger
	}
	if wanted.IdleTimeout > 0 {
		linger = min(linger, wanted.IdleTimeout)
	}
	return pool.Wishes{
		Terms: pool.Terms{Linger: seconds(linger), Terms: server.Terms{
			StartTimeout: seconds(wanted.StartTimeout), Timeout: seconds(wanted.Timeout),
			MaxConcurrent: wanted.MaxConcurrentCalls, Subscribed: slices.Collect(maps.Keys(e.subscribers)),
		}},
		IdleTimeout: seconds(wanted.IdleTimeout),
		Eager: catalog.Scope(opts.Servers).Has(e.ref.Name) &&
			(opts.Start == StartAll || opts.Start == StartConfigured && (!wanted.IsLazy || known == nil)),
	}
}

// rewishLocked tells the launch of what applies without a restart.
func (e *entry) rewishLocked() {
	if l := e.launch; l != nil {
		l.Wish(e.wishes(l.listing))
	}
}

// follow shows each change of a launch, and saves what should last of it. A
// window that closes right after connecting must still leave its cache and pins.
func (e *entry) follow(l *launch, cached *catalog.Lists) {
	for ended := false; ; {
		status, changed := l.Status()
		view := e.refresh(l)
		if status.Lists != cached {
			cached = status.Lists
			e.saveLists(l, status)
		}
		if status.Session != 0 {
			e.pinTrusted(view)
		}
		if view.wanted.DetectType && (view.State == StateConnected || view.State == StateFailed) {
			e.hub.spawn(func() { e.settleType(e.hub.ctx) }) // it may have been down when it was first asked
		}
		if e.hub.askForSecrets(); ended {
			<-l.Done()
			return
		}
		select {
		case <-changed:
		case <-l.Ended():
			ended = true
		}
	}
}

// refresh brings the snapshot up to the launch's status. It returns the entry as
// it shows, or would show if the launch were still its own.
func (e *entry) refresh(l *launch) *Server {
	e.parsing.Lock()
	defer e.parsing.Unlock()
	h := e.hub
	status, _ := l.Status()
	status.Timing = server.Timing{}
	h.mu.Lock()
	defer h.mu.Unlock()
	if status.Lists != l.shown.Lists {
		h.mu.Unlock()
		listing := catalog.Parse(status.Lists)
		h.mu.Lock()
		l.listing = listing
	}
	same := status == l.shown
	l.shown = status
	switch {
	case e.launch != l:
		return e.buildView(l.wanted, l)
	case !same:
		e.republishLocked()
	}
	return e.view
}

func (e *entry) republishLocked() {
	e.view = e.buildView(e.wanted, e.launch)
	e.hub.publishLocked()
}

func (e *entry) republish() {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.republishLocked()
}

func (e *entry) saveLists(l *launch, status pool.Status) {
	if status.ListsHoldSecret {
		e.note(server.LevelInfo, "Its lists are not cached, because they hold a value that may be secret.")
		status.Lists = nil
	}
	if err := l.cache.Write(status.Lists); err != nil {
		e.note(server.LevelWarn, "Cannot cache its lists: "+err.Error())
	}
}

// pinTrusted pins the live tools that the config file allows, on first sight.
func (e *entry) pinTrusted(view *Server) {
	var unseen []*Tool
	for i := range view.Tools {
		if _, seen := e.pins.Known(&view.Tools[i]); !seen && view.pins(&view.Tools[i]) {
			unseen = append(unseen, &view.Tools[i])
		}
	}
	if len(unseen) == 0 || view.Cached {
		return
	}
	if err := e.pins.Meet(context.Background(), unseen); err != nil {
		e.note(server.LevelWarn, "Cannot pin its allowed tools, so they will ask: "+err.Error())
	}
}

// askFor puts a server's questions to own, or else to the host. Whoever can do
// neither declines them.
func (h *Hub) askFor(name, executionID string, own ElicitFunc) server.AskFunc {
	if own == nil {
		own = h.opts.Host.Elicit
	}
	return func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
		if own == nil {
			return server.Declined, nil
		}
		return own(ctx, Elicitation{Server: name, ExecutionID: executionID, Params: params})
	}
}
