package oauth

import (
	"context"
	"errors"
	"slices"
	"time"

	"roo-mcp-sidecar/hub/internal/store"
)

// notes is what processes tell each other about one entry's sign-ins. They are
// kept apart from the secrets, whose changes wake servers that wait for one.
type notes struct {
	Challenge challenge `json:"told,omitzero"`
	StepUp    []string  `json:"stepUp,omitempty"` // scopes that the server has asked for since

	// Attempts are numbered from 1.
	Begun  int    `json:"begun"`
	Ended  int    `json:"ended"`
	Failed bool   `json:"failed,omitempty"` // the one that ended was refused or given up
	Reason string `json:"reason,omitempty"` // why, for the attempts that it replaced

	Exhausted time.Time `json:"exhausted,omitzero"` // when a refresh last failed to help
}

// forgetRefusals drops what the server said of a sign-in that is over.
func (n *notes) forgetRefusals() { n.StepUp, n.Challenge.Scopes, n.Exhausted = nil, nil, time.Time{} }

func (a *Authorizer) notesFile() string { return "sign-in/" + a.key + ".json" }

// readNotes treats unreadable notes as none: at worst the user is asked again.
func (a *Authorizer) readNotes() notes {
	n, _ := store.Read[notes](a.opts.State, a.notesFile())
	return n
}

func (a *Authorizer) updateNotes(ctx context.Context, change func(*notes)) error {
	err := store.Update(ctx, a.opts.State, a.notesFile(), func(n *notes) error {
		change(n)
		return nil
	})
	if errors.Is(err, store.ErrDamaged) {
		var fresh notes
		change(&fresh)
		return store.Write(a.opts.State, a.notesFile(), fresh)
	}
	return err
}

// union keeps the order of first appearance.
func union(lists ...[]string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

func containsAll(list, items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(list, item) })
}
