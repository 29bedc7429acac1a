package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
)

// endpointPatience is how long an event stream may take to name its endpoint.
const endpointPatience = 5 * time.Second

// Detect finds out which transport is spoken at l.URL: config.StreamableHTTP
// or config.SSE. A server that wants credentials before it shows either is
// judged by its address.
func Detect(ctx context.Context, l config.Launch, client *http.Client) (string, error) {
	l.Type = config.StreamableHTTP
	s, postErr := Connect(ctx, Options{Launch: l, HTTP: client})
	if postErr == nil {
		s.Close()
		return config.StreamableHTTP, nil
	}
	if remote, ok := errors.AsType[*remoteError](postErr); ok && (remote.unconnected || remote.retryAfter > 0) || ctx.Err() != nil {
		return "", postErr
	}
	l.Type = config.SSE
	r, err := newRemote(Options{Launch: l, HTTP: client})
	if err != nil {
		return "", err
	}
	getErr := r.findEndpoint(ctx)
	switch {
	case getErr == nil:
		return config.SSE, nil
	case barred(getErr) && (!barred(postErr) || strings.HasSuffix(strings.TrimRight(r.url.Path, "/"), "/sse")):
		return config.SSE, nil
	case barred(postErr):
		return config.StreamableHTTP, nil
	default:
		return "", fmt.Errorf("neither %s nor %s is spoken there: %w", config.StreamableHTTP, config.SSE, postErr)
	}
}

func (r *remote) findEndpoint(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, endpointPatience)
	defer cancel()
	body, err := r.openEvents(ctx, nil, "")
	if err != nil {
		return err
	}
	defer body.Close()
	events := &eventReader{}
	events.attach(body)
	_, err = r.readEndpoint(events)
	return err
}

// barred reports whether the server wants other credentials.
func barred(err error) bool {
	return status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden
}
