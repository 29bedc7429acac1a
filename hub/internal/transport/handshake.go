package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// probePatience is how long the probe has the server to itself.
	probePatience = 2 * time.Second
	// rivalPatience is how long one opening request may lag behind the other.
	rivalPatience = time.Second
)

var errProbeIgnored = errors.New("the server did not answer " + methodDiscover)

// A handshake steers the SDK's Connect, which sends the probe server/discover
// and, if that fails, the legacy initialize.
type handshake struct {
	session *Session
	ctx     context.Context
	params  mcp.InitializeParams

	probeErr   error
	early      *opening // initialize, if it was sent while the probe was open
	alsoModern bool     // the server accepted both
	err        error    // why initialize failed
}

// An opening is a request of the handshake, running in the background.
type opening struct {
	exchange exchange
	done     chan struct{}
	result   mcp.Result
	err      error
}

// intercept is the SDK's sending middleware.
func (h *handshake) intercept(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	s := h.session
	if s.sdk == nil {
		s.sdk = req.GetSession().(*mcp.ClientSession)
	}
	switch method {
	case methodDiscover:
		result, err := h.probe(ctx, req)
		h.probeErr = err
		if err == nil {
			s.meta = encodedOnce(req.GetParams().GetMeta())
		}
		return result, err
	case methodInitialize:
		s.meta = nil
		result, err := h.initialize()
		h.err = err
		return result, err
	case methodCallTool:
		return s.sendToolCall(ctx)
	case methodListTools:
		return s.headerTools(ctx)
	default:
		return s.send(ctx, method, req)
	}
}

func (h *handshake) start(ctx context.Context, method string, req mcp.Request) *opening {
	o := &opening{exchange: exchange{method: method}, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		var r reply
		o.result, r = h.session.roundTrip(ctx, &o.exchange, req)
		o.err = r.err
	}()
	return o
}

func (h *handshake) startInitialize() *opening {
	return h.start(h.ctx, methodInitialize, &mcp.InitializeRequest{Session: h.session.sdk, Params: &h.params})
}

// finish gives o some more time. It then drops o without a cancellation
// notice, which an old server would not expect before initialize.
func (h *handshake) finish(o *opening, patience time.Duration) {
	select {
	case <-o.done:
	case <-time.After(patience):
		h.session.settle(&o.exchange, reply{err: errProbeIgnored})
		<-o.done
	}
}

// probe sends server/discover. Silence can mean an old server that ignores it
// or any server that is still starting, so after a while initialize is sent as
// well, and the answers decide.
func (h *handshake) probe(ctx context.Context, req mcp.Request) (mcp.Result, error) {
	probe := h.start(ctx, methodDiscover, req)
	select {
	case <-probe.done:
		return probe.result, probe.err
	case <-time.After(probePatience):
	}
	if h.early == nil {
		h.early = h.startInitialize()
	}
	select {
	case <-probe.done:
		if probe.err == nil {
			h.finish(h.early, rivalPatience)
		}
	case <-h.early.done:
		switch err := h.early.err; {
		case err == nil:
			h.finish(probe, 0)
		case hasCode(err, mcp.CodeUnsupportedProtocolVersion, jsonrpc.CodeMethodNotFound):
			<-probe.done // it is new-only, so the answer will come
		default:
			h.finish(probe, rivalPatience)
		}
	}
	if probe.err == nil && h.early.err == nil {
		h.alsoModern = true
		return nil, errors.New("the server has entered a legacy session")
	}
	return probe.result, probe.err
}

func (h *handshake) initialize() (mcp.Result, error) {
	o := h.early
	if o == nil {
		if remote, ok := errors.AsType[*remoteError](h.probeErr); ok && (remote.unconnected || remote.retryAfter > 0) {
			return nil, remote
		}
		o = h.startInitialize()
	}
	<-o.done
	return o.result, o.err
}

// explain picks the most telling of a failed handshake's errors.
func (h *handshake) explain(err error) error {
	if h.err == nil {
		if remote, ok := errors.AsType[*remoteError](err); ok {
			return remote
		}
		if cause := h.session.Err(); cause != nil && !errors.Is(cause, errClosed) {
			return cause
		}
		return fmt.Errorf("the handshake failed: %w (known revisions: %v)", err, mcp.SupportedProtocolVersions())
	}
	// A new-only server refuses initialize, whatever was wrong with the probe.
	if refused(h.err) && (barred(h.probeErr) || Unreachable(h.probeErr)) {
		return h.probeErr
	}
	if _, ok := errors.AsType[*serverError](h.err); ok {
		return fmt.Errorf("the server refused to start a session: %w", h.err)
	}
	return h.err
}

// refused reports whether the server objected to the request itself.
func refused(err error) bool {
	_, answered := errors.AsType[*serverError](err)
	code := status(err)
	return answered && code == 0 || code == http.StatusBadRequest || code == http.StatusNotFound
}

// encodedOnce saves encoding the same values for every request.
func encodedOnce(meta mcp.Meta) mcp.Meta {
	encoded := mcp.Meta{}
	for key, value := range meta {
		encoded[key] = mustJSON(value)
	}
	return encoded
}

// mustJSON encodes a value of our own making, which cannot fail.
func mustJSON(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
