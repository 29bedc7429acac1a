package remote

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"roo-mcp-sidecar/test/harness"
	"roo-mcp-sidecar/test/port"
)

func TestARestartedServerNeedsNoAction(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		web := startServer(t, wire)
		w.Global(web.config())
		s := connected(w)
		harness.Equal(t, "speaks 2026-07-28", s.List().Find("web").ProtocolVersion == "2026-07-28", wire == stateless)
		for range 3 {
			s.Expect("completed", work, nil)
			web.stop()
			web.startAgain()
		}
		s.Expect("completed", work, nil)
		web.expectRuns(4)
	})
}

func TestAServerThatWasDownIsPickedUp(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		web := startServer(t, wire)
		w.Global(web.config())
		web.stop()
		s := w.Start()
		harness.Contains(t, s.AwaitState("web", "retrying").Error, "check that the server is running")
		web.startAgain()
		s.AwaitState("web", "connected")
		s.Expect("completed", work, nil)
	})
}

func TestADroppedReplyRunsTheToolOnce(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		web := startServer(t, wire)
		w.Global(web.config())
		s := connected(w)
		web.dropNext.Store(true)
		harness.Contains(t, s.Expect("error", work, nil), "lost", "may have run")
		web.expectRuns(1)
		s.Expect("completed", work, nil)
		web.expectRuns(2)
	})
}

func TestACallThatBreaksItsSessionIsNotRepeated(t *testing.T) {
	for _, answer := range [][2]int{{200, -32603}, {400, -32603}, {404, -32603}, {500, -32603}, {400, -32000}, {404, -32000}, {409, -32000}} {
		t.Run(fmt.Sprint(answer), func(t *testing.T) {
			t.Parallel()
			var runs atomic.Int32
			var broken atomic.Value
			w := harness.NewWorld(t)
			w.Global(startServer(t, sessions, intercept(func(w http.ResponseWriter, r *http.Request) bool {
				session := r.Header.Get("Mcp-Session-Id")
				if isCall(r) && runs.Add(1) == 1 {
					broken.Store(session)
				}
				if broken.Load() != session {
					return false
				}
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(answer[0])
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"out of order"}}`, answer[1])
				return true
			})).config())
			s := connected(w)
			harness.Contains(t, s.Expect("error", work, nil), "out of order")
			harness.Equal(t, "runs", runs.Load(), 1)
			s.Expect("completed", work, nil)
		})
	}
}

func TestASlowCallOutlastsAGracefulRestart(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		arrived, finish := make(chan bool, 9), make(chan bool)
		web := &server{
			t:    t,
			wire: wire,
			wraps: []middleware{intercept(func(_ http.ResponseWriter, r *http.Request) bool {
				if isCall(r) {
					arrived <- true
					<-finish
				}
				return false
			})},
		}
		web.prepare(port.Reserve(t)).Config.SetKeepAlivesEnabled(false)
		web.http.Start()
		w.Global(web.config())
		s := connected(w)
		slow := s.StartCall(work, nil)
		<-arrived
		port.Close(t, web.http.Listener)
		harness.Contains(t, s.Expect("error", work, nil), "cannot connect")
		web.startAgain()
		s.AwaitState("web", "connected")
		close(finish)
		harness.Equal(t, "the slow call", s.Outcome(slow).Text, "done")
		web.expectRuns(1)
	})
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			t.Errorf("another origin got a request with %v", r.Header)
		}))
		t.Cleanup(elsewhere.Close)
		web := startServer(
			t,
			wire,
			requireKey("k-123456789"),
			intercept(func(rw http.ResponseWriter, r *http.Request) bool {
				target := map[string]string{"/old": "/mcp", "/away": elsewhere.URL + "/mcp"}[r.URL.Path]
				if target != "" {
					http.Redirect(rw, r, target+"?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
				}
				return target != ""
			}),
		)
		key := M{"headers": M{"X-Api-Key": "k-123456789"}}
		servers := web.config(key, M{"url": web.http.URL + "/old"})
		servers["away"] = web.config(key, M{"url": web.http.URL + "/away"})["web"]
		w.Global(servers)

		s := connected(w)
		s.Expect("completed", work, nil)
		harness.Contains(t, s.AwaitState("away", "failed").Error, "redirect", elsewhere.URL)
	})
}

func TestAProxyIsUsed(t *testing.T) {
	for _, source := range []string{"variable", "editor"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			w, web := harness.NewWorld(t), startServer(t, sessions)
			target, _ := url.Parse(web.http.URL)
			proxy := httptest.NewServer(&httputil.ReverseProxy{
				Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(target) },
				ErrorLog: log.New(io.Discard, "", 0),
			})
			t.Cleanup(proxy.Close)

			w.Global(web.config(M{"url": "http://known-only-to-the-proxy.invalid/mcp"}))
			params := M{"proxy": proxy.URL}
			if source == "variable" {
				w.Env, params = []string{"HTTP_PROXY=" + proxy.URL}, nil
			}
			connected(w, params).Expect("completed", work, nil)
		})
	}
}

func TestAPrivateAuthorityNeedsCAFile(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		web := &server{t: t, wire: wire}
		web.prepare(port.Reserve(t)).Config.ErrorLog = log.New(io.Discard, "", 0)
		web.http.StartTLS()
		w.Global(web.config())
		s := w.Start()
		harness.Contains(t, s.AwaitState("web", "failed").Error, "certificate", "caFile")

		authority := filepath.Join(w.Home, "ca.pem")
		w.Write(authority,
			string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.http.Certificate().Raw})))
		w.Global(web.config(M{"caFile": authority}))
		s.AwaitState("web", "connected")
		s.Expect("completed", work, nil)
	})
}

// limiter answers POSTs with 429 while it has a Retry-After to give.
type limiter struct {
	retryAfter atomic.Pointer[string]
	refused    atomic.Int64
}

func (l *limiter) answer(w http.ResponseWriter, r *http.Request) bool {
	pause := l.retryAfter.Load()
	if pause == nil || r.Method != http.MethodPost {
		return false
	}
	l.refused.Add(1)
	w.Header().Set("Retry-After", *pause)
	w.WriteHeader(http.StatusTooManyRequests)
	return true
}

func TestRetryAfterIsRespected(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		var limit limiter
		web := startServer(t, wire, intercept(limit.answer))
		w.Global(web.config())
		s := connected(w)
		s.Expect("completed", work, nil)

		limit.retryAfter.Store(new("1"))
		harness.Contains(t, s.Expect("error", work, nil), "429")
		limit.retryAfter.Store(nil)
		s.Expect("completed", work, nil)

		limit.retryAfter.Store(new("3600"))
		harness.Contains(t, s.Expect("error", work, nil), "429", "try again in 1h")
		harness.Contains(t, s.Expect("error", work, nil), "try again in")
		harness.Equal(t, "refused requests", limit.refused.Load(), 2)
		web.expectRuns(2)
	})
}

func TestRetryAfterAtStartHoldsBackCalls(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		var limit limiter
		limit.retryAfter.Store(new("3600"))
		w.Global(startServer(t, wire, intercept(limit.answer)).config())
		s := w.Start()
		s.AwaitState("web", "retrying")
		harness.Contains(t, s.Call("use_mcp_tool", M{"server_name": "web", "tool_name": "work"}).Text, "429")
		harness.Equal(t, "refused requests", limit.refused.Load(), 1)
	})
}

func TestAToolsOwn404IsNoLostSession(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		var runs atomic.Int32
		w.Global(startServer(t, wire, intercept(func(w http.ResponseWriter, r *http.Request) bool {
			called := isCall(r)
			if called {
				runs.Add(1)
				http.Error(w, "user not found", http.StatusNotFound)
			}
			return called
		})).config())
		harness.Contains(t, connected(w).Expect("error", work, nil), "user not found")
		harness.Equal(t, "runs", runs.Load(), 1)
	})
}

func TestARefusedKeyIsQuoted(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	web := startServer(t, sessions, intercept(func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, "key expired: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		return true
	}))
	withUser := strings.Replace(web.http.URL, "//", "//bob:hunter22@", 1)
	w.Global(web.config(M{"url": withUser, "headers": M{"X-Api-Key": apiKey}}))
	advice := w.Start().AwaitState("web", "failed").Error
	harness.Contains(t, advice, "key expired", `refused the key in the header "X-Api-Key"`)
	harness.Lacks(t, advice, base64.StdEncoding.EncodeToString([]byte("bob:hunter22")))
}
