package supervisor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/share"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/workspace"
)

const globalConfigName = "mcp_settings.json"

// StartMode says which servers start before anything needs them.
type StartMode int

// The start modes.
const (
	StartConfigured StartMode = iota // all but lazy servers with a cached list
	StartOnDemand                    // none
	StartAll                         // lazy ones too
)

// Options say whose servers these are. The zero value uses the user's own files.
type Options struct {
	GlobalConfigPath string
	StateDir         string
	Window           workspace.Window
	Settings         workspace.SettingsPatch // overrides for this process; never saved
	Version          string                  // ours
	Agent            string                  // names the client in rules and in the log
	Start            StartMode
	Host             api.Host
	// Servers, unless nil, are the only ones that start before they are needed.
	Servers []string
	// Inline, unless nil, is a JSON map of entries that replaces the servers of the files.
	Inline json.RawMessage
	// Extensions are the protocol's extensions that servers are told of, by name.
	Extensions map[string]json.RawMessage
	// Program is the roo-mcp-sidecar binary. Without it, a shared server runs
	// privately unless a daemon is running already.
	Program string
	// ReadOnly writes nothing, and refuses every edit.
	ReadOnly bool
}

// OpenState fills in the default paths, and opens the state folder.
func (o *Options) OpenState() (state *store.Dir, err error) {
	if o.StateDir == "" {
		base, err := os.UserConfigDir()
		if err != nil {
			return nil, fmt.Errorf("there is no folder for the state, so name one: %w", err)
		}
		o.StateDir = filepath.Join(base, "roo-mcp-sidecar")
	}
	if o.StateDir, err = filepath.Abs(o.StateDir); err != nil {
		return nil, err
	}
	o.GlobalConfigPath, err = filepath.Abs(cmp.Or(o.GlobalConfigPath, filepath.Join(o.StateDir, globalConfigName)))
	if err != nil {
		return nil, err
	}
	return store.Open(o.StateDir)
}

// HasUsualConfig reports whether the global file is the one in the state folder.
func (o *Options) HasUsualConfig() bool {
	return o.GlobalConfigPath == filepath.Join(o.StateDir, globalConfigName)
}

// Daemon returns the way to the shared servers of a state folder.
func (o *Options) Daemon(state *store.Dir) share.Dialer {
	dialer := share.Dialer{State: state, Release: o.Version}
	if o.Program != "" {
		dialer.Command = []string{o.Program, "daemon", "--state-dir", o.StateDir}
	}
	return dialer
}
