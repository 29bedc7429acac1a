package transport

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// sse is the transport of 2024-11-05: one event stream carries all that the
// server says, and its first event names the address to post to. The stream is
// the session, and cannot be resumed.
type sse struct {
	remote    *remote
	endpoint  *url.URL
	stream    context.Context // lasts as long as the stream
	endStream context.CancelCauseFunc
}

func openSSE(ctx context.Context, l *link) (err error) {
	t := &sse{}
	if t.remote, err = newRemote(l.opts); err != nil {
		return err
	}
	t.stream, t.endStream = context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, t.close)()
	body, err := t.remote.openEvents(t.stream, http.Header{})
	if err != nil {
		return err
	}
	events := &eventReader{}
	if t.endpoint, err = t.readEndpoint(events, body); err != nil {
		body.Close()
		return err
	}
	l.wire = t
	go func() {
		defer body.Close()
		lost := t.remote.failure(true, "the connection to the server was lost (%v)", l.receiveEvents(events, nil))
		l.end(lost)
		t.endStream(lost)
	}()
	return nil
}

func (t *sse) readEndpoint(events *eventReader, body io.Reader) (*url.URL, error) {
	r := t.remote
	events.attach(body)
	name, data, err := events.next()
	if err != nil {
		return nil, r.failure(
			true,
			"the event stream ended before it named an endpoint (%v); %s",
			err,
			r.checkAddress(),
		)
	}
	endpoint, err := r.url.Parse(strings.TrimSpace(string(data)))
	if name != "endpoint" || err != nil {
		return nil, r.failure(false, "the event stream does not begin with an endpoint; %s", r.checkAddress())
	}
	if !r.sameOrigin(endpoint) {
		return nil, r.failure(
			false,
			`the server wants messages sent to %s://%s, which is not the origin of "url"; nothing was sent there`,
			endpoint.Scheme,
			endpoint.Host,
		)
	}
	endpoint.User = r.url.User
	return endpoint, nil
}

func (t *sse) send(ctx context.Context, e *exchange) error {
	resp, err := t.remote.post(ctx, t.endpoint, http.Header{"Content-Type": {"application/json"}}, e)
	if err != nil {
		return err
	}
	discard(resp)
	return e.await(ctx, t.stream)
}

func (t *sse) stateful() bool { return true }

func (t *sse) close() {
	t.endStream(errClosed)
	t.remote.client.CloseIdleConnections()
}
