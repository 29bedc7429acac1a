// Package hub runs the user's MCP servers and carries every call to them.
//
// The config files say what should run; reconcile turns them into one
// supervisor per server; readers get an immutable [Snapshot]; and [Hub.Call]
// is the one way to a tool. The package knows nothing of JSON-RPC frames,
// webviews or terminals: it reaches people through [Host] and [Caller].
package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/audit"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/outputs"
	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/secret"
	"roo-mcp-sidecar/hub/internal/store"
)

const reloadDebounce = 500 * time.Millisecond

// StartMode says which servers start before anything needs them.
type StartMode int

// The start modes.
const (
	StartConfigured StartMode = iota // all but lazy servers with a cached list
	StartOnDemand                    // none
	StartAll                         // lazy ones too
)

// Workspace is the window that a hub serves.
type Workspace struct {
	Folders   []string
	Untrusted bool
	Proxy     string // the editor's proxy; empty leaves it to the environment
}

// Options configure [New]. The zero value uses the user's own files.
type Options struct {
	GlobalConfigPath string
	StateDir         string
	Workspace        Workspace
	Settings         SettingsPatch // overrides for this process; never saved
	Version          string        // told to servers
	Start            StartMode
	Host             Host
}

// Hub is the servers of one window. Its methods are safe for concurrent use.
type Hub struct {
	opts    Options
	state   *store.Dir
	secrets *secret.Store
	watcher *config.Watcher
	audit   *audit.Log
	outputs *outputs.Folder
	tasks   tasks
	running executions

	ctx       context.Context // ends with Close
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	closeOnce sync.Once

	// reconciling orders reloads and edits. It is held across file I/O, but
	// never while waiting for a server or a person.
	reconciling sync.Mutex
	sources     sources

	// mu guards the rest, and the changing parts of slots and supervisors.
	// It is never held across I/O.
	mu           sync.Mutex
	closed       bool
	slots        []*slot
	snapshot     *Snapshot
	askedSecrets map[string]bool
}

// New reads the config files and cached lists and starts the servers. It does
// not wait for any of them.
func New(opts Options) (*Hub, error) {
	if err := opts.fillPaths(); err != nil {
		return nil, err
	}
	state, err := store.Open(opts.StateDir)
	if err != nil {
		return nil, err
	}
	watcher, unwatched := config.NewWatcher(reloadDebounce)
	h := &Hub{
		opts:         opts,
		state:        state,
		secrets:      secret.Open(state),
		watcher:      watcher,
		audit:        audit.Open(state.Path("audit")),
		outputs:      outputs.Open(state.Path("outputs")),
		sources:      sources{overrides: opts.Settings, unwatched: unwatched, prompts: map[string]*consentPrompt{}},
		snapshot:     &Snapshot{superseded: make(chan struct{})},
		askedSecrets: map[string]bool{},
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	watcher.Watch(h.secrets.Files(), h.credentialsChanged)
	h.SetWorkspace(opts.Workspace)
	h.spawn(h.sweep)
	return h, nil
}

func (o *Options) fillPaths() (err error) {
	if o.StateDir == "" {
		base, err := os.UserConfigDir()
		if err != nil {
			return fmt.Errorf("no folder for the state, so name one: %w", err)
		}
		o.StateDir = filepath.Join(base, "roo-mcp-sidecar")
	}
	if o.StateDir, err = filepath.Abs(o.StateDir); err != nil {
		return err
	}
	o.GlobalConfigPath, err = filepath.Abs(cmp.Or(o.GlobalConfigPath, filepath.Join(o.StateDir, "mcp_settings.json")))
	return err
}

// SetWorkspace applies a change of folders, trust or proxy.
func (h *Hub) SetWorkspace(w Workspace) {
	var folders []string
	for _, folder := range w.Folders {
		if abs, err := filepath.Abs(folder); err == nil && !slices.Contains(folders, abs) {
			folders = append(folders, abs)
		}
	}
	w.Folders = folders
	h.reconciling.Lock()
	defer h.reconciling.Unlock()
	h.sources.workspace = w
	h.reconcile()
}

// Close fails the calls in flight and returns once every server has stopped.
func (h *Hub) Close() {
	h.closeOnce.Do(func() {
		h.mu.Lock()
		h.closed = true
		h.mu.Unlock()
		h.cancel()
		h.watcher.Close()
		h.workers.Wait()
		h.audit.Close()
	})
}

// spawn runs work that Close waits for.
func (h *Hub) spawn(work func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.spawnLocked(work)
}

func (h *Hub) spawnLocked(work func()) {
	if !h.closed {
		h.workers.Go(work)
	}
}

// bind returns a context that also ends with the hub.
func (h *Hub) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(h.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

func (h *Hub) sweep() {
	h.outputs.Sweep()
	outputs.RemoveOld(h.state.Path(cacheFolder), cacheAge, cacheBytes)
}

// StartedByHub reports whether this process runs inside one of a hub's servers.
func StartedByHub() bool { return proc.IsChild() }

// AuditRecord is one call in the audit log.
type AuditRecord = audit.Record

// AuditLog returns the latest records, oldest first. A limit of 0 means all.
func (h *Hub) AuditLog(limit int) ([]AuditRecord, error) { return h.audit.Read(limit) }

// ConfigSchema returns the JSON Schema of a config file.
func ConfigSchema() json.RawMessage { return config.Schema() }
