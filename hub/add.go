package hub

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// AddRequest is a server as the user typed or pasted it.
type AddRequest struct {
	Text        string // a command line, a URL or JSON
	Name        string // guessed if empty
	Source      string
	ProjectPath string
}

// Add saves the servers in a request, all or none, and returns their names.
// It overwrites no entry and always-allows nothing.
func (h *Hub) Add(ctx context.Context, req AddRequest) ([]string, error) {
	path, project, err := h.Snapshot().configFile(req.Source, req.ProjectPath)
	if err != nil {
		return nil, err
	}
	found, err := config.ParseSnippet(req.Text)
	if err != nil {
		return nil, err
	}
	if name := strings.TrimSpace(req.Name); name != "" && len(found) == 1 {
		found[0].Name = name
	} else if found[0].Guessed {
		found[0].Name = h.Snapshot().freeName(found[0].Name)
	}
	var names []string
	for _, server := range found {
		if server.Invalid != "" && !server.MissingType {
			return nil, fmt.Errorf("%s: %s", server.Name, server.Invalid)
		}
		names = append(names, server.Name)
	}
	if err := h.addFound(ctx, path, project, found, false); err != nil {
		return nil, err
	}
	return names, nil
}

func (s *Snapshot) freeName(wanted string) string {
	name := wanted
	for n := 2; s.byName[name] != nil; n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

// addFound writes new entries, then fills in the type of those that lack one.
func (h *Hub) addFound(ctx context.Context, path, project string, found []config.Found, copyAlwaysAllow bool) error {
	err := h.workspace.Edit(ctx, path, project, func(doc *config.Document) error {
		for _, server := range found {
			if err := doc.Add(server.Name, server.Entry); err != nil {
				return err
			}
			if copyAlwaysAllow && len(server.AlwaysAllow) > 0 {
				if err := doc.Set(server.Name, "alwaysAllow", server.AlwaysAllow); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var errs []error
	for _, server := range found {
		ref := workspace.RefIn(project, server.Name)
		h.logNotes(ref, server, copyAlwaysAllow)
		if server.MissingType {
			errs = append(errs, h.fillType(ctx, ref))
		}
	}
	return errors.Join(errs...)
}

// logNotes tells how a new entry differs from what the user gave.
func (h *Hub) logNotes(ref ServerRef, found config.Found, copiedAlwaysAllow bool) {
	added, err := h.Snapshot().Find(ref)
	if err != nil {
		return
	}
	for _, note := range found.Notes {
		added.entry.note(server.LevelWarn, note)
	}
	if len(found.AlwaysAllow) > 0 && !copiedAlwaysAllow {
		added.entry.note(server.LevelWarn, "Its always-allow list is not copied, so these tools will ask: "+strings.Join(found.AlwaysAllow, ", "))
	}
}

// fillType falls back on the URL's ending where the server cannot be asked: it
// is down, or it is a project's and has no consent yet.
func (h *Hub) fillType(ctx context.Context, ref ServerRef) error {
	server, err := h.Snapshot().Find(ref)
	if err != nil {
		return err
	}
	kind, err := h.DetectType(ctx, ref)
	if err != nil {
		address, _, _ := strings.Cut(server.wanted.URL, "?")
		if kind = config.StreamableHTTP; strings.HasSuffix(strings.TrimRight(address, "/"), "/sse") {
			kind = config.SSE
		}
	}
	return h.set(ctx, ref, "type", kind)
}

// DetectType asks a remote server which transport it speaks.
func (h *Hub) DetectType(ctx context.Context, ref ServerRef) (string, error) {
	server, err := h.Snapshot().Find(ref)
	switch {
	case err != nil:
		return "", err
	case !server.wanted.Remote():
		return "", fmt.Errorf("server %q has no url", server.Name)
	case !server.wanted.Consented:
		return "", fmt.Errorf("server %q is a project's, so its URL is not contacted without your consent", server.Name)
	}
	spec, err := h.expand(server.wanted)
	if err != nil {
		return "", err
	}
	return spec.DetectType(ctx)
}

// FixType detects a server's transport and saves it, after asking for consent
// if the entry is a project's.
func (h *Hub) FixType(ctx context.Context, ref ServerRef) error {
	snapshot := h.Snapshot()
	server, err := snapshot.Find(ref)
	if err != nil {
		return err
	}
	if !server.wanted.Consented && !snapshot.Workspace.Untrusted {
		if err := h.askConsentNow(ctx, []*workspace.Entry{server.wanted}); err != nil {
			return err
		}
	}
	kind, err := h.DetectType(ctx, server.ServerRef)
	if err != nil {
		return err
	}
	return h.set(ctx, server.ServerRef, "type", kind)
}
