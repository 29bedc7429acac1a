package remote

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"roo-mcp-sidecar/test/harness"
	"roo-mcp-sidecar/test/port"
)

// isCall looks into a request without using it up.
func isCall(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte(`"tools/call"`))
}

func TestABalancerThatSticksByCookie(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		var newcomers atomic.Int32
		w.Global(startServer(t, wire, intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if _, err := r.Cookie("route"); err != nil {
				http.SetCookie(w, &http.Cookie{Name: "route", Value: fmt.Sprint(newcomers.Add(1)), Path: "/"})
			}
			harness.Contains(t, r.Header.Get("Cookie"), "mine=kept")
			return false
		})).config(M{"headers": M{"Cookie": "mine=kept"}}))
		connected(w).Expect("completed", work, nil)
		harness.Equal(t, "requests without the cookie", newcomers.Load(), 1)
	})
}

func TestAReplyThatFollowsA202(t *testing.T) {
	for _, streams := range []bool{true, false} {
		t.Run(fmt.Sprint("streams=", streams), func(t *testing.T) {
			t.Parallel()
			w, replies := harness.NewWorld(t), make(chan []byte, 1)
			web := startServer(t, sessions, func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					switch {
					case r.Method == http.MethodGet && !streams:
						w.WriteHeader(http.StatusMethodNotAllowed)
					case r.Method == http.MethodGet:
						w.Header().Set("Content-Type", "text/event-stream")
						w.(http.Flusher).Flush()
						select {
						case reply := <-replies:
							_, _ = w.Write(reply)
						case <-r.Context().Done():
						}
					case isCall(r):
						w.Header().Set("Content-Length", "0")
						w.WriteHeader(http.StatusAccepted)
						w.(http.Flusher).Flush()
						reply := httptest.NewRecorder()
						next.ServeHTTP(reply, r)
						replies <- reply.Body.Bytes()
					default:
						next.ServeHTTP(w, r)
					}
				})
			})
			w.Global(web.config())
			if streams {
				harness.Equal(t, "the result", connected(w).Expect("completed", work, nil), "done")
				web.expectRuns(1)
			} else {
				harness.Contains(t, connected(w).Expect("error", work, nil), "202", "may have run")
			}
		})
	}
}

// clientCertificate signs itself. The texts are PEM.
func clientCertificate(t *testing.T) (trusting *x509.CertPool, certificate, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotAfter:    time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	trusting, certificate = x509.NewCertPool(), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	trusting.AppendCertsFromPEM([]byte(certificate))
	return trusting, certificate, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func TestADemandForAClientCertificate(t *testing.T) {
	for wire, version := range map[wire]uint16{stateless: tls.VersionTLS13, sessions: tls.VersionTLS12, sse: tls.VersionTLS13} {
		t.Run(string(wire), func(t *testing.T) {
			t.Parallel()
			w, web := harness.NewWorld(t), &server{t: t, wire: wire}
			trusting, certificate, key := clientCertificate(t)
			_, stranger, strangersKey := clientCertificate(t)
			web.prepare(port.Reserve(t)).Config.ErrorLog = log.New(io.Discard, "", 0)
			web.http.EnableHTTP2 = wire == stateless
			web.http.TLS = &tls.Config{
				ClientAuth: tls.RequireAndVerifyClientCert,
				ClientCAs:  trusting,
				MaxVersion: version,
			}
			web.http.StartTLS()
			file := func(name, text string) string {
				w.Write(filepath.Join(w.Home, name), text)
				return "~/" + name
			}
			authority := M{
				"caFile": file("ca.pem",
					string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.http.Certificate().Raw}))),
			}
			servers := M{}
			for name, fields := range map[string]M{
				"web":      {"clientCertFile": file("cert.pem", certificate), "clientKeyFile": file("key.pem", key)},
				"notepad":  {"clientCertFile": file("both.pem", "\ufeff"+strings.ReplaceAll(certificate+key, "\n", "\r\n"))},
				"none":     {},
				"stranger": {"clientCertFile": file("stranger.pem", stranger+strangersKey)},
				"keyless":  {"clientCertFile": "~/cert.pem"},
				"locked":   {"clientCertFile": "~/cert.pem", "clientKeyFile": file("locked.pem", strings.ReplaceAll(strangersKey, "PRIVATE", "ENCRYPTED PRIVATE"))},
				"binary":   {"clientCertFile": file("cert.p12", "0\x82")},
			} {
				servers[name] = web.config(authority, fields)["web"]
			}
			w.Global(servers)
			s := connected(w)
			s.Expect("completed", work, nil)
			s.AwaitState("notepad", "connected")
			for name, want := range map[string]string{
				"none": "asks for a client certificate", "stranger": "did not accept", "keyless": "clientKeyFile", "locked": "passphrase", "binary": "PEM",
			} {
				harness.Contains(t, s.AwaitState(name, "failed").Error, want, "clientCertFile")
			}
		})
	}
}

func TestTheEditorsExceptionsFromItsProxy(t *testing.T) {
	t.Parallel()
	w, web := harness.NewWorld(t), startServer(t, sessions)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the proxy says no", http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)
	// Only in lower case is this name exempt by itself.
	w.Global(web.config(M{"url": strings.Replace(web.http.URL, "127.0.0.1", "LOCALHOST", 1)}))
	s := w.Start(M{"proxy": proxy.URL, "noProxy": []string{"other.test"}})
	harness.Contains(t, s.AwaitState("web", "retrying").Error, "the proxy says no")
	s.Must("workspace/update", M{"noProxy": []string{"other.test", ".localhost"}}, nil)
	s.AwaitState("web", "connected")
	s.Expect("completed", work, nil)
}

func TestEveryFailureNamesItsAddress(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		var failure atomic.Pointer[http.HandlerFunc]
		web := startServer(t, wire, intercept(func(w http.ResponseWriter, r *http.Request) bool {
			fails := isCall(r)
			if fails {
				(*failure.Load())(w, r)
			}
			return fails
		}))
		const inPath, inQuery = "a1b2c3d4e5f6a7b8c9d0e1f2", "hunter2"
		w.Global(web.config(M{"url": web.http.URL + "/" + inPath + "/mcp?k=" + inQuery, "timeout": 1}))
		s := connected(w)
		check := func(text string) {
			t.Helper()
			harness.Contains(t, text, web.http.URL+"/***/mcp")
			harness.Lacks(t, text, inPath, inQuery)
		}
		for _, fail := range []http.HandlerFunc{
			func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
			func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
			func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		} {
			failure.Store(&fail)
			check(s.Expect("error", work, nil))
		}
		web.stop()
		check(s.Expect("error", work, nil))
	})
}
