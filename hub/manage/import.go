package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// ImportSource is another client's config file.
type ImportSource struct {
	Client  string         `json:"client"`
	Path    string         `json:"path"`
	Problem string         `json:"problem,omitempty"`
	Servers []ImportServer `json:"servers"`
}

// ImportServer is an entry that could be copied.
type ImportServer struct {
	// ID changes with the entry, so that only what was shown is copied.
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Target      string   `json:"target"`
	Destination string   `json:"destination"`
	AlwaysAllow []string `json:"alwaysAllow,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	// OriginalName is set if a different server has taken the name.
	OriginalName string `json:"originalName,omitempty"`
	// Keys names the fields in which a key would be written to a workspace's file.
	Keys []string `json:"keys,omitempty"`
	// Skip says why it cannot be added.
	Skip string `json:"skip,omitempty"`

	found   *foreign.Found
	project string
}

// ImportRequest picks among the results of [Manager.FindImports].
type ImportRequest struct {
	File            string
	IDs             []string
	CopyAlwaysAllow bool
	KeepKeys        bool // leaves what [ImportServer.Keys] names in the project's file
}

// FindImports lists the servers in file, or in the files of the other clients
// on this machine if file is empty. A workspace's servers are bound for its own
// .roo/mcp.json, where they need consent like any other.
func (m *Manager) FindImports(file string) []ImportSource {
	snapshot := m.Snapshot()
	var found []clients.Source
	if file == "" {
		found = clients.Discover(snapshot.Window.Folders)
	} else {
		found = []clients.Source{clients.ReadFile(file, snapshot.Window.Folders)}
	}
	names := importNames{}
	for _, server := range snapshot.Servers {
		names[[2]string{server.Entry.Path, server.Name}] = &nameHolder{entry: server.Entry.Entry}
	}
	sources := []ImportSource{}
	for _, from := range found {
		source := ImportSource{Client: from.Client, Path: from.Path, Problem: from.Problem, Servers: []ImportServer{}}
		destination := snapshot.GlobalConfigPath
		if from.Private {
			destination = workspace.LocalFile(m.State, from.Workspace)
		} else if from.Workspace != "" {
			destination = workspace.ProjectFile(from.Workspace)
		}
		for _, entry := range from.Servers {
			identity := append([]string{from.Path, destination, entry.Name, string(entry.Entry)}, entry.AlwaysAllow...)
			server := ImportServer{
				ID:          digest.Of(identity...),
				Name:        entry.Name,
				Target:      entry.Target(),
				Destination: destination,
				AlwaysAllow: entry.AlwaysAllow,
				Notes:       entry.Notes,
				Skip:        entry.Problem(),
				found:       &entry,
				project:     from.Workspace,
			}
			if from.Workspace != "" && !from.Private {
				server.Keys = entry.KeyFields()
			}
			if clients.IsGateway(entry) {
				server.Skip = "It is the gateway to these very servers."
			}
			if server.Skip == "" {
				names.assign(&server, from.Client)
			}
			source.Servers = append(source.Servers, server)
		}
		sources = append(sources, source)
	}
	return sources
}

// importNames holds who has each name, by file and name.
type importNames map[[2]string]*nameHolder

type nameHolder struct {
	client string // empty for an entry that the user has here
	entry  config.Entry
	found  *foreign.Found // of another client's
}

// assign gives a server its own name or, if a different server has that, a new one.
func (n importNames) assign(s *ImportServer, client string) {
	entry := s.found.Read()
	suffix := "-" + strings.ToLower(strings.Fields(client)[0])
	for name, count := s.Name, 1; ; count++ {
		switch holder := n[[2]string{s.Destination, name}]; {
		case holder == nil:
			n[[2]string{s.Destination, name}] = &nameHolder{client, entry, s.found}
			if name != s.Name {
				s.OriginalName, s.Name, s.found.Name = s.Name, name, name
			}
			return
		case sameServer(holder.entry, entry), holder.client == "" && restricts(holder.entry, entry):
			s.Skip = fmt.Sprintf("It is the same as %s.", name)
			if holder.client != "" {
				s.Skip = fmt.Sprintf("It is the same as %s of %s.", name, holder.client)
				// The one that is added keeps the restrictions of both.
				holder.found.Denied = slices.Concat(holder.found.Denied, s.found.Denied, entry.DisabledTools)
				holder.found.Asked = slices.Concat(holder.found.Asked, s.found.Asked)
			}
			return
		}
		name = s.Name + suffix
		if count > 1 {
			name += fmt.Sprint("-", count)
		}
	}
}

// Import copies the chosen servers and returns their names. It overwrites no
// entry and never writes to the source.
func (m *Manager) Import(ctx context.Context, req ImportRequest) (added []string, err error) {
	missing := map[string]bool{}
	for _, id := range req.IDs {
		missing[id] = true
	}
	var errs []error
	for _, source := range m.FindImports(req.File) {
		chosen := slices.DeleteFunc(source.Servers, func(s ImportServer) bool { return !missing[s.ID] || s.Skip != "" })
		if len(chosen) == 0 {
			continue
		}
		var found []foreign.Found
		for _, server := range chosen {
			delete(missing, server.ID)
			found = append(found, *server.found)
		}
		if err := m.addFound(ctx, chosen[0].Destination, chosen[0].project, found, req); err != nil {
			errs = append(errs, err)
			continue
		}
		for _, server := range chosen {
			added = append(added, server.Name)
		}
	}
	if len(missing) > 0 {
		errs = append(errs, fmt.Errorf("%d of the chosen servers have changed since they were shown: look again",
			len(missing)))
	}
	return added, errors.Join(errs...)
}

// keyStore replaces no secret, since another workspace's entry may read it.
func (m *Manager) keyStore(ctx context.Context) config.KeyStore {
	return func(suggested, value string) (string, error) {
		name := freeName(suggested, func(name string) bool {
			stored, found, _ := m.Secrets.Get(supervisor.SecretKey(name))
			return found && stored != value
		})
		return name, m.Secrets.Set(ctx, supervisor.SecretKey(name), value)
	}
}

// InWorkspace makes absolute a path that a person typed in a view. A relative one starts from the workspace.
func (m *Manager) InWorkspace(path string) string {
	if path == "" {
		return ""
	}
	return config.UserPath(path, cmp.Or(m.Snapshot().Window.Folders...))
}
