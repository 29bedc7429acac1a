package pool

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/server"
)

func TestAServerLingersAgainOnceAnEditIsTakenBack(t *testing.T) {
	// A server that answers nothing stays starting, and so never fails.
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer silent.Close()
	var p Pool
	defer p.Stop("")
	attach := func(revision string) Handle {
		ticket := Ticket{
			Key: revision, Origin: "entry", Revision: revision, Terms: Terms{server.Terms{StartTimeout: time.Hour}, time.Hour},
			Spec: server.Spec{Launch: config.Launch{Name: revision, Type: config.StreamableHTTP, URL: silent.URL}},
		}
		handle, _ := p.Attach(t.Context(), ticket, Listener{server.Listener{Status: func(server.Status) {}, Log: func(server.Line) {}}, func(bool) {}})
		return handle
	}
	slowToNotice := attach("first")
	attach("edited").Release(Parting{Outdated: true})
	attach("first").Release(Parting{})
	slowToNotice.Release(Parting{})
	if running := p.List(); len(running) != 1 || running[0].Name != "first" {
		t.Errorf("running: %v, want the first launch alone", running)
	}
}
