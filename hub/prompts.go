package hub

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// prompts are the consent and secret prompts. One subject has at most one open.
type prompts struct {
	open     sync.Map // by subject, a pointer to the function that withdraws its prompt
	declined sync.Map // the versions of entries that the user has said no to
}

// prompt runs ask in place of any open prompt about the subject, and withdraws it when it is no longer needed.
func (h *Hub) prompt(
	ctx context.Context, subject string, needed func(*Snapshot) bool, ask func(context.Context) error,
) error {
	asking, withdraw := h.Bind(ctx)
	defer withdraw()
	earlier, found := h.prompts.open.Swap(subject, &withdraw)
	if found {
		(*earlier.(*context.CancelFunc))()
	}
	defer h.prompts.open.CompareAndDelete(subject, &withdraw)
	go func() {
		h.WaitUntil(asking, func(s *Snapshot) bool { return !needed(s) })
		withdraw()
	}()
	err := ask(asking)
	if err != nil && asking.Err() != nil {
		return ctx.Err()
	}
	return err
}

// promptForNeeds shows each prompt that a snapshot calls for, unless it is among those shown for the previous one.
// Without an answer a server stays as it is, and says what it needs.
func (h *Hub) promptForNeeds(ctx context.Context, s *Snapshot, previous map[string]bool) (shown map[string]bool) {
	shown = map[string]bool{}
	show := func(need string, ask func() error) {
		if !previous[need] && !shown[need] {
			h.workers.Go(func() { _ = ask() })
		}
		shown[need] = true
	}
	shouldAsk := func(e *workspace.Entry) bool {
		_, declined := h.prompts.declined.Load(versionOf(e))
		return !declined && e.Blocked == api.StateNeedsConsent && h.Host.AskConsent != nil && h.Start != StartOnDemand
	}
	for _, entries := range waitingForConsent(s, shouldAsk) {
		versions := ""
		for _, e := range entries {
			versions += versionOf(e)
		}
		show(versions, func() error { return h.askConsent(ctx, entries) })
	}
	for _, server := range s.Servers {
		if server.MissingSecret != "" && h.Host.AskSecret != nil {
			show(server.MissingSecret, func() error { return h.askSecret(ctx, server.MissingSecret, server) })
		}
	}
	return shown
}

// RequestSecret asks now for the secret that a server lacks, or else for each
// one that it reads, so that a wrong key can be replaced.
func (h *Hub) RequestSecret(ctx context.Context, ref api.ServerRef) error {
	server, err := h.Snapshot().Find(ref)
	switch {
	case err != nil:
		return err
	case server.MissingSecret != "":
		return h.askSecret(ctx, server.MissingSecret, server)
	case !server.ReadsSecret:
		return fmt.Errorf("server %q reads no ${secret:…}", server.Name)
	}
	for _, name := range server.Entry.SecretNames() {
		if err := h.askSecret(ctx, name, server); err != nil {
			return err
		}
	}
	return nil
}

func (h *Hub) askSecret(ctx context.Context, name string, server *Server) error {
	if h.Host.AskSecret == nil {
		return api.Error{Message: "It cannot be entered here.", Remedy: api.RemedySecret, Command: "secret set " + name}
	}
	needed := func(s *Snapshot) bool {
		lacksIt := func(other *Server) bool { return other.MissingSecret == name }
		return server.MissingSecret == "" || slices.ContainsFunc(s.Servers, lacksIt)
	}
	return h.prompt(ctx, "secret:"+name, needed, func(ctx context.Context) error {
		value, err := h.Host.AskSecret(ctx, api.SecretRequest{Name: name, Server: server.Name})
		if err != nil || value == "" {
			return err
		}
		return h.SetSecret(ctx, name, value)
	})
}
