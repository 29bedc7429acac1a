package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// ErrDeclined is returned when the user says no to a consent prompt.
var ErrDeclined = errors.New("consent was not given")

// waitingForConsent returns, by project, the entries and rules that wait for consent.
func waitingForConsent(s *Snapshot, include func(*workspace.Entry) bool) map[string][]*workspace.Entry {
	waiting := map[string][]*workspace.Entry{}
	for _, e := range slices.Concat(s.Entries, s.Reviews) {
		if (e.Blocked == api.StateNeedsConsent || e.Ref.Name == "") && include(e) {
			waiting[e.Ref.ProjectPath] = append(waiting[e.Ref.ProjectPath], e)
		}
	}
	return waiting
}

// versionOf identifies an entry together with all that consent to it would allow.
func versionOf(e *workspace.Entry) string { return e.Path + "\x00" + e.Ref.Name + "\x00" + e.Powers() }

// RequestConsent asks now about an entry that waits for consent, even if it was
// declined before. A ref without a name means every such entry.
func (h *Hub) RequestConsent(ctx context.Context, ref api.ServerRef) error {
	if _, err := h.Snapshot().Find(ref); err != nil && ref.Name != "" {
		return err
	}
	waiting := waitingForConsent(h.Snapshot(), func(e *workspace.Entry) bool {
		named := ref
		named.Name = cmp.Or(ref.Name, e.Ref.Name)
		return named.Matches(e.Ref)
	})
	var errs []error
	for _, project := range slices.Sorted(maps.Keys(waiting)) {
		errs = append(errs, h.askConsent(ctx, waiting[project]))
	}
	return errors.Join(errs...)
}

// askConsent asks about entries of one project, and stores consent to exactly what it showed.
func (h *Hub) askConsent(ctx context.Context, entries []*workspace.Entry) error {
	if h.Host.AskConsent == nil {
		return api.Error{Message: "This needs your consent.", Remedy: api.RemedyConsent, Command: "trust"}
	}
	request := api.ConsentRequest{ProjectPath: entries[0].Ref.ProjectPath}
	for _, e := range entries {
		request.Servers = append(request.Servers, describe(e))
	}
	unchanged := func(s *Snapshot) bool {
		current := map[string]bool{}
		for _, e := range slices.Concat(s.Entries, s.Reviews) {
			current[versionOf(e)] = !e.Consented
		}
		return !slices.ContainsFunc(entries, func(e *workspace.Entry) bool { return !current[versionOf(e)] })
	}
	return h.prompt(ctx, "consent:"+request.ProjectPath, unchanged, func(ctx context.Context) error {
		approved, err := h.Host.AskConsent(ctx, request)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil || !approved:
			for _, e := range entries {
				h.prompts.declined.Store(versionOf(e), true)
			}
			return cmp.Or(err, ErrDeclined)
		}
		// Consent ends the need for the prompt, and with it ctx.
		return h.Workspace.GiveConsent(context.WithoutCancel(ctx), entries)
	})
}

// FixType detects a server's transport and saves it, after asking for consent if the entry is a project's.
func (h *Hub) FixType(ctx context.Context, ref api.ServerRef) error {
	snapshot := h.Snapshot()
	server, err := snapshot.Find(ref)
	if err == nil && !server.Entry.Consented && !snapshot.Window.Untrusted {
		err = h.askConsent(ctx, []*workspace.Entry{server.Entry})
	}
	if err != nil {
		return err
	}
	return h.SettleType(ctx, server.ServerRef)
}
