// Package remote tells end-to-end tests about remote servers and sign-in to the real
// binary. The servers are go-sdk's own, on loopback.
package remote

import (
	"context"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/test/harness"
	"roo-mcp-sidecar/test/port"
)

func TestMain(m *testing.M) { harness.Main(m) }

type M = harness.M

// Every test calls its server "web".
const work = "mcp--web--work"

// A wire is one of the ways in which a remote server speaks.
type wire string

const (
	stateless wire = "stateless" // Streamable HTTP, 2026-07-28
	sessions  wire = "sessions"  // Streamable HTTP, 2025-11-25
	sse       wire = "sse"
)

func onEachWire(t *testing.T, test func(*testing.T, *harness.World, wire)) {
	for _, w := range []wire{stateless, sessions, sse} {
		t.Run(string(w), func(t *testing.T) {
			t.Parallel()
			test(t, harness.NewWorld(t), w)
		})
	}
}

type middleware func(next http.Handler) http.Handler

// server has one tool, which counts its runs.
type server struct {
	t     *testing.T
	wire  wire
	wraps []middleware
	http  *httptest.Server

	runs atomic.Int64
	// dropNext makes the next run cut every connection before it answers.
	dropNext atomic.Bool
}

func startServer(t *testing.T, w wire, wraps ...middleware) *server {
	s := &server{t: t, wire: w, wraps: wraps}
	s.prepare(port.Reserve(t)).Start()
	return s
}

// prepare makes a server that remembers nothing of an earlier one.
func (s *server) prepare(listener net.Listener) *httptest.Server {
	web := &httptest.Server{Listener: listener, Config: &http.Server{}}
	tools := mcp.NewServer(&mcp.Implementation{Name: "web"}, nil)
	tools.AddTool(
		&mcp.Tool{Name: "work", InputSchema: M{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			s.runs.Add(1)
			if s.dropNext.Swap(false) {
				web.CloseClientConnections()
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
		},
	)
	get := func(*http.Request) *mcp.Server { return tools }
	web.Config.Handler = mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: s.wire == stateless})
	if s.wire == sse {
		web.Config.Handler = mcp.NewSSEHandler(get, nil)
	}
	for _, wrap := range s.wraps {
		web.Config.Handler = wrap(web.Config.Handler)
	}
	s.http = web
	s.t.Cleanup(func() { _ = web.Config.Close() })
	return web
}

// stop is a crash: it does not wait for open streams.
func (s *server) stop() {
	port.Close(s.t, s.http.Listener)
	_ = s.http.Config.Close()
}

func (s *server) startAgain() {
	listener, err := net.Listen("tcp", s.http.Listener.Addr().String())
	if err != nil {
		s.t.Fatal(err)
	}
	s.prepare(listener).Start()
}

// config returns the servers of a config file that has only this one.
func (s *server) config(fields ...M) M {
	entry := M{"type": "streamable-http", "url": s.http.URL + "/mcp"}
	if s.wire == sse {
		entry["type"] = "sse"
	}
	for _, more := range fields {
		maps.Copy(entry, more)
	}
	return M{"web": entry}
}

func (s *server) expectRuns(want int) {
	s.t.Helper()
	harness.Equal(s.t, "runs of the tool", s.runs.Load(), want)
}

// intercept lets answer take a request, which it says by returning true.
func intercept(answer func(http.ResponseWriter, *http.Request) bool) middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !answer(w, r) {
				next.ServeHTTP(w, r)
			}
		})
	}
}

func connected(w *harness.World, params ...M) *harness.Sidecar {
	w.T.Helper()
	s := w.Start(params...)
	s.AwaitState("web", "connected")
	return s
}
