package share

import (
	"context"
	"encoding/json"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/server"
)

const (
	// daemonTimeout is how long a daemon may be silent under a request before it counts as dead.
	daemonTimeout  = 30 * time.Second
	releaseTimeout = 10 * time.Second
)

// A Client is a hold on a session in the daemon. It has the methods of a [server.Session].
type Client struct {
	peer
	listener server.Listener
	requests sync.Map // the open *server.Request, by number

	sendingOptions sync.Mutex
	options        atomic.Pointer[Options] // nil once they have been sent

	mu      sync.Mutex
	status  server.Status
	changed chan struct{}
}

func newClient(socket net.Conn, listener server.Listener) *Client {
	c := &Client{listener: listener, changed: make(chan struct{})}
	c.start(socket, map[string]handler{
		methodEvent: accept(c.event), methodElicit: handle(c.elicit), methodConfirm: handle(c.confirm),
	})
	go func() {
		<-c.DisconnectNotify()
		c.update(func(status *server.Status) { status.Err = server.ErrStopped })
	}()
	return c
}

// Status returns the session's status, and a channel that is closed when it has changed.
func (c *Client) Status() (server.Status, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status, c.changed
}

func (c *Client) update(change func(*server.Status)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status.Err == nil {
		change(&c.status)
		close(c.changed)
		c.changed = make(chan struct{})
	}
}

// request returns the open request of that number, or an empty one.
func (c *Client) request(number uint64) *server.Request {
	if open, ok := c.requests.Load(number); ok {
		return open.(*server.Request)
	}
	return &server.Request{}
}

func (c *Client) event(e event) {
	switch {
	case e.Status != nil:
		previous, _ := c.Status()
		e.Status.Lists = previous.Lists
		if e.Payload != nil {
			e.Status.Lists = &catalog.Lists{}
			_ = json.Unmarshal(e.Payload, e.Status.Lists) // the daemon has checked each item
		}
		c.update(func(status *server.Status) { *status = *e.Status })
	case e.Log != nil:
		c.listener.Log(e.Log.Level, e.Log.Message)
	case e.Updated != nil:
		c.listener.ResourceUpdated(*e.Updated)
	case e.Progress != nil:
		if report := c.request(e.Request).Progress; report != nil {
			report(*e.Progress)
		}
	}
}

func (c *Client) elicit(ctx context.Context, e event) reply {
	return newReply(c.listener.Elicit(ctx, e.Payload, []*server.Request{c.request(e.Request)}))
}

func (c *Client) confirm(ctx context.Context, e event) bool {
	confirm := c.request(e.Request).Confirm
	return confirm == nil || confirm(ctx)
}

// Do sends a request at most once.
func (c *Client) Do(ctx context.Context, req server.Request) (json.RawMessage, error) {
	if status, _ := c.Status(); status.Err != nil {
		return nil, server.ErrOutdated
	}
	// The daemon keeps the request's time, so we only check that the daemon lives.
	defer c.keepPinging(daemonTimeout, func() { _ = c.socket.Close() })()
	c.sendOptions()
	number := c.lastID.Add(1)
	c.requests.Store(number, &req)
	defer c.requests.Delete(number)
	var r reply
	err := c.call(ctx, methodRequest, request{number, req}, &r)
	switch {
	case err == nil:
		return r.unpack()
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, req.Unknown("the daemon for shared servers ended during the request")
}

// SetOptions does not block, and takes effect before any later request.
func (c *Client) SetOptions(options Options) {
	c.options.Store(&options)
	go c.sendOptions()
}

func (c *Client) sendOptions() {
	c.sendingOptions.Lock()
	defer c.sendingOptions.Unlock()
	if options := c.options.Swap(nil); options != nil {
		_ = c.Notify(context.Background(), methodOptions, options) // a closed connection ends the session
	}
}

// Close returns when the server's processes are gone, if this release ends them.
func (c *Client) Close(how Release) {
	timeout := time.AfterFunc(releaseTimeout, func() { _ = c.socket.Close() })
	defer timeout.Stop()
	c.sendOptions()
	_ = c.call(context.Background(), methodRelease, how, nil)
	_ = c.socket.Close()
}
