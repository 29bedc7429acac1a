package transport

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
)

// An exchange is one message to a server and, if it is a request, its reply.
type exchange struct {
	id           int64 // 0 unless it is a request
	method       string
	subject      string // the tool, prompt, resource or task that it is about
	frame        []byte
	header       http.Header // where the SDK has chosen them
	startsTask   bool        // so its reply matters even after it is cancelled
	acknowledged func()      // for subscriptions/listen

	delivery atomic.Int32
	settling sync.Once
	settled  chan struct{} // closed when reply is set
	reply    reply
}

// How far a request has come.
const (
	unsent int32 = iota
	maybeSent
	withdrawn // and must now stay unsent
)

// A reply is how a request ended.
type reply struct {
	result     json.RawMessage
	resultType string
	tooDeep    bool
	err        error
}

// claim must succeed before a wire lets go of the message's first byte.
func (e *exchange) claim() bool { return e.delivery.CompareAndSwap(unsent, maybeSent) }

// unclaim records that no byte of it has left after all.
func (e *exchange) unclaim() { e.delivery.CompareAndSwap(maybeSent, unsent) }

// withdraw reports whether the request is unsent, and keeps it so.
func (e *exchange) withdraw() bool { return e.delivery.CompareAndSwap(unsent, withdrawn) }

// settle ends a request. Only its first reply counts.
func (e *exchange) settle(r reply) (counted bool) {
	e.settling.Do(func() {
		e.reply, counted = r, true
		close(e.settled)
	})
	return counted
}

func (e *exchange) isSettled() bool {
	select {
	case <-e.settled:
		return true
	default:
		return false
	}
}

// await waits for a request's reply, for as long as the stream that would bring it lasts.
func (e *exchange) await(ctx, stream context.Context) error {
	if e.id == 0 {
		return nil
	}
	select {
	case <-e.settled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-stream.Done():
		return context.Cause(stream)
	}
}
