package hub

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
)

var validSecretName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

func secretKey(name string) string { return "secret/" + name }

// SetSecret stores the value of ${secret:name} and restarts the servers that read it.
func (h *Hub) SetSecret(ctx context.Context, name, value string) error {
	if !validSecretName.MatchString(name) {
		return fmt.Errorf("the secret name %q must be letters, digits, underscores, dots or hyphens", name)
	}
	if err := h.secrets.Set(ctx, secretKey(name), value); err != nil {
		return err
	}
	stored := time.Now()
	for _, server := range h.Snapshot().Servers {
		if server.entry.rereadRules(server.wanted); slices.Contains(server.wanted.SecretNames(), name) && server.State != StateIdle {
			server.entry.restart(stored)
		}
	}
	return nil
}

// DeleteSecret removes a secret. A server that runs with it keeps running.
func (h *Hub) DeleteSecret(ctx context.Context, name string) error {
	// One that cannot be read can still be removed.
	if _, stored, err := h.secrets.Get(secretKey(name)); !stored && err == nil {
		return fmt.Errorf("there is no secret named %q", name)
	}
	return h.secrets.Delete(ctx, secretKey(name))
}

func (h *Hub) askSecret(ctx context.Context, name, server string) error {
	if h.opts.Host.AskSecret == nil {
		return fmt.Errorf("run `roo-mcp-sidecar secret set %s`", name)
	}
	value, err := h.opts.Host.AskSecret(ctx, SecretRequest{Name: name, Server: server})
	if err != nil || value == "" {
		return err
	}
	return h.SetSecret(ctx, name, value)
}

// RequestSecret asks now for the secret that a server lacks, or else for each
// one that it reads, so that a wrong key can be replaced.
func (h *Hub) RequestSecret(ctx context.Context, ref ServerRef) error {
	server, err := h.Snapshot().Find(ref)
	if err != nil {
		return err
	}
	if missing := server.status.MissingSecret; missing != "" {
		return h.askAgainForSecret(ctx, missing, server.Name)
	}
	if !server.ReadsSecret {
		return fmt.Errorf("server %q reads no ${secret:…}", server.Name)
	}
	for _, name := range server.wanted.SecretNames() {
		if err := h.askSecret(ctx, name, server.Name); err != nil {
			return err
		}
	}
	return nil
}

func (h *Hub) readSecret(name string) (string, bool, error) { return h.secrets.Get(secretKey(name)) }

// credentialsChanged applies what another process has stored.
func (h *Hub) credentialsChanged() {
	for _, server := range h.Snapshot().Servers {
		switch server.entry.rereadRules(server.wanted); {
		case server.launch == nil:
		case server.ReadsSecret && server.launch.LaunchChanged():
			server.entry.restart(time.Now())
		case server.State == StateNeedsSecret, server.State == StateNeedsSignIn, server.wanted.Remote() && server.status.Session != 0:
			server.launch.Wake() // a connected one checks that its sign-in still stands
		}
	}
}

// resolve expands a launch, and notes the keys that its server is given.
func (h *Hub) resolve(l *launch) (server.Spec, error) {
	spec, err := h.withSignIn(l.wanted, l.given.addToken)
	l.given.addKeys(spec.Launch.Keys)
	return spec, err
}

// withSignIn expands an entry, and gives a remote one its way to sign in.
func (h *Hub) withSignIn(wanted *workspace.Entry, onToken func(string)) (server.Spec, error) {
	spec, err := h.expand(wanted)
	if err != nil || !wanted.Remote() {
		return spec, err
	}
	client, err := spec.HTTPClient()
	if err != nil {
		return spec, spec.Mask(err)
	}
	spec.Auth = oauth.New(oauth.Options{
		Name: wanted.Ref.Name, URL: spec.Launch.URL, Headers: spec.Launch.Headers, Client: spec.Launch.OAuth,
		Masker: redact.NewMasker(spec.Launch.Secrets), OnToken: onToken, Secrets: h.secrets, State: h.state, HTTP: client,
	})
	return spec, nil
}

// signOutRemoved ends the sign-in of an entry that is gone, unless another has the same one.
func (h *Hub) signOutRemoved(ctx context.Context, removed *workspace.Entry) error {
	authOf := func(wanted *workspace.Entry) *oauth.Authorizer {
		if !wanted.Consented || !wanted.Remote() {
			return nil
		}
		spec, _ := h.withSignIn(wanted, nil) // without its address there is no sign-in to find
		return spec.Auth
	}
	auth := authOf(removed)
	if auth == nil || !auth.SignedIn() || slices.ContainsFunc(h.Snapshot().Servers, func(s *Server) bool {
		other := authOf(s.wanted)
		return other != nil && auth.SharesSignIn(other)
	}) {
		return nil
	}
	return auth.Logout(ctx)
}

// Login signs in to a remote server through the user's browser.
func (h *Hub) Login(ctx context.Context, ref ServerRef) error {
	if h.opts.Host.OpenURL == nil {
		return errors.New("no browser can be opened from here: run `roo-mcp-sidecar login`")
	}
	return h.changeSignIn(ctx, ref, func(ctx context.Context, auth *oauth.Authorizer) error { return auth.Login(ctx, browser{h.opts.Host}) })
}

// Logout forgets a server's tokens.
func (h *Hub) Logout(ctx context.Context, ref ServerRef) error {
	return h.changeSignIn(ctx, ref, func(ctx context.Context, auth *oauth.Authorizer) error { return auth.Logout(ctx) })
}

// changeSignIn also ends the session, which must not outlive the sign-in that opened it.
func (h *Hub) changeSignIn(ctx context.Context, ref ServerRef, change func(context.Context, *oauth.Authorizer) error) error {
	server, err := h.Snapshot().Find(ref)
	switch {
	case err != nil:
		return err
	case server.launch == nil:
		return server.unavailable()
	case !server.wanted.Remote():
		return fmt.Errorf("server %q is a local command, which has no sign-in", server.Name)
	}
	ctx, cancel := h.bind(ctx)
	defer cancel()
	spec, err := h.resolve(server.launch)
	if err == nil {
		err = change(ctx, spec.Auth)
	}
	// Of two attempts that share an outcome, the first to end restarts it.
	now, gone := h.Snapshot().Find(server.ServerRef)
	if err == nil && gone == nil && now.launch == server.launch && now.State != StateIdle {
		server.entry.restart(time.Now())
	}
	return spec.Mask(err)
}

// browser is the host, as the sign-in flow sees it.
type browser struct{ host Host }

func (b browser) Open(ctx context.Context, url string) error { return b.host.OpenURL(ctx, url) }

func (b browser) External(ctx context.Context, url string) (string, error) {
	if b.host.ExternalURL == nil {
		return url, nil
	}
	return b.host.ExternalURL(ctx, url)
}
