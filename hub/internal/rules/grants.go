package rules

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/rawjson"
)

// A Grant is a rule that allows one call and its like, and less than the whole tool.
type Grant struct {
	Kind  string // "folder", "workspace" or "host"
	Label string
	Rule  json.RawMessage
}

// Surroundings is what decides the folders that are offered.
type Surroundings struct {
	Workspace string // empty if there is none
	// InProject says that the rule goes into the workspace's own file. Elsewhere
	// ${workspaceFolder} would stand for every workspace.
	InProject bool
	TooWide   func(folder string) bool
}

var (
	pathName  = regexp.MustCompile(`(?i)(path|file|filename|dir|directory|folder|source|destination|dest|src|dst|cwd)s?$`)
	globChars = regexp.MustCompile(`[*?[\\]`)
)

// Grants returns the obvious narrower grants for a call, narrowest first. Each
// holds every path and every URL among the arguments, so that a grant for the
// source of a move does not leave its destination free.
func Grants(tool string, arguments []byte, around Surroundings) (grants []Grant) {
	root := parseValue(arguments)
	var paths, hosts []string // the arguments
	var folder string         // holds all of the paths
	when := map[string]map[string]string{}
	for i, name := range root.names {
		items := root.items[i].items
		if root.items[i].kind != list {
			items = root.items[i : i+1]
		}
		switch {
		case len(items) == 0:
		case items[0].hostOfURL() != "":
			hosts, when[name] = append(hosts, name), map[string]string{"host": items[0].hostOfURL()}
		case items[0].kind == text && pathName.MatchString(name) || looksLikePath(items[0], around.Workspace):
			paths = append(paths, name)
			for _, item := range items {
				if onOtherShare(item.text, around.Workspace) || item.readings()[0].path == "" {
					return nil
				}
				folder = widen(folder, item.readings()[0])
			}
		}
	}

	offer := func(kind, label, folder string) {
		for _, name := range paths {
			when[name] = map[string]string{"under": folder}
		}
		rule := rawjson.MustMarshal(struct {
			Tool   string                       `json:"tool"`
			When   map[string]map[string]string `json:"when"`
			Action Action                       `json:"action"`
		}{globChars.ReplaceAllString(tool, `\$0`), when, Allow})
		if allows(rule, tool, arguments, around.Workspace) {
			grants = append(grants, Grant{kind, label, rule})
		}
	}
	if len(paths) == 0 {
		if len(hosts) > 0 {
			var names []string
			for _, name := range hosts {
				names = append(names, when[name]["host"])
			}
			offer("host", "Always for "+strings.Join(slices.Compact(names), " and "), "")
		}
		return grants
	}
	usable := func(folder string) bool {
		return folder != filepath.Dir(folder) && filepath.IsAbs(folder) && !strings.Contains(folder, "${") && !around.TooWide(folder)
	}
	if !usable(around.Workspace) {
		around.Workspace = ""
	}
	workspace := place{}
	if around.Workspace != "" {
		workspace = locate(around.Workspace)
	}
	written := func(folder string) string {
		if around.InProject && workspace.path != "" && hasFolder(folder, workspace.path) {
			return "${workspaceFolder}" + filepath.ToSlash(folder[len(workspace.path):])
		}
		return folder
	}
	if usable(folder) && folder != workspace.path {
		offer("folder", "Always under "+folder, written(folder))
	}
	if workspace.path != "" {
		offer("workspace", "Always under "+around.Workspace, written(workspace.path))
	}
	return grants
}

// looksLikePath tells "/etc/hosts" from "/* a comment */" by its first part.
func looksLikePath(v *value, workspace string) bool {
	if strings.Contains(v.text, "\n") || onOtherShare(v.text, workspace) {
		return false
	}
	trail := v.readings()[0].trail
	return len(trail) > 0 && trail[0] != nil
}

// widen returns the narrowest folder that holds both folder and p.
func widen(folder string, p place) string {
	if folder == "" {
		if info := p.info(); info != nil && info.IsDir() {
			return p.path
		}
		return filepath.Dir(p.path)
	}
	for !hasFolder(p.path, folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	return folder
}

func allows(rule []byte, tool string, arguments []byte, workspace string) bool {
	parsed, err := Parse(slices.Concat([]byte("["), rule, []byte("]")))
	scope := Scope{Expand: func(string) (string, error) { return workspace, nil }}
	return err == nil && Compile(parsed, scope).Judge(tool, arguments).Action == Allow
}
