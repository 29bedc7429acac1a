package oauth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/test/issuer"
)

const metadataPath = "/.well-known/oauth-authorization-server"

// issuerBehind gives the world a server that is its own issuer, behind door.
func (w *world) issuerBehind(door func(http.ResponseWriter, *http.Request) (answered bool)) {
	target, _ := url.Parse(w.URL)
	origin := serve(w.T, func(rw http.ResponseWriter, r *http.Request) {
		if !door(rw, r) {
			r.URL.Path = strings.Replace(r.URL.Path, "openid-configuration", "oauth-authorization-server", 1)
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(rw, r)
		}
	})
	w.server = origin + "/mcp"
	w.Change(func(b *issuer.Behaviour) {
		b.Metadata = map[string]any{
			"issuer":           origin,
			"token_endpoint":   origin + "/token",
			"scopes_supported": "mistyped",
		}
		b.Answer = url.Values{"iss": {origin}}
	})
}

func TestDiscoveryGoesPastAnOddAnswer(t *testing.T) {
	for name, odd := range map[string]http.HandlerFunc{
		"page":     func(rw http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(rw, "<html>") },
		"error":    func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusBadGateway) },
		"redirect": http.RedirectHandler(metadataPath, http.StatusFound).ServeHTTP,
		"stranger": func(rw http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(rw, `{"issuer":"http://127.0.0.1:1","token_endpoint":"http://127.0.0.1:1"}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.issuerBehind(func(rw http.ResponseWriter, r *http.Request) bool {
				isOdd := r.URL.Path == metadataPath || strings.Contains(r.URL.Path, "protected-resource")
				if isOdd {
					odd(rw, r)
				}
				return isOdd
			})
			w.signedIn()
		})
	}
}

func TestHeadersReachTheServersOriginOnly(t *testing.T) {
	w := newWorld(t)
	w.headers = map[string]string{"X-Door": "key"}
	elsewhere := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Door") != "" {
			t.Error("the header reached another origin")
		}
	})
	w.issuerBehind(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("X-Door") != "key" || r.URL.Path == "/mcp" {
			rw.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", elsewhere))
			rw.WriteHeader(http.StatusUnauthorized)
			return true
		}
		return false
	})
	w.signedIn()
}

func TestTheUserCanVouchForMetadata(t *testing.T) {
	for _, odd := range []map[string]any{{"code_challenge_methods_supported": nil}, {"issuer": "https://login.test/{tenantid}/v2.0"}} {
		w := newWorld(t)
		w.Change(func(b *issuer.Behaviour) {
			b.Metadata = odd
			if odd["issuer"] != nil {
				b.Answer = url.Values{"iss": {"https://login.test/1234-abcd/v2.0"}}
			}
		})
		expectError(t, w.process().Login(t.Context(), browser{}), `"oauth.metadataUrl" to "`+w.URL+metadataPath)
		w.client = &config.OAuth{MetadataURL: w.URL + metadataPath}
		w.expectAccess(w.signedIn()) // the issuer demands PKCE
		w.Change(func(b *issuer.Behaviour) { b.Answer = url.Values{"iss": {"https://login.test/a/b/v2.0"}} })
		expectError(t, w.process().Login(t.Context(), browser{}), "discarded")
	}
}

func TestAChallengeToOneRequestServesASignInElsewhere(t *testing.T) {
	w := newWorld(t)
	origin := serve(t, func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/about-this-resource" {
			w.Protect(nil).ServeHTTP(rw, r)
		}
	})
	w.server = origin + "/mcp"
	window := w.process()
	for _, said := range []string{`Bearer resource_metadata="` + origin + `/about-this-resource"`, `Bearer scope="files"`, "Bearer"} {
		resp := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": {said}}}
		expectError(t, window.Rejected(t.Context(), "", resp), "sign-in needed")
	}
	if g, _ := w.signedIn().load(); fmt.Sprint(g.Scopes) != "[files]" {
		t.Errorf("signed in for %q", g.Scopes)
	}
}

func TestTheRequestCanBeAdjusted(t *testing.T) {
	w := newWorld(t)
	redirect := fmt.Sprintf("http://localhost:%d/oauth/done", freePort(t))
	w.AddClient("ours", "", redirect)
	w.Change(func(b *issuer.Behaviour) {
		b.NoResource, b.Metadata = true, map[string]any{"scopes_supported": []string{offlineAccess}}
	})
	w.client = &config.OAuth{
		ClientID:            "ours",
		RedirectURI:         redirect,
		Resource:            new(false),
		OfflineAccess:       new(false),
		AuthorizationParams: map[string]string{"access_type": "offline"},
	}
	a := w.process()
	if err := a.Login(t.Context(), browser{before: func(address string) {
		if strings.Contains(address, offlineAccess) || !strings.Contains(address, "access_type=offline") {
			t.Error("opened", address)
		}
	}}); err != nil {
		t.Fatal(err)
	}
	w.ExpireAccessTokens()
	w.expectAccess(a)
	w.client.RedirectURI = "http://0.0.0.0:1/callback"
	expectError(t, w.process().Login(t.Context(), browser{}), "on this machine")
}

func TestTheIssuersWordsReachTheUserWithoutTheToken(t *testing.T) {
	w := newWorld(t)
	g, _ := w.signedIn().load()
	w.RevokeAll()
	w.Change(func(b *issuer.Behaviour) { b.Description = "policy 7 ended " + g.RefreshToken })
	for range 2 {
		expectError(t, w.request(t.Context(), w.process()), `"policy 7 ended ***"`)
	}
}

func TestClientCredentialsNeedNobody(t *testing.T) {
	w := newWorld(t)
	w.AddClient("job", "hunter2", "")
	w.Change(func(b *issuer.Behaviour) { b.Description = "wrong secret" })
	w.client = &config.OAuth{Grant: config.GrantClientCredentials, ClientID: "job", ClientSecret: "mistyped"}
	err := w.request(t.Context(), w.process())
	if errors.Is(err, ErrSignInNeeded) || isTemporary(err) || !strings.Contains(fmt.Sprint(err), "wrong secret") {
		t.Errorf("got %v", err)
	}
	w.client.ClientSecret = "hunter2"
	w.expectAccess(w.process())
	w.expectAccess(w.process())
	w.ExpireAccessTokens()
	w.expectAccess(w.process())
	w.Change(func(b *issuer.Behaviour) { b.RequiredScope = "write" })
	w.expectAccess(w.process())
	w.expectCounts(issuer.Counts{ClientGrants: 3})
}

func TestAssertionIsSignedWithAKeyAsOpenSSLSavesIt(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	der, _ := x509.MarshalECPrivateKey(key)
	file := filepath.Join(t.TempDir(), "key.pem")
	saved := append(pem.EncodeToMemory(&pem.Block{Type: "EC PARAMETERS"}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})...)
	if err := os.WriteFile(file, saved, 0o600); err != nil {
		t.Fatal(err)
	}
	a := New(Options{Client: &config.OAuth{PrivateKeyFile: file}})
	form, err := a.assertion(grant{Issuer: "issuer", Client: client{ID: "job"}})
	if err == nil {
		_, err = jwt.Parse(form.Get("client_assertion"), func(*jwt.Token) (any, error) { return key.Public(), nil },
			jwt.WithAudience("issuer"), jwt.WithSubject("job"))
	}
	if err != nil {
		t.Error(err)
	}
}

func TestAnUnnamedSignInMovesToTheFirstEntryThatAsks(t *testing.T) {
	w := newWorld(t)
	earlier := w.signedIn()
	g, _ := earlier.load()
	g.ID = ""
	stored := earlier.opts.Secrets.Set(t.Context(), earlier.unnamedKey, g.encode())
	if err := errors.Join(stored, earlier.opts.Secrets.Delete(t.Context(), earlier.key)); err != nil {
		t.Fatal(err)
	}
	w.name = "work"
	work := w.process()
	w.ExpireAccessTokens()
	w.expectAccess(work)
	w.name = "home"
	if w.process().SignedIn() {
		t.Error("a second entry got a refresh token that works only once")
	}
	w.expectCounts(issuer.Counts{Registrations: 1, SignIns: 1, Refreshes: 1})
}

func TestAConnectionKeepsToItsSignIn(t *testing.T) {
	w := newWorld(t)
	connection := w.signedIn().Bind()
	_, _ = connection.Token(t.Context())
	w.ExpireAccessTokens()
	w.expectAccess(w.process())
	if _, err := connection.Token(t.Context()); err != nil || connection.Outlived() {
		t.Errorf("after a refresh: %v", err)
	}
	w.signedIn()
	if _, err := connection.Token(t.Context()); !errors.Is(err, ErrSignInChanged) || !connection.Outlived() {
		t.Errorf("after a new sign-in: %v", err)
	}
}
