package workspace

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"regexp"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/store"
)

// SettingsFile is where the state folder keeps the settings.
const SettingsFile = "settings.json"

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

// effectiveSettings lays the saved settings over the defaults, and the overrides over those.
func effectiveSettings(overrides, saved SettingsPatch) Settings {
	s := Settings{MCPEnabled: true, EnableMCPServerCreation: true, AutoApprovalEnabled: true, AlwaysAllowMCP: true}
	for _, patch := range []SettingsPatch{saved, overrides} {
		_ = json.Unmarshal(jsonc.Compact(patch), &s) // both types have the same fields
	}
	return s
}

var switchedOff = regexp.MustCompile(`"mcpEnabled"\s*:\s*f`)

// readSettings grants nothing on a file that cannot be read: every call asks,
// and MCP stays off if what is left of the file says so.
func (w *Workspace) readSettings() []api.Problem {
	saved, err := store.Read[SettingsPatch](w.State, SettingsFile)
	if err == nil {
		w.saved = saved
		return nil
	}
	off, path := new(false), w.State.Path(SettingsFile)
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
		err := store.Update(ctx, w.State, SettingsFile, func(saved *SettingsPatch) error {
			return json.Unmarshal(jsonc.Compact(patch), saved)
		})
		for field, value := range reflect.ValueOf(patch).Fields() {
			if err == nil && !value.IsNil() {
				reflect.ValueOf(&w.Overrides).Elem().FieldByIndex(field.Index).SetZero()
			}
		}
		return err
	})
}
