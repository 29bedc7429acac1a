// Package clients finds the servers that other MCP clients on this machine are
// set up with, and writes the gateway into their files. It decides nothing about
// what is copied, and knows nothing of consent beyond which workspace a file
// belongs to.
package clients

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
)

// Source is a list of servers in another client's file.
type Source struct {
	Client    string
	Path      string
	Workspace string   // the folder whose servers these are; empty for the user's own
	Private   bool     // they are for one workspace, but in the user's own file
	Section   []string // where they are in the file, if that is not the usual place
	Servers   []foreign.Found
	Written   []json.RawMessage // each of them as it is in the file
	Problem   string            // why the file cannot be read
}

// Discover returns the known files that list servers or cannot be read: those of
// the workspaces first, then the user's.
func Discover(workspaces []string) []Source { return discover(workspaces, workspaces) }

// DiscoverApart is [Discover] without the workspaces' restrictions on the user's own servers. See [ClaudeProjectRules].
func DiscoverApart(workspaces []string) []Source { return discover(workspaces, nil) }

func discover(workspaces, restricting []string) (sources []Source) {
	workspaces = withoutHome(workspaces)
	seen := map[string]bool{}
	for _, place := range slices.Concat(workspacePlaces(workspaces), userPlaces()) {
		if seen[place.Path] {
			continue
		}
		seen[place.Path] = true
		root, err := readTree(place.Path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		sources = append(sources, place.read(root, err, withoutHome(restricting)))
		if place.Client == claudeCode && place.Workspace == "" {
			sources = append(sources, place.readClaudeProjects(root, workspaces)...)
		}
	}
	return slices.DeleteFunc(sources, func(s Source) bool { return len(s.Servers) == 0 && s.Problem == "" })
}

// ReadFile reads a file in any of the clients' formats. One that lies in a
// workspace is that workspace's, whatever it is called.
func ReadFile(path string, workspaces []string) Source {
	path = config.UserPath(path, "")
	workspaces = withoutHome(workspaces)
	source := Source{Client: clientByName(path), Path: path, Workspace: workspaceOf(path, workspaces)}
	known := slices.Concat(workspacePlaces(workspaces), userPlaces())
	if i := slices.IndexFunc(known, func(place Source) bool { return place.Path == path }); i >= 0 {
		source = known[i]
	}
	root, err := readTree(path)
	source = source.read(foreign.Sectioned(root), err, workspaces)
	switch {
	case len(source.Servers) > 0 || source.Problem != "":
	case has(root, "projects") && source.Client == claudeCode:
		source.Problem = "it has no servers for all projects: to get one project's, import without a file in that project's folder"
	default:
		source.Problem = `it lists no servers under "mcpServers" or "servers"`
	}
	return source
}

func (s Source) read(root hujson.Value, err error, workspaces []string) Source {
	var entries []hujson.ObjectMember
	if err == nil {
		entries, err = foreign.Entries(root)
	}
	if err != nil {
		s.Problem = err.Error()
	}
	client, folders := s.Client, workspaces
	if client == unknown {
		client = clientByShape(root, entries)
	}
	if s.Workspace != "" {
		folders = []string{s.Workspace}
	}
	claudeFile := sync.OnceValue(readClaudeFile)
	for _, entry := range entries {
		written := entry.Value.Clone()
		written.Minimize()
		t := translation{
			client: client, name: jsonc.Text(entry.Name), root: root, entry: entry.Value,
			path: s.Path, folders: folders, private: s.Private, claudeFile: claudeFile,
		}
		s.Servers, s.Written = append(s.Servers, t.run()), append(s.Written, written.Pack())
	}
	return s
}

// withoutHome drops the home folder and those above it. A terminal opens there,
// and the files in it are the user's own, not a project's.
func withoutHome(workspaces []string) []string {
	home, _ := os.UserHomeDir()
	return slices.DeleteFunc(slices.Clone(workspaces), func(folder string) bool {
		return home != "" && workspaceOf(filepath.Join(home, "any"), []string{folder}) != ""
	})
}

// workspaceOf returns the innermost workspace that holds path or, if path is a
// link from outside, its target.
func workspaceOf(path string, workspaces []string) string {
	target, _ := filepath.EvalSymlinks(path)
	for _, file := range []string{path, target} {
		for folder := filepath.Dir(file); file != "" && folder != file; file, folder = folder, filepath.Dir(folder) {
			isFolder := func(workspace string) bool { return sameFolder(workspace, folder) }
			if i := slices.IndexFunc(workspaces, isFolder); i >= 0 {
				return workspaces[i]
			}
		}
	}
	return ""
}

// sameFolder asks the system, since links and letter case give a folder many names.
func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
