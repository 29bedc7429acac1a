// Package oauth signs the user in to one remote server and keeps its token fresh.
//
// Requests never open a browser: they fail with ErrSignInNeeded, and only Login
// does. The secret store is the single copy of each token, so every window and
// command sees a refresh or a sign-out at once.
//
// Registration comes from go-sdk. Its AuthorizationCodeHandler is not used,
// because it reveals neither the issuer nor the resource that a stored token
// must be bound to, and its discovery ends at the first odd answer.
//
// The package knows HTTP, but not MCP sessions or how a browser is opened.
package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/secret"
	"roo-mcp-sidecar/hub/internal/store"
)

// ErrSignInNeeded means that nothing but Login will make the server accept us.
var ErrSignInNeeded = errors.New("sign-in needed")

// A SignInError is an ErrSignInNeeded with a reason that the user should read.
type SignInError struct{ Reason string }

func (e *SignInError) Error() string { return ErrSignInNeeded.Error() + ": " + e.Reason }
func (e *SignInError) Unwrap() error { return ErrSignInNeeded }

const exhaustedPause = time.Minute

// Options describes one entry.
type Options struct {
	Name    string
	URL     string
	Headers map[string]string // sent to URL's origin only
	Client  *config.OAuth     // may be nil
	Masker  *redact.Masker    // knows the values that must stay out of the notes
	OnToken func(string)      // is told each token that a connection sends; may be nil
	Secrets *secret.Store
	State   *store.Dir
	HTTP    *http.Client // must add no headers: it also talks to the issuer
}

// Authorizer supplies the tokens for one entry. It is safe for concurrent use.
type Authorizer struct {
	opts       Options
	config     config.OAuth
	http       *http.Client
	key        string // names this entry's grant, locks and notes
	keyHeader  string // a header that holds a key, if the entry has no "oauth"
	unnamedKey string // see migrate

	migrated  atomic.Bool
	refreshes singleflight.Group

	mu        sync.Mutex
	challenge challenge // all that the server has said to this process
}

// New returns an Authorizer. It does no I/O.
func New(o Options) *Authorizer {
	a := &Authorizer{opts: o, config: *cmp.Or(o.Client, &config.OAuth{}), http: issuerClient(o)}
	for _, name := range slices.Sorted(maps.Keys(o.Headers)) {
		isSure := func(key redact.Key) bool { return key.Sure }
		if o.Client == nil && slices.ContainsFunc(redact.InValue(name, o.Headers[name]), isSure) {
			a.keyHeader = name
		}
	}
	// A token is found only by the URL and client that it was issued for.
	address := fmt.Sprintf("%q %q %q", o.URL, a.config.ClientID, a.config.ClientMetadataURL)
	entry := fmt.Sprintf("%s %q", address, o.Name)
	if a.unattended() {
		// Nobody will sign in again to put such a change into effect.
		c := a.config
		entry += fmt.Sprintf(" %q %q %q %t", c.Scopes, c.MetadataURL, c.AuthorizationParams, a.sendsResource())
	}
	a.key, a.unnamedKey = keyOf(entry), keyOf(address)
	return a
}

func keyOf(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("oauth-%x", sum[:16])
}

// unattended reports whether the client's own credentials sign in, with no user.
func (a *Authorizer) unattended() bool { return a.config.Grant == config.GrantClientCredentials }

func (a *Authorizer) sendsResource() bool { return a.config.Resource == nil || *a.config.Resource }

// SignedIn reports whether a token is stored. The server may yet refuse it.
func (a *Authorizer) SignedIn() bool {
	g, _ := a.load()
	return g.AccessToken != ""
}

// SharesSignIn reports whether signing a out would sign other out too.
func (a *Authorizer) SharesSignIn(other *Authorizer) bool { return a.key == other.key }

// current returns the grant whose token is to be sent, refreshed if it is due.
func (a *Authorizer) current(ctx context.Context) (grant, error) {
	// An unreadable store must not stop a server that wants no token. If it
	// does want one, Rejected gives the reason.
	g, _ := a.load()
	now := time.Now()
	due := !g.RefreshAt.IsZero() && !now.Before(g.RefreshAt)
	if !a.renewable(g) || !due && g.AccessToken != "" {
		return g, nil
	}
	renewed, err := a.refresh(ctx, g.AccessToken)
	if err != nil && now.Before(g.Expiry) {
		return g, nil
	}
	return renewed, err
}

func (a *Authorizer) renewable(g grant) bool { return g.RefreshToken != "" || a.unattended() }

// Rejected handles a 401 or 403 to a request that carried usedToken. It returns
// nil if there is another token to try. It does not touch the body.
func (a *Authorizer) Rejected(ctx context.Context, usedToken string, resp *http.Response) error {
	c := parseChallenge(resp.Header)
	if resp.StatusCode == http.StatusForbidden && !c.insufficientScope {
		a.noteChallenge(ctx, challenge{MetadataURL: c.MetadataURL})
		return errors.New("the server answered 403 Forbidden: check that this account or key has access")
	}
	a.noteChallenge(ctx, c)

	g, err := a.load()
	switch {
	case err != nil:
		return &SignInError{err.Error()}
	case g.AccessToken != "" && g.AccessToken != usedToken:
		return nil
	case c.insufficientScope:
		err := a.stepUp(ctx, g, c.Scopes)
		if !a.unattended() || !errors.Is(err, ErrSignInNeeded) {
			return err
		}
	case g.Issuer == "" && a.keyHeader != "":
		return a.keyRefused(ctx)
	case !a.renewable(g):
		return g.signInNeeded()
	}
	if time.Since(a.readNotes().Exhausted).Abs() < exhaustedPause {
		return a.exhausted()
	}
	g, err = a.refresh(ctx, usedToken)
	if err == nil && g.AccessToken == "" {
		return g.signInNeeded()
	}
	return err
}

// keyRefused is the error for a 401 to a request that carried a key. The key may also be for a gateway in front of a
// server that wants a sign-in.
func (a *Authorizer) keyRefused(ctx context.Context) error {
	reason := fmt.Sprintf("the server refused the key in the header %q: check that key", a.keyHeader)
	if s, err := a.discover(ctx); err == nil && !s.guessed {
		return &SignInError{reason + ", or sign in"}
	}
	return errors.New(reason)
}

// Exhausted returns the error for a request that is refused even with the
// fresh token that Rejected got for it.
//
// It also pauses such refreshes in every process. Each one changes the secret
// store, which wakes the servers that wait for a sign-in, which would refresh.
func (a *Authorizer) Exhausted() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return errors.Join(a.exhausted(), a.updateNotes(ctx, func(n *notes) { n.Exhausted = time.Now() }))
}

func (a *Authorizer) exhausted() error {
	const reason = "the server refuses even a renewed token"
	if a.unattended() {
		return errors.New(reason + `: check the client's permissions, and "oauth.scopes"`)
	}
	return &SignInError{reason}
}

// stepUp notes the scopes for the next Login, which may run in another process.
func (a *Authorizer) stepUp(ctx context.Context, g grant, scopes []string) error {
	names := strings.Join(scopes, " ")
	if g.AccessToken != "" && containsAll(g.Scopes, scopes) {
		const problem = "the server answered 403 insufficient_scope but names no scope that the sign-in lacks"
		return fmt.Errorf(`%s (%.200q): check the account's permissions, or set "oauth.scopes"`, problem, names)
	}
	if err := a.updateNotes(ctx, func(n *notes) { n.StepUp = union(n.StepUp, scopes) }); err != nil {
		return err
	}
	return &SignInError{fmt.Sprintf("the server asks for more access (%.200q)", names)}
}
