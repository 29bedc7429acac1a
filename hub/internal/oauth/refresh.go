package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	refreshLimit = 3 * requestLimit // includes waiting for another process's refresh
	revokeLimit  = 3 * time.Second
)

// refresh returns a token that replaces stale, or "" if the grant is over.
//
// The work outlives ctx: an issuer that rotates refresh tokens has spent ours
// once it answers, and its answer must be stored.
func (a *Authorizer) refresh(ctx context.Context, stale string) (string, error) {
	outcome := a.refreshes.DoChan(stale, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshLimit)
		defer cancel()
		return a.refreshOnce(ctx, stale)
	})
	select {
	case o := <-outcome:
		return o.Val.(string), o.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (a *Authorizer) refreshOnce(ctx context.Context, stale string) (string, error) {
	unlock, err := a.lockGrant(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	g, err := a.load()
	if err != nil || g.AccessToken != stale {
		return g.AccessToken, err
	}

	// oauth2.Config cannot add resource to a refresh; this type lets the grant be replaced.
	request := clientcredentials.Config{
		ClientID: g.Client.ID, ClientSecret: a.secretOf(g.Client), AuthStyle: g.Client.authStyle(), TokenURL: g.TokenURL,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}, "resource": {g.Resource}},
	}
	token, err := request.Token(a.withClient(ctx))
	var refusal *oauth2.RetrieveError
	switch {
	case err == nil:
		g.accept(token)
	case errors.As(err, &refusal) && isFinal(refusal):
		if refusal.ErrorCode != "invalid_grant" {
			g.Client = client{}
		}
		g.AccessToken, g.RefreshToken = "", ""
	default:
		return "", &IssuerError{explainTokenError(err)}
	}
	return g.AccessToken, a.save(ctx, g)
}

// IssuerError is a refresh that failed for now. The sign-in is kept, and the
// request is worth trying again later.
type IssuerError struct{ cause error }

func (e *IssuerError) Error() string { return "cannot renew the sign-in for now: " + e.cause.Error() }
func (e *IssuerError) Unwrap() error { return e.cause }

// Temporary lets a caller recognise the error without importing this package.
func (e *IssuerError) Temporary() bool { return true }

// isFinal tells the issuer's own refusal from an outage, or a proxy's error page.
func isFinal(e *oauth2.RetrieveError) bool {
	status := e.Response.StatusCode
	if status >= 500 || status == http.StatusTooManyRequests || e.ErrorCode == "temporarily_unavailable" || e.ErrorCode == "server_error" {
		return false
	}
	return e.ErrorCode != "" || status == http.StatusBadRequest || status == http.StatusUnauthorized
}

// explainTokenError leaves out the response body, which may echo a credential.
func explainTokenError(err error) error {
	var refusal *oauth2.RetrieveError
	if !errors.As(err, &refusal) {
		return err
	}
	return fmt.Errorf("the issuer answered HTTP %d %.100q", refusal.Response.StatusCode, refusal.ErrorCode)
}

// Logout forgets the sign-in in every process and asks the issuer to revoke it.
func (a *Authorizer) Logout(ctx context.Context) error {
	unlock, err := a.lockGrant(ctx)
	if err != nil {
		return err
	}
	g, _ := a.load() // an unreadable grant is deleted all the same
	err = a.secrets.Delete(ctx, a.key)
	unlock()
	if err != nil {
		return fmt.Errorf("cannot remove the sign-in: %w", err)
	}
	a.revoke(ctx, g)
	return a.updateNotes(ctx, func(n *notes) { n.StepUp = nil })
}

// revoke follows RFC 7009. Signing out must work offline, so it may fail.
func (a *Authorizer) revoke(ctx context.Context, g grant) {
	if g.AccessToken == "" || !isSecure(g.RevocationURL) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, revokeLimit)
	defer cancel()
	form, secret := url.Values{"token": {cmp.Or(g.RefreshToken, g.AccessToken)}}, a.secretOf(g.Client)
	if !g.Client.BasicAuth {
		form.Set("client_id", g.Client.ID)
		if secret != "" {
			form.Set("client_secret", secret)
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if g.Client.BasicAuth {
		req.SetBasicAuth(url.QueryEscape(g.Client.ID), url.QueryEscape(secret))
	}
	if resp, err := a.http.Do(req); err == nil {
		resp.Body.Close()
	}
}
