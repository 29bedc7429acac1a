package transport

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// openSSE connects by the transport of 2024-11-05: one event stream carries
// all that the server says, and its first event names the address to post to.
// The stream is the session, and cannot be resumed.
func (s *Session) openSSE() (err error) {
	if s.remote, err = newRemote(s.opts); err != nil {
		return err
	}
	body, err := s.remote.openEvents(s.life, nil, "")
	if err != nil {
		return err
	}
	events := &eventReader{}
	events.attach(body)
	endpoint, err := s.remote.readEndpoint(events)
	if err != nil {
		body.Close()
		return err
	}
	s.conn = newDuplex(s, func(ctx context.Context, frame []byte, e *exchange) error {
		return s.postSSE(ctx, endpoint, frame, e)
	})
	go func() {
		defer body.Close()
		err := s.receiveEvents(events, nil)
		s.endLife(&remoteError{text: fmt.Sprintf("the connection to the server was lost (%v)", err), passing: true})
	}()
	return nil
}

func (r *remote) readEndpoint(events *eventReader) (*url.URL, error) {
	name, data, err := events.next()
	if err != nil {
		text := fmt.Sprintf("the event stream ended before it named an endpoint (%v); %s", err, r.checkAddress())
		return nil, &remoteError{text: text, passing: true}
	}
	endpoint, err := r.url.Parse(strings.TrimSpace(string(data)))
	if name != "endpoint" || err != nil {
		return nil, fmt.Errorf("the event stream does not begin with an endpoint; %s", r.checkAddress())
	}
	if !r.sameOrigin(endpoint) {
		return nil, fmt.Errorf(`the server wants messages sent to %s://%s, which is not the origin of "url"; nothing was sent there`,
			endpoint.Scheme, endpoint.Host)
	}
	endpoint.User = r.url.User
	return endpoint, nil
}

func (s *Session) postSSE(ctx context.Context, endpoint *url.URL, frame []byte, e *exchange) error {
	if s.Err() != nil {
		return s.Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.wires, cancel)()
	resp, err := s.remote.post(ctx, endpoint, http.Header{"Content-Type": {"application/json"}}, frame, e)
	if err != nil {
		return s.unlessCut(err)
	}
	discard(resp)
	return nil
}

// unlessCut blames the end of the session for a request that it broke off.
func (s *Session) unlessCut(err error) error {
	if s.wires.Err() != nil {
		return s.Err()
	}
	return err
}
