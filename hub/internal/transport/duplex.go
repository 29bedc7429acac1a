package transport

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// errSurvivable has the code by which the SDK knows that a failed write leaves
// the connection usable.
var errSurvivable = &jsonrpc.Error{Code: -32005, Message: "not delivered"}

// A duplex is the SDK's Connection for the wires on which all replies share
// one stream: stdio and legacy SSE.
type duplex struct {
	session *Session
	stubs   chan *jsonrpc.Response
	// transmit sends one frame. Its exchange is nil unless it is a request.
	transmit func(ctx context.Context, frame []byte, e *exchange) error
}

func newDuplex(s *Session, transmit func(context.Context, []byte, *exchange) error) *duplex {
	return &duplex{session: s, stubs: make(chan *jsonrpc.Response, 32), transmit: transmit}
}

func (d *duplex) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case stub := <-d.stubs:
		return stub, nil
	case <-d.session.Done():
		return nil, d.session.Err()
	}
}

func (d *duplex) Write(ctx context.Context, msg jsonrpc.Message) error {
	var e *exchange
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
		id := req.ID
		e = ctx.Value(exchangeKey{}).(*exchange)
		d.session.expect(e, id, func() {
			select {
			case d.stubs <- e.stub(id):
			case <-d.session.Done():
			}
		})
	}
	frame, err := jsonrpc.EncodeMessage(msg)
	if err == nil {
		err = d.transmit(ctx, frame, e)
	}
	if err != nil {
		return errors.Join(err, errSurvivable)
	}
	return nil
}

// Close is called when the SDK gives up on a handshake, and after our Close.
func (d *duplex) Close() error {
	d.session.endLife(errClosed)
	return nil
}

func (d *duplex) SessionID() string { return "" }
