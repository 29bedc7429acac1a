package share

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/prompt"
)

// An instance is one shared session and its clients.
type instance struct {
	daemon  *daemon
	first   Attach
	session *server.Session
	gone    chan struct{} // closed when its processes are
	watches sync.Map      // how to end the watch of each path

	// Guarded by daemon.mu.
	clients     map[*connection]Options
	joined      int             // clients, ever
	names       map[string]bool // that its clients have for it
	staysUntil  time.Time
	outdated    bool
	codeChanged bool
	// abandoned says until when the server may still be at work on something that a client has given up.
	abandoned map[*connection]time.Time
}

func newInstance(d *daemon, req Attach) *instance {
	in := &instance{
		daemon: d, first: req, gone: make(chan struct{}),
		clients: map[*connection]Options{}, names: map[string]bool{}, abandoned: map[*connection]time.Time{},
	}
	listener := server.Listener{Log: in.log, ResourceUpdated: in.resourceUpdated, Elicit: in.elicit}
	in.session = server.New(req.Spec, req.Options.Options, listener)
	return in
}

func (in *instance) running() bool {
	status, _ := in.session.Status()
	return status.Err == nil
}

func (in *instance) describeLocked() Running {
	status, _ := in.session.Status()
	state, launch := api.StateConnecting, in.first.Spec.Launch
	if status.Connected {
		state = api.StateConnected
	}
	return Running{launch.Name, status.Pid, len(in.clients), string(state), launch.Cwd}
}

func (in *instance) joinLocked(c *connection, req Attach) {
	in.joined++
	in.clients[c], in.names[req.Spec.Launch.Name] = req.Options, true
	in.mergeOptionsLocked()
}

func (in *instance) setOptions(c *connection, options Options) {
	in.watch(options.Watch)
	in.daemon.mu.Lock()
	defer in.daemon.mu.Unlock()
	if _, attached := in.clients[c]; attached {
		in.clients[c] = options
		in.mergeOptionsLocked()
	}
}

// mergeOptionsLocked gives the session the options that satisfy every client.
func (in *instance) mergeOptionsLocked() {
	all := server.Options{StartTimeout: in.first.Options.StartTimeout}
	for _, o := range in.clients {
		all.Timeout, all.Subscribed = max(all.Timeout, o.Timeout), append(all.Subscribed, o.Subscribed...)
		if o.MaxConcurrent > 0 {
			all.MaxConcurrent = min(cmp.Or(all.MaxConcurrent, o.MaxConcurrent), o.MaxConcurrent)
		}
	}
	all.Timeout = cmp.Or(all.Timeout, time.Minute)
	in.session.SetOptions(all) // which also has each connection send the new number of clients
}

// watch adds paths to those that are watched. Nil ends all watches of a session that is over.
func (in *instance) watch(paths []string) {
	for _, path := range paths {
		stop := in.daemon.watcher.Watch([]string{path}, func() {
			in.daemon.mu.Lock()
			defer in.daemon.mu.Unlock()
			// Clients restart it once the changes have settled.
			in.codeChanged = true
			in.stopIfUnusedLocked()
		})
		if _, watched := in.watches.LoadOrStore(path, stop); watched {
			stop()
		}
	}
	if !in.running() {
		for path := range in.watches.Range {
			if stop, ok := in.watches.LoadAndDelete(path); ok {
				stop.(func())()
			}
		}
	}
}

// release returns when the server's processes are gone, if it ends them.
func (in *instance) release(c *connection, how Release) {
	in.daemon.mu.Lock()
	if options, attached := in.clients[c]; attached {
		delete(in.clients, c)
		in.mergeOptionsLocked()
		switch until := time.Now().Add(options.Linger); {
		case how == Restart:
			in.session.Stop(server.ErrRestarted)
		case how == Outdated:
			in.outdated = true
		case how == Linger && until.After(in.staysUntil):
			in.staysUntil = until
		}
		in.stopIfUnusedLocked()
	}
	in.daemon.mu.Unlock()
	if !in.running() {
		<-in.gone
	}
}

// stopIfUnusedLocked stops a session that has no client, now or when it has lingered.
func (in *instance) stopIfUnusedLocked() {
	switch left := time.Until(in.staysUntil); {
	case len(in.clients) > 0:
	case left <= 0 || in.outdated || in.codeChanged:
		in.session.Stop(server.ErrStopped)
	default:
		time.AfterFunc(left, func() {
			in.daemon.mu.Lock()
			defer in.daemon.mu.Unlock()
			if !time.Now().Before(in.staysUntil) { // otherwise a later release has set another timer
				in.stopIfUnusedLocked()
			}
		})
	}
}

func (in *instance) attached() (clients map[*connection]Options, alone bool) {
	in.daemon.mu.Lock()
	defer in.daemon.mu.Unlock()
	return maps.Clone(in.clients), in.joined == 1
}

func (in *instance) log(level, message string) {
	clients, _ := in.attached()
	for c := range clients {
		c.trySend(event{Log: &api.LogEntry{Level: level, Message: message}})
	}
}

func (in *instance) resourceUpdated(uri string) {
	clients, alone := in.attached()
	for c, options := range clients {
		if alone ||
			slices.ContainsFunc(options.Subscribed, func(whole string) bool { return prompt.URICovers(whole, uri) }) {
			c.resourceUpdated(uri)
		}
	}
}

// abandon notes that the server may go on with a request that its client no longer waits for.
func (in *instance) abandon(c *connection, timeout time.Duration) {
	in.daemon.mu.Lock()
	defer in.daemon.mu.Unlock()
	maps.DeleteFunc(in.abandoned, func(_ *connection, until time.Time) bool { return time.Now().After(until) })
	in.abandoned[c] = time.Now().Add(timeout)
}

// elicit declines an elicitation unless only one client can be meant.
func (in *instance) elicit(
	ctx context.Context,
	params json.RawMessage,
	open []*server.Request,
) (json.RawMessage, error) {
	candidates := map[*connection]bool{}
	for _, r := range open {
		candidates[r.Owner.(*connection)] = true
	}
	in.daemon.mu.Lock()
	for c := range in.clients {
		candidates[c] = candidates[c] || in.joined == 1
	}
	for c, until := range in.abandoned {
		candidates[c] = candidates[c] || len(open) > 0 && time.Now().Before(until)
	}
	in.daemon.mu.Unlock()
	maps.DeleteFunc(candidates, func(_ *connection, possible bool) bool { return !possible })
	switch clients := slices.Collect(maps.Keys(candidates)); {
	case len(clients) != 1:
		in.log(api.LevelWarn, `An elicitation was declined, since it could have been meant for another client. `+
			`Set "maxConcurrentCalls" to 1 to prevent that.`)
		return server.Declined, nil
	case len(open) == 1:
		return open[0].Elicit(ctx, params)
	default:
		return clients[0].elicit(ctx, 0, params)
	}
}
