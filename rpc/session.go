// Package rpc is the hub's JSON-RPC frontend: Content-Length frames on a pair of
// streams, the table of methods, and the prompts put to the host.
// It decides nothing about servers or approval, which is the hub's job.
package rpc

import (
	"context"
	"errors"
	"io"
	"log"
	"reflect"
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

	// gracePeriod is how long the last replies may take to be read.
	gracePeriod = time.Second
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

	queues         sync.Map // for each queue, a channel that is closed when its latest request is done
	handlers       sync.WaitGroup
	offeredScripts atomic.Bool // the latest definitions or system prompt offered scripts
	gateway        atomic.Pointer[openGateway]

	mu            sync.Mutex
	ended         bool
	open          int // the number of requests that are not answered yet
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
		defaults: defaults, ctx: ctx, byID: map[string]*request{}, subscriptions: map[wire.Subscription]func(){},
	}
	s.stream = &stream{frames: newFrameReader(in), out: newOutbox(out, end), handle: s.handle}
	// An option runs before the first read, and so before any handler can need the connection.
	keep := func(conn *jsonrpc2.Conn) { s.conn = conn }
	// The library would log each late answer to a withdrawn prompt.
	jsonrpc2.NewConn(ctx, s.stream, nil, keep, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))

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
	case <-time.After(gracePeriod):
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
	m, known := methods[req.method]
	if !known {
		s.answer(exceedLimit, req, nil, rpcError(jsonrpc2.CodeMethodNotFound, "unknown method %.100q", req.method))
		return
	}
	params := reflect.New(m.params).Interface()
	ctx, err := s.admit(req, params)
	if err != nil {
		s.answer(exceedLimit, req, nil, err)
		return
	}
	run := func(how delivery) {
		// It stays open while its answer waits for room, which bounds how many can.
		defer s.release(req)
		result, err := guard.Run(func() (any, error) { return m.run(s, ctx, params) })
		if err != nil && ctx.Err() != nil {
			err = rpcError(codeCancelled, "the request was cancelled")
		}
		s.answer(how, req, result, err)
	}
	switch placed, queue := m.place(params); placed {
	case atOnce:
		run(exceedLimit)
	case inOrder:
		s.enqueue(queue, func() { run(waitForRoom) })
	default:
		go run(waitForRoom)
	}
}

// enqueue starts work once the earlier work of its queue is done.
func (s *session) enqueue(queue any, work func()) {
	done := make(chan struct{})
	before, busy := s.queues.Swap(queue, done)
	go func() {
		defer close(done)
		defer s.queues.CompareAndDelete(queue, done)
		if busy {
			<-before.(chan struct{})
		}
		work()
	}()
}

// admit reads a request's params and counts it as open, or says why it is refused.
func (s *session) admit(req *request, params any) (ctx context.Context, err error) {
	err = decodeParams(req.params, params)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch lifecycle := req.method == "initialize" || req.method == "shutdown"; {
	case s.ended:
		return nil, rpcError(jsonrpc2.CodeInvalidRequest, "the sidecar has been shut down")
	case s.hub == nil && !lifecycle:
		return nil, rpcError(codeNotInitialized, "send initialize first")
	case err != nil:
		return nil, err
	case s.open >= guard.MaxOpenRequests && !lifecycle:
		return nil, guard.ErrTooMany
	}
	ctx, req.cancel = context.WithCancel(s.ctx)
	s.open++
	if req.id != nil {
		s.byID[string(req.id)] = req
	}
	s.handlers.Add(1)
	return ctx, nil
}

func (s *session) release(req *request) {
	defer s.handlers.Done()
	req.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
	if s.byID[string(req.id)] == req {
		delete(s.byID, string(req.id))
	}
}

func (s *session) answer(how delivery, req *request, result any, err error) {
	if req.id == nil {
		return
	}
	reply := envelope{ID: req.id}
	switch failure, coded := errors.AsType[*jsonrpc2.Error](err); {
	case err == nil:
		reply.Result = result
	case coded:
		reply.Error = failure
	case errors.Is(err, guard.ErrPanic):
		reply.Error = rpcError(jsonrpc2.CodeInternalError, "%v", err)
	default:
		reply.Error = rpcError(codeFailed, "%v", err)
	}
	s.stream.send(how, reply)
}

func (s *session) cancel(req *request) {
	var params wire.CancelParams
	err := decodeParams(req.params, &params)
	s.mu.Lock()
	if open := s.byID[string(params.ID)]; open != nil {
		open.cancel()
	}
	s.mu.Unlock()
	s.answer(exceedLimit, req, wire.Empty{}, err)
}
