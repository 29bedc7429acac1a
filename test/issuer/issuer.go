// Package issuer is a strict OAuth authorization server on loopback, for tests.
//
// It demands PKCE and a resource, accepts each code and refresh token once, and
// revokes every token when a refresh token comes back a second time. It knows
// nothing of MCP: Protect guards any handler.
package issuer

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// Behaviour is what a test can change, through Issuer.Change.
type Behaviour struct {
	Lifetime      int            // expires_in, in seconds
	Decline       bool           // the user says no
	TokenStatus   int            // if set, the token endpoint fails with it
	Metadata      map[string]any // laid over the issuer's metadata
	Answer        url.Values     // laid over the query that the browser brings back
	RequiredScope string         // what Protect demands
	Resource      string         // what Protect's metadata names instead of the server's origin
	OnRefresh     func()         // runs after a refresh token is spent, before the answer
	NoResource    bool           // the resource parameter is refused, not demanded
	Description   string         // the error_description of the token endpoint's refusals
}

// Counts is what the issuer has seen.
type Counts struct{ Registrations, SignIns, Refreshes, Reuses, Revocations, ClientGrants int }

type client struct{ secret, redirectURL string }

// Issuer is a running server.
type Issuer struct {
	URL string

	mu        sync.Mutex
	behaviour Behaviour
	counts    Counts
	clients   map[string]client
	// Each code and token leads to the authorization request that it came from.
	codes, access, refresh map[string]url.Values
	spent                  map[string]bool
}

// Start runs an issuer until the test ends.
func Start(t testing.TB) *Issuer {
	i := &Issuer{
		behaviour: Behaviour{Lifetime: 3600}, clients: map[string]client{}, spent: map[string]bool{},
		codes: map[string]url.Values{}, access: map[string]url.Values{}, refresh: map[string]url.Values{},
	}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /.well-known/oauth-authorization-server": i.metadata,
		"POST /register": i.register, "GET /authorize": i.authorize, "POST /token": i.token, "POST /revoke": i.revoke,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { i.locked(func() { handle(w, r) }) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	i.URL = server.URL
	return i
}

func (i *Issuer) locked(f func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	f()
}

// Change alters how the issuer behaves from now on.
func (i *Issuer) Change(change func(*Behaviour)) { i.locked(func() { change(&i.behaviour) }) }

// Counts returns what has happened so far.
func (i *Issuer) Counts() (c Counts) {
	i.locked(func() { c = i.counts })
	return c
}

// AddClient registers a client as an administrator would.
func (i *Issuer) AddClient(id, secret, redirectURL string) {
	i.locked(func() { i.clients[id] = client{secret, redirectURL} })
}

// ExpireAccessTokens ends every access token and leaves refresh tokens good.
func (i *Issuer) ExpireAccessTokens() { i.locked(func() { clear(i.access) }) }

// RevokeAll ends every sign-in.
func (i *Issuer) RevokeAll() { i.locked(i.revokeAll) }

func (i *Issuer) revokeAll() {
	clear(i.access)
	clear(i.refresh)
}

// Account tells which sign-in a request's token is from, or is empty.
func (i *Issuer) Account(r *http.Request) (account string) {
	i.locked(func() { account = i.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")].Get("state") })
	return account
}

// Protect lets only requests with a good token for this server reach next, and
// serves the resource metadata that leads to the issuer.
func (i *Issuer) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const metadataPath = "/about-this-resource" // found only through a challenge
		var b Behaviour
		var request url.Values
		i.locked(func() {
			b, request = i.behaviour, i.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		})
		self := "http://" + r.Host
		if b.Resource == "" {
			b.Resource = self
		}
		challenge := fmt.Sprintf("Bearer resource_metadata=%q", self+metadataPath)
		switch {
		case r.URL.Path == metadataPath:
			reply(w, http.StatusOK, map[string]any{
				"resource":              b.Resource,
				"authorization_servers": []string{i.URL},
				"scopes_supported":      []string{"read"},
			})
		case request == nil || request.Get("resource") != b.Resource && !b.NoResource:
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		case b.RequiredScope != "" && !slices.Contains(strings.Fields(request.Get("scope")), b.RequiredScope):
			w.Header().
				Set("WWW-Authenticate", fmt.Sprintf(`%s, error="insufficient_scope", scope=%q`, challenge, b.RequiredScope))
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (i *Issuer) refuse(w http.ResponseWriter, code string) {
	reply(w, http.StatusBadRequest, map[string]any{"error": code, "error_description": i.behaviour.Description})
}

func (i *Issuer) metadata(w http.ResponseWriter, _ *http.Request) {
	metadata := map[string]any{
		"issuer":                 i.URL,
		"authorization_endpoint": i.URL + "/authorize",
		"token_endpoint":         i.URL + "/token",
		"registration_endpoint":  i.URL + "/register",
		"revocation_endpoint":    i.URL + "/revoke",

		"code_challenge_methods_supported":               []string{"S256"},
		"authorization_response_iss_parameter_supported": true,
	}
	for name, value := range i.behaviour.Metadata {
		metadata[name] = value
	}
	reply(w, http.StatusOK, metadata)
}

func (i *Issuer) register(w http.ResponseWriter, r *http.Request) {
	var request struct {
		RedirectURLs []string `json:"redirect_uris"`
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.RedirectURLs) != 1 {
		i.refuse(w, "invalid_client_metadata")
		return
	}
	i.counts.Registrations++
	id := rand.Text()
	i.clients[id] = client{redirectURL: request.RedirectURLs[0]}
	reply(w, http.StatusCreated, map[string]any{"client_id": id, "redirect_uris": request.RedirectURLs})
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	i.counts.SignIns++
	request := r.URL.Query()
	c, known := i.clients[request.Get("client_id")]
	if !known || c.redirectURL != request.Get("redirect_uri") || request.Get("code_challenge_method") != "S256" ||
		request.Has("resource") == i.behaviour.NoResource {
		i.refuse(w, "invalid_request")
		return
	}
	answer := url.Values{"state": {request.Get("state")}, "iss": {i.URL}}
	if i.behaviour.Decline {
		answer.Set("error", "access_denied")
	} else {
		answer.Set("code", rand.Text())
		i.codes[answer.Get("code")] = request
	}
	for name, values := range i.behaviour.Answer {
		answer[name] = values
	}
	http.Redirect(w, r, c.redirectURL+"?"+answer.Encode(), http.StatusFound)
}

func (i *Issuer) token(w http.ResponseWriter, r *http.Request) {
	if i.behaviour.TokenStatus != 0 {
		w.WriteHeader(i.behaviour.TokenStatus)
		return
	}
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.FormValue("client_id"), r.FormValue("client_secret")
	}
	if c, known := i.clients[id]; !known || c.secret != secret {
		i.refuse(w, "invalid_client")
		return
	}
	request := i.redeem(r, id)
	if request.Get("client_id") != id || request.Get("resource") != r.FormValue("resource") {
		i.refuse(w, "invalid_grant")
		return
	}
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	i.access[access], i.refresh[refresh] = request, request
	if r.FormValue("grant_type") == "client_credentials" {
		refresh = ""
	}
	reply(w, http.StatusOK, map[string]any{
		"token_type":    "Bearer",
		"access_token":  access,
		"refresh_token": refresh,
		"expires_in":    i.behaviour.Lifetime,
		"scope":         request.Get("scope"),
	})
}

// redeem spends the code or refresh token in r. It returns nil for a bad one.
func (i *Issuer) redeem(r *http.Request, clientID string) url.Values {
	if r.FormValue("grant_type") == "client_credentials" {
		i.counts.ClientGrants++
		return url.Values{"client_id": {clientID}, "resource": r.Form["resource"], "scope": r.Form["scope"]}
	}
	if r.FormValue("grant_type") == "authorization_code" {
		request := i.codes[r.FormValue("code")]
		delete(i.codes, r.FormValue("code"))
		if request.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			return nil
		}
		return request
	}
	i.counts.Refreshes++
	token := r.FormValue("refresh_token")
	if i.spent[token] {
		i.counts.Reuses++
		i.revokeAll()
	}
	i.spent[token] = true
	if i.behaviour.OnRefresh != nil {
		i.behaviour.OnRefresh()
	}
	return i.refresh[token]
}

func (i *Issuer) revoke(_ http.ResponseWriter, r *http.Request) {
	if revoked := i.refresh[r.FormValue("token")]; revoked != nil {
		i.counts.Revocations++
		sameSignIn := func(_ string, request url.Values) bool { return request.Get("state") == revoked.Get("state") }
		maps.DeleteFunc(i.access, sameSignIn)
		maps.DeleteFunc(i.refresh, sameSignIn)
	}
}
