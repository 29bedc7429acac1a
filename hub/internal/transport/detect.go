package transport

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
)

// endpointTimeout is how long an event stream may take to name its endpoint.
const endpointTimeout = 5 * time.Second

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
	if unavailable(postErr) || ctx.Err() != nil {
		return "", postErr
	}
	l.Type = config.SSE
	ctx, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()
	stream, getErr := openLink(ctx, Options{Launch: l, HTTP: client})
	address, _, _ := strings.Cut(l.URL, "?")
	namedSSE := strings.HasSuffix(strings.TrimRight(address, "/"), "/sse")
	switch {
	case getErr == nil:
		stream.close()
		return config.SSE, nil
	case unauthorized(getErr) && (!unauthorized(postErr) || namedSSE):
		return config.SSE, nil
	case unauthorized(postErr):
		return config.StreamableHTTP, nil
	default:
		return "", fmt.Errorf("neither %s nor %s is spoken there: %w", config.StreamableHTTP, config.SSE, postErr)
	}
}
