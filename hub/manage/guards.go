package manage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/patch"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt/rawjson"
)

// A guard is a restriction that is not part of its server's entry. It is saved
// before the entry, which an agent that is connected already gets at once.
type guard struct {
	server *serverPlan
	path   string // of the layer that gets it
	rule   foreign.Rule
	note   string
	// provisional says that it is known to be new, and so goes again if the server is not moved after all.
	provisional bool
}

func (s *serverPlan) ruleEdit(rule foreign.Rule) patch.Edit {
	rule.Server = rules.Escape(s.name)
	return patch.Edit{Key: []string{"rules"}, Item: true, Value: rawjson.MustMarshal(rule)}
}

func (s *serverPlan) ruleRemoval(rule foreign.Rule) patch.Edit {
	edit := s.ruleEdit(rule)
	edit.Remove = true
	return edit
}

// projectGuards carry over what single projects forbid of an agent's servers.
func (m *Manager) projectGuards(p *plan) (guards []guard) {
	for _, s := range p.servers {
		for _, o := range s.origins {
			for _, folder := range slices.Sorted(maps.Keys(o.elsewhere)) {
				for _, rule := range o.elsewhere[folder] {
					note := fmt.Sprintf("Rule in %s for %s: %s %s",
						folder, cmp.Or(rule.Agent, "every agent"), rule.Action, rule.Tool)
					path := workspace.LocalFile(m.State, folder)
					guards = append(guards, guard{server: s, path: path, rule: rule, note: note})
				}
			}
		}
	}
	return guards
}

// replacedGuards keep a server off in a project where the agent had replaced it with another of its name.
func (m *Manager) replacedGuards(p *plan, moving []*origin) (guards []guard) {
	names := clients.ReadNames(m.State)
	for _, o := range moving {
		isNamesake := func(other *origin) bool { return other.agent == o.agent && other.Name == o.Name }
		for _, s := range p.servers {
			replaced := slices.ContainsFunc(s.origins, isNamesake) || slices.Contains(names[o.agent.ID][o.Name], s.name)
			if replaced && o.source.Workspace != "" && o.server != s && s.destination == m.GlobalConfigPath {
				const format = "Off for %s in %s, where %s replaced it"
				note := fmt.Sprintf(format, o.agent.Name, o.source.Workspace, o.server.name)
				guards = append(
					guards,
					guard{server: s, path: m.destinationOf(o), rule: denyAll(o.agent.Agent), note: note},
				)
			}
		}
	}
	return guards
}

// twinGuards keep an agent from bypassing the restrictions on a server by way of another agent's copy of it.
func (m *Manager) twinGuards(p *plan, snapshot *Snapshot) (guards []guard) {
	deny := func(s *serverPlan, agent clients.Agent, path, restricted string) {
		rule := denyAll(agent)
		hadIt := func(o *origin) bool { return o.agent.ID == agent.ID }
		isPlanned := func(g guard) bool { return g.server == s && g.path == path && g.rule == rule }
		isSaved := func(r rules.Rule) bool { return r.Path == path && patch.Equal(r.JSON, s.ruleEdit(rule).Value) }
		if !slices.ContainsFunc(s.origins, hadIt) && !slices.ContainsFunc(guards, isPlanned) &&
			!slices.ContainsFunc(snapshot.Rules, isSaved) {
			note := fmt.Sprintf("Off for %s, where it would bypass the restrictions on %s", agent.Name, restricted)
			guards = append(guards, guard{server: s, path: path, rule: rule, note: note, provisional: true})
		}
	}
	agents := slices.Concat(p.agents, p.bystanders)
	for _, s := range p.servers {
		for _, a := range agents {
			for _, o := range a.origins {
				// Rules go by name, so those of a moved server hold for any other that we call the same.
				sameName := o.server != nil && o.server.name == s.name
				isNewToIt := !s.exists || !a.connected
				if isNewToIt && !sameName && o.isRestricted() && s.isTwinOf(o.Name, o.Read()) {
					deny(s, a.Agent, m.destinationOf(o), "its own "+o.Name)
				}
			}
		}
		for _, ours := range p.servers {
			if s.exists || !ours.exists || !s.isTwinOf(ours.name, ours.entry) || !ours.isRestrictedUnlike(s, snapshot) {
				continue
			}
			for _, a := range agents {
				deny(s, a.Agent, ours.destination, ours.name)
			}
		}
	}
	return guards
}

// findObsoleteGuards marks the origins that can move now, and that an earlier setup had to guard.
func (m *Manager) findObsoleteGuards(moving []*origin) {
	records, _ := m.journal().Records() // without them, no rule is known to be ours
	for _, o := range moving {
		path, guard := m.destinationOf(o), o.server.ruleEdit(denyAll(o.agent.Agent))
		isRecorded := func(e patch.Edit) bool { return patch.Equal(e.Value, guard.Value) }
		isSaved := func(r rules.Rule) bool { return r.Path == path && patch.Equal(r.JSON, guard.Value) }
		if slices.ContainsFunc(records[path].Edits, isRecorded) && slices.ContainsFunc(m.Snapshot().Rules, isSaved) {
			o.guarded, o.Notes = true, append(o.Notes, "No longer off for "+o.agent.Name+".")
		}
	}
}

func denyAll(agent clients.Agent) foreign.Rule {
	return foreign.Rule{Agent: agent.ID, Tool: "*", Action: "deny"}
}

// isTwinOf reports whether the server may offer the same tools: it has that name, or runs that program or URL.
func (s *serverPlan) isTwinOf(name string, entry config.Entry) bool {
	return s.name == name || slices.ContainsFunc(s.origins, func(o *origin) bool { return o.Name == name }) ||
		s.entry.Program() == entry.Program()
}

func hasLimits(e config.Entry) bool {
	return e.Disabled || len(e.DisabledTools) > 0 || e.EnabledTools != nil || e.Sandbox != nil
}

func (o *origin) isRestricted() bool {
	return o.Unexpressed || len(o.Denied)+len(o.Asked)+len(o.elsewhere) > 0 || hasLimits(o.Read())
}

// isRestrictedUnlike reports whether an entry of ours has restrictions that would not hold for another.
func (s *serverPlan) isRestrictedUnlike(other *serverPlan, snapshot *Snapshot) bool {
	return s.name != other.name && (hasLimits(s.entry) || slices.ContainsFunc(snapshot.Rules, func(r rules.Rule) bool {
		return r.Action != rules.Allow && r.CoversServer(s.name) && !r.CoversServer(other.name)
	}))
}

func isConnected(agent clients.Agent) bool {
	path, _ := agent.File() // without one, Open finds nothing
	file, err := agent.Open(path)
	if err != nil {
		return false
	}
	command, _ := file.Command(gatewayName)
	return command != nil
}
