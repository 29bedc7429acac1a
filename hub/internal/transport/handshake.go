package transport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	clientName   = "roo-mcp-sidecar"
	latestLegacy = "2025-11-25"

	// probeTimeout is how long the probe has the server to itself, and how long
	// one handshake may then lag behind the other.
	probeTimeout = 2 * time.Second
)

// Connect starts or contacts a server and agrees on a protocol revision.
// ctx bounds only that; the session lasts until it is Done.
func Connect(ctx context.Context, opts Options) (*Session, error) {
	opts.HTTP = withCookies(opts.HTTP)
	probe := !opts.Legacy && opts.Launch.Type != config.SSE // which is older than the probe
	s, wrongEra, err := attempt(ctx, opts, probe)
	if wrongEra && opts.ProtocolVersion == "" {
		// An old server died of the probe, or one remembered as old no longer is.
		s, _, err = attempt(ctx, opts, !probe)
	}
	return s, err
}

// attempt connects once. wrongEra reports whether a failure may come from the
// choice to probe or not.
func attempt(ctx context.Context, opts Options, probe bool) (s *Session, wrongEra bool, err error) {
	l, err := openLink(ctx, opts)
	if err == nil {
		if s, err = negotiate(ctx, l, probe); err == nil {
			return s, false, nil
		}
		died := opts.Launch.URL == "" && l.err() != nil
		wrongEra = died || !probe && refused(err)
		defer l.close()
	}
	if ctx.Err() == nil {
		return nil, wrongEra, err
	}
	cause := context.Cause(ctx)
	err = fmt.Errorf("the server did not answer: %w", cause)
	if opts.Launch.URL != "" {
		err = &remoteError{text: err.Error(), cause: cause, temporary: true, address: l.address}
	} else if child, ok := l.wire.(*child); ok {
		err = fmt.Errorf("%w%s", err, child.diagnosis())
	}
	return nil, false, err
}

// negotiate probes with server/discover and falls back to initialize. Silence
// can mean an old server that ignores the probe or any server that is still
// starting, so after a while both are under way, and the answers decide.
func negotiate(ctx context.Context, l *link, probe bool) (*Session, error) {
	if pin := l.opts.ProtocolVersion; pin != "" || !probe {
		s, err := startHandshake(ctx, l, cmp.Or(pin, latestLegacy)).session(ctx, false)
		if err != nil && pin != "" && !Unreachable(err) {
			err = fmt.Errorf(`with "protocolVersion" %s: %w`, pin, err)
		}
		return s, err
	}
	modern := startHandshake(ctx, l, mcp.SupportedProtocolVersions()[0])
	answered := !sleep(modern.done, probeTimeout)
	if answered && (modern.err == nil || unavailable(modern.err)) {
		return modern.session(ctx, false)
	}
	legacy := startHandshake(ctx, l, latestLegacy)
	select {
	case <-modern.done.Done():
		if modern.err == nil {
			legacy.finish(probeTimeout)
		}
		<-legacy.done.Done()
	case <-legacy.done.Done():
		switch {
		case legacy.err == nil:
			modern.finish(0)
		case hasCode(legacy.err, mcp.CodeUnsupportedProtocolVersion, jsonrpc.CodeMethodNotFound):
			<-modern.done.Done() // it is new-only, so the answer will come
		default:
			modern.finish(probeTimeout)
		}
	}
	onlyModern := legacy.err != nil && modern.err == nil
	// A new-only server refuses initialize, whatever was wrong with the probe.
	probeSaysMore := refused(legacy.err) && (unauthorized(modern.err) || Unreachable(modern.err))
	if onlyModern || probeSaysMore {
		return modern.session(ctx, false)
	}
	return legacy.session(ctx, modern.err == nil)
}

// A handshake is one try at one revision, running in the background.
type handshake struct {
	link *link
	stop context.CancelFunc
	done context.Context // ends when the rest is set

	sdk      *mcp.ClientSession
	revision revision
	greeting json.RawMessage // the result of server/discover or initialize
	err      error
}

func startHandshake(ctx context.Context, l *link, version string) *handshake {
	ctx, stop := context.WithCancel(ctx)
	done, finished := context.WithCancel(context.Background())
	h := &handshake{link: l, stop: stop, done: done}
	go func() {
		defer finished()
		defer stop()
		h.err = h.run(ctx, version)
	}()
	return h
}

func (h *handshake) run(ctx context.Context, version string) (err error) {
	var failure error // of the last message, before the SDK rewords it
	carry := func(method string, params json.RawMessage, header http.Header) (result any, _ error) {
		if method == methodInitialize && version > latestLegacy {
			return nil, errors.New("the server does not speak " + version)
		}
		result, failure = h.carry(ctx, method, params, header)
		return result, failure
	}
	h.sdk, err = connectSDK(ctx, h.link, version, carry)
	if err == nil {
		return nil
	}
	known := mcp.SupportedProtocolVersions()
	return cmp.Or(failure, fmt.Errorf("the handshake failed: %w (known revisions: %v)", withoutURL(err), known))
}

// carry shows the SDK only the revision in a greeting, since it would refuse a
// server over any mistake in the rest, such as a number for its version.
func (h *handshake) carry(ctx context.Context, method string, params json.RawMessage, header http.Header) (any, error) {
	if method == methodInitialized {
		h.link.revision.Store(&revision{version: rawjson.Text(h.greeting, "protocolVersion")})
		return nil, h.link.send(ctx, &exchange{method: method, frame: envelope{Method: method, Params: params}.frame()})
	}
	e := h.link.newExchange(method, params)
	e.header = header
	r := h.link.roundTrip(ctx, e)
	h.greeting = r.result
	_ = json.Unmarshal(rawjson.Member(params, "_meta"), &h.revision.meta) // initialize has none
	return object{
		"protocolVersion":   rawjson.Member(r.result, "protocolVersion"),
		"supportedVersions": rawjson.Member(r.result, "supportedVersions"),
	}, r.err
}

// finish gives h some more time. It then drops h without a cancellation
// notice, which an old server would not expect before initialize.
func (h *handshake) finish(timeout time.Duration) {
	sleep(h.done, timeout)
	h.stop()
	<-h.done.Done()
}

// session waits for the handshake and makes its revision the link's. alsoModern
// says that the server answered the probe too.
func (h *handshake) session(ctx context.Context, alsoModern bool) (*Session, error) {
	<-h.done.Done()
	if is[*serverError](h.err) && status(h.err) == 0 {
		return nil, fmt.Errorf("the server refused to start a session: %w", h.err)
	}
	if h.err != nil {
		return nil, h.err
	}
	h.revision.version = h.sdk.InitializeResult().ProtocolVersion
	h.link.revision.Store(&h.revision)
	peer := rawjson.Member(h.greeting, "_meta", mcp.MetaKeyServerInfo)
	if peer == nil {
		peer = rawjson.Member(h.greeting, "serverInfo")
	}
	s := &Session{link: h.link, sdk: h.sdk, capabilities: rawjson.Member(h.greeting, "capabilities")}
	s.info = Info{
		ProtocolVersion: h.revision.version, Name: rawjson.Text(peer, "name"), Version: rawjson.Text(peer, "version"),
		Instructions: rawjson.Text(h.greeting, "instructions"), Address: h.link.address,
		Legacy: !h.link.modern() && !alsoModern,
	}
	if child, ok := h.link.wire.(*child); ok {
		s.info.Pid = child.process.Pid()
	}
	h.link.enableSessionCheck(ctx)
	s.listenForListChanges(ctx)
	return s, nil
}
