package transport

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/http2"

	"roo-mcp-sidecar/hub/internal/config"
)

func withClient(t *testing.T, l config.Launch, proxy string) Options {
	t.Helper()
	client, err := NewHTTPClient(l, proxy)
	if err != nil {
		t.Fatal(err)
	}
	return Options{Launch: l, HTTP: client}
}

func TestPrivateAuthority(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(sdkHandler(config.StreamableHTTP, nil))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	l := config.Launch{Type: config.StreamableHTTP, URL: server.URL}
	_, err := Connect(deadline(t), withClient(t, l, ""))
	contains(t, fmt.Sprint(err), "caFile")
	if Unreachable(err) {
		t.Error("an unknown authority is not a temporary trouble")
	}

	l.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	_, err = NewHTTPClient(l, "")
	contains(t, fmt.Sprint(err), "caFile", "ca.pem")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(l.CAFile, authority, 0o600); err != nil {
		t.Fatal(err)
	}
	contains(t, call(t, connect(t, withClient(t, l, "")), "echo", `{"a":1}`), `{"a":1}`)

	l.URL = strings.Replace(serve(t, l.Type, http.NotFoundHandler()).URL, "http:", "https:", 1)
	_, err = Connect(deadline(t), withClient(t, l, ""))
	contains(t, fmt.Sprint(err), "try http://")
}

func TestProxy(t *testing.T) {
	// The proxy answers by itself, so the server's name is never looked up.
	proxy := serve(t, "", scripted(func(http.ResponseWriter, *http.Request, request) bool { return false })).URL
	l := config.Launch{Type: config.StreamableHTTP, URL: "http://mcp.example.test/"}
	t.Setenv("HTTP_PROXY", proxy)
	t.Setenv("NO_PROXY", "direct.example.test")
	contains(t, call(t, connect(t, withClient(t, l, "")), "any", ""), exact)

	choose := withClient(t, l, "http://editor.example.test").HTTP.Transport.(*http.Transport).Proxy
	for host, want := range map[string]string{"mcp.example.test": "http://editor.example.test", "direct.example.test": "<nil>", "localhost": "<nil>"} {
		got, err := choose(&http.Request{URL: &url.URL{Scheme: "http", Host: host}})
		if fmt.Sprint(got) != want || err != nil {
			t.Errorf("%s goes through %v, %v", host, got, err)
		}
	}
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := serve(t, "", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the other origin got %v", r.Header)
	})).URL
	for _, kind := range []string{config.StreamableHTTP, config.SSE} {
		l := serve(t, kind, http.RedirectHandler(other, http.StatusTemporaryRedirect))
		_, err := Connect(deadline(t), Options{Launch: l, Auth: &tokens{}})
		contains(t, fmt.Sprint(err), other, "not followed")
	}
	l := serve(t, config.SSE, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		sendEvents(w, "event: endpoint\ndata: "+other+"\n\n")
	}))
	_, err := Connect(deadline(t), Options{Launch: l})
	contains(t, fmt.Sprint(err), "not the origin")
}

func TestHeadersFollowARedirectWithinTheOrigin(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", guarded(sdkHandler(config.StreamableHTTP, &mcp.StreamableHTTPOptions{JSONResponse: true})))
	server := httptest.NewUnstartedServer(mux)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	l := config.Launch{Type: config.StreamableHTTP, URL: server.URL + "/mcp"}
	l.Headers = map[string]string{"authorization": "Bearer 1", "Accept": "text/plain"}
	s := connect(t, Options{Launch: l, HTTP: server.Client(), Auth: &tokens{}})
	contains(t, call(t, s, "echo", `{"a":1}`), `{"a":1}`)
}

func TestDetect(t *testing.T) {
	t.Parallel()
	stateless := &mcp.StreamableHTTPOptions{Stateless: true}
	for _, c := range []struct {
		handler    http.Handler
		path, want string
	}{
		{sdkHandler(config.StreamableHTTP, nil), "/sse", config.StreamableHTTP},
		{sdkHandler(config.StreamableHTTP, stateless), "", config.StreamableHTTP},
		{sdkHandler(config.SSE, nil), "", config.SSE},
		{guarded(nil), "", config.StreamableHTTP},
		{guarded(nil), "/sse", config.SSE},
		{http.NotFoundHandler(), "", ""},
	} {
		l := serve(t, "", c.handler)
		l.URL += c.path
		if got, err := Detect(deadline(t), l, nil); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}

func TestWrongTypeNamesTheOther(t *testing.T) {
	t.Parallel()
	for wrong, right := range map[string]string{config.SSE: config.StreamableHTTP, config.StreamableHTTP: config.SSE} {
		_, err := Connect(deadline(t), Options{Launch: serve(t, wrong, sdkHandler(right, nil))})
		contains(t, fmt.Sprint(err), fmt.Sprintf(`"type" should be %q`, right))
	}
}

// net/http takes a stream reset with PROTOCOL_ERROR as leave to send again.
func TestHTTP2ResetIsNotRepeated(t *testing.T) {
	t.Parallel()
	var posts atomic.Int32
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			framer := http2.NewFramer(conn, conn)
			for err := framer.WriteSettings(); err == nil; {
				var frame http2.Frame
				if frame, err = framer.ReadFrame(); err != nil {
					return
				}
				if data, ok := frame.(*http2.DataFrame); ok && data.StreamEnded() {
					posts.Add(1)
					err = framer.WriteRSTStream(data.StreamID, http2.ErrCodeProtocol)
				}
			}
		},
	}
	server.StartTLS()
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	l := config.Launch{Type: config.StreamableHTTP, URL: server.URL}
	_, err := Connect(deadline(t), Options{Launch: l, HTTP: server.Client(), Legacy: true})
	contains(t, fmt.Sprint(err), "not repeated")
	if posts.Load() != 1 {
		t.Errorf("posted %d times", posts.Load())
	}
}
