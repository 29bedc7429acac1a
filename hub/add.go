package hub

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// AddRequest is a server as the user typed or pasted it.
type AddRequest struct {
	Text        string // a command line, a URL or JSON
	Name        string // guessed if empty
	Source      string
	ProjectPath string
	MoveKeys    bool // keep credentials out of a project's file, in the secret store
}

// Add saves the servers in a request, all or none, and returns their names.
// It overwrites no entry and always-allows nothing.
func (h *Hub) Add(ctx context.Context, req AddRequest) ([]string, error) {
	path, project, err := h.Snapshot().configFile(req.Source, req.ProjectPath)
	if err != nil {
		return nil, err
	}
	found, err := foreign.ParseSnippet(req.Text)
	if err != nil {
		return nil, err
	}
	if name := strings.TrimSpace(req.Name); name != "" && len(found) == 1 {
		found[0].Name = name
	} else if found[0].Guessed {
		found[0].Name = freeName(found[0].Name, h.Snapshot().has)
	}
	var names []string
	for _, server := range found {
		if server.Fault() != "" {
			return nil, fmt.Errorf("%s: %s", server.Name, server.Fault())
		}
		names = append(names, server.Name)
	}
	if err := h.addFound(ctx, path, project, found, ImportRequest{MoveKeys: req.MoveKeys}); err != nil {
		return nil, err
	}
	return names, nil
}

func (s *Snapshot) has(name string) bool { return s.byName[name] != nil }

func freeName(wanted string, taken func(string) bool) string {
	name := wanted
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

// addFound writes new entries, then asks those that lack a type for it.
func (h *Hub) addFound(ctx context.Context, path, project string, found []foreign.Found, how ImportRequest) (err error) {
	for i := range found {
		if how.MoveKeys && project != "" {
			if found[i], err = found[i].MoveKeys(h.keyStore(ctx)); err != nil {
				return err
			}
		}
	}
	err = h.workspace.Edit(ctx, path, project, func(doc *config.Document) (err error) {
		for _, server := range found {
			err = errors.Join(err, server.AddTo(doc, how.CopyAlwaysAllow))
		}
		return err
	})
	if err != nil {
		return err
	}
	var detections sync.WaitGroup
	defer detections.Wait()
	for _, server := range found {
		if added, err := h.Snapshot().Find(workspace.RefIn(project, server.Name)); err == nil {
			added.entry.logNotes(server, how.CopyAlwaysAllow)
			if server.MissingType {
				detections.Go(func() { added.entry.settleType(ctx) })
			}
		}
	}
	return nil
}

// logNotes tells how a new entry differs from what the user gave.
func (e *entry) logNotes(found foreign.Found, copiedAlwaysAllow bool) {
	for _, note := range found.Notes {
		e.note(server.LevelWarn, note)
	}
	if len(found.AlwaysAllow) > 0 && !copiedAlwaysAllow {
		e.note(server.LevelWarn, "Its always-allow list is not copied, so these tools will ask: "+strings.Join(found.AlwaysAllow, ", "))
	}
}
