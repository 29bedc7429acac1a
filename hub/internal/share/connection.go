package share

import (
	"context"
	"encoding/json"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	// maxBacklog is how many events may wait before logs and progress are dropped.
	maxBacklog = 1024
	// clientTimeout is how long a silent client may keep the others waiting.
	clientTimeout = 5 * time.Second
)

// A connection is the daemon's side of one client.
type connection struct {
	peer
	daemon   *daemon
	instance atomic.Pointer[instance] // nil until it has attached
	outbox   chan func()              // what forward is to do, in order
	updates  sync.Map                 // the URIs whose updates are in the outbox
}

func (d *daemon) serve(socket net.Conn) {
	d.mu.Lock()
	if d.exiting {
		d.mu.Unlock()
		_ = socket.Close()
		return
	}
	d.connections, d.used = d.connections+1, true
	d.mu.Unlock()
	c := &connection{daemon: d, outbox: make(chan func(), maxBacklog)}
	c.start(socket, map[string]handler{
		methodAttach:  accept(c.attach),
		methodRequest: handle(c.request),
		methodOptions: accept(func(options Options) { c.instance.Load().setOptions(c, options) }),
		methodRelease: accept(func(how Release) { c.instance.Load().release(c, how) }),
		methodList:    handle(func(context.Context, Selector) []Running { return d.list() }),
		methodStop:    handle(func(_ context.Context, chosen Selector) []Running { return d.stop(chosen) }),
	})
	<-c.DisconnectNotify()
	d.mu.Lock()
	d.connections--
	d.mu.Unlock()
	server.Signal(d.changed)
}

func (c *connection) attach(req Attach) {
	in := c.daemon.attach(c, req)
	c.instance.Store(in)
	in.watch(req.Options.Watch)
	go c.forward(in)
	c.flush()
}

// forward sends events until the client has gone. The status goes first, and only at its latest.
func (c *connection) forward(in *instance) {
	defer in.release(c, Linger)
	var sent server.Status
	sendStatus := func() <-chan struct{} {
		status, changed := in.session.Status()
		clients, _ := in.attached()
		status.Clients = len(clients)
		if status != sent {
			e := event{Status: &status}
			if status.Lists != sent.Lists {
				e.Payload = rawjson.MustMarshal(status.Lists)
			}
			c.notify(e)
			sent = status
		}
		return changed
	}
	for {
		changed := sendStatus()
		select {
		case <-changed:
		case next := <-c.outbox:
			sendStatus()
			next()
		case <-c.DisconnectNotify():
			return
		}
	}
}

func (c *connection) notify(e event) {
	_ = c.Notify(context.Background(), methodEvent, e) // it fails only if the client has gone
}

// trySend drops the event if the client has stopped reading.
func (c *connection) trySend(e event) {
	select {
	case c.outbox <- func() { c.notify(e) }:
	default:
	}
}

func (c *connection) enqueue(do func()) {
	select {
	case c.outbox <- do:
	case <-c.DisconnectNotify():
	}
}

// flush returns once the status and all earlier events have been sent, so that no reply overtakes them.
func (c *connection) flush() {
	done := make(chan struct{})
	c.enqueue(func() { close(done) })
	select {
	case <-done:
	case <-c.DisconnectNotify():
	}
}

func (c *connection) resourceUpdated(uri string) {
	if _, waiting := c.updates.Swap(uri, true); !waiting {
		go c.enqueue(func() {
			c.updates.Delete(uri)
			c.notify(event{Updated: &uri})
		})
	}
}

func (c *connection) request(ctx context.Context, req request) reply {
	in := c.instance.Load()
	req.Owner = c
	req.Progress = func(p api.Progress) { c.trySend(event{Request: req.Number, Progress: &p}) }
	req.Elicit = func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
		return c.elicit(ctx, req.Number, params)
	}
	req.Confirm = func(ctx context.Context) (confirmed bool) {
		ctx, cancel := server.WithTimeout(ctx, clientTimeout)
		defer cancel()
		return c.call(ctx, methodConfirm, event{Request: req.Number}, &confirmed) == nil && confirmed
	}
	req.Abandoned = func() { in.abandon(c, req.Timeout) }
	result, err := in.session.Do(ctx, req.Request)
	c.flush()
	return newReply(result, err)
}

// elicit gives up on a client that is suspended, since the server's other clients may be waiting.
func (c *connection) elicit(ctx context.Context, number uint64, params json.RawMessage) (json.RawMessage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer c.keepPinging(clientTimeout, cancel)()
	var r reply
	if c.call(ctx, methodElicit, event{Request: number, Payload: params}, &r) != nil {
		return json.RawMessage(`{"action":"cancel"}`), nil
	}
	return r.unpack()
}
