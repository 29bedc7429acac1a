package hub

import (
	"context"
	"maps"
	"strings"
	"sync"

	"roo-mcp-sidecar/hub/internal/workspace"
)

// questions are those that the hub puts to the host unasked. Each is withdrawn
// when its need ends.
type questions struct {
	mu sync.Mutex
	// A question stays here once answered, so that it is not put twice.
	consent, secrets map[string]context.CancelFunc
	declined         map[string]bool // versions of entries
}

// keepLocked makes the open questions those that are needed.
func (h *Hub) keepLocked(open *map[string]context.CancelFunc, needed map[string]func(context.Context)) {
	maps.DeleteFunc(*open, func(id string, withdraw context.CancelFunc) bool {
		if needed[id] == nil {
			withdraw()
		}
		return needed[id] == nil
	})
	if *open == nil {
		*open = map[string]context.CancelFunc{}
	}
	for id, ask := range needed {
		if (*open)[id] == nil {
			ctx, withdraw := context.WithCancel(h.ctx)
			(*open)[id] = withdraw
			h.spawn(func() { ask(ctx) })
		}
	}
}

func versionOf(e *workspace.Entry) string { return e.Path + "\x00" + e.Ref.Name + "\x00" + e.Powers() }

func versionsOf(entries []*workspace.Entry) string {
	var versions strings.Builder
	for _, e := range entries {
		versions.WriteString(versionOf(e))
	}
	return versions.String()
}

// askForConsent asks about each project's waiting entries, once for each version of an entry.
func (h *Hub) askForConsent(entries []*workspace.Entry) {
	if h.opts.Host.AskConsent == nil || h.opts.Start == StartOnDemand {
		return
	}
	q := &h.questions
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := map[string][]*workspace.Entry{}
	for _, e := range entries {
		if e.Blocked == workspace.NeedsConsent && !q.declined[versionOf(e)] {
			waiting[e.Path] = append(waiting[e.Path], e)
		}
	}
	needed := map[string]func(context.Context){}
	for _, entries := range waiting {
		needed[versionsOf(entries)] = func(ctx context.Context) {
			if err := h.askConsent(ctx, entries); err != nil && ctx.Err() == nil {
				q.decline(entries)
			}
		}
	}
	h.keepLocked(&q.consent, needed)
}

func (q *questions) decline(entries []*workspace.Entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.declined == nil {
		q.declined = map[string]bool{}
	}
	for _, e := range entries {
		q.declined[versionOf(e)] = true
	}
}

// withdrawConsent makes way for a question that the user has asked for.
func (q *questions) withdrawConsent(entries []*workspace.Entry) {
	q.decline(entries)
	q.mu.Lock()
	defer q.mu.Unlock()
	for id, withdraw := range q.consent {
		if strings.Contains(id, versionOf(entries[0])) {
			withdraw()
		}
	}
}

// askForSecrets asks once for a missing secret, however many servers need it.
func (h *Hub) askForSecrets() {
	if h.opts.Host.AskSecret == nil {
		return
	}
	h.questions.mu.Lock()
	defer h.questions.mu.Unlock()
	needed := map[string]func(context.Context){}
	for _, s := range h.Snapshot().Servers {
		if name := s.status.MissingSecret; name != "" && needed[name] == nil {
			// Without an answer the server stays as it is, and says what it needs.
			needed[name] = func(ctx context.Context) { _ = h.askSecret(ctx, name, s.Name) }
		}
	}
	h.keepLocked(&h.questions.secrets, needed)
}

// askAgainForSecret takes the place of the question that may be waiting, and is withdrawn as that would be.
func (h *Hub) askAgainForSecret(ctx context.Context, name, server string) error {
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	h.questions.mu.Lock()
	if earlier := h.questions.secrets[name]; earlier != nil {
		earlier()
		h.questions.secrets[name] = withdraw
	}
	h.questions.mu.Unlock()
	if err := h.askSecret(asking, name, server); asking.Err() == nil {
		return err
	}
	return ctx.Err()
}
