package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/share"
	"roo-mcp-sidecar/hub/internal/store"
)

// restartsFile holds, for each server's name, a token that changes with each request to restart it.
const restartsFile = "restarts.json"

type restartRequests struct {
	mu   sync.Mutex
	seen map[string]string
}

// Restart stops a server and starts it again, whatever its state. A shared one is restarted for all its clients.
func (s *Set) Restart(ref api.ServerRef) error {
	before, err := s.Snapshot().Find(ref)
	if err == nil {
		s.Workspace.Reload() // which restarts it already if its entry has just been edited
		before.RestartIfUnchanged()
	}
	return err
}

// RefreshAll rereads the files and restarts every server that may run.
func (s *Set) RefreshAll() {
	before := s.Snapshot()
	s.Workspace.Reload()
	for _, v := range before.Servers {
		v.RestartIfUnchanged()
	}
}

// RestartIfUnchanged restarts the server, unless that has happened since v was taken.
func (v *Server) RestartIfUnchanged() { v.restartIfUnchanged(share.Restart) }

func (v *Server) restartIfUnchanged(release share.Release) {
	sup := v.supervisor
	sup.do(func() {
		if sup.launch == v.launch {
			sup.restart(release)
		}
	})
}

// RestartEverywhere restarts the running servers of that name in every process that uses the state folder.
func (s *Set) RestartEverywhere(ctx context.Context, name string) error {
	err := store.Update(ctx, s.State, restartsFile, func(tokens *map[string]string) error {
		if *tokens == nil {
			*tokens = map[string]string{}
		}
		(*tokens)[name] = rand.Text()
		return nil
	})
	_, stopErr := s.Daemon(s.State).Stop(ctx, share.Selector{Name: name, Restart: true})
	return errors.Join(err, stopErr)
}

func (s *Set) followRestartRequests() {
	s.watcher.Watch([]string{s.State.Path(restartsFile)}, func() {
		requested := s.restarts.takeNew(s.State)
		for _, v := range s.Snapshot().Servers {
			// The daemon has restarted those that it holds.
			if slices.Contains(requested, v.Name) && v.State != api.StateIdle && v.status.Clients == 0 {
				v.restartIfUnchanged(share.Outdated)
			}
		}
	})
	s.restarts.takeNew(s.State)
}

func (r *restartRequests) takeNew(state *store.Dir) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tokens, _ := store.Read[map[string]string](state, restartsFile) // the command reports a file that it cannot read
	for name, token := range tokens {
		if r.seen[name] != token {
			names = append(names, name)
		}
	}
	r.seen = tokens
	return names
}
