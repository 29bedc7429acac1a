// Package oauth signs the user in to one remote server and keeps its token fresh.
//
// Requests never start a sign-in: they fail with ErrSignInNeeded, and only
// Login opens a browser. The secret store is the single copy of each token, so
// every window and command sees a refresh or a sign-out at once.
//
// Metadata and registration come from go-sdk. Its AuthorizationCodeHandler is
// not used, because it reveals neither the issuer nor the resource that a
// stored token must be bound to.
//
// The package knows HTTP, but not MCP sessions or how a browser is opened.
package oauth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/secret"
	"roo-mcp-sidecar/hub/internal/store"
)

// ErrSignInNeeded means that nothing but Login will make the server accept us.
var ErrSignInNeeded = errors.New("sign-in needed")

var errExhausted = fmt.Errorf("%w: the server refuses even a renewed token", ErrSignInNeeded)

const exhaustedPause = time.Minute

// Options describes one server.
type Options struct {
	URL     string
	Client  *config.OAuth // may be nil
	Secrets *secret.Store
	State   *store.Dir
	HTTP    *http.Client // must add no headers: it also talks to the issuer
}

// Authorizer supplies the tokens for one server. It is safe for concurrent use.
type Authorizer struct {
	url     string
	config  config.OAuth
	secrets *secret.Store
	state   *store.Dir
	http    *http.Client
	key     string // names this server's grant, locks and notes

	refreshes singleflight.Group

	mu        sync.Mutex
	challenge *challenge // the last one that the server sent
}

// New returns an Authorizer. It does no I/O.
func New(o Options) *Authorizer {
	a := &Authorizer{url: o.URL, secrets: o.Secrets, state: o.State, http: issuerClient(o.HTTP)}
	if o.Client != nil {
		a.config = *o.Client
	}
	// A token is found only by the URL and client that it was issued for.
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", o.URL, a.config.ClientID, a.config.ClientMetadataURL))
	a.key = fmt.Sprintf("oauth-%x", identity[:16])
	return a
}

// SignedIn reports whether a token is stored. The server may yet refuse it.
func (a *Authorizer) SignedIn() bool {
	g, _ := a.load()
	return g.AccessToken != ""
}

// Token returns the access token to send, refreshed if it is due, or "".
func (a *Authorizer) Token(ctx context.Context) (string, error) {
	// An unreadable store must not stop a server that wants no token. If it
	// does want one, Rejected gives the reason.
	g, _ := a.load()
	now := time.Now()
	if g.RefreshToken == "" || g.RefreshAt.IsZero() || now.Before(g.RefreshAt) {
		return g.AccessToken, nil
	}
	token, err := a.refresh(ctx, g.AccessToken)
	if err != nil && now.Before(g.Expiry) {
		return g.AccessToken, nil
	}
	return token, err
}

// Rejected handles a 401 or 403 to a request that carried usedToken. It returns
// nil if Token now has another one to try. It does not touch the body.
func (a *Authorizer) Rejected(ctx context.Context, usedToken string, resp *http.Response) error {
	c := parseChallenge(resp.Header)
	if resp.StatusCode == http.StatusForbidden && !c.insufficientScope {
		return errors.New("the server answered 403 Forbidden: check that this account or key has access")
	}
	a.mu.Lock()
	a.challenge = &c
	a.mu.Unlock()

	g, err := a.load()
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrSignInNeeded, err)
	case g.AccessToken != "" && g.AccessToken != usedToken:
		return nil
	case c.insufficientScope:
		return a.stepUp(ctx, g, c.scopes)
	case g.RefreshToken == "":
		return ErrSignInNeeded
	case time.Since(a.readNotes().Exhausted).Abs() < exhaustedPause:
		return errExhausted
	}
	token, err := a.refresh(ctx, usedToken)
	if err == nil && token == "" {
		return fmt.Errorf("%w: the last sign-in has expired or was revoked", ErrSignInNeeded)
	}
	return err
}

// Exhausted returns the error for a request that is refused even with the
// fresh token that Rejected got for it.
//
// It also pauses such refreshes in every process. Each one changes the secret
// store, which wakes the servers that wait for a sign-in, which would refresh.
func (a *Authorizer) Exhausted() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return errors.Join(errExhausted, a.updateNotes(ctx, func(n *notes) { n.Exhausted = time.Now() }))
}

// stepUp notes the scopes for the next Login, which may run in another process.
func (a *Authorizer) stepUp(ctx context.Context, g grant, scopes []string) error {
	names := strings.Join(scopes, " ")
	if g.AccessToken != "" && len(union(g.Scopes, scopes)) == len(union(g.Scopes)) {
		return fmt.Errorf(`the server answered 403 insufficient_scope but names no scope that the sign-in lacks (%.200q): check the account's permissions, or set "oauth.scopes"`, names)
	}
	if err := a.updateNotes(ctx, func(n *notes) { n.StepUp = union(n.StepUp, scopes) }); err != nil {
		return err
	}
	return fmt.Errorf("%w: the server asks for more access (%.200q)", ErrSignInNeeded, names)
}
