package oauth

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"roo-mcp-sidecar/hub/internal/store"
)

// grant is the outcome of a sign-in, as kept in the secret store. It records
// the issuer's endpoints, so that no later metadata can divert a refresh token.
type grant struct {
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
}

const maxRefreshLead = time.Minute

func (g *grant) accept(t *oauth2.Token) {
	g.AccessToken, g.RefreshToken = t.AccessToken, t.RefreshToken
	g.Expiry, g.RefreshAt = t.Expiry, time.Time{}
	if !t.Expiry.IsZero() {
		// A fixed lead would make a short-lived token due from the start.
		g.RefreshAt = t.Expiry.Add(-min(time.Until(t.Expiry)/10, maxRefreshLead))
	}
	if scope, _ := t.Extra("scope").(string); scope != "" {
		g.Scopes = strings.Fields(scope)
	}
}

// load returns the zero grant if there is none.
func (a *Authorizer) load() (grant, error) {
	text, ok, err := a.secrets.Get(a.key)
	if !ok {
		return grant{}, err
	}
	var g grant
	if err := json.Unmarshal([]byte(text), &g); err != nil {
		return grant{}, fmt.Errorf("the stored sign-in is damaged: %w", err)
	}
	return g, nil
}

// save is called with the grant locked.
func (a *Authorizer) save(ctx context.Context, g grant) error {
	text, err := json.Marshal(g)
	if err == nil {
		err = a.secrets.Set(ctx, a.key, string(text))
	}
	if err != nil {
		return fmt.Errorf("cannot store the sign-in: %w", err)
	}
	return nil
}

func (a *Authorizer) lockGrant(ctx context.Context) (unlock func(), err error) {
	return a.state.Lock(ctx, a.key+"-grant")
}

// notes is what processes tell each other about sign-ins to one server. They
// are kept apart from the secrets, whose changes wake servers that wait for one.
type notes struct {
	StepUp   []string `json:"stepUp,omitempty"` // scopes that the server has asked for since
	Attempts int      `json:"attempts"`         // sign-ins that ran to an end
	Failed   bool     `json:"failed,omitempty"` // the last one was refused or abandoned

	Exhausted time.Time `json:"exhausted,omitzero"` // when a refresh last failed to help
}

func (a *Authorizer) notesFile() string { return "sign-in/" + a.key + ".json" }

// readNotes treats unreadable notes as none: at worst the user is asked again.
func (a *Authorizer) readNotes() notes {
	n, _ := store.Read[notes](a.state, a.notesFile())
	return n
}

func (a *Authorizer) updateNotes(ctx context.Context, change func(*notes)) error {
	return store.Update(ctx, a.state, a.notesFile(), func(n *notes) error {
		change(n)
		return nil
	})
}

// union keeps the order of first appearance.
func union(lists ...[]string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(scope string) bool {
		repeated := seen[scope]
		seen[scope] = true
		return repeated
	})
}
