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
	return "signed in " + g.ID // an early grant has no ID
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

func decodeGrant(text string) (g grant, err error) {
	if err := json.Unmarshal([]byte(text), &g); err != nil {
		return grant{}, fmt.Errorf("the stored sign-in is damaged: %w", err)
	}
	return g, nil
}

// load returns the entry's grant, or an empty one.
func (a *Authorizer) load() (grant, error) {
	if err := a.migrate(); err != nil {
		return grant{}, err
	}
	text, found, err := a.opts.Secrets.Get(a.key)
	if !found {
		return grant{}, err
	}
	return decodeGrant(text)
}

// migrate gives the entry a sign-in that an early release stored under its address alone. That is moved, not copied,
// because an issuer may accept a refresh token only once.
func (a *Authorizer) migrate() error {
	if a.migrated.Load() || a.unattended() {
		return nil
	}
	err := a.opts.Secrets.Rename(context.Background(), a.unnamedKey, a.key)
	a.migrated.Store(err == nil)
	return err
}

func (a *Authorizer) save(ctx context.Context, g grant) error {
	if err := a.opts.Secrets.Set(ctx, a.key, g.encode()); err != nil {
		return fmt.Errorf("cannot store the sign-in: %w", err)
	}
	return nil
}

// lockRefresh is held while a grant's refresh token is in use. A new sign-in has a new lock.
func (a *Authorizer) lockRefresh(ctx context.Context, g grant) (unlock func(), err error) {
	return a.opts.State.Lock(ctx, a.key+"-spending-"+g.ID)
}
