package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/rules"
)

// The layers, in order of precedence.
const (
	SourceInline  = "inline" // given in memory, as Options.Servers
	SourceLocal   = "local"
	SourceProject = "project"
	SourceGlobal  = "global"
	SourceManaged = "managed"
)

// PolicyVariable names a managed file that applies beside the system's.
const PolicyVariable = "ROO_MCP_POLICY"

// A layer is one source of servers and rules.
type layer struct {
	config.File
	source  string
	project string // the folder of a local or project layer
	// restrictsOnly drops its servers and its allow rules.
	restrictsOnly bool
	// neverParsed says that it exists, and that this process has not been able to read it.
	neverParsed bool
	required    bool // it is an error if the file is missing

	entries []*Entry // its servers, without the entries that only restrict
	terms   consent  // names a project, for consent to its rules
}

// listLayers names the window's files, in order of precedence.
func (w *Workspace) listLayers() (layers []layer) {
	add := func(source, path, project string, restrictsOnly bool) {
		listed := slices.ContainsFunc(layers, func(l layer) bool { return l.Path == path })
		if source == SourceManaged || !listed && (project == "" || path != w.GlobalPath) {
			restrictsOnly = restrictsOnly || w.Servers != nil
			layers = append(layers, layer{
				File: config.File{Path: path}, source: source, project: project, restrictsOnly: restrictsOnly,
			})
		}
	}
	var above []string
	for _, folder := range w.window.Folders {
		add(SourceLocal, LocalFile(w.State, folder), folder, false)
		above = append(above, parents(folder)...)
	}
	for _, folder := range w.window.Folders {
		add(SourceProject, ProjectFile(folder), folder, false)
	}
	// Starting in a subfolder must not shed the restrictions of the folders above it.
	for _, folder := range above {
		add(SourceLocal, LocalFile(w.State, folder), folder, true)
		add(SourceProject, ProjectFile(folder), folder, true)
	}
	add(SourceGlobal, w.GlobalPath, "", false)
	add(SourceManaged, filepath.Join(systemConfigFolder(), "roo-mcp-sidecar", "policy.json"), "", true)
	if named := os.Getenv(PolicyVariable); named != "" {
		named, _ = filepath.Abs(named)
		add(SourceManaged, named, "", true)
		layers[len(layers)-1].required = true
	}
	return layers
}

// readLayers reads every layer's file, and watches them and agentPaths.
func (w *Workspace) readLayers(agentPaths []string) {
	layers := w.listLayers()
	// Watch before reading, or a change in between would be missed.
	watched := []string{w.State.Path(SettingsFile), w.State.Path(consentFile), w.State.Path(clients.NamesFile)}
	watched = append(watched, agentPaths...)
	for _, l := range layers {
		watched = append(watched, l.Path)
	}
	w.watch.Follow(w.Watcher, watched, w.Reload)

	for i := range layers {
		var earlier layer
		if j := slices.IndexFunc(w.layers, func(l layer) bool { return l.Path == layers[i].Path }); j >= 0 {
			earlier = w.layers[j]
		}
		w.readLayer(&layers[i], earlier)
	}
	if w.Servers != nil {
		file := config.Parse("", fmt.Appendf(nil, `{"mcpServers":%s}`, w.Servers))
		layers = slices.Insert(layers, 0, layer{File: file, source: SourceInline})
	}
	w.layers = layers
}

// readLayer keeps the earlier content of a file that cannot be read, so that a
// half-typed edit stops no server. Without any, it keeps the restrictions of the
// last good copy.
func (w *Workspace) readLayer(l *layer, earlier layer) {
	path := l.Path
	if l.source == SourceManaged || w.ReadOnly {
		l.File = config.Load(path) // a copy that the user can change must never stand in for the managed file
	} else {
		l.File = config.LoadAndKeep(w.State, path)
	}
	if l.required && !l.Exists {
		l.Exists = true
		l.Problem = &config.Problem{Path: path, Message: PolicyVariable + " names this file, but it is missing"}
	}
	if l.Problem == nil {
		return
	}
	kept := earlier.File
	if !earlier.Exists || earlier.neverParsed {
		l.neverParsed, l.restrictsOnly, kept = true, true, config.File{}
		if lastGood := config.LastGood(w.State, path); lastGood != "" && l.source != SourceManaged {
			kept = config.Load(lastGood)
		}
	}
	l.Servers, l.Rules, l.AllowedServers = kept.Servers, kept.Rules, kept.AllowedServers
}

// prepare returns the layer with its entries built and the user's consent applied.
func (w *Workspace) prepare(l layer, settings Settings) *layer {
	l.Rules = slices.Clone(l.Rules)
	if l.restrictsOnly {
		all := len(l.Rules)
		l.Rules = rules.Restrictions(l.Rules)
		launches := slices.ContainsFunc(l.Servers, func(s config.Server) bool { return !s.OnlyRestricts })
		if l.source == SourceManaged && (launches || len(l.Rules) < all) {
			const message = "a managed policy only restricts, so its allow rules and servers are ignored"
			l.Warnings = append(slices.Clip(l.Warnings), config.Problem{Path: l.Path, Message: message})
		}
	}
	for i := range l.Rules {
		l.Rules[i].Layer, l.Rules[i].Path, l.Rules[i].Folder = l.source, l.Path, l.project
	}
	for _, server := range l.Servers {
		if !server.OnlyRestricts && !l.restrictsOnly {
			l.entries = append(l.entries, w.newEntry(server, &l, settings))
		}
	}
	if l.source == SourceProject && l.Exists {
		w.applyConsent(&l)
	}
	return &l
}

// entry returns the layer's server of that name, or nil.
func (l *layer) entry(name string) *Entry {
	if i := slices.IndexFunc(l.entries, func(e *Entry) bool { return e.Ref.Name == name }); i >= 0 {
		return l.entries[i]
	}
	return nil
}

// Find returns a file's entry of that name, or nil.
func Find(file config.File, name string) *config.Server {
	if i := slices.IndexFunc(file.Servers, func(s config.Server) bool { return s.Name == name }); i >= 0 {
		return &file.Servers[i]
	}
	return nil
}
