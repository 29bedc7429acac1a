package hub

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/transport"
)

const detectTimeout = 10 * time.Second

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
	for n := 2; s.counting[name] != nil; n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

// addFound writes new entries, then fills in the type of those that lack one.
func (h *Hub) addFound(ctx context.Context, path, project string, found []config.Found, copyAlwaysAllow bool) error {
	err := h.editFile(ctx, path, project, func(doc *config.Document) error {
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
		ref := ServerRef{Name: server.Name, Source: sourceOf(project), ProjectPath: project}
		h.logNotes(ref, server, copyAlwaysAllow)
		if server.MissingType {
			errs = append(errs, h.fillType(ctx, ref))
		}
	}
	return errors.Join(errs...)
}

// logNotes tells how a new entry differs from what the user gave.
func (h *Hub) logNotes(ref ServerRef, found config.Found, copiedAlwaysAllow bool) {
	server, err := h.Snapshot().Find(ref)
	if err != nil {
		return
	}
	for _, note := range found.Notes {
		h.record(server.slot, levelWarn, note, false)
	}
	if len(found.AlwaysAllow) > 0 && !copiedAlwaysAllow {
		h.record(server.slot, levelWarn, "Its always-allow list is not copied, so these tools will ask: "+strings.Join(found.AlwaysAllow, ", "), false)
	}
}

func sourceOf(project string) string {
	if project == "" {
		return SourceGlobal
	}
	return SourceProject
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
		address, _, _ := strings.Cut(server.plan.Entry.URL, "?")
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
	case !server.plan.remote():
		return "", fmt.Errorf("server %q has no url", server.Name)
	case !server.plan.consented:
		return "", fmt.Errorf("server %q is a project's, so its URL is not contacted without your consent", server.Name)
	}
	launch, err := h.resolve(server.plan)
	if err != nil {
		return "", err
	}
	client, err := transport.NewHTTPClient(launch, server.plan.proxy)
	if err != nil {
		return "", err
	}
	defer client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	kind, err := transport.Detect(ctx, launch, client)
	if err != nil {
		return "", errors.New(config.NewMasker(launch.Secrets).Mask(err.Error()))
	}
	return kind, nil
}

// FixType detects a server's transport and saves it, after asking for consent
// if the entry is a project's.
func (h *Hub) FixType(ctx context.Context, ref ServerRef) error {
	snapshot := h.Snapshot()
	server, err := snapshot.Find(ref)
	if err != nil {
		return err
	}
	if !server.plan.consented && !snapshot.Workspace.Untrusted {
		if err := h.askConsent(ctx, []*plan{server.plan}); err != nil {
			return err
		}
	}
	kind, err := h.DetectType(ctx, server.ServerRef)
	if err != nil {
		return err
	}
	return h.set(ctx, server.ServerRef, "type", kind)
}
