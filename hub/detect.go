package hub

import (
	"context"
	"errors"
	"fmt"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
)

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
	return h.saveType(ctx, server.ServerRef, kind)
}

func (h *Hub) saveType(ctx context.Context, ref ServerRef, kind string) error {
	return h.editEntry(ctx, ref, func(doc *config.Document) error {
		return errors.Join(doc.Set(ref.Name, "type", kind), doc.Unset(ref.Name, "detectType"))
	})
}

// settleType replaces a guessed type with the server's answer, and returns that.
// It is empty if there is no guess, or the server cannot be asked yet.
func (e *entry) settleType(ctx context.Context) string {
	e.detecting.Lock()
	defer e.detecting.Unlock()
	view, err := e.hub.Snapshot().Find(e.ref)
	if err != nil || !view.wanted.DetectType || !view.MayRun() {
		return ""
	}
	kind, err := e.hub.DetectType(ctx, e.ref)
	if err != nil {
		return ""
	}
	if err := e.hub.saveType(ctx, e.ref, kind); err != nil {
		e.note(server.LevelWarn, "Cannot save its type: "+err.Error())
	}
	return kind
}

// resolveAsDetected keeps a first call from meeting a wrong guess.
func (e *entry) resolveAsDetected(l *launch) (server.Spec, error) {
	spec, err := e.hub.resolve(l)
	if kind := e.settleType(e.hub.ctx); kind != "" {
		spec.Launch.Type = kind
	}
	return spec, err
}
