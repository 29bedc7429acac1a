package manage

import (
	"context"
	"errors"
	"fmt"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// SetTimeout saves a server's timeout in seconds. The next call obeys it.
func (m *Manager) SetTimeout(ctx context.Context, ref api.ServerRef, timeout float64) error {
	if timeout < config.MinTimeout || timeout > config.MaxTimeout {
		return fmt.Errorf("the timeout must be %v to %v seconds, not %g", config.MinTimeout, config.MaxTimeout, timeout)
	}
	return m.SetField(ctx, ref, "timeout", timeout)
}

// SetToolEnabled saves whether models are offered a tool.
func (m *Manager) SetToolEnabled(ctx context.Context, ref api.ServerRef, tool string, enabled bool) error {
	return m.EditEntry(ctx, ref, func(doc *config.Document) error {
		err := doc.SetListed(ref.Name, "disabledTools", tool, !enabled)
		if saved := workspace.Find(doc.File(), ref.Name); err == nil && enabled && saved.Entry.EnabledTools != nil {
			err = doc.SetListed(ref.Name, "enabledTools", tool, true)
		}
		return err
	})
}

// SetToolAlwaysAllow saves whether a tool runs without approval, and pins its definition.
func (m *Manager) SetToolAlwaysAllow(ctx context.Context, ref api.ServerRef, tool string, allow bool) error {
	server, err := m.FindFresh(ref)
	if err != nil {
		return err
	}
	return m.AllowTool(ctx, server, tool, allow)
}

// Delete removes an entry and its sign-in. The file as it was is kept in the state folder.
func (m *Manager) Delete(ctx context.Context, ref api.ServerRef) error {
	server, err := m.FindFresh(ref)
	if err != nil {
		return err
	}
	err = m.EditEntry(ctx, server.ServerRef, func(doc *config.Document) error { return doc.Remove(ref.Name) })
	if err != nil {
		return err
	}
	return errors.Join(server.Pins.Forget(), m.signOutRemoved(ctx, server.Entry))
}

// EnsureConfigFile returns the path of a config file, which it creates if it
// is missing. An empty projectPath means the first folder.
func (m *Manager) EnsureConfigFile(ctx context.Context, source, projectPath string) (string, error) {
	path, project, err := m.Workspace.File(source, projectPath)
	if err != nil || config.Load(path).Exists {
		return path, err
	}
	return path, m.Workspace.Edit(ctx, path, project, func(*config.Document) error { return nil })
}

// AcceptDefinition pins a changed tool anew. fingerprint is that of the
// definition that the user was shown.
func (m *Manager) AcceptDefinition(ctx context.Context, ref api.ServerRef, toolName, fingerprint string) error {
	server, err := m.Snapshot().Find(ref)
	if err != nil {
		return err
	}
	tool := server.ToolSet.Tool(toolName)
	if tool == nil || tool.Fingerprint != fingerprint {
		return errors.New("the tool has changed again since it was shown: review it once more")
	}
	return server.Pins.Accept(ctx, tool)
}

// SetShared saves whether the clients of one workspace share a server's process.
func (m *Manager) SetShared(ctx context.Context, ref api.ServerRef, shared bool) error {
	if shared {
		return m.SetField(ctx, ref, "shared", config.SharedInWorkspace)
	}
	return m.SetField(ctx, ref, "shared", config.Private)
}
