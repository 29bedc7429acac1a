package clients

import (
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

// CodexOverrides returns, by server, a project's file that has an entry of its name. Codex merges that into the
// user's entry, and refuses to start if the result is incomplete. It looks in folders and in the projects that Codex knows.
func CodexOverrides(folders []string) map[string]string {
	for _, path := range userFiles(codex) {
		root, _ := readTree(path) // the source for that file reports its errors
		for _, project := range jsonc.Members(jsonc.Field(root, "projects")) {
			folders = append(slices.Clip(folders), jsonc.Text(project.Name))
		}
	}
	files := map[string]string{}
	for _, folder := range withoutHome(folders) {
		path := filepath.Join(folder, ".codex", "config.toml")
		root, _ := readTree(path)
		for _, entry := range jsonc.Members(jsonc.Field(root, "mcp_servers")) {
			files[jsonc.Text(entry.Name)] = path
		}
	}
	return files
}
