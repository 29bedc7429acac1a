package clients

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

// claudeProject is what Claude Code keeps about a folder in the user's own file.
// It files that under the root of the folder's repository.
func claudeProject(root hujson.Value, folder string) hujson.Value {
	for _, name := range []string{folder, repositoryRoot(folder)} {
		for _, project := range jsonc.Members(jsonc.Field(root, "projects")) {
			key := filepath.FromSlash(jsonc.Text(project.Name))
			// Only a likely key is looked up on disk, as another may be on a share that hangs.
			if key == name || strings.EqualFold(filepath.Base(key), filepath.Base(name)) && sameFolder(key, name) {
				return project.Value
			}
		}
	}
	return hujson.Value{}
}

func repositoryRoot(folder string) string {
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return folder
}

// readClaudeProjects reads the servers that the user's own file has for each workspace.
func (s Source) readClaudeProjects(root hujson.Value, workspaces []string) (sources []Source) {
	for _, s.Workspace = range workspaces {
		source := s.read(claudeProject(root, s.Workspace), nil, workspaces)
		for i := range source.Servers {
			found := &source.Servers[i]
			found.Notes = append(found.Notes, "It was private to you; check it for keys before you commit .roo/mcp.json.")
		}
		sources = append(sources, source)
	}
	return sources
}

// switchedOffInClaude lists the servers that Claude Code does not run in these folders.
func switchedOffInClaude(folders []string) (names []string) {
	var root hujson.Value
	if own := userFiles(claudeCode); len(own) > 0 && len(folders) > 0 {
		root, _ = readTree(own[0]) // the source for that file reports its faults
	}
	for _, folder := range folders {
		shared, _ := readTree(filepath.Join(folder, ".claude", "settings.json"))
		local, _ := readTree(filepath.Join(folder, ".claude", "settings.local.json"))
		for _, settings := range []hujson.Value{claudeProject(root, folder), shared, local} {
			names = slices.Concat(names, jsonc.Texts(jsonc.Field(settings, "disabledMcpServers")), jsonc.Texts(jsonc.Field(settings, "disabledMcpjsonServers")))
		}
	}
	return names
}
