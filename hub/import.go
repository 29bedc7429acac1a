package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/config/importer"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/workspace"
)

var ownGateway = regexp.MustCompile(`roo-mcp-sidecar(\.exe)?["']? (.* )?gateway( |$)`)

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
	// Skip says why it cannot be added.
	Skip string `json:"skip,omitempty"`

	found   config.Found
	project string
}

// ImportRequest picks among the results of [Hub.FindImports].
type ImportRequest struct {
	File            string
	IDs             []string
	CopyAlwaysAllow bool
}

// FindImports lists the servers in file, or in the files of the other clients
// on this machine if file is empty. A workspace's servers are bound for its own
// .roo/mcp.json, where they need consent like any other.
func (h *Hub) FindImports(file string) []ImportSource {
	snapshot := h.Snapshot()
	var found []importer.Source
	if file == "" {
		found = importer.Discover(snapshot.Workspace.Folders)
	} else {
		found = []importer.Source{importer.ReadFile(file, snapshot.Workspace.Folders)}
	}
	taken := map[[2]string]string{}
	for _, server := range snapshot.Servers {
		taken[[2]string{server.ConfigPath, server.Name}] = "You have a server of this name already."
	}
	sources := []ImportSource{}
	for _, from := range found {
		source := ImportSource{Client: from.Client, Path: from.Path, Problem: from.Problem, Servers: []ImportServer{}}
		destination := snapshot.GlobalConfigPath
		if from.Workspace != "" {
			destination = workspace.ProjectFile(from.Workspace)
		}
		for _, entry := range from.Servers {
			key := [2]string{destination, entry.Name}
			server := ImportServer{
				ID:   digest.Of(append([]string{from.Path, destination, entry.Name, string(entry.Entry)}, entry.AlwaysAllow...)...),
				Name: entry.Name, Target: entry.Target(), Destination: destination,
				AlwaysAllow: entry.AlwaysAllow, Notes: entry.Notes, Skip: taken[key],
				found: entry, project: from.Workspace,
			}
			if !entry.MissingType {
				server.Skip = cmp.Or(server.Skip, entry.Invalid)
			}
			if ownGateway.MatchString(server.Target) {
				server.Skip = "It is the gateway to these very servers."
			}
			if server.Skip == "" {
				taken[key] = fmt.Sprintf("%s has a server of this name too, which comes first.", from.Client)
			}
			source.Servers = append(source.Servers, server)
		}
		sources = append(sources, source)
	}
	return sources
}

// Import copies the chosen servers and returns their names. It overwrites no
// entry and never writes to the source.
func (h *Hub) Import(ctx context.Context, req ImportRequest) (added []string, err error) {
	missing := setOf(req.IDs)
	var errs []error
	for _, source := range h.FindImports(req.File) {
		chosen := slices.DeleteFunc(source.Servers, func(s ImportServer) bool { return !missing[s.ID] || s.Skip != "" })
		if len(chosen) == 0 {
			continue
		}
		var found []config.Found
		for _, server := range chosen {
			delete(missing, server.ID)
			found = append(found, server.found)
		}
		if err := h.addFound(ctx, chosen[0].Destination, chosen[0].project, found, req.CopyAlwaysAllow); err != nil {
			errs = append(errs, err)
			continue
		}
		for _, server := range chosen {
			added = append(added, server.Name)
		}
	}
	if len(missing) > 0 {
		errs = append(errs, fmt.Errorf("%d of the chosen servers changed or were added since they were shown: look again", len(missing)))
	}
	return added, errors.Join(errs...)
}
