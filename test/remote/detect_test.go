package remote

import (
	"net/http"
	"sync/atomic"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func typeOf(w wire) string {
	if w == sse {
		return `"sse"`
	}
	return `"streamable-http"`
}

func TestTheViewFixesAMissingType(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		web := startServer(t, wire)
		w.Global(M{"web": M{"url": web.http.URL + "/mcp"}})
		s := w.Start()
		harness.Contains(t, s.AwaitState("web", "invalid").Error, "streamable-http", "sse")
		s.Webview("fixMcpTransport", "web")
		harness.Contains(t, w.Read(w.GlobalConfig), typeOf(wire))
		s.Expect("completed", work, nil)
	})
}

func TestAnAddedURLGetsItsType(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		web := startServer(t, wire)
		s := w.Start()
		s.Webview("addMcpServer", "web", M{"text": web.http.URL + "/mcp"})
		harness.Contains(t, w.Read(w.GlobalConfig), typeOf(wire))
		s.Expect("completed", work, nil)
	})
}

func TestFixingAProjectsTypeNeedsConsent(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	var contacts atomic.Int64
	web := startServer(t, sse, intercept(func(http.ResponseWriter, *http.Request) bool {
		contacts.Add(1)
		return false
	}))
	w.Project(M{"web": M{"url": web.http.URL + "/mcp"}})
	fix := harness.ViewMessage("fixMcpTransport", "web", M{"source": "project"})
	s := w.Start(M{"workspaceTrusted": false})
	harness.Contains(t, s.Fails("webview/message", fix), "consent")
	s.Must("workspace/update", M{"workspaceTrusted": true}, nil)
	s.Always("askConsent", M{"approved": false})
	s.Must("webview/message", fix, nil)
	harness.Equal(t, "contacts", contacts.Load(), 0)

	s.Always("askConsent", M{"approved": true})
	s.Must("webview/message", fix, nil)
	s.Expect("completed", work, nil)
	harness.Equal(t, "questions", len(s.Received("askConsent")), 2)
}
