package manage

import (
	"context"
	"errors"
	"fmt"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
)

// DetectType asks a remote server which transport it speaks.
func (m *Manager) DetectType(ctx context.Context, ref api.ServerRef) (string, error) {
	server, err := m.Snapshot().Find(ref)
	switch {
	case err != nil:
		return "", err
	case !server.Entry.Remote():
		return "", fmt.Errorf("server %q has no url", server.Name)
	case !server.Entry.Consented:
		return "", fmt.Errorf("server %q is a project's, so its URL is not contacted without your consent", server.Name)
	}
	if err := m.Snapshot().CheckAllowed(server.Entry.Entry); err != nil {
		return "", err
	}
	spec, err := m.Expand(server.Entry)
	if err != nil {
		return "", err
	}
	return spec.DetectType(ctx)
}

// SettleType detects a server's transport and saves it.
func (m *Manager) SettleType(ctx context.Context, ref api.ServerRef) error {
	kind, err := m.DetectType(ctx, ref)
	if err != nil {
		return err
	}
	return m.SaveType(ctx, ref, kind)
}

// SaveType replaces an entry's missing or guessed type.
func (m *Manager) SaveType(ctx context.Context, ref api.ServerRef, kind string) error {
	return m.EditEntry(ctx, ref, func(doc *config.Document) error {
		return errors.Join(doc.Set(ref.Name, "type", kind), doc.Unset(ref.Name, "detectType"))
	})
}
