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

	"roo-mcp-sidecar/hub/internal/server"
)

const pingInterval = 3 * time.Second

// A handler serves one method. It sees notifications in order, and must not block for them.
type handler func(ctx context.Context, params json.RawMessage) (any, error)

func handle[Params, Result any](serve func(context.Context, Params) Result) handler {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var params Params
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, err
		}
		return serve(ctx, params), nil
	}
}

// accept is handle for a method that has no result.
func accept[Params any](serve func(Params)) handler {
	return handle(func(_ context.Context, params Params) any {
		serve(params)
		return nil
	})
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
	handlers[methodPing] = accept(func(bool) {})
	handlers[methodCancel] = accept(func(id uint64) {
		if cancel, ok := p.cancels.Load(id); ok {
			cancel.(context.CancelFunc)()
		}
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
		_, _ = serve(ctx, *req.Params)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	p.cancels.Store(req.ID.Num, cancel)
	go func() {
		defer cancel()
		result, err := serve(ctx, *req.Params)
		p.cancels.Delete(req.ID.Num)
		if err != nil || conn.Reply(ctx, req.ID, result) != nil {
			_ = conn.Close()
		}
	}()
}

// call returns as soon as ctx ends, even if the other end has stopped reading.
func (p *peer) call(ctx context.Context, method string, params, result any) error {
	id := p.lastID.Add(1)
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

// keepPinging calls silent if the other end leaves a ping unanswered for the timeout, until stop is called.
func (p *peer) keepPinging(timeout time.Duration, silent func()) (stop func()) {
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
