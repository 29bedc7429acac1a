package remote

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

// sessionEraser makes a server answer with a bare 404 for the sessions that it has erased.
type sessionEraser struct {
	erased         sync.Map
	current        atomic.Value
	duringNextCall atomic.Bool
}

func (e *sessionEraser) erase() { e.erased.Store(e.current.Load(), true) }

func (e *sessionEraser) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		session := r.Header.Get("Mcp-Session-Id")
		if _, erased := e.erased.Load(session); erased {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		if !isCall(r) {
			next.ServeHTTP(w, r)
			return
		}
		e.current.Store(session)
		if !e.duringNextCall.Swap(false) {
			next.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), r)
		e.erase()
		w.WriteHeader(http.StatusNotFound)
	})
}

func TestASessionLostDuringACallDoesNotRepeatIt(t *testing.T) {
	t.Parallel()
	var eraser sessionEraser
	w, web := harness.NewWorld(t), startServer(t, sessions, eraser.wrap)
	w.Global(web.config())
	s := connected(w)
	eraser.duringNextCall.Store(true)
	harness.Contains(t, s.Expect("error", work, nil), "404", "may have run")
	web.expectRuns(1)
	s.Expect("completed", work, nil)
	web.expectRuns(2)
}

func TestACallJustAfterASessionIsLostSucceeds(t *testing.T) {
	t.Parallel()
	var eraser sessionEraser
	w, web := harness.NewWorld(t), startServer(t, sessions, eraser.wrap)
	w.Global(web.config())
	s := connected(w)
	for range 3 {
		s.Expect("completed", work, nil)
		eraser.erase()
	}
	web.expectRuns(3)
}
