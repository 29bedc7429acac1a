package hub

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/pool"
	"roo-mcp-sidecar/hub/internal/server"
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
		if slices.Contains(server.wanted.SecretNames(), name) && server.State != StateIdle {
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

// credentialsChanged applies what another process has stored.
func (h *Hub) credentialsChanged() {
	for _, server := range h.Snapshot().Servers {
		switch {
		case server.State == StateNeedsSecret || server.State == StateNeedsSignIn:
			server.launch.Wake()
		case server.ReadsSecret && server.launch != nil && server.launch.LaunchChanged():
			server.entry.restart(time.Now())
		}
	}
}

// resolve expands a launch, and gives a remote one its way to sign in.
func (h *Hub) resolve(l *launch) (server.Spec, error) {
	spec, err := h.expand(l.wanted)
	if err != nil || !l.wanted.Remote() {
		return spec, err
	}
	l.authMu.Lock()
	defer l.authMu.Unlock()
	if l.auth == nil {
		client, err := spec.HTTPClient()
		if err != nil {
			return spec, spec.Mask(err)
		}
		l.auth = oauth.New(oauth.Options{URL: spec.Launch.URL, Client: spec.Launch.OAuth, Secrets: h.secrets, State: h.state, HTTP: client})
	}
	spec.Auth = l.auth
	return spec, nil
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
	if status, _ := server.launch.Status(); err == nil && status.State != pool.Idle {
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
