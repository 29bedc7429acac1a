package clients

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"roo-mcp-sidecar/hub/internal/jsonc"

	"github.com/tailscale/hujson"
)

// A subagent has settings that may take tools away from it, most often as the front matter of a Markdown file.

// subagentFolders lists where a client's subagents are, for the user and for those projects.
func subagentFolders(client string, projects []string) (folders []string) {
	hidden := map[string]string{claudeCode: ".claude", opencode: ".opencode", kiloCode: ".kilo"}[client]
	if hidden == "" {
		return nil
	}
	var parents []string
	for _, project := range projects {
		parents = append(parents, filepath.Join(project, hidden))
	}
	if client == claudeCode {
		parents = append(parents, filepath.Dir(claudeSettingsFile()))
	} else if files := userFiles(client); len(files) > 0 {
		parents = append(parents, filepath.Dir(files[len(files)-1]))
	}
	for _, parent := range parents {
		folders = append(folders, filepath.Join(parent, "agents"), filepath.Join(parent, "agent"))
	}
	return folders
}

func isSubagent(path string) bool { return filepath.Ext(path) == ".md" }

func subagentsIn(folder string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, _ fs.DirEntry, _ error) error { // most do not exist
		if isSubagent(path) {
			paths = append(paths, filepath.Join(folder, path))
		}
		return nil
	})
	return paths
}

// parseFrontMatter reads each top-level member by itself, because descriptions are often not valid YAML.
func parseFrontMatter(text []byte) hujson.Value {
	matter, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("---")), []byte("\n---"))
	var members []hujson.ObjectMember
	for _, member := range frontMatterMember.FindAll(matter, -1) {
		parsed, _ := parseYAML(member)
		members = append(members, jsonc.Members(parsed)...)
	}
	return hujson.Value{Value: &hujson.Object{Members: members}}
}

var frontMatterMember = regexp.MustCompile(`(?m)^\w.*(\n+[ \t\r#-].*)*`)

// opencodeSubagents returns those that are part of a settings file.
func opencodeSubagents(root hujson.Value) (subagents []hujson.Value) {
	for _, section := range []string{"agent", "agents"} {
		for _, member := range jsonc.Members(jsonc.Field(root, section)) {
			subagents = append(subagents, member.Value)
		}
	}
	return subagents
}

func (v *verdicts) readSubagents(client, server string, folders []string) {
	for _, folder := range folders {
		for _, path := range subagentsIn(folder) {
			matter, _ := readTree(path)
			v.refuseIfSubagentNames(client, server, matter, path)
		}
	}
}

// refuseIfSubagentNames keeps a server in place, since a subagent's lists would not match the gateway's names.
func (v *verdicts) refuseIfSubagentNames(client, server string, subagent hujson.Value, where string) {
	names := []string{ClaudeName(server) + "_", ClaudeName(server) + "*"}
	if client == claudeCode {
		names = []string{"mcp__" + ClaudeName(server)}
	}
	for _, name := range names {
		for _, field := range []string{"tools", "disallowedTools", "permission", "permissions", "hooks"} {
			v.refuseIfNamed(jsonc.Field(subagent, field), name, where)
		}
	}
}
