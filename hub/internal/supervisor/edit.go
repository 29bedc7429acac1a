package supervisor

import (
	"context"
	"errors"
	"slices"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// FindFresh is [Snapshot.Find] that also finds an entry which was saved a moment ago.
func (s *Set) FindFresh(ref api.ServerRef) (*Server, error) {
	if found, err := s.Snapshot().Find(ref); err == nil {
		return found, nil
	}
	s.Workspace.Reload()
	return s.Snapshot().Find(ref)
}

// EditEntry saves and applies a change to the file that holds an entry.
func (s *Set) EditEntry(ctx context.Context, ref api.ServerRef, change config.Change) error {
	found, err := s.FindFresh(ref)
	if err != nil {
		return err
	}
	return s.Workspace.Edit(ctx, found.Entry.Path, found.ProjectPath, change)
}

// SetField saves the value of one of an entry's keys.
func (s *Set) SetField(ctx context.Context, ref api.ServerRef, field string, value any) error {
	return s.EditEntry(ctx, ref, func(doc *config.Document) error { return doc.Set(ref.Name, field, value) })
}

// AllowTool saves whether a tool runs without approval.
// It pins the tool as it is in server, which is what the user saw.
func (s *Set) AllowTool(ctx context.Context, server *Server, name string, allow bool) error {
	if tool := server.ToolSet.Tool(name); tool != nil && allow {
		// An earlier pin stays, since only a user who has seen the difference may replace it.
		if err := server.Pins.Meet(ctx, []*catalog.Tool{tool}); err != nil {
			return err
		}
	}
	return s.Workspace.Edit(ctx, server.Entry.Path, server.ProjectPath, func(doc *config.Document) error {
		entry := workspace.Find(doc.File(), server.Name)
		if !allow && name == config.EveryTool {
			return doc.Set(server.Name, "alwaysAllow", []string{})
		}
		if allow || entry == nil || !slices.Contains(entry.Entry.AlwaysAllow, config.EveryTool) {
			return doc.SetListed(server.Name, "alwaysAllow", name, allow)
		}
		// "All but one" can only be written out.
		if server.ToolSet == nil {
			return errors.New(`every tool is allowed by "*", ` +
				`and the others are not known until the server has connected`)
		}
		others := slices.DeleteFunc(server.ToolNames(), func(other string) bool {
			return other == name || other == config.EveryTool
		})
		return doc.Set(server.Name, "alwaysAllow", others)
	})
}
