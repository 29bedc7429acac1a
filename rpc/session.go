// Package rpc is the hub's JSON-RPC face: Content-Length frames on a pair of
// streams, the table of methods, and the questions put to the host.
// It decides nothing about servers or approval, which is the hub's job.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/rpc/internal/wire"
	"roo-mcp-sidecar/webviewmsg"
)

const (
	// The codes are LSP's.
	codeNotInitialized = -32002
	codeFailed         = -32803
	codeCancelled      = -32800

	maxOpenRequests = 10_000
	// farewell is how long the last replies may take to be read.
	farewell = time.Second
)

// A session is one host's use of one hub.
type session struct {
	defaults hub.Options
	stream   *stream
	conn     *jsonrpc2.Conn
	ctx      context.Context
	lastID   atomic.Uint64 // of our requests

	// Set by initialize, before any request that reads them starts.
	hub  *hub.Hub
	view *webviewmsg.View

	lastInLine <-chan struct{} // closed when the latest ordered request is done
	handlers   sync.WaitGroup
	workers    workers

	mu            sync.Mutex
	ended         bool
	open          map[*request]context.CancelFunc
	subscriptions map[wire.Resource]func()
	gateway       *openGateway
}

// Serve answers a host until in ends, out fails or ctx ends, and returns once
// every server has stopped. defaults fill in what initialize leaves out.
func Serve(ctx context.Context, in io.Reader, out io.Writer, defaults hub.Options) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	s := &session{defaults: defaults, ctx: ctx, open: map[*request]context.CancelFunc{}, subscriptions: map[wire.Resource]func(){}}
	s.workers = make(workers)
	connected := make(chan struct{})
	s.stream = &stream{frames: newFrameReader(in), out: newOutbox(out, end), handle: func(req *request) {
		<-connected
		s.handle(req)
	}}
	// The library would log each late answer to a withdrawn question.
	s.conn = jsonrpc2.NewConn(ctx, s.stream, nil, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	close(connected)

	<-s.conn.DisconnectNotify()
	s.stream.out.drain()
	s.stop()
	end()
	answered := make(chan struct{})
	go func() {
		s.handlers.Wait()
		s.stream.out.flush()
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(farewell):
	}
}

// stop refuses further requests and waits for the servers to end.
func (s *session) stop() {
	s.mu.Lock()
	s.ended = true
	running := s.hub
	s.mu.Unlock()
	s.closeGateway()
	if running != nil {
		running.Close()
	}
}

// handle runs on the read loop, so it sees requests in order and must not wait.
func (s *session) handle(req *request) {
	if req.Method == cancelMethod {
		s.cancel(req)
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	job, err := s.admit(req, cancel)
	if err != nil {
		cancel()
		s.answer(regardless, req, nil, err)
		return
	}
	finish := func(how delivery) {
		defer s.handlers.Done()
		result, err := job.protected(ctx)
		if err != nil && ctx.Err() != nil {
			err = &jsonrpc2.Error{Code: codeCancelled, Message: "the request was cancelled"}
		}
		cancel()
		// It stays open while it waits for room, which bounds how many can.
		s.answer(how, req, result, err)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, req)
	}
	switch job.order {
	case atOnce:
		finish(regardless)
	case inLine:
		before, done := s.lastInLine, make(chan struct{})
		s.lastInLine = done
		go func() {
			defer close(done)
			if before != nil {
				<-before
			}
			finish(now)
		}()
	default:
		s.workers.run(func() { finish(now) })
	}
}

func (s *session) admit(req *request, cancel context.CancelFunc) (job, error) {
	m, known := methods[req.Method]
	if !known {
		return job{}, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: fmt.Sprintf("unknown method %.100q", req.Method)}
	}
	prepared, err := m.prepare(s, req.Params)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch lifecycle := req.Method == "initialize" || req.Method == "shutdown"; {
	case s.ended:
		return job{}, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "the sidecar has been shut down"}
	case s.hub == nil && !lifecycle:
		return job{}, &jsonrpc2.Error{Code: codeNotInitialized, Message: "send initialize first"}
	case err != nil:
		return job{}, err
	case len(s.open) >= maxOpenRequests && !lifecycle:
		return job{}, fmt.Errorf("%d requests are open already, which is the limit", maxOpenRequests)
	}
	s.open[req] = cancel
	s.handlers.Add(1)
	return prepared, nil
}

// protected keeps a panic to the request that caused it.
func (j job) protected(ctx context.Context) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Printf("panic: %v\n%s", cause, debug.Stack())
			err = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: fmt.Sprintf("internal error: %v", cause)}
		}
	}()
	return j.run(ctx)
}

func (s *session) answer(how delivery, req *request, result any, err error) {
	failure, coded := errors.AsType[*jsonrpc2.Error](err)
	if err != nil && !coded {
		failure = &jsonrpc2.Error{Code: codeFailed, Message: err.Error()}
	}
	if req.ID != nil {
		s.stream.reply(how, req.ID, result, failure)
	}
}

func (s *session) cancel(req *request) {
	var params wire.CancelParams
	err := decodeParams(req.Params, &params)
	s.mu.Lock()
	for open, cancel := range s.open {
		if params.ID != nil && string(open.ID) == string(params.ID) {
			cancel()
		}
	}
	s.mu.Unlock()
	s.answer(regardless, req, wire.Empty{}, err)
}
