package webviewmsg

import (
	"cmp"
	"context"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
)

var handlers = map[string]handler{
	"webviewDidLaunch": inOrder(func(v *View, _ context.Context, _ *none) error {
		v.calls.showAll()
		v.resendState()
		return nil
	}),
	"updateSettings": inOrder(func(v *View, ctx context.Context, m *updateSettings) error {
		return v.hub.Workspace.UpdateSettings(ctx, m.Settings)
	}),
	"autoApprovalEnabled": inOrder(func(v *View, ctx context.Context, m *toggle) error {
		return v.hub.Workspace.UpdateSettings(ctx, hub.SettingsPatch{AutoApprovalEnabled: &m.Bool})
	}),
	"enableMcpServerCreation": inOrder(func(v *View, ctx context.Context, m *toggle) error {
		return v.hub.Workspace.UpdateSettings(ctx, hub.SettingsPatch{EnableMCPServerCreation: &m.Bool})
	}),

	"toggleMcpServer": inOrder(func(v *View, ctx context.Context, m *toggleServer) error {
		return v.hub.SetField(ctx, m.ServerRef, "disabled", m.Disabled)
	}),
	"toggleMcpLazy": inOrder(func(v *View, ctx context.Context, m *toggleOption) error {
		return v.hub.SetField(ctx, m.ServerRef, "lazy", m.Bool)
	}),
	"toggleMcpShared": inOrder(func(v *View, ctx context.Context, m *toggleOption) error {
		return v.hub.SetShared(ctx, m.ServerRef, m.Bool)
	}),
	"updateMcpTimeout": inOrder(func(v *View, ctx context.Context, m *updateTimeout) error {
		return v.hub.SetTimeout(ctx, m.ServerRef, m.Timeout)
	}),
	"deleteMcpServer": inOrder(func(v *View, ctx context.Context, ref *api.ServerRef) error {
		defer v.resendState()
		return v.hub.Delete(ctx, *ref)
	}),
	"restartMcpServer": inOrder(func(v *View, _ context.Context, m *restartServer) error {
		m.Name = cmp.Or(m.Text, m.Name)
		return v.hub.Restart(api.ServerRef(m.anyServer))
	}),
	"refreshAllMcpServers": inOrder(func(v *View, _ context.Context, _ *none) error {
		v.hub.RefreshAll()
		return nil
	}),
	"loginMcpServer":  forServer((*hub.Hub).Login),
	"logoutMcpServer": forServer((*hub.Hub).Logout),
	"askMcpSecret":    forServer((*hub.Hub).RequestSecret),
	"fixMcpTransport": forServer((*hub.Hub).FixType),
	"consentMcpServer": mayWait(func(v *View, ctx context.Context, m *anyServer) error {
		return v.hub.RequestConsent(ctx, api.ServerRef(*m))
	}),

	"setMcpKey": inOrder(func(v *View, ctx context.Context, m *setKey) error {
		return v.hub.SetKeyJSON(ctx, m.ServerRef, m.Key, m.Value)
	}),
	"addMcpRule": inOrder(func(v *View, ctx context.Context, m *addRule) error {
		_, err := v.hub.AddRule(ctx, m.Source, m.ProjectPath, m.Rule)
		return err
	}),
	"removeMcpRule": inOrder(func(v *View, ctx context.Context, m *removeRule) error {
		_, err := v.hub.RemoveRule(ctx, m.Rule.Number, &m.Rule)
		return err
	}),
	"findMcpSecrets": mayWait(func(v *View, _ context.Context, _ *none) error { return v.postSecrets() }),
	"setMcpSecret": mayWait(func(v *View, ctx context.Context, m *setSecret) error {
		return cmp.Or(v.hub.SetSecret(ctx, m.Name, m.Value), v.postSecrets())
	}),
	"deleteMcpSecret": mayWait(func(v *View, ctx context.Context, m *secretName) error {
		return cmp.Or(v.hub.DeleteSecret(ctx, m.Name), v.postSecrets())
	}),

	"findMcpAgents": mayWait(func(v *View, ctx context.Context, _ *none) error {
		v.postAgents(ctx)
		return nil
	}),
	"planMcpSetup":      mayWait((*View).planSetup),
	"runMcpSetup":       mayWait((*View).runSetup),
	"undoMcpSetup":      mayWait((*View).undoSetup),
	"followMcpActivity": inOrder((*View).followActivity),

	"toggleToolAlwaysAllow": inOrder(func(v *View, ctx context.Context, m *allowTool) error {
		return v.hub.SetToolAlwaysAllow(ctx, m.ServerRef, m.Tool, m.AlwaysAllow)
	}),
	"toggleToolEnabledForPrompt": inOrder(func(v *View, ctx context.Context, m *enableTool) error {
		return v.hub.SetToolEnabled(ctx, m.ServerRef, m.Tool, m.IsEnabled)
	}),
	"acceptToolDefinition": inOrder(func(v *View, ctx context.Context, m *acceptDefinition) error {
		return v.hub.AcceptDefinition(ctx, m.ServerRef, m.Tool, m.Fingerprint)
	}),
	// The outcome, whatever it is, is shown among the recent calls.
	"tryMcpTool": mayWait(func(v *View, ctx context.Context, m *tryTool) error {
		v.hub.Call(ctx, api.CallRequest{
			Server: m.Name, Name: m.Tool, Arguments: m.Arguments, ExecutionID: m.ExecutionID, Caller: v.host.Caller,
		})
		return nil
	}),
	"cancelMcpCall": inOrder(func(v *View, _ context.Context, m *cancelCall) error {
		v.hub.Cancel(m.ExecutionID)
		return nil
	}),

	"openMcpSettings": inOrder(func(v *View, ctx context.Context, _ *none) error {
		return v.openConfig(ctx, hub.SourceGlobal, "")
	}),
	"openProjectMcpSettings": inOrder(func(v *View, ctx context.Context, m *project) error {
		return v.openConfig(ctx, hub.SourceProject, m.ProjectPath)
	}),
	"openMcpServerConfig": inOrder(func(v *View, _ context.Context, ref *api.ServerRef) error {
		server, err := v.hub.Snapshot().Find(*ref)
		if err == nil {
			v.host.OpenFile(server.Entry.Path, server.Entry.Line)
		}
		return err
	}),
	"openMcpResource": inOrder((*View).openDocument),
	"closeMcpResource": inOrder(func(v *View, _ context.Context, m *document) error {
		v.closeDocument(m.DocumentID)
		return nil
	}),

	"addMcpServer": mayWait(func(v *View, ctx context.Context, m *addServer) error {
		_, err := v.hub.Add(ctx, manage.AddRequest{
			Text: m.Text, Name: m.Name, Source: m.Source, ProjectPath: m.ProjectPath, KeepKeys: m.keepsKeys(),
		})
		return err
	}),
	"findMcpImports": mayWait(func(v *View, _ context.Context, m *findImports) error {
		v.postImports(m.Path)
		return nil
	}),
	"importMcpServers": mayWait(func(v *View, ctx context.Context, m *importServers) error {
		defer v.postImports(m.Path)
		_, err := v.hub.Import(ctx, manage.ImportRequest{
			File: v.hub.InWorkspace(m.Path), IDs: m.IDs, CopyAlwaysAllow: m.AlwaysAllow, KeepKeys: m.keepsKeys(),
		})
		return err
	}),
	"findMcpRegistry": mayWait(func(v *View, ctx context.Context, m *text) error {
		servers, err := v.hub.SearchRegistry(ctx, m.Text)
		post := RegistryPost{Type: "mcpRegistry", Query: m.Text, Servers: servers}
		if err != nil {
			post.Error = err.Error()
		}
		v.host.Post(post)
		return nil
	}),
	"addMcpRegistryServer": mayWait(func(v *View, ctx context.Context, m *addListed) error {
		_, err := v.hub.AddFromRegistry(ctx, manage.RegistryRequest{
			Listing: m.Text, Version: m.Version, Kind: m.Kind, Values: m.Values,
			Name: m.Name, Source: m.Source, ProjectPath: m.ProjectPath,
		})
		return err
	}),
	"findMcpUpdates": mayWait(func(v *View, ctx context.Context, m *anyServer) error {
		updates, err := v.hub.FindUpdates(ctx, m.Name)
		if err == nil {
			v.host.Post(UpdatesPost{Type: "mcpUpdates", Updates: updates})
		}
		return err
	}),
	"updateMcpServer": mayWait(func(v *View, ctx context.Context, m *updateServer) error {
		return v.hub.Update(ctx, m.ServerRef, m.Version, m.Values)
	}),
}

func forServer(act func(*hub.Hub, context.Context, api.ServerRef) error) handler {
	return mayWait(func(v *View, ctx context.Context, ref *api.ServerRef) error { return act(v.hub, ctx, *ref) })
}

func (v *View) openConfig(ctx context.Context, source, projectPath string) error {
	path, err := v.hub.EnsureConfigFile(ctx, source, projectPath)
	if err == nil {
		v.host.OpenFile(path, 0)
	}
	return err
}

func (v *View) postImports(file string) {
	v.host.Post(ImportsPost{Type: "mcpImports", Sources: v.hub.FindImports(v.hub.InWorkspace(file))})
}

func (v *View) postSecrets() error {
	names, err := v.hub.SecretNames()
	v.host.Post(SecretsPost{Type: "mcpSecrets", Names: append([]string{}, names...)})
	return err
}
