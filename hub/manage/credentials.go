package manage

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/hub/internal/workspace"
)

var validSecretName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

// SetSecret stores the value of ${secret:name} and restarts the servers that read it.
func (m *Manager) SetSecret(ctx context.Context, name, value string) error {
	if !validSecretName.MatchString(name) {
		return fmt.Errorf("the secret name %q must be letters, digits, underscores, dots or hyphens", name)
	}
	if err := m.Secrets.Set(ctx, supervisor.SecretKey(name), value); err != nil {
		return err
	}
	m.CredentialsChanged()
	return nil
}

// SecretNames lists the stored secrets.
func (m *Manager) SecretNames() ([]string, error) { return m.Secrets.Keys(supervisor.SecretKey("")) }

// DeleteSecret removes a secret. A server that runs with it keeps running.
func (m *Manager) DeleteSecret(ctx context.Context, name string) error {
	// One that cannot be read can still be removed.
	if _, stored, err := m.Secrets.Get(supervisor.SecretKey(name)); !stored && err == nil {
		return fmt.Errorf("there is no secret named %q", name)
	}
	return m.Secrets.Delete(ctx, supervisor.SecretKey(name))
}

// signOutRemoved ends the sign-in of an entry that is gone, unless another has the same one.
func (m *Manager) signOutRemoved(ctx context.Context, removed *workspace.Entry) error {
	authOf := func(entry *workspace.Entry) *oauth.Authorizer {
		if !entry.Consented || !entry.Remote() {
			return nil
		}
		spec, _ := m.Expand(entry) // without its address there is no sign-in to find
		return spec.Auth
	}
	auth := authOf(removed)
	if auth == nil || !auth.SignedIn() || slices.ContainsFunc(m.Snapshot().Servers, func(s *Server) bool {
		other := authOf(s.Entry)
		return other != nil && auth.SharesSignIn(other)
	}) {
		return nil
	}
	return auth.Logout(ctx)
}

// Login signs in to a remote server through the user's browser.
func (m *Manager) Login(ctx context.Context, ref api.ServerRef) error {
	if m.Host.OpenURL == nil {
		return errors.New("no browser can be opened from here: run `roo-mcp-sidecar login`")
	}
	return m.changeSignIn(ctx, ref, func(ctx context.Context, auth *oauth.Authorizer) error {
		return auth.Login(ctx, browser{m.Host})
	})
}

// Logout forgets a server's tokens.
func (m *Manager) Logout(ctx context.Context, ref api.ServerRef) error {
	return m.changeSignIn(ctx, ref, func(ctx context.Context, auth *oauth.Authorizer) error { return auth.Logout(ctx) })
}

// changeSignIn also ends the session, which must not outlive the sign-in that opened it.
func (m *Manager) changeSignIn(
	ctx context.Context,
	ref api.ServerRef,
	change func(context.Context, *oauth.Authorizer) error,
) error {
	server, err := m.Snapshot().Find(ref)
	switch {
	case err != nil:
		return err
	case !server.MayRun():
		return server.Unavailable()
	case !server.Entry.Remote():
		return fmt.Errorf("server %q is a local command, which has no sign-in", server.Name)
	}
	ctx, cancel := m.Bind(ctx)
	defer cancel()
	spec, err := m.Expand(server.Entry)
	if err == nil {
		err = change(ctx, spec.Auth)
	}
	// Of two attempts that share an outcome, the first to end restarts it.
	if (err == nil || errors.Is(err, oauth.ErrNotRevoked)) && server.Latest().State != api.StateIdle {
		server.RestartIfUnchanged()
	}
	return spec.Mask(err)
}

// browser is the host, as the sign-in flow sees it.
type browser struct{ host api.Host }

func (b browser) Open(ctx context.Context, url string) error { return b.host.OpenURL(ctx, url) }

func (b browser) External(ctx context.Context, url string) (string, error) {
	if b.host.ExternalURL == nil {
		return url, nil
	}
	return b.host.ExternalURL(ctx, url)
}
