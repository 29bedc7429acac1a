// Package hub gives one client the user's MCP servers, and carries every call to them.
//
// It wires three parts together: the supervisors that run the servers, the path
// of a call, and package manage. It also shows the consent and secret prompts.
// It knows nothing of JSON-RPC frames, webviews or terminals, and reaches people
// through [api.Host] and [api.Caller].
package hub

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/call"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/outputs"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/hub/manage"
)

const (
	cacheAge   = 90 * 24 * time.Hour
	cacheBytes = 256 << 20
)

// The types of the hub's parts that frontends use.
type (
	Options       = supervisor.Options
	StartMode     = supervisor.StartMode
	Snapshot      = supervisor.Snapshot
	Server        = supervisor.Server
	Window        = workspace.Window
	Settings      = workspace.Settings
	SettingsPatch = workspace.SettingsPatch

	Tool              = catalog.Tool
	Match             = catalog.Match
	Definitions       = catalog.Definitions
	DefinitionOptions = catalog.DefinitionOptions
	PromptOptions     = catalog.PromptOptions
)

// The constants of those parts.
const (
	StartConfigured = supervisor.StartConfigured
	StartOnDemand   = supervisor.StartOnDemand
	StartAll        = supervisor.StartAll

	SourceGlobal  = workspace.SourceGlobal
	SourceProject = workspace.SourceProject
	SourceLocal   = workspace.SourceLocal

	ToolWarningThreshold = catalog.ToolWarningThreshold
)

// Hub is the servers of one client. Its methods are safe for concurrent use.
type Hub struct {
	*manage.Manager
	*call.Runner

	prompts   prompts
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	closeOnce sync.Once
}

// New reads the config files and cached lists and starts the servers. It does not wait for any of them.
func New(opts Options) (*Hub, error) {
	set, err := supervisor.Open(opts, true)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	h := &Hub{Manager: &manage.Manager{Set: set}, Runner: call.NewRunner(set), cancel: cancel}
	h.workers.Go(func() { h.follow(ctx) })
	h.workers.Go(func() {
		h.Sweep()
		outputs.RemoveOld(h.State.Path(catalog.CacheFolder), cacheAge, cacheBytes)
		_ = clients.RefreshProgram(h.State, h.Program, h.Version) // the older copy still works
	})
	return h, nil
}

// follow saves the transports that servers detect and shows the prompts that they need, until ctx ends.
func (h *Hub) follow(ctx context.Context) {
	var shown map[string]bool
	tried := map[*workspace.Entry]bool{}
	for {
		// A type that was detected just before the end is still saved.
		closing, s := ctx.Err() != nil, h.Snapshot()
		for _, server := range s.Servers {
			if server.DetectedType == "" || server.Entry.Path == "" || tried[server.Entry] {
				continue
			}
			tried[server.Entry] = true
			if err := h.SaveType(context.WithoutCancel(ctx), server.ServerRef, server.DetectedType); err != nil {
				server.Note("Cannot save its type: " + err.Error())
			}
		}
		if closing {
			return
		}
		shown = h.promptForNeeds(ctx, s, shown)
		select {
		case <-s.Superseded():
		case <-ctx.Done():
		}
	}
}

// WaitUntil returns once a snapshot meets the condition, or ctx ends.
func (h *Hub) WaitUntil(ctx context.Context, condition func(*Snapshot) bool) {
	for s := h.Snapshot(); !condition(s) && ctx.Err() == nil; s = h.Snapshot() {
		select {
		case <-s.Superseded():
		case <-ctx.Done():
		}
	}
}

// Close fails the calls in flight and returns once every server that is not shared has stopped.
func (h *Hub) Close() {
	h.closeOnce.Do(func() {
		h.cancel()
		h.workers.Wait()
		h.Manager.Close()
		h.Runner.Close()
	})
}

// StartedByHub reports whether this process runs inside one of a hub's servers.
func StartedByHub() bool { return server.IsDescendant() }

// FindWorkspace returns the workspace of a command that runs in the current folder.
func FindWorkspace(opts Options) (folder string, err error) {
	state, err := opts.OpenState()
	if err == nil {
		folder, err = os.Getwd()
	}
	if err != nil {
		return "", err
	}
	return workspace.FindRoot(state, folder), nil
}

// IsProject is false for a folder that is too wide to be a workspace unless the user names it.
func IsProject(folder string) bool { return !workspace.IsHomeOrRoot(folder) }

// ConfigSchema returns the JSON Schema of a config file.
func ConfigSchema() json.RawMessage { return config.Schema() }
