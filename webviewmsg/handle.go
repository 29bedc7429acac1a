package webviewmsg

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"roo-mcp-sidecar/hub"
)

type action func(v *View, ctx context.Context, m *ViewMessage) error

// edits are quick, and their order matters.
var edits = map[string]action{
	"webviewDidLaunch": func(v *View, _ context.Context, _ *ViewMessage) error {
		v.launch()
		return nil
	},
	"updateSettings": func(v *View, ctx context.Context, m *ViewMessage) error {
		return v.hub.UpdateSettings(ctx, m.UpdatedSettings)
	},
	"autoApprovalEnabled": func(v *View, ctx context.Context, m *ViewMessage) error {
		return given("bool", m.Bool, func(bool) error { return v.hub.UpdateSettings(ctx, hub.SettingsPatch{AutoApprovalEnabled: m.Bool}) })
	},
	"enableMcpServerCreation": func(v *View, ctx context.Context, m *ViewMessage) error {
		return given("bool", m.Bool, func(bool) error { return v.hub.UpdateSettings(ctx, hub.SettingsPatch{EnableMCPServerCreation: m.Bool}) })
	},
	"toggleMcpServer": func(v *View, ctx context.Context, m *ViewMessage) error {
		return given("disabled", m.Disabled, func(disabled bool) error { return v.hub.SetDisabled(ctx, m.ref(), disabled) })
	},
	"toggleMcpLazy": func(v *View, ctx context.Context, m *ViewMessage) error {
		return given("bool", m.Bool, func(lazy bool) error { return v.hub.SetLazy(ctx, m.ref(), lazy) })
	},
	"toggleMcpShared": func(v *View, ctx context.Context, m *ViewMessage) error {
		return given("bool", m.Bool, func(shared bool) error { return v.hub.SetShared(ctx, m.ref(), shared) })
	},
	"updateMcpTimeout": func(v *View, ctx context.Context, m *ViewMessage) error {
		return v.hub.SetTimeout(ctx, m.ref(), m.Timeout)
	},
	"toggleToolAlwaysAllow": func(v *View, ctx context.Context, m *ViewMessage) error {
		return m.forTool("alwaysAllow", m.AlwaysAllow, func(allow bool) error { return v.hub.SetToolAlwaysAllow(ctx, m.ref(), m.ToolName, allow) })
	},
	"toggleToolEnabledForPrompt": func(v *View, ctx context.Context, m *ViewMessage) error {
		return m.forTool("isEnabled", m.IsEnabled, func(enabled bool) error { return v.hub.SetToolEnabled(ctx, m.ref(), m.ToolName, enabled) })
	},
	"acceptToolDefinition": func(v *View, ctx context.Context, m *ViewMessage) error {
		return v.hub.AcceptDefinition(ctx, m.ref(), m.ToolName, m.Fingerprint)
	},
	"deleteMcpServer": func(v *View, ctx context.Context, m *ViewMessage) error {
		defer v.resendState()
		return v.hub.Delete(ctx, m.ref())
	},
	"restartMcpServer": func(v *View, _ context.Context, m *ViewMessage) error {
		if m.Text != "" { // Roo puts the name here in this one message
			m.ServerName = m.Text
		}
		return v.hub.Restart(m.ref())
	},
	"refreshAllMcpServers": func(v *View, _ context.Context, _ *ViewMessage) error {
		v.hub.RefreshAll()
		return nil
	},
	"openMcpSettings": func(v *View, ctx context.Context, _ *ViewMessage) error {
		return v.openConfig(ctx, hub.SourceGlobal, "")
	},
	"openProjectMcpSettings": func(v *View, ctx context.Context, m *ViewMessage) error {
		return v.openConfig(ctx, hub.SourceProject, m.ProjectPath)
	},
	"openMcpServerConfig": func(v *View, _ context.Context, m *ViewMessage) error {
		server, err := v.hub.Snapshot().Find(m.ref())
		if err == nil {
			v.host.OpenFile(server.ConfigPath, server.Line)
		}
		return err
	},
	"openMcpResource": (*View).openDocument,
	"closeMcpResource": func(v *View, _ context.Context, m *ViewMessage) error {
		v.documents.close(m.DocumentID)
		return nil
	},
	"cancelMcpCall": func(v *View, _ context.Context, m *ViewMessage) error {
		v.hub.Cancel(m.ExecutionID)
		return nil
	},
}

// errands may wait for a person or a server, so nothing may queue behind them.
var errands = map[string]action{
	"loginMcpServer":   forServer((*hub.Hub).Login),
	"logoutMcpServer":  forServer((*hub.Hub).Logout),
	"consentMcpServer": forServer((*hub.Hub).RequestConsent),
	"askMcpSecret":     forServer((*hub.Hub).RequestSecret),
	"fixMcpTransport":  forServer((*hub.Hub).FixType),
	"addMcpServer": func(v *View, ctx context.Context, m *ViewMessage) error {
		_, err := v.hub.Add(ctx, hub.AddRequest{Text: m.Text, Name: m.ServerName, Source: m.Source, ProjectPath: m.ProjectPath, MoveKeys: m.MoveKeys})
		return err
	},
	"findMcpImports": func(v *View, _ context.Context, m *ViewMessage) error {
		v.postImports(m.Path)
		return nil
	},
	"importMcpServers": func(v *View, ctx context.Context, m *ViewMessage) error {
		defer v.postImports(m.Path)
		_, err := v.hub.Import(ctx, hub.ImportRequest{File: m.Path, IDs: m.IDs, CopyAlwaysAllow: m.AlwaysAllow != nil && *m.AlwaysAllow, MoveKeys: m.MoveKeys})
		return err
	},
	"findMcpRegistry": func(v *View, ctx context.Context, m *ViewMessage) (err error) {
		post := RegistryPost{Type: "mcpRegistry", Query: m.Text}
		if post.Servers, err = v.hub.SearchRegistry(ctx, m.Text); err != nil {
			post.Error = err.Error()
		}
		v.host.Post(post)
		return nil
	},
	"addMcpRegistryServer": func(v *View, ctx context.Context, m *ViewMessage) error {
		_, err := v.hub.AddFromRegistry(ctx, hub.RegistryRequest{
			Listing: m.Text, Version: m.Version, Kind: m.Kind, Values: m.Values, Name: m.ServerName, Source: m.Source, ProjectPath: m.ProjectPath,
		})
		return err
	},
	"findMcpUpdates": func(v *View, ctx context.Context, m *ViewMessage) error {
		updates, err := v.hub.FindUpdates(ctx, m.ServerName)
		if err == nil {
			v.host.Post(UpdatesPost{Type: "mcpUpdates", Updates: updates})
		}
		return err
	},
	"updateMcpServer": func(v *View, ctx context.Context, m *ViewMessage) error {
		return v.hub.Update(ctx, m.ref(), m.Version, m.Values)
	},
	// The outcome, whatever it is, is shown among the recent calls.
	"tryMcpTool": func(v *View, ctx context.Context, m *ViewMessage) error {
		v.hub.Call(ctx, hub.CallRequest{Server: m.ServerName, Name: m.ToolName, Arguments: m.Arguments, ExecutionID: m.ExecutionID, Caller: v.host.Caller})
		return nil
	},
}

// MessageTypes lists the messages that [View.Handle] takes.
func MessageTypes() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(edits)), maps.Keys(errands))))
}

// MayWait reports whether the message can wait for a person or a server. The
// others must be handled in the order in which they were sent.
func (m *ViewMessage) MayWait() bool { return errands[m.Type] != nil }

// Handle returns once the message is applied and saved.
func (v *View) Handle(ctx context.Context, m *ViewMessage) error {
	if act := edits[m.Type]; act != nil {
		return act(v, ctx, m)
	}
	if act := errands[m.Type]; act != nil {
		return act(v, ctx, m)
	}
	return fmt.Errorf("unknown webview message type %q", m.Type)
}

func (m *ViewMessage) ref() hub.ServerRef {
	return hub.ServerRef{Name: m.ServerName, Source: m.Source, ProjectPath: m.ProjectPath}
}

func forServer(act func(*hub.Hub, context.Context, hub.ServerRef) error) action {
	return func(v *View, ctx context.Context, m *ViewMessage) error { return act(v.hub, ctx, m.ref()) }
}

// given keeps a missing switch from being taken for "off".
func given(field string, value *bool, apply func(bool) error) error {
	if value == nil {
		return fmt.Errorf("the message lacks %q, which must be true or false", field)
	}
	return apply(*value)
}

func (m *ViewMessage) forTool(field string, value *bool, apply func(bool) error) error {
	if m.ToolName == "" {
		return fmt.Errorf("the message lacks %q", "toolName")
	}
	return given(field, value, apply)
}

func (v *View) openConfig(ctx context.Context, source, projectPath string) error {
	path, err := v.hub.EnsureConfigFile(ctx, source, projectPath)
	if err == nil {
		v.host.OpenFile(path, 0)
	}
	return err
}

func (v *View) postImports(file string) {
	v.host.Post(ImportsPost{Type: "mcpImports", Sources: v.hub.FindImports(file)})
}
