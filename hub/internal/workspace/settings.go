package workspace

import (
	"cmp"
	"context"
	"os"
	"regexp"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/store"
)

const settingsFile = "settings.json"

// Settings are the switches that hold for every frontend and window.
type Settings struct {
	MCPEnabled              bool `json:"mcpEnabled"`
	EnableMCPServerCreation bool `json:"enableMcpServerCreation"`
	AutoApprovalEnabled     bool `json:"autoApprovalEnabled"`
	AlwaysAllowMCP          bool `json:"alwaysAllowMcp"`
	Lazy                    bool `json:"lazy"`
	Shared                  bool `json:"shared"`
	// LogContent keeps arguments and the start of results in the activity log.
	LogContent bool `json:"logContent"`
	// RegistryURL is where servers are looked for. Empty means the official MCP registry.
	RegistryURL string `json:"registryUrl,omitempty"`
}

// SettingsPatch changes the settings that are not nil.
type SettingsPatch struct {
	MCPEnabled              *bool `json:"mcpEnabled,omitempty"`
	EnableMCPServerCreation *bool `json:"enableMcpServerCreation,omitempty"`
	AutoApprovalEnabled     *bool `json:"autoApprovalEnabled,omitempty"`
	AlwaysAllowMCP          *bool `json:"alwaysAllowMcp,omitempty"`
	Lazy                    *bool `json:"lazy,omitempty"`
	Shared                  *bool `json:"shared,omitempty"`
	LogContent              *bool `json:"logContent,omitempty"`

	RegistryURL *string `json:"registryUrl,omitempty"`
}

func (p *SettingsPatch) fields() []**bool {
	return []**bool{
		&p.MCPEnabled,
		&p.EnableMCPServerCreation,
		&p.AutoApprovalEnabled,
		&p.AlwaysAllowMCP,
		&p.Lazy,
		&p.Shared,
		&p.LogContent,
	}
}

func effectiveSettings(overrides, saved SettingsPatch) Settings {
	on, off := new(true), new(false)
	return Settings{
		MCPEnabled:              *cmp.Or(overrides.MCPEnabled, saved.MCPEnabled, on),
		EnableMCPServerCreation: *cmp.Or(overrides.EnableMCPServerCreation, saved.EnableMCPServerCreation, on),
		AutoApprovalEnabled:     *cmp.Or(overrides.AutoApprovalEnabled, saved.AutoApprovalEnabled, on),
		AlwaysAllowMCP:          *cmp.Or(overrides.AlwaysAllowMCP, saved.AlwaysAllowMCP, on),
		Lazy:                    *cmp.Or(overrides.Lazy, saved.Lazy, off),
		Shared:                  *cmp.Or(overrides.Shared, saved.Shared, off),
		LogContent:              *cmp.Or(overrides.LogContent, saved.LogContent, off),
		RegistryURL:             *cmp.Or(overrides.RegistryURL, saved.RegistryURL, new("")),
	}
}

var switchedOff = regexp.MustCompile(`"mcpEnabled"\s*:\s*f`)

// readSettings grants nothing on a file that cannot be read: every call asks,
// and MCP stays off if what is left of the file says so.
func (w *Workspace) readSettings() []api.Problem {
	saved, err := store.Read[SettingsPatch](w.State, settingsFile)
	if err == nil {
		w.saved = saved
		return nil
	}
	off, path := new(false), w.State.Path(settingsFile)
	w.saved.AutoApprovalEnabled, w.saved.AlwaysAllowMCP, w.saved.EnableMCPServerCreation = off, off, off
	if remains, _ := os.ReadFile(path); switchedOff.Match(remains) {
		w.saved.MCPEnabled = off
	}
	return []api.Problem{{Path: path, Message: err.Error() + ". Until then, every call asks."}}
}

// UpdateSettings saves and applies a change. It ends this process's override
// of the same setting, or the switch would seem stuck.
func (w *Workspace) UpdateSettings(ctx context.Context, patch SettingsPatch) error {
	return w.change(func() error {
		return store.Update(ctx, w.State, settingsFile, func(saved *SettingsPatch) error {
			for i, field := range patch.fields() {
				if *field != nil {
					*saved.fields()[i], *w.Overrides.fields()[i] = *field, nil
				}
			}
			if patch.RegistryURL != nil {
				saved.RegistryURL, w.Overrides.RegistryURL = patch.RegistryURL, nil
			}
			return nil
		})
	})
}
