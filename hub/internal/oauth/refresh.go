package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	refreshLimit = 3 * requestLimit // includes waiting for another process's refresh
	revokeLimit  = 3 * time.Second
)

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
	unlock, err := a.lockCurrent(ctx)
	if err != nil {
		return grant{}, passing{err}
	}
	// Whoever is stopped loses that lock, but may have spent the refresh token. An
	// issuer that saw it again would end the sign-in.
	g, _ := a.load()
	unlockGrant, unlockSpending := unlock, a.state.TryLock(g.key+"-spending-"+g.ID)
	if unlockSpending == nil {
		unlock()
		if g.AccessToken != stale && g.AccessToken != "" {
			return g, nil
		}
		return grant{}, passing{errors.New("another process was stopped while it was renewing it: resume or end that one, or sign in again")}
	}
	unlock = func() { unlockSpending(); unlockGrant() }
	g, err = a.load()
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
	// If this process was stopped meanwhile, others have gone on without it.
	stillOurs := func(text string) bool {
		stored, _ := decodeGrant(g.key, text)
		return stored.RefreshToken == spent || stored.ID == g.ID && stored.Refusal != ""
	}
	readable, release := context.WithCancel(context.Background())
	go func() {
		defer release()
		defer place.Done()
		defer unlock()
		place.Replace(g.key, g.encode(), stillOurs, release)
	}()
	<-readable.Done()
	return g, nil
}

// Logout forgets the sign-in in every process and asks the issuer to revoke it.
func (a *Authorizer) Logout(ctx context.Context) error {
	unlock, err := a.lockCurrent(ctx)
	if err != nil {
		return err
	}
	g, _ := a.load() // an unreadable grant is removed all the same
	if _, shared, unreadable := a.secrets.Get(a.addressKey); g.key == a.key && (shared || unreadable != nil) {
		err = a.save(ctx, grant{key: a.key}) // or else the address's grant would sign it in
	} else {
		err = a.secrets.Delete(ctx, g.key)
	}
	unlock()
	if err != nil {
		return fmt.Errorf("cannot remove the sign-in: %w", err)
	}
	a.revoke(ctx, g)
	return a.updateNotes(ctx, func(n *notes) { n.StepUp, n.Told.Scopes, n.Exhausted = nil, nil, time.Time{} })
}

// revoke follows RFC 7009. Signing out must work offline, so it may fail.
func (a *Authorizer) revoke(ctx context.Context, g grant) {
	if g.AccessToken == "" || !isSecure(g.RevocationURL) {
		return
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
