package gateway

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/rpc/internal/guard"
)

// A Listener serves a running hub over Streamable HTTP on loopback.
type Listener struct {
	URL string
	// Authorization is the header that every request needs. It is what keeps
	// out this machine's other users, and web pages.
	Authorization string

	gateway *gateway
	server  *http.Server
}

// Listen serves h, which stays its caller's to close.
func Listen(h *hub.Hub, opts Options) (*Listener, error) {
	g, err := newGateway(context.Background(), opts)
	if err != nil {
		return nil, err
	}
	g.open = func(*mcp.ClientCapabilities) (*hub.Hub, error) { return h, nil }
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &Listener{gateway: g, URL: "http://" + socket.Addr().String() + "/mcp", Authorization: "Bearer " + rand.Text()}
	l.server = &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: g.httpHandler(l.Authorization)}
	go l.server.Serve(socket) //nolint:errcheck // it ends with Close
	return l, nil
}

func (g *gateway) httpHandler(authorization string) http.HandlerFunc {
	// The SDK serves the revisions with sessions and those without by separate handlers.
	serverFor := func(*http.Request) *mcp.Server { return g.server }
	legacy := mcp.NewStreamableHTTPHandler(serverFor, &mcp.StreamableHTTPOptions{
		MaxRequestBodyBytes: guard.MaxMessageBytes,
	})
	modern := mcp.NewStreamableHTTPHandler(serverFor, &mcp.StreamableHTTPOptions{
		MaxRequestBodyBytes: guard.MaxMessageBytes, Stateless: true, PropagateRequestCancellation: true,
	})
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(authorization)) != 1:
			// A 401 would send the client looking for a sign-in.
			http.Error(w, "wrong or missing Authorization header", http.StatusForbidden)
		case r.Header.Get("Mcp-Protocol-Version") >= modernProtocol:
			modern.ServeHTTP(w, r)
		default:
			legacy.ServeHTTP(w, r)
		}
	}
}

// ResourceUpdated takes what the hub tells its host, for the clients that subscribed.
func (l *Listener) ResourceUpdated(server, uri string) { l.gateway.resourceUpdated(server, uri) }

// Close cancels its calls and stops listening.
func (l *Listener) Close() {
	l.gateway.cancel()
	_ = l.server.Close()
	for session := range l.gateway.server.Sessions() {
		go session.Close()
	}
}
