package rules

import (
	"encoding/json"
	"maps"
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

// These names only choose what is offered. What a grant allows is all in its label.
var (
	pathName = regexp.MustCompile(
		`(?i)^(from|to)$|(path|file|filename|dir|directory|folder|source|destination|dest|src|dst|cwd)s?$`)
	contentName = regexp.MustCompile(`(?i)^(contents?|edits)$`)
)

var globChars = regexp.MustCompile(`[*?[\\]`)

// Escape returns the pattern that matches only name.
func Escape(name string) string { return globChars.ReplaceAllString(name, `\$0`) }

// A draft is a call's arguments, sorted by what a grant would do with each.
type draft struct {
	paths  []string          // must be under the folder
	folder string            // the narrowest that holds all of the paths
	hosts  map[string]string // must keep their host
	free   []string          // may have any value, which the label says
}

// draftOf fails for a call with other text, such as a command, which may reach
// far beyond any folder or host.
func draftOf(root *value, workspace string) (d draft, ok bool) {
	d.hosts = map[string]string{}
	for i, name := range root.names {
		v := root.items[i]
		items := v.items
		if v.kind != list {
			items = []*value{v}
		}
		switch {
		case v.kind == number || v.kind == boolean || contentName.MatchString(name):
			d.free = append(d.free, name)
		case len(items) > 0 && items[0].hostOfURL() != "":
			d.hosts[name] = items[0].hostOfURL()
		case pathName.MatchString(name):
			d.paths = append(d.paths, name)
			for _, item := range items {
				if onOtherShare(item.text, workspace) || item.readings()[0].path == "" {
					return d, false
				}
				d.folder = widen(d.folder, item.readings()[0])
			}
		default:
			return d, false
		}
	}
	return d, len(d.paths)+len(d.hosts) > 0
}

func (d draft) label(folder string) string {
	var limits []string
	if folder != "" {
		limits = append(limits, "under "+folder)
	}
	for _, host := range slices.Compact(slices.Sorted(maps.Values(d.hosts))) {
		limits = append(limits, "for "+host)
	}
	label := "Always " + strings.Join(limits, " and ")
	if len(d.free) > 0 {
		label += ", with any " + strings.Join(d.free, " and ")
	}
	return label
}

func (d draft) rule(tool, folder string, names []string) json.RawMessage {
	when := map[string]map[string]string{}
	for _, name := range d.paths {
		when[name] = map[string]string{"under": folder}
	}
	for name, host := range d.hosts {
		when[name] = map[string]string{"host": host}
	}
	return rawjson.MustMarshal(struct {
		Tool   string                       `json:"tool"`
		When   map[string]map[string]string `json:"when"`
		Only   []string                     `json:"only"`
		Action Action                       `json:"action"`
	}{Escape(tool), when, names, Allow})
}

// Grants returns the obvious narrower grants for a call, narrowest first. Each
// tests every path and URL of the call, and admits no argument that it lacks.
func Grants(tool string, arguments []byte, around Surroundings) (grants []Grant) {
	root := parseValue(arguments)
	d, ok := draftOf(root, around.Workspace)
	if !ok {
		return nil
	}
	usable := func(folder string) bool {
		return folder != filepath.Dir(folder) && filepath.IsAbs(folder) && !strings.Contains(folder, "${") &&
			!around.TooWide(folder)
	}
	workspace := ""
	if usable(around.Workspace) {
		workspace = locate(around.Workspace).path
	}
	add := func(kind, shown, folder string) {
		if around.InProject && workspace != "" && hasFolder(folder, workspace) {
			folder = "${workspaceFolder}" + filepath.ToSlash(folder[len(workspace):])
		}
		rule := d.rule(tool, folder, root.names)
		if allows(rule, tool, arguments, around.Workspace) {
			grants = append(grants, Grant{kind, d.label(shown), rule})
		}
	}
	if len(d.paths) == 0 {
		add("host", "", "")
		return grants
	}
	if usable(d.folder) && d.folder != workspace {
		add("folder", d.folder, d.folder)
	}
	if workspace != "" {
		add("workspace", around.Workspace, workspace)
	}
	return grants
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
	parsed, err := ParseOne(rule)
	expand := func(*Rule, string) (string, error) { return workspace, nil }
	return err == nil && Compile([]Rule{parsed}, expand).Judge(tool, arguments).Action == Allow
}
