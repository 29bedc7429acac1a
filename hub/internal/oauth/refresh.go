package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"
)

const (
	refreshTimeout = 3 * requestTimeout
	lockTimeout    = 10 * time.Second // for another process's refresh
)

var errRefreshStuck = errors.New("another process is renewing it, and may be suspended: resume or end that one, " +
	"or sign in again")

// refresh returns a grant whose token replaces stale, or has none if it is over.
//
// The work outlives ctx: an issuer that rotates refresh tokens has spent ours
// once it answers, and its answer must be stored.
func (a *Authorizer) refresh(ctx context.Context, stale string) (grant, error) {
	outcome := a.refreshes.DoChan(stale, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
		defer cancel()
		return a.refreshOnce(ctx, stale)
	})
	select {
	case o := <-outcome:
		if isTemporary(o.Err) {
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
	waiting, cancel := context.WithTimeoutCause(ctx, lockTimeout, errRefreshStuck)
	defer cancel()
	unlock, err := a.lockRefresh(waiting, locked)
	if err != nil {
		return grant{}, temporaryError{err}
	}
	g, err := a.load()
	switch {
	case g.AccessToken != stale && g.AccessToken != "", !a.renewable(g):
	case a.unattended():
		g, err = a.clientGrant(ctx, g)
		if err == nil {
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
	reservation, err := a.opts.Secrets.Reserve()
	if err != nil {
		unlock()
		return g, temporaryError{fmt.Errorf("a new token could not be stored: %w", err)}
	}
	spent := g.RefreshToken
	err = a.requestToken(ctx, &g, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {spent}})
	if refused, ok := errors.AsType[*refusal](err); ok {
		if refused.code != "invalid_grant" {
			g.Client = client{}
		}
		g.AccessToken, g.RefreshToken, g.Refusal = "", "", refused.text
	} else if err != nil {
		reservation.End()
		unlock()
		return g, err
	}
	// The user may have signed out, or in again, meanwhile.
	stillOurs := func(text string) bool {
		stored, _ := decodeGrant(text)
		return stored.RefreshToken == spent
	}
	reservation.Replace(a.key, g.encode(), stillOurs, unlock)
	return g, nil
}
