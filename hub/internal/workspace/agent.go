package workspace

import (
	"os"
	"slices"

	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/rules"
)

// sourceAgent is a layer of what the own settings of the agent that we serve forbid.
// Its rules have no number, since no other client sees them.
const sourceAgent = "agent"

func (w *Workspace) agentPaths() []string {
	agent, err := clients.FindAgent(w.Agent)
	if err != nil {
		return nil
	}
	// The agent works in the folder that it has started us in, which may be below the workspace.
	current, _ := os.Getwd()
	var folders []string
	for _, folder := range append(slices.Clip(w.window.Folders), current) {
		folders = slices.Concat(folders, []string{realFolder(folder)}, parents(folder))
	}
	return agent.SettingsPaths(folders, clients.ReadNames(w.State))
}

func (w *Workspace) agentLayers(paths []string, others []*layer) (layers []*layer) {
	agent, err := clients.FindAgent(w.Agent)
	if err != nil {
		return nil
	}
	var ours []clients.Server
	for _, l := range others {
		for _, e := range l.entries {
			ours = append(ours, clients.Server{Name: e.Ref.Name, Program: e.Program()})
		}
	}
	for _, r := range agent.Restrictions(paths, clients.ReadNames(w.State), ours) {
		l := &layer{source: sourceAgent, restrictsOnly: true}
		l.Servers = []config.Server{{Name: r.Server, Entry: config.Entry{EnabledTools: r.EnabledTools}}}
		for _, rule := range r.Rules {
			l.Rules = append(l.Rules, rules.Rule{
				Server: rules.Escape(r.Server), Tool: rule.Tool, Action: rules.Action(rule.Action),
				Origin: rules.Origin{Layer: SourceProject, Path: r.Path, Pending: true},
			})
		}
		if len(r.Rules) > 0 || r.EnabledTools != nil {
			layers = append(layers, l)
		}
	}
	return layers
}
