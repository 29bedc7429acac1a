package remote

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"sync/atomic"
	"testing"

	"roo-mcp-sidecar/test/harness"
	"roo-mcp-sidecar/test/issuer"
)

// protected configures a server that wants a token from the returned issuer.
func protected(t *testing.T, w *harness.World, wire wire) (*server, *issuer.Issuer) {
	auth := issuer.Start(t)
	web := startServer(t, wire, auth.Protect)
	w.Global(web.config())
	return web, auth
}

func visit(t testing.TB, address string) {
	resp, err := http.Get(address)
	if err != nil {
		t.Error(err)
		return
	}
	resp.Body.Close()
}

// agreeing answers openUrl as a user who agrees to everything.
func agreeing(t testing.TB) harness.Handler {
	return func(params json.RawMessage) any {
		var page struct{ URL string }
		_ = json.Unmarshal(params, &page)
		visit(t, page.URL)
		return M{}
	}
}

func signIn(s *harness.Sidecar) {
	s.T.Helper()
	s.Handle("openUrl", agreeing(s.T))
	s.Webview("loginMcpServer", "web")
	s.AwaitState("web", "connected")
}

func signedIn(w *harness.World) *harness.Sidecar {
	w.T.Helper()
	s := w.Start()
	s.AwaitState("web", "needs-sign-in")
	signIn(s)
	return s
}

func TestSignInFromTheViewLastsUntilSignOut(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		_, auth := protected(t, w, wire)
		s := w.Start()
		harness.Contains(t, s.AwaitState("web", "needs-sign-in").Error, "login web")
		harness.Contains(t, s.Call("use_mcp_tool", M{"server_name": "web", "tool_name": "work"}).Text, "sign in")
		harness.Equal(t, "pages opened without approval", len(s.Received("openUrl")), 0)

		signIn(s)
		s.Expect("completed", work, nil)
		harness.Lacks(t, s.Transcript(), "access-", "refresh-")
		s.Close()

		s = connected(w)
		harness.Equal(t, "signedIn", s.List().Find("web").SignedIn, true)
		s.Webview("logoutMcpServer", "web")
		harness.Equal(t, "signedIn", s.AwaitState("web", "needs-sign-in").SignedIn, false)
		want := issuer.Counts{Registrations: 1, SignIns: 1, Revocations: 1}
		harness.Equal(t, "what the issuer saw", auth.Counts(), want)
	})
}

func TestSignInFromTheCommandLineReachesTheEditor(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	protected(t, w, sessions)
	editor := w.Start()
	editor.AwaitState("web", "needs-sign-in")

	w.Env = []string{"PATH=" + w.Home} // no browser to launch: the user follows the printed address
	login := w.Command(append([]string{"login", "web"}, w.Flags()...)...)
	output, sink := io.Pipe()
	login.Stdout, login.Stderr = sink, sink
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if address := regexp.MustCompile(`http://\S+/authorize\S+`).FindString(lines.Text()); address != "" {
				visit(t, address)
			}
		}
	}()
	if err := login.Run(); err != nil {
		t.Fatal(err)
	}
	sink.Close()
	editor.AwaitState("web", "connected")
	editor.Expect("completed", work, nil)

	if _, stderr, code := w.Run("", "logout", "web"); code != 0 {
		t.Fatal(stderr)
	}
	harness.Contains(t, editor.Call(work, nil).Text, "sign in")
	editor.AwaitState("web", "needs-sign-in")
}

func TestFourProcessesStaySignedInAcrossAnExpiry(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		web, auth := protected(t, w, wire)
		windows := []*harness.Sidecar{signedIn(w), connected(w), connected(w), connected(w)}
		tenCallsEach := func() {
			calls := map[*harness.Sidecar][]int{}
			for range 10 {
				for _, s := range windows {
					calls[s] = append(calls[s], s.StartCall(work, nil))
				}
			}
			for s, ids := range calls {
				for _, id := range ids {
					harness.Equal(t, "outcome", s.Outcome(id).Text, "done")
				}
			}
		}
		tenCallsEach()
		auth.ExpireAccessTokens()
		tenCallsEach()
		web.expectRuns(80)
		want := issuer.Counts{Registrations: 1, SignIns: 1, Refreshes: 1}
		harness.Equal(t, "what the issuer saw", auth.Counts(), want)
	})
}

func TestShortLivedTokensAreRenewedAheadOfTime(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	_, auth := protected(t, w, stateless)
	auth.Change(func(b *issuer.Behaviour) { b.Lifetime = 1 })
	windows := []*harness.Sidecar{signedIn(w), connected(w), connected(w), connected(w)}
	harness.Eventually(t, "two refreshes", func() bool {
		var ids []int
		for _, s := range windows {
			ids = append(ids, s.StartCall(work, nil))
		}
		for i, s := range windows {
			harness.Equal(t, "outcome", s.Outcome(ids[i]).Text, "done")
		}
		return auth.Counts().Refreshes >= 2
	})
	harness.Equal(t, "refresh tokens sent twice", auth.Counts().Reuses, 0)
}

func TestStepUpAsksForTheMissingScope(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		web, auth := protected(t, w, wire)
		s := signedIn(w)
		auth.Change(func(b *issuer.Behaviour) { b.RequiredScope = "write" })
		harness.Contains(t, s.Expect("error", work, nil), "sign in")
		s.AwaitState("web", "needs-sign-in")
		signIn(s)
		s.Expect("completed", work, nil)
		web.expectRuns(1)
	})
}

func TestADeclinedSignInIsAskedOnce(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	_, auth := protected(t, w, sessions)
	s := w.Start()
	s.Always("openUrl", M{})
	auth.Change(func(b *issuer.Behaviour) { b.Decline = true })
	login := s.Send("webview/message", harness.ViewMessage("loginMcpServer", "web"))
	var page struct{ URL string }
	_ = json.Unmarshal(s.Await("openUrl", 1).Params, &page)
	visit(t, page.URL)
	harness.Contains(t, harness.JSON(s.Reply(login).Error), "declined")
	s.AwaitState("web", "needs-sign-in")
	harness.Equal(t, "pages opened", len(s.Received("openUrl")), 1)
}

func TestAnIssuerOutageSignsNobodyOut(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	_, auth := protected(t, w, sessions)
	signedIn(w).Close()
	auth.ExpireAccessTokens()
	auth.Change(func(b *issuer.Behaviour) { b.TokenStatus = http.StatusServiceUnavailable })
	s := w.Start()
	harness.Contains(t, s.AwaitState("web", "retrying").Error, "503")
	auth.Change(func(b *issuer.Behaviour) { b.TokenStatus = 0 })
	s.AwaitState("web", "connected")
}

func TestForbiddenDoesNotAskForASignIn(t *testing.T) {
	onEachWire(t, func(t *testing.T, w *harness.World, wire wire) {
		var forbid atomic.Bool
		web := startServer(t, wire, intercept(func(rw http.ResponseWriter, r *http.Request) bool {
			refuse := r.Method == http.MethodPost && forbid.Load()
			if refuse {
				http.Error(rw, "not on your plan", http.StatusForbidden)
			}
			return refuse
		}))
		w.Global(web.config())
		s := connected(w)
		forbid.Store(true)
		harness.Contains(t, s.Expect("error", work, nil), "403", "not on your plan")
		harness.Equal(t, "states", s.List().States(), "web:connected")
	})
}
