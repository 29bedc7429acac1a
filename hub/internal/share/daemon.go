package share

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/watch"
	"roo-mcp-sidecar/hub/localsock"
)

const (
	// firstClientTimeout ends a daemon whose starter died before it connected.
	firstClientTimeout = 10 * time.Second
	socketCheck        = 2 * time.Second
)

type daemon struct {
	watcher *watch.Watcher
	changed chan struct{} // a connection or an instance has gone

	mu          sync.Mutex // also guards the instances
	instances   []*instance
	connections int
	used        bool // a client has connected
	exiting     bool // a client that connects now must start the next daemon
}

// Serve is the daemon. It calls ready once a daemon can be reached, and returns
// when it holds nothing or ctx ends.
func Serve(ctx context.Context, state *store.Dir, release string, ready func()) error {
	name := socketName(release)
	unlock, err := state.Lock(ctx, "listen-"+name)
	if err != nil {
		return err
	}
	// A client of another release may have started us, and must not cost the running daemon its socket.
	if other, err := localsock.Dial(ctx, state.Path(), name); err == nil {
		unlock()
		ready()
		return other.Close()
	}
	listener, err := localsock.Listen(state.Path(), name)
	unlock()
	if err != nil {
		return err
	}
	d := &daemon{changed: make(chan struct{}, 1)}
	d.watcher, _ = watch.New(0) // without one, a client's own watcher still restarts its server
	defer d.watcher.Close()
	defer d.stop(Selector{})
	stopListening := sync.OnceFunc(func() { _ = listener.Close() })
	defer stopListening()
	path := localsock.Path(state.Path(), name)
	own, _ := os.Stat(path)
	go localsock.Serve(listener, d.serve)
	ready()

	began, check := time.Now(), time.Tick(socketCheck)
	for {
		select {
		case <-d.changed:
		case <-check:
		case <-ctx.Done():
			return nil
		}
		// Nobody could come back to a daemon whose socket has been deleted.
		present, _ := os.Stat(path)
		unreachable := !os.SameFile(own, present)
		d.mu.Lock()
		empty := len(d.instances) == 0 && (d.used || time.Since(began) > firstClientTimeout)
		over := d.connections == 0 && (empty || unreachable)
		if over {
			d.exiting = true
			stopListening()
		}
		d.mu.Unlock()
		if over {
			return nil
		}
	}
}

// attach joins a client to the session that it asks for, which it starts if need be.
func (d *daemon) attach(c *connection, req Attach) *instance {
	d.mu.Lock()
	defer d.mu.Unlock()
	var found *instance
	var predecessors []*instance
	for _, in := range d.instances {
		sameKey, sameEntry := in.first.Key == req.Key, in.first.Entry == req.Entry && in.first.Folder == req.Folder
		switch {
		case sameKey && in.codeChanged:
			in.session.Stop(server.ErrRestarted)
		case !sameKey && sameEntry && in.first.Revision != req.Revision:
			in.outdated = true
			in.stopIfUnusedLocked()
		}
		if sameKey && in.running() {
			found, in.outdated = in, false // the edit may have been taken back
		} else if (sameKey || sameEntry) && !in.running() {
			predecessors = append(predecessors, in)
		}
	}
	if found == nil {
		found = d.startInstanceLocked(req, predecessors)
	}
	found.joinLocked(c, req)
	return found
}

func (d *daemon) list() (all []Running) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, in := range d.instances {
		if in.running() {
			all = append(all, in.describeLocked())
		}
	}
	return all
}

// stop returns the sessions that it has ended, once their processes are gone.
func (d *daemon) stop(s Selector) (stopped []Running) {
	cause := server.ErrStopped
	if s.Restart {
		cause = server.ErrRestarted
	}
	d.mu.Lock()
	chosen := slices.DeleteFunc(slices.Clone(d.instances), func(in *instance) bool {
		return s.Name != "" && !in.names[s.Name] || s.Entry != "" && (in.first.Entry != s.Entry || len(in.clients) > 0)
	})
	for _, in := range chosen {
		if in.running() {
			stopped = append(stopped, in.describeLocked())
			in.session.Stop(cause)
		}
	}
	d.mu.Unlock()
	awaitGone(chosen...)
	return stopped
}
