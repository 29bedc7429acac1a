package manage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/patch"
	"roo-mcp-sidecar/hub/internal/rules"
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
			"a config file has changed since the plan was shown, so nothing was done: run setup again",
		)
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
	if !p.describe().Changes {
		return p.describe(), nil
	}
	if err := m.keepProgram(); err != nil {
		return api.Setup{}, err
	}
	added := map[string][]patch.Edit{}
	for _, s := range p.servers {
		if !s.exists {
			shared := slices.Contains(req.Share, s.name) || slices.Contains(req.Share, "*")
			added[s.destination] = append(added[s.destination], patch.Edit{Key: s.key(), Value: s.newEntry(shared)})
		}
	}
	if err := m.editOwn(ctx, added); err != nil {
		return api.Setup{}, err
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

func (m *Manager) editOwn(ctx context.Context, edits map[string][]patch.Edit) error {
	defer m.Workspace.Reload()
	return m.applyEdits(ctx, ourselves, m.GlobalConfigPath, edits)
}

// settleOwn takes out the new entries that no agent can use, and adds the rules that are not part of a new entry.
func (m *Manager) settleOwn(p *plan) map[string][]patch.Edit {
	edits := map[string][]patch.Edit{}
	add := func(path string, s *serverPlan, all []foreign.Rule) {
		for _, rule := range all {
			rule.Server = rules.Escape(s.name)
			edits[path] = append(
				edits[path],
				patch.Edit{Key: []string{"rules"}, Item: true, Value: rawjson.MustMarshal(rule)},
			)
		}
	}
	for _, s := range p.servers {
		if !s.exists && !slices.ContainsFunc(s.origins, func(o *origin) bool { return o.stays == "" }) {
			edits[s.destination] = append(edits[s.destination], patch.Edit{Key: s.key(), Remove: true})
			continue
		}
		for _, o := range s.origins {
			if s.exists && !s.hasRules(o.rules()) {
				add(m.destinationOf(o), s, o.rules())
			}
			for folder, all := range o.elsewhere {
				add(workspace.LocalFile(m.State, folder), s, all)
			}
		}
	}
	return edits
}

// hasRules reports whether our entry has the rules already, as it does after an interrupted setup.
func (s *serverPlan) hasRules(all []foreign.Rule) bool {
	return !slices.ContainsFunc(all, func(rule foreign.Rule) bool {
		return !bytes.Contains(s.entry.Rules, rawjson.MustMarshal(rule))
	})
}

// moveAgent swaps the servers for the gateway, in one write to each file.
func (m *Manager) moveAgent(ctx context.Context, a *agentPlan) error {
	if a.problem != "" {
		return nil
	}
	files, edits := []string{a.path}, map[string][]patch.Edit{}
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
		more, err := file.Connect(m.gateway(a.Agent, file, gatewayName, nil, a.movingNames()))
		if err != nil {
			return err
		}
		for path, list := range more {
			if tracked, _ := clients.IsTracked(ctx, path); !tracked {
				edits[path] = append(edits[path], list...)
			}
		}
	}
	return m.applyEdits(ctx, a.ID, a.path, edits)
}

// recordsOf returns the journal's records of the agents' files. No agent means all.
func (m *Manager) recordsOf(ids []string) (map[string]patch.Record, error) {
	records, err := m.journal().Records()
	maps.DeleteFunc(records, func(_ string, r patch.Record) bool {
		return !slices.ContainsFunc(r.Owners, func(owner string) bool {
			return owner != ourselves && (len(ids) == 0 || slices.Contains(ids, owner))
		})
	})
	return records, err
}

// UndoSetup restores the files of the named agents, or of all, and returns their paths. Once no
// agent is left, it also takes out of our config what setup added. With dryRun it changes nothing.
func (m *Manager) UndoSetup(ctx context.Context, ids []string, dryRun bool) (paths []string, err error) {
	if _, err := chooseAgents(ids); err != nil {
		return nil, err
	}
	unlock, err := m.State.LockBriefly(ctx, setupLock)
	if err != nil {
		return nil, err
	}
	defer unlock()
	defer m.Workspace.Reload()
	all, err := m.journal().Records()
	chosen, _ := m.recordsOf(ids)
	everyAgent, _ := m.recordsOf(nil)
	paths = slices.Sorted(maps.Keys(chosen))
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if _, isAgents := everyAgent[path]; !isAgents && len(chosen) == len(everyAgent) {
			paths = append(paths, path)
		}
	}
	for i, path := range paths {
		// Our own entries stay for as long as an agent may need them.
		if dryRun || err != nil && i >= len(chosen) {
			break
		}
		err = errors.Join(err, m.journal().Undo(ctx, path, all[path]))
	}
	return paths, err
}
