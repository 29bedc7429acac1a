// Package share runs the shared servers of a state folder in one daemon, and
// connects clients to it. The daemon holds sessions and nothing else: restarts,
// config and approval stay with each client. Private servers do not pass through it.
package share

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/server"
)

// The protocol is JSON-RPC. A connection holds one session, so that its end says
// all that a killed process cannot. Only clients of the daemon's own release use
// it, except for list and stop, whose shapes must stay as they are.
const (
	// Requests to the daemon.
	methodAttach  = "attach"  // Attach
	methodRequest = "request" // server.Request, to reply
	methodRelease = "release" // Release
	methodList    = "list"    // to []Running
	methodStop    = "stop"    // Selector, to []Running
	// Requests to a client.
	methodElicit  = "elicit"  // event, to reply
	methodConfirm = "confirm" // event, to bool
	// Notifications.
	methodOptions = "options" // Options
	methodEvent   = "event"   // event

	methodPing   = "ping"
	methodCancel = "$/cancelRequest"

	pingInterval = 3 * time.Second
)

// A reply holds JSON as []byte, since jsonrpc2 would reorder its keys.
type reply struct {
	Payload []byte        `json:",omitempty"`
	Err     *server.Error `json:",omitempty"`
}

func newReply(payload []byte, err error) reply {
	if err != nil {
		return reply{Err: &server.Error{Message: err.Error(), Kind: server.KindOf(err)}}
	}
	return reply{Payload: payload}
}

func (r reply) unpack() (json.RawMessage, error) {
	if r.Err != nil {
		return nil, r.Err
	}
	return r.Payload, nil
}

// An event is something that the daemon tells or asks a client.
type event struct {
	Request  uint64         `json:",omitempty"` // the request that it is about, if any
	Status   *server.Status `json:",omitempty"`
	Payload  []byte         `json:",omitempty"` // an elicitation's params, or a status's lists if they are new
	Progress *api.Progress  `json:",omitempty"`
	Log      *api.LogEntry  `json:",omitempty"`
	Updated  *string        `json:",omitempty"` // a resource's URI
}

// A handler serves one method. It sees notifications in order, and must not block for them.
type handler func(ctx context.Context, id uint64, params json.RawMessage) (any, error)

func handle[Params any](serve func(context.Context, uint64, Params) any) handler {
	return func(ctx context.Context, id uint64, raw json.RawMessage) (any, error) {
		var params Params
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, err
		}
		return serve(ctx, id, params), nil
	}
}

// A peer is one end of a connection. It adds cancellation and pings to jsonrpc2.
type peer struct {
	*jsonrpc2.Conn
	socket   net.Conn
	handlers map[string]handler
	lastID   atomic.Uint64
	cancels  sync.Map // of the requests being served, by ID
	started  chan struct{}
}

func (p *peer) start(socket net.Conn, handlers map[string]handler) {
	p.socket, p.handlers, p.started = socket, handlers, make(chan struct{})
	handlers[methodPing] = handle(func(context.Context, uint64, bool) any { return nil })
	handlers[methodCancel] = handle(func(_ context.Context, _, id uint64) any {
		if cancel, ok := p.cancels.Load(id); ok {
			cancel.(context.CancelFunc)()
		}
		return nil
	})
	// The library would log each late reply to a cancelled request.
	quiet := jsonrpc2.SetLogger(log.New(io.Discard, "", 0))
	p.Conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewPlainObjectStream(socket), p, quiet)
	close(p.started)
}

// Handle implements [jsonrpc2.Handler].
func (p *peer) Handle(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	<-p.started
	serve := p.handlers[req.Method]
	if serve == nil || req.Params == nil {
		_ = conn.Close()
		return
	}
	if req.Notif {
		_, _ = serve(ctx, 0, *req.Params)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	p.cancels.Store(req.ID.Num, cancel)
	go func() {
		defer cancel()
		result, err := serve(ctx, req.ID.Num, *req.Params)
		p.cancels.Delete(req.ID.Num)
		if err != nil || conn.Reply(ctx, req.ID, result) != nil {
			_ = conn.Close()
		}
	}()
}

// call makes a request with a new ID.
func (p *peer) call(ctx context.Context, method string, params, result any) error {
	return p.callAs(ctx, p.lastID.Add(1), method, params, result)
}

// callAs returns as soon as ctx ends, even if the other end has stopped reading.
func (p *peer) callAs(ctx context.Context, id uint64, method string, params, result any) error {
	var raw json.RawMessage
	done := make(chan error, 1)
	go func() {
		err := p.Call(ctx, method, params, &raw, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))
		done <- err
		if err != nil && ctx.Err() != nil {
			_ = p.Notify(ctx, methodCancel, id)
		}
	}()
	select {
	case err := <-done:
		if err != nil || result == nil {
			return err
		}
		return json.Unmarshal(raw, result)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// watch calls silent if the other end leaves a ping unanswered for the timeout, until stop is called.
func (p *peer) watch(timeout time.Duration, silent func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	first := time.AfterFunc(pingInterval, func() {
		for ctx.Err() == nil {
			ping, cancelPing := server.WithTimeout(ctx, timeout)
			_ = p.call(ping, methodPing, true, nil)
			if errors.Is(context.Cause(ping), context.DeadlineExceeded) {
				silent()
			}
			cancelPing()
			time.Sleep(pingInterval)
		}
	})
	return func() {
		first.Stop()
		cancel()
	}
}
