package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

var validSecretName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

func secretKey(name string) string { return "secret/" + name }

func (p *plan) secretNames() (names []string) {
	for _, ref := range p.Entry.References() {
		if ref.Kind == "secret" && !slices.Contains(names, ref.Name) {
			names = append(names, ref.Name)
		}
	}
	return names
}

// SetSecret stores the value of ${secret:name} and restarts the servers that read it.
func (h *Hub) SetSecret(ctx context.Context, name, value string) error {
	if !validSecretName.MatchString(name) {
		return fmt.Errorf("the secret name %q must be letters, digits, underscores, dots or hyphens", name)
	}
	if err := h.secrets.Set(ctx, secretKey(name), value); err != nil {
		return err
	}
	for _, server := range h.Snapshot().Servers {
		if slices.Contains(server.plan.secretNames(), name) && server.State != StateIdle {
			h.restart(server.slot)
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

// promptForSecret asks once per process, however many servers need the secret.
func (h *Hub) promptForSecret(name, server string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.opts.Host.AskSecret != nil && !h.askedSecrets[name] {
		h.askedSecrets[name] = true
		// Without an answer the server stays as it is, and says what it needs.
		h.spawnLocked(func() { _ = h.askSecret(h.ctx, name, server) })
	}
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
	if missing := server.status.missingSecret; missing != "" {
		return h.askSecret(ctx, missing, server.Name)
	}
	if !server.ReadsSecret {
		return fmt.Errorf("server %q reads no ${secret:…}", server.Name)
	}
	for _, name := range server.plan.secretNames() {
		if err := h.askSecret(ctx, name, server.Name); err != nil {
			return err
		}
	}
	return nil
}

// credentialsChanged lets waiting servers try what another process has stored.
func (h *Hub) credentialsChanged() {
	for _, server := range h.Snapshot().Servers {
		if server.State == StateNeedsSecret || server.State == StateNeedsSignIn {
			signal(server.run.wake)
		}
	}
}

// authorizer is kept across attempts, since it knows what the server last asked for.
func (s *supervisor) authorizer(launch config.Launch, client *http.Client) *oauth.Authorizer {
	s.authMu.Lock()
	defer s.authMu.Unlock()
	if s.auth == nil {
		s.auth = oauth.New(oauth.Options{URL: launch.URL, Client: launch.OAuth, Secrets: s.hub.secrets, State: s.hub.state, HTTP: client})
	}
	return s.auth
}

func (s *supervisor) signedIn() bool {
	s.authMu.Lock()
	auth := s.auth
	s.authMu.Unlock()
	return auth != nil && auth.SignedIn()
}

func (s *supervisor) signInAdvice() string {
	return fmt.Sprintf("The server asks you to sign in. Use Sign in in the MCP view, or run `roo-mcp-sidecar login %s`.", s.slot.ref.Name)
}

// demandSignIn keeps the session: the server may want more scope for one tool only.
func (s *supervisor) demandSignIn(session *transport.Session) error {
	s.update(func(st *status) {
		if st.session == session {
			st.state, st.advice = StateNeedsSignIn, s.signInAdvice()
		}
	})
	return errors.New(s.signInAdvice())
}

// Login signs in to a remote server through the user's browser.
func (h *Hub) Login(ctx context.Context, ref ServerRef) error {
	if h.opts.Host.OpenURL == nil {
		return errors.New("no browser can be opened from here: run `roo-mcp-sidecar login`")
	}
	return h.withAuthorizer(ctx, ref, func(ctx context.Context, run *supervisor, auth *oauth.Authorizer) error {
		if err := auth.Login(ctx, browser{h.opts.Host}); err != nil {
			return err
		}
		run.update(func(st *status) {
			st.signedIn = true
			if st.session != nil {
				st.state, st.advice = StateConnected, ""
				run.listChanges.Add(1) // more scope may show more tools
				signal(run.relist)
			} else if st.state == StateNeedsSignIn {
				st.state, st.advice, st.firstAttempt = StateConnecting, "", true
			}
		})
		if signal(run.wake); run.view().status.state == StateFailed {
			h.restart(run.slot)
		}
		return nil
	})
}

// Logout forgets a server's tokens and ends the session that they opened.
func (h *Hub) Logout(ctx context.Context, ref ServerRef) error {
	return h.withAuthorizer(ctx, ref, func(ctx context.Context, run *supervisor, auth *oauth.Authorizer) error {
		if err := auth.Logout(ctx); err != nil {
			return err
		}
		if run.view().status.state != StateIdle {
			h.restart(run.slot)
		}
		return nil
	})
}

func (h *Hub) withAuthorizer(ctx context.Context, ref ServerRef, act func(context.Context, *supervisor, *oauth.Authorizer) error) error {
	server, err := h.Snapshot().Find(ref)
	switch {
	case err != nil:
		return err
	case server.run == nil:
		return server.unavailable()
	case !server.plan.remote():
		return fmt.Errorf("server %q is a local command, which has no sign-in", server.Name)
	}
	ctx, cancel := h.bind(ctx)
	defer cancel()
	run := server.run
	opts, err := run.transportOptions()
	if err == nil {
		err = act(ctx, run, run.authorizer(opts.Launch, opts.HTTP))
	}
	if err != nil {
		return errors.New(run.mask(err.Error()))
	}
	return nil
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
