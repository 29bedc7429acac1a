package transport

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lingerTime is how long a stream may stay open after its reply. Reading it
	// to its end is what lets the connection be used again.
	lingerTime = time.Second
	// maxResumes is how often in a row resuming a reply may bring nothing new.
	maxResumes = 5
)

// streamable is Streamable HTTP: each message is a POST, and a legacy server
// has a session and a stream on which it sends its own messages.
type streamable struct {
	link    *link
	remote  *remote
	session atomic.Pointer[string]

	opening sync.Once
	replies atomic.Pointer[replyStream]
}

// A replyStream is the session's stream, from one gap that may have lost a message to
// the next. Requests that were answered with 202 wait for their replies on it.
type replyStream struct {
	ctx context.Context
	end context.CancelCauseFunc
}

func newReplyStream(parent context.Context) *replyStream {
	ctx, end := context.WithCancelCause(parent)
	return &replyStream{ctx, end}
}

func openStreamable(l *link) (err error) {
	t := &streamable{link: l}
	t.session.Store(new(""))
	t.replies.Store(newReplyStream(l.life))
	t.remote, err = newRemote(l)
	l.wire = t
	return err
}

func (t *streamable) stateful() bool { return *t.session.Load() != "" && !t.link.modern() }

// header returns what every request of the session carries.
func (t *streamable) header() http.Header {
	header := http.Header{}
	if version := t.link.revision.Load().version; version != "" {
		header.Set("Mcp-Protocol-Version", version)
	}
	if t.stateful() {
		header.Set(sessionHeader, *t.session.Load())
	}
	return header
}

var unfitForHeader = regexp.MustCompile(`[^ -~]|^ | $|^=\?base64\?.*\?=$`)

func (t *streamable) post(ctx context.Context, e *exchange) (*http.Response, error) {
	header := t.header()
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+eventStream)
	if t.link.modern() && e.id != 0 {
		header.Set(methodHeader, e.method)
		if unfitForHeader.MatchString(e.subject) {
			header.Set("Mcp-Name", "=?base64?"+base64.StdEncoding.EncodeToString([]byte(e.subject))+"?=")
		} else if e.subject != "" {
			header.Set("Mcp-Name", e.subject)
		}
	}
	maps.Copy(header, e.header)
	return t.remote.post(ctx, t.remote.url, header, e)
}

func (t *streamable) send(ctx context.Context, e *exchange) error {
	if e.id == 0 {
		if e.method == methodInitialized {
			t.openSessionStream() // first, since the server may speak at once
		}
		resp, err := t.post(ctx, e)
		if err == nil {
			discard(resp)
		}
		return err
	}
	reading, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		e.settle(reply{err: t.postAndRead(reading, e)})
	}()
	select {
	case <-ctx.Done():
		e.settle(reply{err: ctx.Err()})
		if e.startsTask {
			time.AfterFunc(notifyTimeout, stop)
		} else {
			stop()
		}
	case <-e.settled:
		linger := time.AfterFunc(lingerTime, stop)
		context.AfterFunc(reading, func() { linger.Stop() })
	}
	return nil
}

// postAndRead posts a request and reads what comes back. It always returns an
// error, which counts only if no reply has settled the request.
func (t *streamable) postAndRead(ctx context.Context, e *exchange) error {
	replies := t.replies.Load()
	resp, err := t.post(ctx, e)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if e.method == methodInitialize {
		t.session.Store(new(resp.Header.Get(sessionHeader)))
	}
	legacy := resp.Request.Header.Get(methodHeader) == ""
	if mediaType(resp) == eventStream {
		err = t.readReplyStream(ctx, resp.Body, e, legacy)
	} else {
		err = t.readReplyBody(resp, e)
	}
	if resp.StatusCode == http.StatusAccepted && legacy && !e.isSettled() {
		t.openSessionStream()
		err = e.await(ctx, replies.ctx)
		return t.remote.errorf("the server accepted the request (HTTP 202), but its reply cannot arrive: %v", err)
	}
	return err
}

func (t *streamable) readReplyBody(resp *http.Response, e *exchange) error {
	if resp.ContentLength > maxMessage {
		return t.remote.errorf("%v", errTooLarge)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxMessage+1))
	switch {
	case len(body) > maxMessage:
		return t.remote.errorf("%v", errTooLarge)
	case err != nil:
		return t.remote.dropped(err)
	case !t.link.receive(body, e) && mediaType(resp) != "application/json":
		return t.remote.notMCP(resp)
	default:
		return t.remote.errorf("%v", errMalformed)
	}
}

// readReplyStream reads a request's event stream. If that breaks off, a legacy
// server that numbers its events can replay the rest; the request itself is
// never sent again.
func (t *streamable) readReplyStream(ctx context.Context, body io.Reader, e *exchange, legacy bool) error {
	events := &eventReader{}
	events.attach(body)
	err := t.link.receiveEvents(events, e)
	retry := newBackoff()
	for fruitless := 0; fruitless < maxResumes; fruitless++ {
		if errors.Is(err, errTooLarge) {
			return t.remote.errorf("%v", err)
		}
		resumable := legacy && events.lastID != "" && !permanent(err)
		if e.isSettled() || !resumable || !retry.wait(ctx, max(events.retry, RetryAfter(err))) {
			break
		}
		position := events.lastID
		err = t.readStream(ctx, events, e, func() {})
		if events.lastID != position {
			fruitless, retry = -1, newBackoff()
		} else if events.retry > 0 && errors.Is(err, io.EOF) {
			fruitless = -1 // a server that closes its streams on purpose is polled for as long as it likes
		}
	}
	return t.remote.dropped(err)
}

// permanent reports whether opening a stream again would fail in the same way.
func permanent(err error) bool { return is[*remoteError](err) && !Unreachable(err) }

// readStream opens an event stream where events left off, and reads it to its end.
func (t *streamable) readStream(ctx context.Context, events *eventReader, owner *exchange, opened func()) error {
	header := t.header()
	if events.lastID != "" {
		header.Set("Last-Event-ID", events.lastID)
	}
	body, err := t.remote.openEvents(ctx, header)
	if err != nil {
		return err
	}
	defer body.Close()
	opened()
	events.attach(body)
	return t.link.receiveEvents(events, owner)
}

// openSessionStream opens the stream on which a legacy server sends its own messages.
// It returns once the first attempt has an outcome, or is slow to have one.
func (t *streamable) openSessionStream() {
	t.opening.Do(func() {
		first, tried := context.WithCancel(t.link.life)
		defer tried()
		go func() {
			err := t.readSessionStream(tried)
			t.replies.Load().end(err)
		}()
		sleep(first, streamOpenTimeout)
	})
}

// readSessionStream reopens the stream whenever it ends, and returns why it gave up.
func (t *streamable) readSessionStream(tried func()) error {
	l, events := t.link, &eventReader{}
	supported, gap, failures := false, false, 0
	for retry := newBackoff(); ; gap = true {
		err := t.readStream(l.life, events, nil, func() {
			tried()
			if gap && events.lastID == "" {
				l.opts.OnListChanged(allLists...) // nothing will be replayed
			}
			supported, failures = true, 0
		})
		tried()
		if permanent(err) {
			if !supported || status(err) == http.StatusMethodNotAllowed {
				return errors.New("the server has no event stream")
			}
			events.lastID = ""
			l.endIfLost(l.life, err)
		}
		failures++
		if events.lastID == "" || failures > maxResumes {
			t.replies.Swap(newReplyStream(l.life)).end(errors.New("the event stream was lost and cannot be resumed"))
		}
		if !retry.wait(l.life, cmp.Or(RetryAfter(err), events.retry)) {
			return l.err()
		}
	}
}

// close lets the server free a session that we are done with.
func (t *streamable) close() {
	defer t.remote.client.CloseIdleConnections()
	if !t.stateful() || is[*remoteError](t.link.err()) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	r := t.remote
	token, err := r.token(ctx)
	if err != nil || token == "" {
		token = *r.lastToken.Load() // after a sign-out, only the token that used the session can end it
	}
	if resp, err := r.doOnce(ctx, httpRequest{http.MethodDelete, r.url, t.header(), nil}, token); err == nil {
		resp.Body.Close()
	}
}
