package remote

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"roo-mcp-sidecar/test/harness"
	"roo-mcp-sidecar/test/issuer"
)

func TestExitWaitsForARotatedToken(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	_, auth := protected(t, w, stateless)
	s := signedIn(w)
	auth.ExpireAccessTokens()
	auth.Change(func(b *issuer.Behaviour) {
		b.OnRefresh = sync.OnceFunc(func() {
			s.Stdin.Close()
			select {
			case <-s.Exited():
			case <-time.After(2 * time.Second): // a slow issuer
			}
		})
	})
	s.StartCall(work, nil)
	<-s.Exited()
	auth.ExpireAccessTokens()
	harness.Equal(t, "states", w.Start().Settled().States(), "web:connected")
	harness.Equal(t, "refresh tokens sent twice", auth.Counts().Reuses, 0)
}

func TestEachEntryHasItsOwnSignInUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	web, auth := protected(t, w, sessions)
	entry := web.config()["web"]
	w.Global(M{"web": entry, "twin": entry})
	s := signedIn(w)
	s.Close()
	s = w.Start()
	harness.Equal(t, "states", s.Settled().States(), "twin:needs-sign-in web:connected")
	s.Handle("openUrl", agreeing(t))
	s.Webview("loginMcpServer", "twin")
	s.AwaitStates("twin:connected web:connected")

	s.Webview("toggleMcpServer", "twin", M{"disabled": true})
	s.Webview("deleteMcpServer", "twin")
	harness.Equal(t, "what the issuer saw", auth.Counts(), issuer.Counts{Registrations: 2, SignIns: 2, Revocations: 1})
	s.Expect("completed", work, nil)
	w.Global(M{"web": entry, "twin": entry})
	s.AwaitStates("twin:needs-sign-in web:connected")
}

func TestDeletingAnEntryKeepsTheSignInOfItsDouble(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	web, auth := protected(t, w, stateless)
	s := signedIn(w)
	w.Project(web.config())
	s.AwaitStates("web:connected web:shadowed")
	s.Webview("deleteMcpServer", "web")
	s.Expect("completed", work, nil)
	harness.Equal(t, "revocations", auth.Counts().Revocations, 0)
}

// sessionOwners refuses a session to every account but the one that opened it.
func sessionOwners(t *testing.T, auth *issuer.Issuer) middleware {
	var owners sync.Map
	return intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if session := r.Header.Get("Mcp-Session-Id") + r.URL.Query().Get("sessionid"); session != "" {
			if owner, _ := owners.LoadOrStore(session, auth.Account(r)); owner != auth.Account(r) {
				t.Errorf("%s on a session of another account", r.Method)
			}
		}
		return false
	})
}

func TestNoSessionOutlivesItsSignIn(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		auth := issuer.Start(t)
		web := startServer(t, wire, sessionOwners(t, auth), auth.Protect)
		w.Global(web.config())
		other := signedIn(w)
		window := connected(w)
		for round := range 4 {
			if round%2 == 0 {
				other.Webview("logoutMcpServer", "web")
			}
			other.Webview("loginMcpServer", "web")
			window.Expect("completed", work, nil)
		}
		web.expectRuns(4)
		other.Webview("logoutMcpServer", "web")
		window.AwaitState("web", "needs-sign-in")
	})
}

func TestSignInAgainStartsANewAttempt(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	protected(t, w, stateless)
	s := w.Start()
	s.Always("openUrl", M{})
	abandoned := s.Send("webview/message", harness.ViewMessage("loginMcpServer", "web"))
	s.Await("openUrl", 1)
	signIn(s)
	s.Result(abandoned, nil)
	s.Expect("completed", work, nil)
}

func TestTheIssuersReasonIsShown(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	_, auth := protected(t, w, stateless)
	signedIn(w).Close()
	auth.Change(func(b *issuer.Behaviour) { b.Description = "Your password has changed." })
	auth.RevokeAll()
	harness.Contains(t, w.Start().AwaitState("web", "needs-sign-in").Error, "Your password has changed.")
}

func TestAJobSignsInWithItsClientsCredentials(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	web, auth := protected(t, w, sessions)
	auth.AddClient("job", apiKey, "")
	credentials := M{"grant": "client_credentials", "clientId": "job", "clientSecret": "${env:CLIENT_SECRET}"}
	w.Global(web.config(M{"oauth": credentials}))
	w.Env = []string{"CLIENT_SECRET=mistyped"}
	stdout, stderr, _ := w.Run("", "call", work, "--yes")
	harness.Contains(t, stdout+stderr, "invalid_client")
	w.Env = []string{"CLIENT_SECRET=" + apiKey}
	for range 2 {
		stdout, _, _ = w.Run("", "call", work, "--yes")
		harness.Contains(t, stdout, "done")
	}
	harness.Equal(t, "what the issuer saw", auth.Counts(), issuer.Counts{ClientGrants: 1})
}

func TestAReplacedSecretReachesEveryWindow(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	replaced, replace := context.WithCancel(t.Context())
	w.Global(startServer(t, stateless, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			requireKey(map[bool]string{false: "first-key", true: apiKey}[replaced.Err() != nil])(next).ServeHTTP(rw, r)
		})
	}).config(readsSecret))
	setSecret(w, "first-key")
	windows := []*harness.Sidecar{connected(w), connected(w)}
	replace()
	setSecret(w, apiKey)
	for _, s := range windows {
		harness.Eventually(t, "the new key", func() bool { return s.Call(work, nil).Status == "completed" })
	}
}

func TestAnEchoedTokenIsMasked(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	auth := issuer.Start(t)
	w.Global(startServer(t, stateless, intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		var call struct{ ID json.RawMessage }
		if r.Header.Get("Mcp-Method") != "tools/call" || json.NewDecoder(r.Body).Decode(&call) != nil {
			return false
		}
		rw.Header().Set("Content-Type", "application/json")
		text := M{"type": "text", "text": "you sent " + r.Header.Get("Authorization")}
		return json.NewEncoder(rw).Encode(M{"jsonrpc": "2.0", "id": call.ID, "result": M{"content": []M{text}}}) == nil
	}), auth.Protect).config())
	s := signedIn(w)
	auth.ExpireAccessTokens()
	if text := s.Expect("completed", work, nil); !strings.Contains(text, "you sent Bearer ***") {
		t.Error(text)
	}
}

func TestAnApprovalDoesNotPassToAnotherAccount(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	web, _ := protected(t, w, stateless)
	w.Global(web.config(M{"alwaysAllow": []string{}}))
	s := signedIn(w)
	s.Hold("askApproval")
	call := s.StartCall(work, nil)
	first := s.Await("askApproval", 1)
	s.Webview("logoutMcpServer", "web")
	s.Webview("loginMcpServer", "web")
	s.Answer(first, M{"approved": true})
	s.Answer(s.Await("askApproval", 2), M{"approved": false})
	harness.Equal(t, "outcome", s.Outcome(call).Status, "denied")
	web.expectRuns(0)
}
