// Package rpc is the hub's JSON-RPC frontend: Content-Length frames on a pair of
// streams, the table of methods, and the prompts put to the host.
// It decides nothing about servers or approval, which is the hub's job.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/rpc/internal/guard"
	"roo-mcp-sidecar/rpc/internal/wire"
	"roo-mcp-sidecar/webviewmsg"
)

const (
	// The codes are LSP's.
	codeNotInitialized = -32002
	codeFailed         = -32803
	codeCancelled      = -32800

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
	hub         *hub.Hub
	view        *webviewmsg.View
	initialized atomic.Bool

	lines          sync.Map // for each line, a channel that is closed when its latest request is done
	handlers       sync.WaitGroup
	offeredScripts atomic.Bool // the host's model was last told of them
	gateway        atomic.Pointer[openGateway]

	mu            sync.Mutex
	ended         bool
	open          int
	byID          map[string]*request
	subscriptions map[wire.Subscription]func()
	stopApprovals func()
}

// Serve answers a host until in ends, out fails or ctx ends, and returns once
// every server has stopped. defaults fill in what initialize leaves out.
func Serve(ctx context.Context, in io.Reader, out io.Writer, defaults hub.Options) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	s := &session{
		defaults:      defaults,
		ctx:           ctx,
		byID:          map[string]*request{},
		subscriptions: map[wire.Subscription]func(){},
	}
	connected := make(chan struct{})
	s.stream = &stream{frames: newFrameReader(in), out: newOutbox(out, end), handle: func(req *request) {
		<-connected
		s.handle(req)
	}}
	// The library would log each late answer to a withdrawn prompt.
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
	if s.stopApprovals != nil {
		s.stopApprovals()
	}
	s.mu.Unlock()
	s.closeGateway()
	if running != nil {
		running.Close()
	}
}

// handle runs on the read loop, so it sees requests in order and must not wait.
func (s *session) handle(req *request) {
	if req.method == cancelMethod {
		s.cancel(req)
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	req.cancel = cancel
	job, err := s.admit(req)
	if err != nil {
		cancel()
		s.answer(regardless, req, nil, err)
		return
	}
	finish := func(how delivery) {
		defer s.handlers.Done()
		result, err := guard.Run(func() (any, error) { return job.run(ctx) })
		if err != nil && ctx.Err() != nil {
			err = &jsonrpc2.Error{Code: codeCancelled, Message: "the request was cancelled"}
		}
		cancel()
		// It stays open while it waits for room, which bounds how many can.
		s.answer(how, req, result, err)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open--
		if s.byID[string(req.id)] == req {
			delete(s.byID, string(req.id))
		}
	}
	switch job.order {
	case atOnce:
		finish(regardless)
	case inLine:
		done := make(chan struct{})
		before, busy := s.lines.Swap(job.line, done)
		go func() {
			defer close(done)
			defer s.lines.CompareAndDelete(job.line, done)
			if busy {
				<-before.(chan struct{})
			}
			finish(whenRoomy)
		}()
	default:
		go finish(whenRoomy)
	}
}

func (s *session) admit(req *request) (job, error) {
	m, known := methods[req.method]
	if !known {
		return job{}, &jsonrpc2.Error{
			Code:    jsonrpc2.CodeMethodNotFound,
			Message: fmt.Sprintf("unknown method %.100q", req.method),
		}
	}
	prepared, err := m.prepare(s, req.params)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch lifecycle := req.method == "initialize" || req.method == "shutdown"; {
	case s.ended:
		return job{}, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "the sidecar has been shut down"}
	case s.hub == nil && !lifecycle:
		return job{}, &jsonrpc2.Error{Code: codeNotInitialized, Message: "send initialize first"}
	case err != nil:
		return job{}, err
	case s.open >= guard.MaxOpenRequests && !lifecycle:
		return job{}, guard.ErrTooMany
	}
	s.open++
	if req.id != nil {
		s.byID[string(req.id)] = req
	}
	s.handlers.Add(1)
	return prepared, nil
}

func (s *session) answer(how delivery, req *request, result any, err error) {
	failure, coded := errors.AsType[*jsonrpc2.Error](err)
	if errors.Is(err, guard.ErrPanic) {
		failure = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
	} else if err != nil && !coded {
		failure = &jsonrpc2.Error{Code: codeFailed, Message: err.Error()}
	}
	if err != nil {
		result = nil
	}
	if req.id != nil {
		s.stream.send(how, envelope{ID: req.id, Result: result, Error: failure})
	}
}

func (s *session) cancel(req *request) {
	var params wire.CancelParams
	err := decodeParams(req.params, &params)
	s.mu.Lock()
	if open := s.byID[string(params.ID)]; open != nil {
		open.cancel()
	}
	s.mu.Unlock()
	s.answer(regardless, req, wire.Empty{}, err)
}
