package manage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt/rawjson"
)

// AddRequest is a server as the user typed or pasted it.
type AddRequest struct {
	Text        string // a command line, a URL or JSON
	Name        string // guessed if empty
	Source      string
	ProjectPath string
	KeepKeys    bool // writes keys into a project's file, and not into the secret store
}

// Add saves the servers in a request, all or none, and returns their names.
// It overwrites no entry and always-allows nothing.
func (m *Manager) Add(ctx context.Context, req AddRequest) ([]string, error) {
	path, project, err := m.Workspace.File(req.Source, req.ProjectPath)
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
		found[0].Name = freeName(found[0].Name, isTaken(m.Snapshot()))
	}
	var names []string
	for _, server := range found {
		if server.Problem() != "" {
			return nil, fmt.Errorf("%s: %s", server.Name, server.Problem())
		}
		names = append(names, server.Name)
	}
	if err := m.addFound(ctx, path, project, found, ImportRequest{KeepKeys: req.KeepKeys}); err != nil {
		return nil, err
	}
	return names, nil
}

func isTaken(s *Snapshot) func(name string) bool {
	return func(name string) bool { return s.Named(name) != nil }
}

func freeName(suggested string, taken func(string) bool) string {
	name := suggested
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", suggested, n)
	}
	return name
}

// addFound writes new entries, then asks those that lack a type for it.
func (m *Manager) addFound(ctx context.Context, path, project string, found []foreign.Found, how ImportRequest) error {
	if !how.KeepKeys && path == workspace.ProjectFile(project) {
		for i := range found {
			if err := found[i].MoveKeys(m.keyStore(ctx)); err != nil {
				return err
			}
		}
	}
	err := m.Workspace.Edit(ctx, path, project, func(doc *config.Document) (err error) {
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
		added := m.entryIn(path, server.Name)
		if added == nil {
			continue
		}
		logNotes(added, server, how.CopyAlwaysAllow)
		if server.MissingType && added.MayRun() {
			// A server that is down now is asked when it starts.
			detections.Go(func() { _ = m.SettleType(ctx, added.ServerRef) })
		}
	}
	return nil
}

// logNotes tells how a new entry differs from what the user gave.
func logNotes(added *Server, found foreign.Found, copiedAlwaysAllow bool) {
	for _, note := range found.Notes {
		added.Note(note)
	}
	if len(found.AlwaysAllow) > 0 && !copiedAlwaysAllow {
		tools := strings.Join(found.AlwaysAllow, ", ")
		added.Note("Its always-allow list is not copied, so these tools will ask: " + tools)
	}
}

// entryIn returns a file's entry of that name, or nil.
func (m *Manager) entryIn(path, name string) *Server {
	for _, server := range m.Snapshot().Servers {
		if server.Entry.Path == path && server.Name == name {
			return server
		}
	}
	return nil
}

// AdhocServer is the name of the server that [Adhoc] gives.
const AdhocServer = "adhoc"

// Adhoc turns a command line or a URL into the value of Options.Inline.
func Adhoc(text string) (json.RawMessage, error) {
	found, err := foreign.ParseSnippet(text)
	switch {
	case err != nil:
		return nil, err
	case len(found) > 1:
		return nil, errors.New("give one server")
	case found[0].Problem() != "":
		return nil, errors.New(found[0].Problem())
	}
	return rawjson.MustMarshal(map[string]json.RawMessage{AdhocServer: found[0].Tree(nil).Pack()}), nil
}
