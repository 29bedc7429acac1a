package manage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/patch"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// A plan is what setup will do, from the files as they are now.
type plan struct {
	agents  []*agentPlan
	servers []*serverPlan
	guards  []guard
	// bystanders have the gateway already, and so get the new servers, but are not being set up.
	bystanders []*agentPlan
	// elsewhere are the local servers of all projects, each of which would hide a global one of its name.
	elsewhere []config.Server
}

type agentPlan struct {
	clients.Agent
	path      string // of the file that gets the gateway in any case
	problem   string
	notes     []string
	alsoEdits []string // the files besides path
	origins   []*origin
	connected bool
	changes   bool // its gateway is missing or out of date
}

func (a *agentPlan) note(format string, args ...any) {
	a.notes = append(a.notes, fmt.Sprintf(format, args...))
}

// A serverPlan is one server, which several agents may have.
type serverPlan struct {
	name, destination string
	entry             config.Entry
	exists            bool // in our config
	origins           []*origin
}

// An origin is a server's entry in one agent's file.
type origin struct {
	foreign.Found
	agent  *agentPlan
	server *serverPlan // nil if it cannot move
	source clients.Source
	remove patch.Edit
	stays  string
	// guarded says that an earlier setup switched our copy off for the agent, because this one stayed.
	guarded bool
	// elsewhere are the rules that projects have for it, by folder.
	elsewhere map[string][]foreign.Rule
}

// chooseAgents returns the named agents, or else the installed ones.
func chooseAgents(ids []string) (agents []clients.Agent, err error) {
	for _, id := range ids {
		if _, err := clients.FindAgent(id); err != nil {
			return nil, err
		}
	}
	for _, agent := range clients.Agents {
		if slices.Contains(ids, agent.ID) || len(ids) == 0 && agent.Installed() {
			agents = append(agents, agent)
		}
	}
	return agents, nil
}

func (m *Manager) plan(ctx context.Context, ids []string) (*plan, error) {
	agents, err := chooseAgents(ids)
	if err != nil {
		return nil, err
	}
	m.Workspace.Reload()
	snapshot, p := m.Snapshot(), &plan{}
	for _, s := range snapshot.Servers {
		if s.Source != workspace.SourceProject {
			ours := &serverPlan{name: s.Name, destination: s.Entry.Path, entry: s.Entry.Entry, exists: true}
			p.servers = append(p.servers, ours)
		}
	}
	sources := clients.DiscoverApart(snapshot.Window.Folders)
	var moving []*origin
	for _, agent := range clients.Agents {
		if slices.ContainsFunc(agents, func(chosen clients.Agent) bool { return chosen.ID == agent.ID }) {
			a := m.planAgent(ctx, agent, sources)
			p.agents, moving = append(p.agents, a), append(moving, a.moving()...)
		} else if isConnected(agent) {
			p.bystanders = append(p.bystanders, m.planAgent(ctx, agent, sources))
		}
	}
	for _, path := range workspace.LocalFiles(m.State) {
		p.elsewhere = append(p.elsewhere, config.Load(path).Servers...)
	}
	// The servers for all projects come first, and so keep their names.
	slices.SortStableFunc(moving, func(a, b *origin) int { return cmp.Compare(a.source.Workspace, b.source.Workspace) })
	for _, o := range moving {
		p.place(o, m.destinationOf(o), snapshot)
	}
	p.guards = slices.Concat(m.projectGuards(p), m.replacedGuards(p, moving), m.twinGuards(p, snapshot))
	m.findObsoleteGuards(moving)
	p.servers = slices.DeleteFunc(p.servers, func(s *serverPlan) bool {
		return len(s.origins) == 0 && !slices.ContainsFunc(p.guards, func(g guard) bool { return g.server == s })
	})
	return p, nil
}

func (m *Manager) destinationOf(o *origin) string {
	if o.source.Workspace == "" {
		return m.GlobalConfigPath
	}
	return workspace.LocalFile(m.State, o.source.Workspace)
}

func (m *Manager) planAgent(ctx context.Context, agent clients.Agent, sources []clients.Source) *agentPlan {
	a := &agentPlan{Agent: agent}
	if err := m.checkConnectable(ctx, a); err != nil {
		a.problem = err.Error()
	}
	for _, source := range sources {
		if source.Client != agent.Name {
			continue
		}
		file, err := agent.Open(source.Path)
		if source.Problem != "" || err != nil {
			a.note("%s cannot be read, so its servers stay: %s", source.Path, cmp.Or(source.Problem, fmt.Sprint(err)))
			continue
		}
		if source.Section != nil {
			file.Section = source.Section
		}
		tracked, inRepository := clients.IsTracked(ctx, source.Path)
		for i, found := range source.Servers {
			if clients.IsGateway(found) {
				continue
			}
			o := &origin{Found: found, agent: a, source: source}
			o.remove = patch.Edit{Key: file.Key(found.Name), Value: source.Written[i], Remove: true}
			removed, err := file.Apply(o.remove)
			switch entry := found.Read(); {
			case tracked:
				o.stays = "Git tracks its file."
			case source.Workspace != "" && !source.Private && !inRepository:
				o.stays = "Its file may have come with the project. To copy it and review it, use import."
			case entry.Disabled:
				o.stays = "It is switched off there."
			case found.Problem() != "":
				o.stays = found.Problem()
			case a.problem != "":
				o.stays = agent.Name + " cannot get the gateway."
			case err != nil:
				o.stays = fmt.Sprintf("It cannot be taken out: %v.", err)
			case len(removed) == 0:
				o.stays = "It cannot be taken out: it is not in the usual place."
			}
			a.origins = append(a.origins, o)
		}
	}
	switch agent.ID {
	case "claude-code":
		a.readProjectRules()
	case "codex":
		a.keepOverridden(clients.CodexOverrides(m.Snapshot().Window.Folders))
	}
	return a
}

func (m *Manager) checkConnectable(ctx context.Context, a *agentPlan) (err error) {
	if a.path, err = a.File(); err != nil {
		return err
	}
	file, err := a.Open(a.path)
	if err != nil {
		return err
	}
	edits, err := file.Connect(m.gateway(file, gatewayName, nil, nil))
	if err != nil {
		return err
	}
	command, _ := file.Command(gatewayName) // Connect has checked it
	a.connected = command != nil
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		switch tracked, _ := clients.IsTracked(ctx, path); {
		case tracked && path == a.path:
			return fmt.Errorf("git tracks %s, so setup does not edit it: use `connect %s`, which shows the change",
				path, a.ID)
		case tracked:
			a.note(`Git tracks %s. To be asked only once, add "mcp__roo" to its permissions.allow.`, path)
			continue
		case path != a.path:
			a.alsoEdits = append(a.alsoEdits, path)
		}
		_, _, made, err := preview(path, edits[path])
		if err != nil {
			return err
		}
		a.changes = a.changes || len(made) > 0
	}
	return nil
}

// readProjectRules finds how Claude Code's projects restrict the servers that it has for all of them.
func (a *agentPlan) readProjectRules() {
	var names []string
	for _, o := range a.origins {
		names = append(names, o.Name)
	}
	if len(names) == 0 {
		return
	}
	byFolder, unexpressed := clients.ClaudeProjectRules(names)
	for _, o := range a.origins {
		if o.source.Workspace != "" {
			continue
		}
		o.stays, o.elsewhere = cmp.Or(o.stays, unexpressed[o.Name]), map[string][]foreign.Rule{}
		o.Unexpressed = o.Unexpressed || unexpressed[o.Name] != ""
		for folder, all := range byFolder {
			for _, rule := range all {
				if rule.Server == o.Name {
					o.elsewhere[folder] = append(o.elsewhere[folder], rule)
				}
			}
		}
	}
}

// keepOverridden leaves in place the entries that a project's file builds on, and that entry too.
func (a *agentPlan) keepOverridden(files map[string]string) {
	for _, o := range a.origins {
		isBase := func(base *origin) bool { return base.Name == o.Name && base.source.Workspace == "" }
		if path := files[o.Name]; path != "" && slices.ContainsFunc(a.origins, isBase) {
			o.stays, o.Unexpressed = fmt.Sprintf("%s merges the entry in %s into your own.", a.Name, path), true
		}
	}
}

// place merges an origin with an equal server, or gives it a free name.
func (p *plan) place(o *origin, destination string, snapshot *Snapshot) {
	entry := o.Read()
	entry.Roots = o.agent.GivesRoots && entry.Command != ""
	if entry.Roots && slices.ContainsFunc(entry.Args, isFolder) {
		o.Notes = append(o.Notes, "It is told each agent's workspace, as "+o.agent.Name+
			" did, and may use that in place of the folders in its arguments.")
	}
	i := slices.IndexFunc(p.servers, func(s *serverPlan) bool {
		return (s.destination == destination || s.destination == snapshot.GlobalConfigPath) &&
			(sameServer(s.entry, entry) || s.exists && restricts(s.entry, entry))
	})
	if i < 0 {
		name := o.Name
		taken := func(name string) bool {
			hides := func(s config.Server) bool { return s.Name == name && !s.OnlyRestricts && !sameServer(s.Entry, entry) }
			return slices.ContainsFunc(p.servers, func(s *serverPlan) bool { return s.name == name }) ||
				o.source.Workspace == "" && slices.ContainsFunc(p.elsewhere, hides)
		}
		if taken(name) {
			name = freeName(name+"-"+strings.Split(o.agent.ID, "-")[0], taken)
		}
		if j := slices.IndexFunc(p.servers, func(s *serverPlan) bool { return s.entry.SameLaunch(entry) }); j >= 0 {
			o.Notes = append(o.Notes, "It runs the same as "+p.servers[j].name+", but differs in its tools or roots.")
		}
		i = len(p.servers)
		p.servers = append(p.servers, &serverPlan{name: name, destination: destination, entry: entry})
	}
	o.server = p.servers[i]
	o.server.origins = append(o.server.origins, o)
}

// sameServer reports whether one entry could stand for both.
func sameServer(a, b config.Entry) bool {
	sameTools := (a.EnabledTools == nil) == (b.EnabledTools == nil) &&
		slices.Equal(slices.Sorted(slices.Values(a.EnabledTools)), slices.Sorted(slices.Values(b.EnabledTools)))
	// With roots, a server may drop the folders in its arguments.
	return a.SameLaunch(b) && sameTools && (a.Roots == b.Roots || !slices.ContainsFunc(a.Args, isFolder))
}

func isFolder(arg string) bool {
	info, err := os.Stat(config.UserPath(arg, ""))
	return err == nil && info.IsDir()
}

// restricts reports whether ours is the same server as theirs, with limits that the user has added here.
// A second entry for it would be a way around those.
func restricts(ours, theirs config.Entry) bool {
	theirs.Sandbox = cmp.Or(theirs.Sandbox, ours.Sandbox)
	if ours.EnabledTools != nil &&
		!slices.ContainsFunc(ours.EnabledTools, func(tool string) bool { return !theirs.Offers(tool) }) {
		theirs.EnabledTools = ours.EnabledTools
	}
	return sameServer(ours, theirs)
}

// rules carries over what the origin's agent denied, asked about and allowed.
func (o *origin) rules() []foreign.Rule {
	all := o.Rules(o.agent.ID)
	for _, tool := range o.Read().DisabledTools {
		if !slices.Contains(o.server.entry.DisabledTools, tool) {
			all = append(all, foreign.Rule{Tool: rules.Escape(tool), Action: "deny"})
		}
	}
	for _, tool := range o.AlwaysAllow {
		all = append(all, foreign.Rule{Agent: o.agent.ID, Tool: tool, Action: "allow"})
	}
	return all
}

// newEntry is what our config gets for a server that it lacks. What was allowed follows in settleOwn.
func (s *serverPlan) newEntry(shared bool) json.RawMessage {
	var all []foreign.Rule
	roots, timeout := false, 0.0
	for _, o := range s.origins {
		for _, rule := range o.rules() {
			if rule.Action != "allow" && !slices.Contains(all, rule) {
				all = append(all, rule)
			}
		}
		roots, timeout = roots || o.agent.GivesRoots, max(timeout, o.Read().Timeout)
	}
	tree := s.origins[0].Tree(all)
	jsonc.Put(tree, "lazy", true)
	if timeout > 0 {
		jsonc.Put(tree, "timeout", timeout)
	}
	if roots && s.canShare() {
		jsonc.Put(tree, "roots", true)
	}
	if shared && s.canShare() {
		jsonc.Put(tree, "shared", config.SharedInWorkspace)
	}
	return tree.Pack()
}

func (s *serverPlan) canShare() bool { return s.entry.Command != "" && !s.exists }
