package oauth

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

// grant is the outcome of a sign-in, as kept in the secret store. It records
// the issuer's endpoints, so that no later metadata can divert a refresh token.
type grant struct {
	key string // where it is kept

	ID            string `json:"id,omitempty"` // the same through every refresh
	Issuer        string `json:"issuer"`
	Resource      string `json:"resource"`
	TokenURL      string `json:"tokenUrl"`
	RevocationURL string `json:"revocationUrl,omitempty"`
	Client        client `json:"client"`

	Scopes       []string  `json:"scopes,omitempty"`
	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	RefreshAt    time.Time `json:"refreshAt,omitzero"`
	Expiry       time.Time `json:"expiry,omitzero"`
	Refusal      string    `json:"refusal,omitempty"` // what the issuer said when it ended the grant
}

const maxRefreshLead = time.Minute

func (g *grant) accept(t *oauth2.Token) {
	g.AccessToken, g.RefreshToken, g.Refusal = t.AccessToken, t.RefreshToken, ""
	g.Expiry, g.RefreshAt = t.Expiry, time.Time{}
	if !t.Expiry.IsZero() {
		// A fixed lead would make a short-lived token due from the start.
		g.RefreshAt = t.Expiry.Add(-min(time.Until(t.Expiry)/10, maxRefreshLead))
	}
	if scope, _ := t.Extra("scope").(string); scope != "" {
		g.Scopes = strings.Fields(scope)
	}
}

// signIn tells one sign-in from another, and is empty for none.
func (g grant) signIn() string {
	if g.AccessToken == "" {
		return ""
	}
	return g.key + g.ID
}

func (g grant) signInNeeded() error {
	if g.Refusal == "" {
		return ErrSignInNeeded
	}
	return &SignInError{"the last sign-in has expired or was revoked: " + g.Refusal}
}

func (g grant) encode() string {
	text, _ := json.Marshal(g) // fails only for a year past 9999, which oauth2 does not give
	return string(text)
}

func decodeGrant(key, text string) (grant, error) {
	g := grant{key: key}
	if err := json.Unmarshal([]byte(text), &g); err != nil {
		return grant{key: key}, fmt.Errorf("the stored sign-in is damaged: %w", err)
	}
	return g, nil
}

// load returns the entry's own grant, or else its address's, or else an empty
// one. An own grant that has ended still counts: the other may be another account.
func (a *Authorizer) load() (grant, error) {
	for _, key := range []string{a.key, a.addressKey} {
		if text, ok, err := a.secrets.Get(key); err != nil {
			return grant{key: key}, err
		} else if ok {
			return decodeGrant(key, text)
		}
	}
	return grant{key: a.key}, nil
}

// save is called with the grant locked.
func (a *Authorizer) save(ctx context.Context, g grant) error {
	if err := a.secrets.Set(ctx, g.key, g.encode()); err != nil {
		return fmt.Errorf("cannot store the sign-in: %w", err)
	}
	return nil
}

func (a *Authorizer) lock(ctx context.Context, key string) (unlock func(), err error) {
	return a.state.Lock(ctx, key+"-grant")
}

// lockCurrent locks the grant that load finds.
func (a *Authorizer) lockCurrent(ctx context.Context) (unlock func(), err error) {
	for {
		before, _ := a.load()
		if unlock, err = a.lock(ctx, before.key); err != nil {
			return nil, err
		}
		if after, _ := a.load(); after.key == before.key {
			return unlock, nil
		}
		unlock()
	}
}
