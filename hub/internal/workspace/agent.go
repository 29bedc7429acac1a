package workspace

import (
	"os"
	"slices"

	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/rules"
)

// sourceAgent is the layer of what a project forbids in the own settings of the agent that we serve.
// Its rules have no number, since no other client sees them.
const sourceAgent = "agent"

func (w *Workspace) agentFiles() []string {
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
	return agent.SettingsFiles(folders)
}

func (w *Workspace) agentLayer(others []*layer) *layer {
	var names []string
	for _, l := range others {
		for _, e := range l.entries {
			names = append(names, e.Ref.Name)
		}
	}
	agent, _ := clients.FindAgent(w.Agent) // an unknown one has no files
	l := &layer{source: sourceAgent, restrictsOnly: true}
	for _, path := range w.agentFiles() {
		for _, rule := range agent.RulesIn(w.State, path, names) {
			l.Rules = append(l.Rules, rules.Rule{
				Server: rules.Escape(rule.Server), Tool: rule.Tool, Action: rules.Action(rule.Action),
				Origin: rules.Origin{Layer: SourceProject, Path: path, Pending: true},
			})
		}
	}
	return l
}
