package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An exchange is one request and its reply. It travels through the SDK in the
// request's context, to the wire, which registers it under the SDK's id.
type exchange struct {
	method       string
	acknowledged func() // for subscriptions/listen

	delivery atomic.Int32
	reply    atomic.Pointer[reply]

	// Guarded by Session.mu.
	id   int64
	wake func() // makes the wire hand the SDK its stub
}

// How far a request has come.
const (
	unsent int32 = iota
	maybeSent
	withdrawn // and must now stay unsent
)

// A reply is how an exchange ended.
type reply struct {
	result              json.RawMessage
	needsInput, tooDeep bool
	err                 error
}

type exchangeKey struct{}

// claim must succeed before a wire lets go of the request's first byte.
func (e *exchange) claim() bool { return e.delivery.CompareAndSwap(unsent, maybeSent) }

// unclaim records that the server did not get the request, or refused it.
func (e *exchange) unclaim() { e.delivery.CompareAndSwap(maybeSent, unsent) }

// stub is what the SDK is told. It needs the real result only to shake hands.
func (e *exchange) stub(id jsonrpc.ID) *jsonrpc.Response {
	result := json.RawMessage("{}")
	if r := e.reply.Load(); e.opensSession() && r.err == nil {
		result = r.result
		if e.method == methodInitialize {
			result = readableGreeting(result)
		}
	}
	return &jsonrpc.Response{ID: id, Result: result}
}

func (e *exchange) opensSession() bool {
	return e.method == methodDiscover || e.method == methodInitialize
}

// expect is how a wire announces a request that it is about to send.
func (s *Session) expect(e *exchange, id jsonrpc.ID, wake func()) {
	s.mu.Lock()
	e.id, _ = id.Raw().(int64)
	settled := e.reply.Load() != nil
	if !settled {
		e.wake = wake
		s.pending[e.id] = e
	}
	s.mu.Unlock()
	if settled {
		wake()
	}
}

// settle ends an exchange. Only its first reply counts.
func (s *Session) settle(e *exchange, r reply) {
	s.mu.Lock()
	first := e.reply.CompareAndSwap(nil, &r)
	wake := e.wake
	delete(s.pending, e.id)
	s.mu.Unlock()
	if first && wake != nil {
		wake()
	}
}

// roundTrip sends one request through the SDK. Of the two results, the SDK's
// means something only in the handshake.
func (s *Session) roundTrip(ctx context.Context, e *exchange, req mcp.Request) (mcp.Result, reply) {
	decoded, err := s.send(context.WithValue(ctx, exchangeKey{}, e), e.method, req)
	// Once the server has been told to stop, its reply may be only an echo of that.
	abandoned := err != nil && ctx.Err() != nil
	var r reply
	if got := e.reply.Load(); got != nil && !abandoned && (err == nil || got.err != nil || !e.opensSession()) {
		r = *got
	} else {
		r.err = s.explain(ctx, err)
		// The SDK announces a cancellation in the background. Until that is
		// likely done, the request stays among those that Close cancels.
		time.AfterFunc(goodbyeTimeout, func() { s.settle(e, reply{err: errClosed}) })
	}
	return decoded, r
}

// cancelPending tells a remote legacy server to stop what it is doing for us.
// Any other server can tell from the end of its input or of the request.
func (s *Session) cancelPending() {
	if s.remote == nil || s.modern() || s.Err() != nil {
		return
	}
	s.mu.Lock()
	pending := maps.Clone(s.pending)
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
	defer cancel()
	var notices sync.WaitGroup
	for id, e := range pending {
		if e.opensSession() {
			continue
		}
		s.settle(e, reply{err: errClosed})
		notice := &jsonrpc.Request{Method: methodCancelled, Params: mustJSON(mcp.CancelledParams{RequestID: id})}
		notices.Go(func() { _ = s.conn.Write(ctx, notice) }) // a courtesy
	}
	notices.Wait()
}

// explain replaces the SDK's account of a failure with its cause.
func (s *Session) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if remote, ok := errors.AsType[*remoteError](err); ok {
		return remote
	}
	if s.Err() != nil {
		return s.Err()
	}
	return err
}

// params has the fields of every request that we make. The SDK's own types
// cannot carry raw JSON or an empty cursor.
type params struct {
	mcp.ParamsBase
	Name           string                         `json:"name,omitempty"`
	URI            string                         `json:"uri,omitempty"`
	Arguments      json.RawMessage                `json:"arguments,omitempty"`
	Cursor         *string                        `json:"cursor,omitempty"`
	Ref            json.RawMessage                `json:"ref,omitempty"`
	Argument       json.RawMessage                `json:"argument,omitempty"`
	Context        json.RawMessage                `json:"context,omitempty"`
	Notifications  *mcp.NotificationSubscriptions `json:"notifications,omitempty"`
	InputResponses map[string]json.RawMessage     `json:"inputResponses,omitempty"`
	RequestState   json.RawMessage                `json:"requestState,omitempty"`
}

func (s *Session) ask(ctx context.Context, e *exchange, p params) reply {
	if p.Meta == nil {
		p.Meta = s.meta
	}
	_, r := s.roundTrip(ctx, e, &mcp.ClientRequest[*params]{Session: s.sdk, Params: &p})
	return r
}

// request makes one request. If it fails, it finds out whether the session is
// over and whether the server can have run the request.
func (s *Session) request(ctx context.Context, method string, p params) reply {
	if ctx.Err() != nil {
		return reply{err: ctx.Err()}
	}
	e := &exchange{method: method}
	r := s.ask(ctx, e, p)
	if r.err == nil {
		return r
	}
	if s.remote != nil && ctx.Err() == nil && s.diagnose(ctx, r.err) {
		e.unclaim()
	}
	// Withdrawing also keeps a cancelled request that is still queued from running.
	if e.delivery.CompareAndSwap(unsent, withdrawn) && s.Err() != nil && ctx.Err() == nil {
		r.err = fmt.Errorf("%w: %w", ErrNotSent, s.Err())
	}
	return r
}
