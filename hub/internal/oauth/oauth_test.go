package oauth

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"roo-mcp-sidecar/test/issuer"
)

func TestSignInLastsUntilSignOut(t *testing.T) {
	w := newWorld(t)
	first := w.process()
	if err := w.request(t.Context(), first); !errors.Is(err, ErrSignInNeeded) || first.SignedIn() {
		t.Fatalf("before signing in: %v", err)
	}
	w.expectCounts(issuer.Counts{})

	second := w.signedIn()
	w.expectAccess(first)
	if err := second.Logout(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := w.request(t.Context(), first); !errors.Is(err, ErrSignInNeeded) || first.SignedIn() {
		t.Errorf("after signing out: %v", err)
	}
	w.expectCounts(issuer.Counts{Registrations: 1, SignIns: 1, Revocations: 1})
}

func TestTokenIsNotOfferedToAnotherURL(t *testing.T) {
	w := newWorld(t)
	w.signedIn()
	w.server += "2"
	if token, err := w.process().Bind().Token(t.Context()); token != "" || err != nil {
		t.Errorf("got %q, %v", token, err)
	}
}

func TestParallelRequestsRefreshOnce(t *testing.T) {
	w := newWorld(t)
	w.signedIn()
	w.ExpireAccessTokens()
	var requests sync.WaitGroup
	for range 4 {
		a := w.process()
		for range 10 {
			requests.Go(func() { w.expectAccess(a) })
		}
	}
	requests.Wait()
	w.expectCounts(issuer.Counts{Registrations: 1, SignIns: 1, Refreshes: 1})
}

func TestDueTokenIsRefreshedBeforeUse(t *testing.T) {
	w := newWorld(t)
	a := w.signedIn()
	g, _ := a.load()
	g.RefreshAt = time.Now().Add(-time.Second)
	if err := a.save(t.Context(), g); err != nil {
		t.Fatal(err)
	}

	w.Change(func(b *issuer.Behaviour) { b.TokenStatus = http.StatusBadGateway })
	if token, err := a.Bind().Token(t.Context()); token != g.AccessToken || err != nil {
		t.Errorf("while the issuer is down and the token still good: %q, %v", token, err)
	}
	w.Change(func(b *issuer.Behaviour) { b.TokenStatus = 0 })
	if token, err := a.Bind().Token(t.Context()); token == g.AccessToken || token == "" || err != nil {
		t.Errorf("once it is back: %q, %v", token, err)
	}
}

func TestCancelledRequestKeepsTheRotatedToken(t *testing.T) {
	w := newWorld(t)
	a := w.signedIn()
	w.ExpireAccessTokens()
	ctx, cancel := context.WithCancel(t.Context())
	w.Change(func(b *issuer.Behaviour) { b.OnRefresh = cancel })
	if err := w.request(ctx, a); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	w.expectAccess(w.process())
	w.expectCounts(issuer.Counts{Registrations: 1, SignIns: 1, Refreshes: 1})
}

func TestAnOutageIsNotASignOut(t *testing.T) {
	w := newWorld(t)
	a := w.signedIn()
	w.ExpireAccessTokens()
	w.Change(func(b *issuer.Behaviour) { b.TokenStatus = http.StatusServiceUnavailable })
	if err := w.request(t.Context(), a); !isTemporary(err) || errors.Is(err, ErrSignInNeeded) {
		t.Errorf("got %v", err)
	}
	w.Change(func(b *issuer.Behaviour) { b.TokenStatus = 0 })
	w.expectAccess(a)
}

func TestARevokedGrantIsTriedOnce(t *testing.T) {
	w := newWorld(t)
	a := w.signedIn()
	w.RevokeAll()
	for range 2 {
		if err := w.request(t.Context(), a); !errors.Is(err, ErrSignInNeeded) {
			t.Errorf("got %v", err)
		}
	}
	w.expectAccess(w.signedIn())
	w.expectCounts(issuer.Counts{Registrations: 1, SignIns: 2, Refreshes: 1})
}

func TestRefreshesThatDoNotHelpAreNotRepeated(t *testing.T) {
	w := newWorld(t)
	w.signedIn()
	w.Change(func(b *issuer.Behaviour) { b.Resource = w.server })
	for range 3 {
		if err := w.request(t.Context(), w.process()); !errors.Is(err, ErrSignInNeeded) {
			t.Errorf("got %v", err)
		}
	}
	w.expectCounts(issuer.Counts{Registrations: 1, SignIns: 1, Refreshes: 2})
	w.expectAccess(w.signedIn())
}

func TestStepUpInAnotherProcessKeepsEarlierScopes(t *testing.T) {
	w := newWorld(t)
	a := w.signedIn()
	w.Change(func(b *issuer.Behaviour) { b.RequiredScope = "write" })
	if err := w.request(t.Context(), a); !errors.Is(err, ErrSignInNeeded) {
		t.Fatalf("got %v", err)
	}
	w.signedIn()
	w.expectAccess(a)
	w.Change(func(b *issuer.Behaviour) { b.RequiredScope = "read" })
	w.expectAccess(a)
}

func TestForbiddenIsNoSignInMatter(t *testing.T) {
	w := newWorld(t)
	a := w.signedIn()
	token, _ := a.Bind().Token(t.Context())
	for _, header := range []string{"", `Bearer error="invalid_token"`, `Bearer error="insufficient_scope", scope="read"`} {
		resp := &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{"Www-Authenticate": {header}}}
		if err := a.Rejected(t.Context(), token, resp); err == nil || errors.Is(err, ErrSignInNeeded) {
			t.Errorf("%s: got %v", header, err)
		}
	}
	w.expectCounts(issuer.Counts{Registrations: 1, SignIns: 1})
}
