package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	goodbyeTimeout = time.Second
	// lingerTime is how long a stream may stay open after its reply. Reading it
	// to its end is what lets the connection be used again.
	lingerTime = time.Second
	// maxResumes is how often in a row resuming a reply may bring nothing new.
	maxResumes = 5
)

// A streamable is the RoundTripper under the SDK's Streamable HTTP connection.
// It does the real requests and reads their streams. The SDK sees only stubs
// and errors that it survives, so it never retries or ends the session itself.
type streamable struct {
	session *Session
	remote  *remote
}

func (s *Session) openStreamable(ctx context.Context) (err error) {
	if s.remote, err = newRemote(s.opts); err != nil {
		return err
	}
	sdk := mcp.StreamableClientTransport{
		Endpoint:   "http://stub.invalid", // the real one may hold a key, which the SDK would quote
		HTTPClient: &http.Client{Transport: &streamable{s, s.remote}},
	}
	s.conn, err = sdk.Connect(ctx)
	return err
}

func (t *streamable) RoundTrip(req *http.Request) (*http.Response, error) {
	switch req.Method {
	case http.MethodGet:
		t.follow(req.Header)
		return stubResponse(http.StatusMethodNotAllowed, nil), nil
	case http.MethodDelete:
		t.sayGoodbye(req.Header)
		return stubResponse(http.StatusNoContent, nil), nil
	}
	defer req.Body.Close()
	frame := make([]byte, req.ContentLength)
	if _, err := io.ReadFull(req.Body, frame); err != nil {
		return nil, err
	}
	if err := t.session.Err(); err != nil {
		return nil, err
	}
	if m := splitMessages(frame); len(m) == 1 && m[0].id != nil && m[0].method != nil {
		n, _ := number(m[0].id)
		id, err := jsonrpc.MakeID(float64(n))
		if err != nil {
			return nil, err
		}
		return t.call(req, frame, id)
	}
	return t.notify(req, frame)
}

func stubResponse(code int, body []byte) *http.Response {
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(bytes.NewReader(body))}
}

// notify posts a notification, or our response to a request.
func (t *streamable) notify(req *http.Request, frame []byte) (*http.Response, error) {
	ctx, cancel := t.session.within(req.Context())
	defer cancel()
	resp, err := t.remote.post(ctx, t.remote.url, req.Header, frame, nil)
	if err != nil {
		return nil, err
	}
	discard(resp)
	return stubResponse(http.StatusAccepted, nil), nil
}

// call posts a request and waits for its reply, on whichever stream it comes.
func (t *streamable) call(req *http.Request, frame []byte, id jsonrpc.ID) (*http.Response, error) {
	s := t.session
	e := req.Context().Value(exchangeKey{}).(*exchange)
	answered := make(chan struct{})
	s.expect(e, id, func() { close(answered) })

	ctx, cancel := context.WithCancel(s.wires)
	assigned := make(chan string, 1)
	go func() {
		defer cancel()
		err := t.converse(ctx, req.Header.Clone(), frame, e, assigned)
		if e.reply.Load() == nil && req.Context().Err() == nil {
			s.settle(e, reply{err: s.unlessCut(err)})
		}
	}()
	select {
	case <-req.Context().Done():
		cancel()
		return nil, req.Context().Err()
	case <-answered:
		linger := time.AfterFunc(lingerTime, cancel)
		context.AfterFunc(ctx, func() { linger.Stop() })
	}
	if err := e.reply.Load().err; err != nil {
		return nil, err
	}
	stub, err := jsonrpc.EncodeMessage(e.stub(id))
	if err != nil || e.opensSession() && e.reply.Load().tooDeep {
		return nil, errMalformed
	}
	resp := stubResponse(http.StatusOK, stub)
	if len(assigned) > 0 {
		resp.Header.Set(sessionHeader, <-assigned)
	}
	return resp, nil
}

// converse posts a request and reads what comes back. Its error matters only
// if the exchange is still open. A new session's id is sent on assigned.
func (t *streamable) converse(ctx context.Context, header http.Header, frame []byte, e *exchange, assigned chan<- string) error {
	resp, err := t.remote.post(ctx, t.remote.url, header, frame, e)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if e.method == methodInitialize {
		header.Set(sessionHeader, resp.Header.Get(sessionHeader))
		assigned <- header.Get(sessionHeader)
	}
	if mediaType(resp) == eventStream {
		return t.readReplyStream(ctx, header, resp.Body, e)
	}
	if resp.ContentLength > maxMessage {
		return errTooLarge
	}
	lines := &lineReader{source: resp.Body, limit: maxMessage, whole: true}
	body, err := lines.next()
	switch {
	case errors.Is(err, errTooLarge):
		return err
	case !errors.Is(lines.err, io.EOF):
		return dropped(lines.err)
	case !t.session.receive(body, e) && mediaType(resp) != "application/json":
		return notMCP(resp)
	default:
		return errMalformed
	}
}

// readReplyStream reads a request's event stream. If that breaks off, a legacy
// server that numbers its events can replay the rest; the request itself is
// never sent again.
func (t *streamable) readReplyStream(ctx context.Context, header http.Header, body io.Reader, e *exchange) error {
	events := &eventReader{}
	events.attach(body)
	err := t.session.receiveEvents(events, e)
	retry := newBackoff()
	for fruitless := 0; fruitless < maxResumes; fruitless++ {
		if errors.Is(err, errTooLarge) {
			return err
		}
		final := is[*remoteError](err) && !Unreachable(err)
		resumable := events.lastID != "" && header.Get("Mcp-Method") == "" // which only newer revisions send
		if e.reply.Load() != nil || final || !resumable || !retry.wait(ctx, max(events.retry, RetryAfter(err))) {
			break
		}
		position := events.lastID
		var resumed io.ReadCloser
		if resumed, err = t.remote.openEvents(ctx, header, position); err != nil {
			continue
		}
		events.attach(resumed)
		err = t.session.receiveEvents(events, e)
		resumed.Close()
		// A server that closes its streams on purpose is polled for as long as it likes.
		if events.lastID != position || events.retry > 0 && errors.Is(err, io.EOF) {
			fruitless = -1
		}
		if events.lastID != position {
			retry = newBackoff()
		}
	}
	return dropped(err)
}

// follow keeps open the stream on which a legacy server speaks unasked. It
// returns once the first attempt has an outcome, or is slow to have one.
func (t *streamable) follow(header http.Header) {
	if t.session.opts.Plain {
		return
	}
	tried := make(chan struct{})
	go t.keepFollowing(header.Clone(), sync.OnceFunc(func() { close(tried) }))
	select {
	case <-tried:
	case <-time.After(streamPatience):
	}
}

func (t *streamable) keepFollowing(header http.Header, tried func()) {
	s := t.session
	events := &eventReader{}
	offered, gap := false, false
	for retry := newBackoff(); ; gap = true {
		body, err := t.remote.openEvents(s.life, header, events.lastID)
		tried()
		switch {
		case err == nil:
			if gap && events.lastID == "" {
				s.listChanged() // nothing will be replayed
			}
			offered = true
			events.attach(body)
			err = s.receiveEvents(events, nil)
			body.Close()
		case Unreachable(err):
		case !offered || status(err) == http.StatusMethodNotAllowed:
			return // the stream is optional
		default:
			events.lastID = ""
			s.diagnose(s.life, err)
		}
		if !retry.wait(s.life, cmp.Or(RetryAfter(err), events.retry)) {
			return
		}
	}
}

// sayGoodbye lets the server free a session that we are done with.
func (t *streamable) sayGoodbye(header http.Header) {
	if is[*remoteError](t.session.Err()) {
		return // it is lost already
	}
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
	defer cancel()
	if resp, err := t.remote.do(ctx, http.MethodDelete, t.remote.url, header, nil); err == nil {
		resp.Body.Close()
	}
}
