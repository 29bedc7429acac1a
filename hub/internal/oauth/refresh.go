package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/neterr"
)

const (
	refreshLimit = 3 * requestLimit
	turnLimit    = 10 * time.Second // for another process's refresh
	revokeLimit  = 3 * time.Second
)

var errRefreshStuck = errors.New("another process is renewing it, and may be suspended: resume or end that one, " +
	"or sign in again")

// ErrNotRevoked is wrapped by the error of a Logout that has removed the sign-in here, but not at the issuer.
var ErrNotRevoked = errors.New("you are signed out here, but the token was not revoked")

// refresh returns a grant whose token replaces stale, or has none if it is over.
//
// The work outlives ctx: an issuer that rotates refresh tokens has spent ours
// once it answers, and its answer must be stored.
func (a *Authorizer) refresh(ctx context.Context, stale string) (grant, error) {
	outcome := a.refreshes.DoChan(stale, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshLimit)
		defer cancel()
		return a.refreshOnce(ctx, stale)
	})
	select {
	case o := <-outcome:
		if isPassing(o.Err) {
			return grant{}, fmt.Errorf("cannot renew the sign-in for now: %w", o.Err)
		}
		return o.Val.(grant), o.Err
	case <-ctx.Done():
		return grant{}, ctx.Err()
	}
}

func (a *Authorizer) refreshOnce(ctx context.Context, stale string) (grant, error) {
	// Whoever holds the lock may have spent the refresh token. An issuer that saw it again would end the sign-in.
	locked, _ := a.load()
	waiting, cancel := context.WithTimeoutCause(ctx, turnLimit, errRefreshStuck)
	defer cancel()
	unlock, err := a.lockRefresh(waiting, locked)
	if err != nil {
		return grant{}, passing{err}
	}
	g, err := a.load()
	switch {
	case g.AccessToken != stale && g.AccessToken != "", !a.renewable(g):
	case a.unattended():
		if g, err = a.clientGrant(ctx, g); err == nil {
			err = a.save(ctx, g)
		}
	default:
		return a.rotate(ctx, g, unlock)
	}
	unlock()
	return g, err
}

// rotate spends the refresh token, but only once there is room for its
// successor. It unlocks when that is on disk, which may be after it has
// returned: until then another process would send the spent one.
func (a *Authorizer) rotate(ctx context.Context, g grant, unlock func()) (grant, error) {
	place, err := a.secrets.Reserve()
	if err != nil {
		unlock()
		return g, passing{fmt.Errorf("a new token could not be stored: %w", err)}
	}
	spent := g.RefreshToken
	err = a.requestToken(ctx, &g, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {spent}})
	if refused, ok := errors.AsType[*refusal](err); ok {
		if refused.code != "invalid_grant" {
			g.Client = client{}
		}
		g.AccessToken, g.RefreshToken, g.Refusal = "", "", refused.text
	} else if err != nil {
		place.Done()
		unlock()
		return g, err
	}
	// The user may have signed out, or in again, meanwhile.
	stillOurs := func(text string) bool {
		stored, _ := decodeGrant(text)
		return stored.RefreshToken == spent
	}
	readable, release := context.WithCancel(context.Background())
	go func() {
		defer release()
		defer place.Done()
		defer unlock()
		place.Replace(a.key, g.encode(), stillOurs, release)
	}()
	<-readable.Done()
	return g, nil
}

// Logout forgets the sign-in in every process and asks the issuer to revoke it. See [ErrNotRevoked].
func (a *Authorizer) Logout(ctx context.Context) (err error) {
	// A refresh that is under way changes the token to revoke. A suspended one must not hold up the sign-out.
	g, _ := a.load()
	waiting, cancel := context.WithTimeout(ctx, revokeLimit)
	defer cancel()
	if unlock, err := a.lockRefresh(waiting, g); err == nil {
		defer unlock()
	}
	g, _ = a.load() // an unreadable grant is removed all the same
	if _, found, unreadable := a.secrets.Get(a.unnamedKey); found || unreadable != nil {
		err = a.save(ctx, grant{}) // or else migrate would sign it in, perhaps as another account
	} else {
		err = a.secrets.Delete(ctx, a.key)
	}
	if err != nil {
		return fmt.Errorf("cannot remove the sign-in: %w", err)
	}
	err = a.updateNotes(ctx, (*notes).forgetRefusals)
	if err := a.revoke(ctx, g); err != nil {
		return fmt.Errorf("%w: %w. It works until it expires, unless you revoke it in your account at %.200s",
			ErrNotRevoked, err, g.Issuer)
	}
	return err
}

// revoke follows RFC 7009, if the issuer offers it.
func (a *Authorizer) revoke(ctx context.Context, g grant) error {
	if g.AccessToken == "" || !isSecure(g.RevocationURL) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, revokeLimit)
	defer cancel()
	form, secret := url.Values{"token": {cmp.Or(g.RefreshToken, g.AccessToken)}}, a.secretOf(g.Client)
	proof, _ := a.assertion(g)
	maps.Copy(form, proof)
	if !g.Client.BasicAuth {
		form.Set("client_id", g.Client.ID)
		if secret != "" {
			form.Set("client_secret", secret)
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if g.Client.BasicAuth {
		req.SetBasicAuth(url.QueryEscape(g.Client.ID), url.QueryEscape(secret))
	}
	resp, err := a.http.Do(req)
	if err != nil {
		return neterr.Explain(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return nil
	}
	var answer struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxMetadataBytes)).Decode(&answer) // the status may be all there is
	return errors.New(describeAnswer(resp.StatusCode, answer.Code, answer.Description, secret, form))
}
