// Package workspace reads the config files, trust, consent and settings, says
// which entries may run, and saves the user's edits. It knows no session.
package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/watch"
)

const neutralFolder = "neutral"

// Window is what the program around a hub has open.
type Window struct {
	Folders   []string
	Untrusted bool // the editor says that the user does not trust the folders
	// Unreviewed says that nobody has asked the user about the folders, as for a command or a gateway.
	Unreviewed bool
	Proxy      string   // the editor's proxy; empty leaves it to the environment
	NoProxy    []string // the editor's hosts to reach directly, beside NO_PROXY
}

func problems(found ...config.Problem) (all []api.Problem) {
	for _, p := range found {
		all = append(all, api.Problem{Path: p.Path, Line: p.Line, Column: p.Column, Message: p.Message})
	}
	return all
}

// A Reading is what the files ask for at one moment. Nothing in it may be changed.
type Reading struct {
	Entries  []*Entry      // in order of precedence, each layer in file order
	Problems []api.Problem // files that cannot be read
	Warnings []api.Problem // mistakes in a file that stop nothing
	Settings Settings
	Window   Window

	Files []string     // the layers' files that a person should know of
	Rules []rules.Rule // of all layers, by number
	// Reviews are the projects' rules that wait for consent apart from any server,
	// as entries without a name. One that would allow calls is NeedsConsent.
	Reviews []*Entry

	allowLists []allowList
}

// Options say which files a Workspace reads, and who hears of them.
type Options struct {
	GlobalPath string
	State      *store.Dir
	Watcher    *watch.Watcher // nil follows no file
	Overrides  SettingsPatch  // for this process; never saved
	Agent      string         // the client's name, for rules with an "agent"
	// Servers, unless nil, is a JSON map of entries that replaces the files' servers.
	// They need no consent, and keep the restrictions of every layer.
	Servers json.RawMessage
	// ReadOnly writes nothing, not even a backup or a lock, and refuses every edit.
	ReadOnly bool
	// OnChange, unless nil, is called after each reading of the files, by the goroutine
	// that caused it and outside any lock. Calls may overlap: ask [Workspace.Reading] for the latest.
	OnChange func()
}

// A Workspace follows the files of one window.
type Workspace struct {
	Options
	ctx     context.Context
	reading atomic.Pointer[Reading]

	// mu orders readings and edits. It is held across file I/O, but never while
	// waiting for a server or a person.
	mu       sync.Mutex
	window   Window
	saved    SettingsPatch
	consents []consent
	layers   []layer
	watch    Watch
}

// New reads nothing until SetWindow, and nothing once ctx has ended.
func New(ctx context.Context, opts Options) *Workspace {
	w := &Workspace{Options: opts, ctx: ctx}
	w.reading.Store(&Reading{})
	return w
}

// Reading returns the latest reading. It never waits, and is empty before SetWindow.
func (w *Workspace) Reading() *Reading { return w.reading.Load() }

// SetWindow applies a change of folders, trust or proxy.
func (w *Workspace) SetWindow(window Window) {
	var folders []string
	for _, folder := range window.Folders {
		if abs, err := filepath.Abs(folder); err == nil && !slices.Contains(folders, abs) {
			folders = append(folders, abs)
		}
	}
	window.Folders = folders
	w.refresh(func() { w.window = window })
}

// Reload reads the files again. It is idempotent, so it need not tell our own writes from the user's.
func (w *Workspace) Reload() { w.refresh(func() {}) }

// change runs a step that writes, and then reads the files again.
func (w *Workspace) change(step func() error) (err error) {
	if w.ReadOnly {
		return errors.New("the configuration was opened for reading only")
	}
	w.refresh(func() { err = step() })
	return err
}

func (w *Workspace) refresh(step func()) {
	w.mu.Lock()
	step()
	isOpen := w.ctx.Err() == nil
	if isOpen {
		w.reading.Store(w.readSettled())
	}
	w.mu.Unlock()
	if isOpen && w.OnChange != nil {
		w.OnChange()
	}
}

// readSettled reads once more if consent is missing, since another window may be
// between saving its edit and moving the consent along.
func (w *Workspace) readSettled() *Reading {
	reading := w.read()
	needsConsent := func(e *Entry) bool { return e.Blocked == api.StateNeedsConsent }
	if w.ReadOnly || !slices.ContainsFunc(slices.Concat(reading.Entries, reading.Reviews), needsConsent) {
		return reading
	}
	unlock, err := w.State.LockBriefly(w.ctx, projectEditLock)
	if err != nil {
		return reading
	}
	defer unlock()
	return w.read()
}

func (w *Workspace) read() *Reading {
	agentPaths := w.agentPaths()
	w.readLayers(agentPaths)
	stateProblems := slices.Concat(w.readSettings(), w.readConsents())
	settings := effectiveSettings(w.Overrides, w.saved)
	var layers []*layer
	for _, l := range w.layers {
		layers = append(layers, w.prepare(l, settings))
	}
	r := merge(append(w.agentLayers(agentPaths, layers), layers...), settings, w.window, w.Agent)
	r.Problems = append(r.Problems, stateProblems...)
	neutral := w.State.Path(neutralFolder)
	if !w.ReadOnly && slices.ContainsFunc(r.Entries, func(e *Entry) bool { return e.Vars.DefaultCwd == neutral }) {
		_ = os.MkdirAll(neutral, 0o700) // if this fails, so does each launch, which names the folder
	}
	return r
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
