package manage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/patch"
	"roo-mcp-sidecar/hub/internal/textfile"
	"slices"
)

// recordsOf returns the journal's records of the agents' files. No agent means all.
func (m *Manager) recordsOf(ids []string) (map[string]patch.Record, error) {
	records, err := m.journal().Records()
	maps.DeleteFunc(records, func(_ string, r patch.Record) bool {
		return !slices.ContainsFunc(r.Owners, func(owner string) bool {
			return owner != ourselves && (len(ids) == 0 || slices.Contains(ids, owner))
		})
	})
	return records, err
}

// UndoSetup restores the files of the named agents, or of all, and returns their paths. Once no
// agent is left, it also takes out of our config what setup added. With dryRun it changes nothing.
func (m *Manager) UndoSetup(ctx context.Context, ids []string, dryRun bool) (paths []string, err error) {
	if _, err := chooseAgents(ids); err != nil {
		return nil, err
	}
	unlock, err := m.State.LockBriefly(ctx, setupLock)
	if err != nil {
		return nil, err
	}
	defer unlock()
	defer m.Workspace.Reload()
	all, err := m.journal().Records()
	chosen, _ := m.recordsOf(ids)
	everyAgent, _ := m.recordsOf(nil)
	paths = slices.Sorted(maps.Keys(chosen))
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if _, isAgents := everyAgent[path]; !isAgents && len(chosen) == len(everyAgent) {
			paths = append(paths, path)
		}
	}
	for i, path := range paths {
		// Our own entries stay for as long as an agent may need them.
		if dryRun || err != nil && i >= len(chosen) {
			break
		}
		err = errors.Join(err, m.journal().Undo(ctx, path, all[path]))
	}
	if err != nil || dryRun {
		return paths, err
	}
	return paths, m.withdrawAllowed(ctx, ids)
}

// withdrawAllowed takes out what setup allowed to agents that have left. Their own settings decide again.
func (m *Manager) withdrawAllowed(ctx context.Context, ids []string) error {
	records, err := m.journal().Records()
	edits := fileEdits{}
	for path, record := range records {
		for _, edit := range record.Edits {
			var rule foreign.Rule
			if json.Unmarshal(edit.Value, &rule) == nil && rule.Action == "allow" && slices.Contains(ids, rule.Agent) {
				edit.Remove, edit.Kept = true, true
				edits[path] = append(edits[path], edit)
			}
		}
	}
	return cmp.Or(err, m.editOwn(ctx, edits))
}

// disconnect also gives back the servers that setup took out of the client.
func (m *Manager) disconnect(ctx context.Context, agent clients.Agent, req ConnectRequest) (diff string, err error) {
	records, err := m.recordsOf([]string{agent.ID})
	for _, path := range slices.Sorted(maps.Keys(records)) {
		before, _ := jsonc.ReadText(path)
		after, failure := m.journal().Reverted(path, records[path], before)
		diff, err = diff+diffText(path, before, after), cmp.Or(err, failure)
		if err == nil && !req.DryRun {
			err = m.journal().Undo(ctx, path, records[path])
		}
	}
	if len(records) > 0 && err == nil && !req.DryRun {
		err = m.withdrawAllowed(ctx, []string{agent.ID})
	}
	if len(records) > 0 || err != nil {
		return diff, err
	}
	// The entry was written by hand, or before there was a journal.
	for _, source := range clients.Discover(nil) {
		if source.Client != agent.Name {
			continue
		}
		file, err := agent.Open(source.Path)
		if err != nil {
			continue
		} else if command, _ := file.Command(req.Name); command == nil {
			continue
		}
		remove := []patch.Edit{{Key: file.Key(req.Name), Remove: true}}
		before, after, _, err := preview(file.Path, remove)
		if err == nil && !req.DryRun {
			err = textfile.Rewrite(ctx, m.State, file.Path, func(text []byte) (after []byte, err error) {
				after, _, err = patch.Apply(file.Path, text, remove)
				return after, err
			})
		}
		if err != nil {
			return "", err
		}
		diff += diffText(file.Path, before, after)
	}
	return diff, nil
}
