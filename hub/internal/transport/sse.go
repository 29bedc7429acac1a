package transport

import (
	"context"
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

func openSSE(ctx context.Context, l *link) error {
	r, err := newRemote(l)
	if err != nil {
		return err
	}
	t := &sse{remote: r}
	t.stream, t.endStream = context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, t.close)()
	body, err := r.openEvents(t.stream, http.Header{})
	if err != nil {
		return err
	}
	events := &eventReader{}
	events.attach(body)
	if t.endpoint, err = readEndpoint(r, events); err != nil {
		body.Close()
		return err
	}
	l.wire = t
	go func() {
		defer body.Close()
		err := l.receiveEvents(events, nil)
		lost := r.temporaryErrorf("the connection to the server was lost (%v)", err)
		l.end(lost)
		t.endStream(lost)
	}()
	return nil
}

func readEndpoint(r *remote, events *eventReader) (*url.URL, error) {
	name, data, err := events.next()
	if err != nil {
		const ended = "the event stream ended before it named an endpoint"
		return nil, r.temporaryErrorf("%s (%v); %s", ended, err, r.checkAddress())
	}
	endpoint, err := r.url.Parse(strings.TrimSpace(string(data)))
	if name != "endpoint" || err != nil {
		return nil, r.errorf("the event stream does not begin with an endpoint; %s", r.checkAddress())
	}
	if !r.sameOrigin(endpoint) {
		const foreign = `which is not the origin of "url"; nothing was sent there`
		return nil, r.errorf("the server wants messages sent to %s://%s, %s", endpoint.Scheme, endpoint.Host, foreign)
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
