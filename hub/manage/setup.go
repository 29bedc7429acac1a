package manage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/patch"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	setupLock = "setup"
	// ourselves owns the journal's records of our own config files.
	ourselves = "roo-mcp-sidecar"
)

// SetupHost is how setup reaches its user. Either function may be nil.
type SetupHost struct {
	Progress func(string)
	// OfferSignIn asks whether to sign in to a server now.
	OfferSignIn func(ctx context.Context, server string) bool
}

// Agents lists the other clients on this machine.
func (m *Manager) Agents(ctx context.Context) []api.Agent {
	agents := []api.Agent{}
	p, _ := m.plan(ctx, nil) // it fails only for an unknown agent
	for _, a := range p.agents {
		agents = append(agents, a.summary())
	}
	return agents
}

// PlanSetup says what [Manager.Setup] would do, and changes nothing.
func (m *Manager) PlanSetup(ctx context.Context, req api.SetupRequest) (api.Setup, error) {
	p, err := m.checkedPlan(ctx, req)
	if err != nil {
		return api.Setup{}, err
	}
	return p.describe(), nil
}

func (m *Manager) checkedPlan(ctx context.Context, req api.SetupRequest) (*plan, error) {
	p, err := m.plan(ctx, req.Agents)
	switch problems := m.Snapshot().Problems; {
	case err != nil:
		return nil, err
	case len(problems) > 0:
		return nil, fmt.Errorf("fix this first: %s", problems[0])
	case req.PlanID != "" && req.PlanID != p.describe().PlanID:
		return nil, errors.New(
			"a config file has changed since the plan was shown, so nothing was done: run setup again")
	}
	for _, name := range req.Share {
		planned := slices.ContainsFunc(p.servers, func(s *serverPlan) bool { return s.name == name })
		if name != "*" && !planned && m.Snapshot().Named(name) == nil {
			return nil, fmt.Errorf("there is no server named %q to share", name)
		}
	}
	return p, nil
}

// Setup moves the agents' servers into our config, and gives each agent the gateway in
// their place. Each step leaves every agent working, and running it again finishes the job.
func (m *Manager) Setup(ctx context.Context, req api.SetupRequest, host SetupHost) (api.Setup, error) {
	unlock, err := m.State.LockBriefly(ctx, setupLock)
	if err != nil {
		return api.Setup{}, err
	}
	defer unlock()
	p, err := m.checkedPlan(ctx, req)
	if err != nil {
		return api.Setup{}, err
	}
	if planned := p.describe(); !planned.Changes {
		return planned, nil
	}
	if err := m.keepProgram(); err != nil {
		return api.Setup{}, err
	}
	for _, edits := range []fileEdits{m.guardEdits(p), p.newEntries(req.Share)} {
		if err := m.editOwn(ctx, edits); err != nil {
			return api.Setup{}, err
		}
	}
	for _, a := range p.agents {
		if a.problem == "" {
			m.verify(ctx, a, host)
		}
	}
	if err := cmp.Or(m.editOwn(context.WithoutCancel(ctx), m.settleOwn(p)), ctx.Err()); err != nil {
		return api.Setup{}, err
	}
	var errs []error
	if req.LogContent {
		errs = append(errs,
			m.editOwn(ctx, fileEdits{m.State.Path(workspace.SettingsFile): stateEdits(true, "logContent")}))
	}
	for _, a := range p.agents {
		if err := m.moveAgent(ctx, a); err != nil {
			a.problem, errs = err.Error(), append(errs, err)
			a.keepAll("Its file could not be changed.")
		}
	}
	result := p.describe()
	for i := range result.Agents {
		result.Agents[i].Direct = nil
	}
	return result, errors.Join(errs...)
}

func (s *serverPlan) key() []string { return []string{config.ServersKey, s.name} }

func (a *agentPlan) moving() []*origin {
	return slices.DeleteFunc(slices.Clone(a.origins), func(o *origin) bool { return o.stays != "" })
}

func (a *agentPlan) movingNames() (names []string) {
	for _, o := range a.moving() {
		names = append(names, o.server.name)
	}
	return names
}

func (a *agentPlan) keepAll(reason string) {
	for _, o := range a.moving() {
		o.stays = reason
	}
}

func (m *Manager) editOwn(ctx context.Context, edits fileEdits) error {
	defer m.Workspace.Reload()
	return m.applyEdits(ctx, ourselves, m.GlobalConfigPath, edits)
}

func (p *plan) newEntries(share []string) fileEdits {
	edits := fileEdits{}
	for _, s := range p.servers {
		if !s.exists {
			entry := s.newEntry(slices.Contains(share, s.name) || slices.Contains(share, "*"))
			edits[s.destination] = append(edits[s.destination], patch.Edit{Key: s.key(), Value: entry})
		}
	}
	return edits
}

// guardEdits also note what each agent called its servers, since its settings go by those names.
func (m *Manager) guardEdits(p *plan) fileEdits {
	edits := fileEdits{}
	for _, g := range p.guards {
		edits[g.path] = append(edits[g.path], g.server.ruleEdit(g.rule))
	}
	names := m.State.Path(clients.NamesFile)
	for _, a := range p.agents {
		for _, o := range a.moving() {
			moved := stateEdits(o.server.name, a.ID, o.Name)
			moved[1].Item = true
			edits[names] = append(edits[names], moved...)
		}
	}
	return edits
}

// stateEdits set a value in a file of the state folder. Undo leaves the file's version.
func stateEdits(value any, key ...string) []patch.Edit {
	return []patch.Edit{
		{Key: []string{"version"}, Value: []byte("1"), Kept: true},
		{Key: append([]string{"data"}, key...), Value: rawjson.MustMarshal(value)},
	}
}

// settleOwn takes out the new entries that no agent can use, and adds the agents' remaining rules.
func (m *Manager) settleOwn(p *plan) fileEdits {
	edits := fileEdits{}
	isUnused := func(s *serverPlan) bool {
		return !s.exists && !slices.ContainsFunc(s.origins, func(o *origin) bool { return o.stays == "" })
	}
	for _, s := range p.servers {
		if isUnused(s) {
			edits[s.destination] = append(edits[s.destination], patch.Edit{Key: s.key(), Remove: true})
		}
		for _, o := range s.origins {
			path := m.destinationOf(o)
			for _, rule := range o.rules() {
				written, allows := rawjson.MustMarshal(rule), rule.Action == "allow"
				switch {
				case allows && o.stays != "", !allows && !s.exists, bytes.Contains(s.entry.Rules, written):
				case !s.exists && path == s.destination:
					// As an edit of its own, undo can take it out of an entry that stays.
					edits[path] = append(edits[path],
						patch.Edit{Key: append(s.key(), "rules"), Item: true, Value: written})
				default:
					edits[path] = append(edits[path], s.ruleEdit(rule))
				}
			}
			if o.guarded && o.stays == "" {
				edits[path] = append(edits[path], s.ruleRemoval(denyAll(o.agent.Agent)))
			}
		}
	}
	for _, g := range p.guards {
		if g.provisional && isUnused(g.server) {
			edits[g.path] = append(edits[g.path], g.server.ruleRemoval(g.rule))
		}
	}
	return edits
}

// moveAgent swaps the servers for the gateway, in one write to each file.
func (m *Manager) moveAgent(ctx context.Context, a *agentPlan) error {
	if a.problem != "" {
		return nil
	}
	files, edits := []string{a.path}, fileEdits{}
	for _, o := range a.moving() {
		edits[o.source.Path] = append(edits[o.source.Path], o.remove)
		if a.Owns(o.source.Path) && !slices.Contains(files, o.source.Path) {
			files = append(files, o.source.Path)
		}
	}
	for _, path := range files {
		file, err := a.Open(path)
		if err != nil {
			return err
		}
		more, err := file.Connect(m.gateway(file, gatewayName, nil, a.movingNames()))
		if err != nil {
			return err
		}
		for path, list := range more {
			if tracked, _ := clients.IsTracked(ctx, path); !tracked {
				edits[path] = append(edits[path], list...)
			}
		}
	}
	err := m.applyEdits(ctx, a.ID, a.path, edits)
	a.connected = a.connected || err == nil
	return err
}
