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
	alive   context.Context // ends when its processes are gone
	watched sync.Map        // the paths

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

// startInstanceLocked lets the earlier processes end first, as they may hold a port or a lock.
func (d *daemon) startInstanceLocked(req Attach, predecessors []*instance) *instance {
	alive, markGone := context.WithCancel(context.Background())
	in := &instance{
		daemon: d, first: req, alive: alive,
		clients: map[*connection]Options{}, names: map[string]bool{}, abandoned: map[*connection]time.Time{},
	}
	listener := server.Listener{Log: in.log, ResourceUpdated: in.resourceUpdated, Elicit: in.elicit}
	in.session = server.New(req.Spec, req.Options.Options, listener)
	d.instances = append(d.instances, in)
	go func() {
		awaitGone(predecessors...)
		in.session.Run()
		d.mu.Lock()
		d.instances = slices.DeleteFunc(d.instances, func(other *instance) bool { return other == in })
		d.mu.Unlock()
		markGone()
		server.Signal(d.changed)
	}()
	return in
}

func awaitGone(instances ...*instance) {
	for _, in := range instances {
		<-in.alive.Done()
	}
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

// watch adds paths to those that are watched for as long as the instance lives.
func (in *instance) watch(paths []string) {
	for _, path := range paths {
		if _, known := in.watched.LoadOrStore(path, true); !known {
			stop := in.daemon.watcher.Watch([]string{path}, in.noteCodeChange)
			context.AfterFunc(in.alive, stop)
		}
	}
}

// noteCodeChange leaves a session that has clients running: they restart it once the changes have settled.
func (in *instance) noteCodeChange() {
	in.daemon.mu.Lock()
	defer in.daemon.mu.Unlock()
	in.codeChanged = true
	in.stopIfUnusedLocked()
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
			time.AfterFunc(options.Linger, in.stopIfUnused)
		}
		in.stopIfUnusedLocked()
	}
	in.daemon.mu.Unlock()
	if !in.running() {
		awaitGone(in)
	}
}

func (in *instance) stopIfUnused() {
	in.daemon.mu.Lock()
	defer in.daemon.mu.Unlock()
	in.stopIfUnusedLocked()
}

func (in *instance) stopIfUnusedLocked() {
	lingers := time.Now().Before(in.staysUntil) && !in.outdated && !in.codeChanged
	if len(in.clients) == 0 && !lingers {
		in.session.Stop(server.ErrStopped)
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
	covers := func(subscribed string) bool { return prompt.URICovers(subscribed, uri) }
	for c, options := range clients {
		if alone || slices.ContainsFunc(options.Subscribed, covers) {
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

// mayBeMeant returns the clients that an elicitation could be for, given the requests that are open.
func (in *instance) mayBeMeant(open []*server.Request) []*connection {
	in.daemon.mu.Lock()
	defer in.daemon.mu.Unlock()
	if in.joined == 1 && len(in.clients) == 1 {
		return slices.Collect(maps.Keys(in.clients))
	}
	meant := map[*connection]bool{}
	for _, r := range open {
		meant[r.Owner.(*connection)] = true
	}
	for c, until := range in.abandoned {
		if len(open) > 0 && time.Now().Before(until) {
			meant[c] = true
		}
	}
	return slices.Collect(maps.Keys(meant))
}

// elicit declines an elicitation unless only one client can be meant.
func (in *instance) elicit(
	ctx context.Context, params json.RawMessage, open []*server.Request,
) (json.RawMessage, error) {
	switch clients := in.mayBeMeant(open); {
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
