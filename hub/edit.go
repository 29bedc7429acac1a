package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/workspace"
)

func (h *Hub) editEntry(ctx context.Context, ref ServerRef, change config.Change) error {
	server, err := h.findFresh(ref)
	if err != nil {
		return err
	}
	return h.workspace.Edit(ctx, server.ConfigPath, server.ProjectPath, change)
}

// findFresh also finds an entry that was saved too lately to have been reloaded.
func (h *Hub) findFresh(ref ServerRef) (*Server, error) {
	if server, err := h.Snapshot().Find(ref); err == nil {
		return server, nil
	}
	h.workspace.Reload()
	return h.Snapshot().Find(ref)
}

func (h *Hub) set(ctx context.Context, ref ServerRef, field string, value any) error {
	return h.editEntry(ctx, ref, func(doc *config.Document) error { return doc.Set(ref.Name, field, value) })
}

// SetDisabled stops or starts a server, and saves that.
func (h *Hub) SetDisabled(ctx context.Context, ref ServerRef, disabled bool) error {
	return h.set(ctx, ref, "disabled", disabled)
}

// SetTimeout saves a server's timeout in seconds. The next call obeys it.
func (h *Hub) SetTimeout(ctx context.Context, ref ServerRef, timeout float64) error {
	if timeout < config.MinTimeout || timeout > config.MaxTimeout {
		return fmt.Errorf("the timeout must be %v to %v seconds, not %g", config.MinTimeout, config.MaxTimeout, timeout)
	}
	return h.set(ctx, ref, "timeout", timeout)
}

// SetLazy saves whether a server waits for its first use.
func (h *Hub) SetLazy(ctx context.Context, ref ServerRef, lazy bool) error {
	return h.set(ctx, ref, "lazy", lazy)
}

// SetShared saves whether one process of a local server serves all of the user's callers.
func (h *Hub) SetShared(ctx context.Context, ref ServerRef, shared bool) error {
	return h.set(ctx, ref, "shared", shared)
}

// SetToolEnabled saves whether models are offered a tool.
func (h *Hub) SetToolEnabled(ctx context.Context, ref ServerRef, tool string, enabled bool) error {
	return h.editEntry(ctx, ref, func(doc *config.Document) error { return doc.SetListed(ref.Name, "disabledTools", tool, !enabled) })
}

// SetToolAlwaysAllow saves whether a tool runs unasked, and pins its definition.
func (h *Hub) SetToolAlwaysAllow(ctx context.Context, ref ServerRef, tool string, allow bool) error {
	server, err := h.findFresh(ref)
	if err != nil {
		return err
	}
	return h.allowTool(ctx, server, tool, allow)
}

// allowTool pins the tool as it is in server, which is what the user saw.
func (h *Hub) allowTool(ctx context.Context, server *Server, name string, allow bool) error {
	if tool := server.offer.Tool(name); tool != nil && allow {
		if err := server.entry.pins.Accept(ctx, tool); err != nil {
			return err
		}
	}
	return h.workspace.Edit(ctx, server.ConfigPath, server.ProjectPath, func(doc *config.Document) error {
		entry := workspace.Find(doc.File(), server.Name)
		if !allow && name == allTools {
			return doc.Set(server.Name, "alwaysAllow", []string{})
		}
		if allow || entry == nil || !slices.Contains(entry.Entry.AlwaysAllow, allTools) {
			return doc.SetListed(server.Name, "alwaysAllow", name, allow)
		}
		// "All but one" can only be written out.
		if server.offer == nil {
			return errors.New(`every tool is allowed by "*", and the others are not known until the server has connected`)
		}
		others := slices.DeleteFunc(toolNames(server.Tools), func(other string) bool { return other == name || other == allTools })
		return doc.Set(server.Name, "alwaysAllow", others)
	})
}

// Delete removes an entry and its sign-in. The file as it was is kept in the state folder.
func (h *Hub) Delete(ctx context.Context, ref ServerRef) error {
	server, err := h.findFresh(ref)
	if err != nil {
		return err
	}
	if err := h.editEntry(ctx, server.ServerRef, func(doc *config.Document) error { return doc.Remove(ref.Name) }); err != nil {
		return err
	}
	return errors.Join(server.entry.pins.Forget(), h.signOutRemoved(ctx, server.wanted))
}

// EnsureConfigFile returns the path of a config file, which it creates if it
// is missing. An empty projectPath means the first folder.
func (h *Hub) EnsureConfigFile(ctx context.Context, source, projectPath string) (string, error) {
	path, project, err := h.Snapshot().configFile(source, projectPath)
	if err != nil || config.Load(path).Exists {
		return path, err
	}
	return path, h.workspace.Edit(ctx, path, project, func(*config.Document) error { return nil })
}

func (s *Snapshot) configFile(source, projectPath string) (path, project string, err error) {
	folders := s.Workspace.Folders
	switch {
	case source == "" || source == SourceGlobal:
		return s.GlobalConfigPath, "", nil
	case source != SourceProject:
		return "", "", fmt.Errorf(`unknown source %q: use "global" or "project"`, source)
	case len(folders) == 0:
		return "", "", errors.New("open a folder first: a project's servers are kept in its .roo/mcp.json")
	case projectPath == "":
		projectPath = folders[0]
	case !slices.Contains(folders, projectPath):
		return "", "", fmt.Errorf("%s is not a folder of this workspace", projectPath)
	}
	return workspace.ProjectFile(projectPath), projectPath, nil
}
