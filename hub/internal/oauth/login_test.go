package oauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/test/issuer"
	"roo-mcp-sidecar/test/port"
)

func TestANewAttemptTakesOverAndSharesItsOutcome(t *testing.T) {
	for _, decline := range []bool{false, true} {
		w := newWorld(t)
		w.client = &config.OAuth{CallbackPort: freePort(t)}
		w.Change(func(b *issuer.Behaviour) { b.Decline = decline })
		outcomes, opened := make(chan error, 3), make(chan bool)
		for range 2 {
			go func() { outcomes <- w.process().Login(t.Context(), closedTab{opened: opened}) }()
			<-opened
		}
		outcomes <- w.process().Login(t.Context(), browser{})
		for range 3 {
			if err := <-outcomes; (err != nil) != decline {
				t.Errorf("decline %v: got %v", decline, err)
			}
		}
	}
}

type closedTab struct {
	browser
	opened chan bool
}

func (b closedTab) Open(context.Context, string) error {
	b.opened <- true
	return nil
}

func TestUnsafeIssuersGetNoBrowser(t *testing.T) {
	for want, change := range map[string]issuer.Behaviour{
		"another resource": {Resource: "http://127.0.0.1:1/mcp"},
		"PKCE":             {Metadata: map[string]any{"code_challenge_methods_supported": []string{"plain"}}},
		"does not match":   {Metadata: map[string]any{"issuer": "http://127.0.0.1:1"}},
		"not an https":     {Metadata: map[string]any{"authorization_endpoint": "vscode://localhost/x"}},
		`"clientId"`:       {Metadata: map[string]any{"registration_endpoint": ""}},
	} {
		w := newWorld(t)
		w.Change(func(b *issuer.Behaviour) { *b = change })
		unopened := browser{before: func(address string) { t.Error("opened", address) }}
		expectError(t, w.process().Login(t.Context(), unopened), want)
	}
}

func TestBadAnswersStoreNothing(t *testing.T) {
	for want, answer := range map[string]url.Values{
		"not by the issuer":        {"iss": {"http://127.0.0.1:1"}},
		"does not name its issuer": {"iss": nil},
		"invalid_scope":            {"error": {"invalid_scope"}},
		"ask your admin":           {"error": {"access_denied"}, "error_description": {"ask your admin"}},
		"invalid_grant":            {"code": {"made-up"}},
	} {
		w := newWorld(t)
		w.Change(func(b *issuer.Behaviour) { b.Answer = answer })
		a := w.process()
		expectError(t, a.Login(t.Context(), browser{}), want)
		if a.SignedIn() {
			t.Errorf("%s: signed in", want)
		}
	}
}

func TestStrayCallbackDoesNotEndTheSignIn(t *testing.T) {
	w := newWorld(t)
	stray := func(address string) {
		page, _ := url.Parse(address)
		stray := page.Query().Get("redirect_uri") + "?error=access_denied&state=guess"
		if err := (browser{}).Open(t.Context(), stray); err != nil {
			t.Error(err)
		}
	}
	if err := w.process().Login(t.Context(), browser{before: stray}); err != nil {
		t.Error(err)
	}
}

func TestCancelledLoginFreesItsPort(t *testing.T) {
	w := newWorld(t)
	w.client = &config.OAuth{CallbackPort: freePort(t)}
	w.Change(func(b *issuer.Behaviour) { b.Answer = url.Values{"state": {"lost"}} })
	ctx, cancel := context.WithCancel(t.Context())
	if err := w.process().Login(ctx, browser{before: func(string) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	w.Change(func(b *issuer.Behaviour) { b.Answer = nil })
	w.signedIn()
}

func TestCallbackThroughAForwardedAddress(t *testing.T) {
	w := newWorld(t)
	forwarded := make(chan bool, 1)
	forward := func(loopbackURL string) string {
		return serve(t, func(rw http.ResponseWriter, r *http.Request) {
			forwarded <- true
			http.Redirect(rw, r, loopbackURL+"?"+r.URL.RawQuery, http.StatusFound)
		})
	}
	if err := w.process().Login(t.Context(), browser{forward: forward}); err != nil || len(forwarded) != 1 {
		t.Errorf("%v, forwarded %d times", err, len(forwarded))
	}
}

func TestConfiguredClientStaysWithItsIssuer(t *testing.T) {
	w := newWorld(t)
	callbackPort := freePort(t)
	w.client = &config.OAuth{
		ClientID:     "ours",
		ClientSecret: "hunter2",
		Scopes:       []string{"admin"},
		CallbackPort: callbackPort,
	}
	w.AddClient("ours", "hunter2", fmt.Sprintf("http://127.0.0.1:%d/callback", callbackPort))
	w.Change(func(b *issuer.Behaviour) { b.RequiredScope = "admin" })
	a := w.signedIn()
	w.ExpireAccessTokens()
	w.expectAccess(a)
	w.expectCounts(issuer.Counts{SignIns: 1, Refreshes: 1})
	if stored, _, _ := a.opts.Secrets.Get(a.key); strings.Contains(stored, "hunter2") {
		t.Error("the configured secret was stored")
	}

	other := issuer.Start(t)
	w.trusted.Store(other)
	if err := w.request(t.Context(), a); !errors.Is(err, ErrSignInNeeded) {
		t.Errorf("got %v", err)
	}
	expectError(t, a.Login(t.Context(), browser{}), "sign out and then in")
	if got := other.Counts(); got != (issuer.Counts{}) {
		t.Errorf("the other issuer saw %+v", got)
	}
}

func TestCodeDoesNotFollowARedirect(t *testing.T) {
	w := newWorld(t)
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the code reached another origin") })
	redirector := serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP)
	w.Change(func(b *issuer.Behaviour) { b.Metadata = map[string]any{"token_endpoint": redirector} })
	expectError(t, w.process().Login(t.Context(), browser{}), "another origin")
}

func TestServerWithoutOAuth(t *testing.T) {
	w := newWorld(t)
	w.server = serve(t, func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusUnauthorized) })
	expectError(t, w.process().Login(t.Context(), browser{}), `send that in "headers"`)
}

func TestCovers(t *testing.T) {
	server, _ := url.Parse("https://mcp.example/v1/mcp?team=1")
	for resource, want := range map[string]bool{
		"https://mcp.example/v1/mcp": true, "https://MCP.example:443/v1/mcp/": true, "https://mcp.example": true, "https://mcp.example/v1": true,
		"https://mcp.example/v": false, "https://mcp.example/v2/mcp": false, "http://mcp.example": false, "https://mcp.example:8443": false, "mcp": false,
	} {
		if covers(resource, server) != want {
			t.Errorf("%s: want %v", resource, want)
		}
	}
}

func freePort(t *testing.T) int {
	listener := port.Reserve(t)
	port.Close(t, listener)
	return listener.Addr().(*net.TCPAddr).Port
}
