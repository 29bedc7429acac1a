package hub

import (
	"cmp"
	"context"

	"roo-mcp-sidecar/hub/internal/store"
)

const settingsFile = "settings.json"

// Settings are the switches that hold for every face and window.
type Settings struct {
	MCPEnabled              bool `json:"mcpEnabled"`
	EnableMCPServerCreation bool `json:"enableMcpServerCreation"`
	AutoApprovalEnabled     bool `json:"autoApprovalEnabled"`
	AlwaysAllowMCP          bool `json:"alwaysAllowMcp"`
	Lazy                    bool `json:"lazy"`
}

// SettingsPatch changes the settings that are not nil.
type SettingsPatch struct {
	MCPEnabled              *bool `json:"mcpEnabled,omitempty"`
	EnableMCPServerCreation *bool `json:"enableMcpServerCreation,omitempty"`
	AutoApprovalEnabled     *bool `json:"autoApprovalEnabled,omitempty"`
	AlwaysAllowMCP          *bool `json:"alwaysAllowMcp,omitempty"`
	Lazy                    *bool `json:"lazy,omitempty"`
}

func (s Settings) autoApproves() bool { return s.AutoApprovalEnabled && s.AlwaysAllowMCP }

func (p *SettingsPatch) fields() []**bool {
	return []**bool{&p.MCPEnabled, &p.EnableMCPServerCreation, &p.AutoApprovalEnabled, &p.AlwaysAllowMCP, &p.Lazy}
}

func effectiveSettings(overrides, saved SettingsPatch) Settings {
	on, off := new(true), new(false)
	return Settings{
		MCPEnabled:              *cmp.Or(overrides.MCPEnabled, saved.MCPEnabled, on),
		EnableMCPServerCreation: *cmp.Or(overrides.EnableMCPServerCreation, saved.EnableMCPServerCreation, on),
		AutoApprovalEnabled:     *cmp.Or(overrides.AutoApprovalEnabled, saved.AutoApprovalEnabled, on),
		AlwaysAllowMCP:          *cmp.Or(overrides.AlwaysAllowMCP, saved.AlwaysAllowMCP, on),
		Lazy:                    *cmp.Or(overrides.Lazy, saved.Lazy, off),
	}
}

// UpdateSettings saves and applies a change. It ends this process's override
// of the same setting, or the switch would seem stuck.
func (h *Hub) UpdateSettings(ctx context.Context, patch SettingsPatch) error {
	h.reconciling.Lock()
	defer h.reconciling.Unlock()
	defer h.reconcile()
	return store.Update(ctx, h.state, settingsFile, func(saved *SettingsPatch) error {
		for i, field := range patch.fields() {
			if *field != nil {
				*saved.fields()[i] = *field
				*h.sources.overrides.fields()[i] = nil
			}
		}
		return nil
	})
}
