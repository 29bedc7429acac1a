// Package workspace reads the config files, trust, consent and settings, says
// which entries may run, and saves the user's edits. It knows no session.
package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/watch"
)

const neutralFolder = "neutral"

// Window is what the program around a hub has open.
type Window struct {
	Folders   []string
	Untrusted bool
	Proxy     string   // the editor's proxy; empty leaves it to the environment
	NoProxy   []string // the editor's hosts to reach directly, beside NO_PROXY
}

// Problem is something wrong in a file.
type Problem struct {
	Path    string `json:"path"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	switch {
	case p.Column > 0:
		return fmt.Sprintf("%s:%d:%d: %s", p.Path, p.Line, p.Column, p.Message)
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Message)
	}
	return p.Path + ": " + p.Message
}

func problems(found ...config.Problem) (all []Problem) {
	for _, p := range found {
		all = append(all, Problem{Path: p.Path, Line: p.Line, Column: p.Column, Message: p.Message})
	}
	return all
}

// A Reading is what the files ask for at one moment. Nothing in it may be changed.
type Reading struct {
	Entries  []*Entry  // projects first, each in file order
	Problems []Problem // files that cannot be read
	Warnings []Problem // faults of a file that stop nothing
	Settings Settings
	Window   Window
}

// Options say which files a Workspace reads, and who hears of them.
type Options struct {
	GlobalPath string
	State      *store.Dir
	Watcher    *watch.Watcher
	Overrides  SettingsPatch // for this process; never saved
	// Apply gets each reading, one at a time and in order. It may not call back.
	Apply func(*Reading)
}

// A Workspace follows the files of one window.
type Workspace struct {
	Options
	ctx context.Context

	// mu orders readings and edits. It is held across file I/O, but never while
	// waiting for a server or a person.
	mu       sync.Mutex
	window   Window
	saved    SettingsPatch
	consents consents
	files    []file
	watch    Watch
}

type file struct {
	config.File
	project string // empty for the global file
}

// New reads nothing until SetWindow, and nothing once ctx has ended.
func New(ctx context.Context, opts Options) *Workspace { return &Workspace{Options: opts, ctx: ctx} }

// ProjectFile is the config file of a workspace folder.
func ProjectFile(folder string) string { return filepath.Join(folder, ".roo", "mcp.json") }

// SetWindow applies a change of folders, trust or proxy.
func (w *Workspace) SetWindow(window Window) {
	var folders []string
	for _, folder := range window.Folders {
		if abs, err := filepath.Abs(folder); err == nil && !slices.Contains(folders, abs) {
			folders = append(folders, abs)
		}
	}
	window.Folders = folders
	_ = w.change(func() error {
		w.window = window
		return nil
	})
}

// Reload reads the files again. Doing so twice changes nothing, so our own
// writes need no telling from the user's.
func (w *Workspace) Reload() { _ = w.change(func() error { return nil }) }

// change runs step, and then applies what the files say.
func (w *Workspace) change(step func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := step()
	if w.ctx.Err() != nil {
		return err
	}
	reading := w.read()
	if slices.ContainsFunc(reading.Entries, func(e *Entry) bool { return e.Blocked == NeedsConsent }) {
		// Another window may be between saving its edit and moving the consent along.
		if unlock, err := w.State.Lock(w.ctx, projectEditLock); err == nil {
			reading = w.read()
			unlock()
		}
	}
	w.Apply(reading)
	return err
}

func (w *Workspace) read() *Reading {
	r := &Reading{Window: w.window, Problems: slices.Concat(w.readFiles(), w.readSettings(), w.readConsents())}
	r.Settings = effectiveSettings(w.Overrides, w.saved)
	for _, file := range w.files {
		r.Warnings = append(r.Warnings, problems(file.Warnings...)...)
		for _, server := range file.Servers {
			r.Entries = append(r.Entries, w.newEntry(server, file, r.Settings))
		}
	}
	w.inheritGuards(r.Entries)
	w.admit(r.Entries, r.Settings)
	if neutral := w.State.Path(neutralFolder); slices.ContainsFunc(r.Entries, func(e *Entry) bool { return e.Vars.DefaultCwd == neutral }) {
		_ = os.MkdirAll(neutral, 0o700) // if this fails, so does each launch, which names the folder
	}
	return r
}

// readFiles keeps the last good content of a file that cannot be read, so that
// a half-typed edit stops no server.
func (w *Workspace) readFiles() (unreadable []Problem) {
	var files []file
	for _, folder := range w.window.Folders {
		if path := ProjectFile(folder); path != w.GlobalPath {
			files = append(files, file{config.File{Path: path}, folder})
		}
	}
	files = append(files, file{File: config.File{Path: w.GlobalPath}})

	// Watch before reading, or a change in between would be missed.
	watched := []string{w.State.Path(settingsFile), w.State.Path(consentFile)}
	for _, file := range files {
		watched = append(watched, file.Path)
	}
	w.watch.Follow(w.Watcher, watched, w.Reload)

	for i := range files {
		file := &files[i]
		var earlier config.File
		for _, previous := range w.files {
			if previous.Path == file.Path {
				earlier = previous.File
			}
		}
		if file.File = config.LoadAndKeep(w.State, file.Path, earlier); file.Problem != nil {
			unreadable, file.Servers = append(unreadable, problems(*file.Problem)...), earlier.Servers
		}
	}
	w.files = files
	return unreadable
}

// A Watch follows a set of paths that changes now and then.
type Watch struct {
	paths []string
	stop  func()
}

// Follow replaces the paths. None ends the watch.
func (w *Watch) Follow(watcher *watch.Watcher, paths []string, changed func()) {
	if slices.Equal(w.paths, paths) {
		return
	}
	previous := w.stop
	w.paths, w.stop = paths, nil
	if len(paths) > 0 {
		w.stop = watcher.Watch(paths, changed)
	}
	if previous != nil {
		previous()
	}
}
