// Package hub gives one caller the user's MCP servers, and carries every call to them.
//
// The config files say what should run; each entry that may holds a claim on a
// server; readers get an immutable [Snapshot]; and [Hub.Call] is the one way to
// a tool. The package knows nothing of JSON-RPC frames, webviews or terminals:
// it reaches people through [Host] and [Caller].
package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/audit"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/outputs"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/pool"
	"roo-mcp-sidecar/hub/internal/script"
	"roo-mcp-sidecar/hub/internal/secret"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/watch"
	"roo-mcp-sidecar/hub/internal/workspace"
)

const (
	globalConfigName = "mcp_settings.json"

	reloadDebounce = 500 * time.Millisecond
	cacheAge       = 90 * 24 * time.Hour
	cacheBytes     = 256 << 20
)

// StartMode says which servers start before anything needs them.
type StartMode int

// The start modes.
const (
	StartConfigured StartMode = iota // all but lazy servers with a cached list
	StartOnDemand                    // none
	StartAll                         // lazy ones too
)

type (
	// Workspace is the window that a hub serves: its folders, trust and proxy.
	Workspace = workspace.Window
	// Settings are the switches that hold for every face and window.
	Settings = workspace.Settings
	// SettingsPatch changes the settings that are not nil.
	SettingsPatch = workspace.SettingsPatch
	// AuditRecord is one call in the audit log.
	AuditRecord = audit.Record
)

// Options configure [New]. The zero value uses the user's own files.
type Options struct {
	GlobalConfigPath string
	StateDir         string
	Workspace        Workspace
	Settings         SettingsPatch // overrides for this process; never saved
	Version          string        // told to servers
	Start            StartMode
	Host             Host

	// Servers, unless nil, are the only ones that start before they are needed.
	Servers []string
	// Extensions are the protocol's extensions that servers are told of, by name.
	Extensions map[string]json.RawMessage
	// PoolCommand runs [ServePool] for the state folder that is appended to it.
	// Without one, a shared server runs privately unless a pool is there already.
	PoolCommand []string
	// Program is the roo-mcp-sidecar binary, of which [Hub.Connect] keeps a copy.
	Program string
}

// Hub is the servers of one caller. Its methods are safe for concurrent use.
type Hub struct {
	opts      Options
	state     *store.Dir
	secrets   *secret.Store
	watcher   *watch.Watcher
	unwatched error // why no file can be watched
	workspace *workspace.Workspace
	shared    pool.Source
	audit     *audit.Log
	outputs   *outputs.Folder
	scripts   *script.Engine
	tasks     policy.Tasks
	running   executions
	questions questions

	ctx       context.Context // ends with Close
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	closeOnce sync.Once
	applying  sync.Mutex

	// mu guards the rest, and what the entries show. It is never held across I/O.
	mu       sync.Mutex
	closed   bool
	reading  *workspace.Reading
	entries  []*entry
	snapshot *Snapshot
}

// New reads the config files and cached lists and starts the servers. It does
// not wait for any of them.
func New(opts Options) (*Hub, error) { return newHub(opts, nil) }

// newHub takes shared servers from the state folder's pool process, unless it is given a pool.
func newHub(opts Options, shared pool.Source) (*Hub, error) {
	if err := opts.fillPaths(); err != nil {
		return nil, err
	}
	state, err := store.Open(opts.StateDir)
	if err != nil {
		return nil, err
	}
	h := &Hub{
		opts: opts, state: state, secrets: secret.Open(state), shared: cmp.Or(shared, poolProcess(opts, state)),
		audit: audit.Open(state.Path("audit")), outputs: outputs.Open(state.Path("outputs")), scripts: script.NewEngine(),
		snapshot: &Snapshot{superseded: make(chan struct{})},
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.watcher, h.unwatched = watch.New(reloadDebounce)
	h.workspace = workspace.New(h.ctx, workspace.Options{
		GlobalPath: opts.GlobalConfigPath, State: state, Watcher: h.watcher, Overrides: opts.Settings, OnChange: h.apply,
	})
	h.watcher.Watch(h.secrets.Files(), h.credentialsChanged)
	h.SetWorkspace(opts.Workspace)
	h.spawn(h.sweep)
	h.spawn(func() { _ = clients.RefreshProgram(state, opts.Program, opts.Version) }) // the older copy still works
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
	o.GlobalConfigPath, err = filepath.Abs(cmp.Or(o.GlobalConfigPath, filepath.Join(o.StateDir, globalConfigName)))
	return err
}

// SetWorkspace applies a change of folders, trust or proxy.
func (h *Hub) SetWorkspace(w Workspace) { h.workspace.SetWindow(w) }

// UpdateSettings saves and applies a change. It ends this process's override
// of the same setting.
func (h *Hub) UpdateSettings(ctx context.Context, patch SettingsPatch) error {
	return h.workspace.UpdateSettings(ctx, patch)
}

// Close fails the calls in flight and returns once every server that is not
// shared has stopped.
func (h *Hub) Close() {
	h.closeOnce.Do(func() {
		h.cancel()
		h.mu.Lock()
		h.closed = true
		for _, e := range h.entries {
			e.end(pool.Parting{})
		}
		h.mu.Unlock()
		h.watcher.Close()
		h.workers.Wait()
		h.secrets.Close()
		h.audit.Close()
	})
}

// spawn runs work that Close waits for.
func (h *Hub) spawn(work func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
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
	outputs.RemoveOld(h.state.Path(catalog.CacheFolder), cacheAge, cacheBytes)
}

// StartedByHub reports whether this process runs inside one of a hub's servers.
func StartedByHub() bool { return server.IsDescendant() }

// AuditLog returns the latest records, oldest first. A limit of 0 means all.
func (h *Hub) AuditLog(limit int) ([]AuditRecord, error) { return h.audit.Read(limit) }

// ConfigSchema returns the JSON Schema of a config file.
func ConfigSchema() json.RawMessage { return config.Schema() }
