package manage

import (
	"cmp"
	"fmt"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/prompt/rawjson"
	"slices"
	"strings"
)

// This file puts the plan of setup, or what has become of it, in words.

var approvalNotes = map[string]string{
	"ask":    "Our prompt replaces its own, and shows inside it. Run headless, it can call only the tools that you allow.",
	"client": "It keeps its own prompt, so you will allow tools there again. Our deny and ask rules apply too.",
	"editor": "It cannot show our prompt, so that opens in an editor window with the extension. " +
		"Without one, it can call only the tools that you allow.",
}

func (p *plan) describe() api.Setup {
	result := api.Setup{Agents: []api.SetupAgent{}, Servers: []api.SetupServer{}}
	from := func(o *origin) api.SetupOrigin {
		return api.SetupOrigin{Agent: o.agent.Name, Name: o.Name, Path: o.source.Path, Stays: o.stays}
	}
	var identity []string
	for _, s := range p.servers {
		server := api.SetupServer{Name: s.name, Target: s.entry.Masked().Target(), CanShare: s.canShare()}
		server.From = []api.SetupOrigin{}
		for _, o := range s.origins {
			server.From = append(server.From, from(o))
			identity = append(identity, string(o.remove.Value))
			if o.stays != "" {
				continue
			}
			server.Destination, result.Changes = s.destination, true
			server.Notes = append(server.Notes, o.Notes...)
			if off := o.Read().DisabledTools; len(off) > 0 {
				server.Notes = append(server.Notes, "Off for every agent: "+strings.Join(off, ", "))
			}
			for _, rule := range o.rules() {
				who := cmp.Or(rule.Agent, "every agent")
				server.Notes = append(server.Notes, fmt.Sprintf("Rule for %s: %s %s", who, rule.Action, rule.Tool))
			}
		}
		for _, g := range p.guards {
			if g.server == s {
				server.Notes = append(server.Notes, g.note)
			}
		}
		result.Servers = append(result.Servers, server)
	}
	for _, a := range p.agents {
		agent := api.SetupAgent{Agent: a.summary(), Notes: a.notes}
		if a.problem == "" && a.changes {
			agent.Notes, result.Changes = append(slices.Clip(agent.Notes), approvalNotes[a.Approval]), true
		}
		var edited []string
		for _, o := range a.moving() {
			edited = append(edited, o.source.Path)
		}
		if a.problem == "" && a.changes {
			edited = append(edited, a.alsoEdits...)
		}
		for _, path := range slices.Compact(slices.Sorted(slices.Values(edited))) {
			if path != a.path {
				agent.Notes = append(slices.Clip(agent.Notes), "This changes "+path+" too.")
			}
		}
		result.Agents = append(result.Agents, agent)
		for _, o := range a.origins {
			if o.server == nil {
				staying := api.SetupServer{Name: o.Name, Target: o.Target(), From: []api.SetupOrigin{from(o)}}
				result.Servers = append(result.Servers, staying)
			}
		}
	}
	result.PlanID = digest.Of(append(identity, string(rawjson.MustMarshal(result)))...)
	return result
}

func (a *agentPlan) summary() api.Agent {
	agent := api.Agent{ID: a.ID, Name: a.Name, Path: a.path, Problem: a.problem, Connected: a.connected}
	for _, o := range a.origins {
		if o.stays == "" {
			agent.Direct = append(agent.Direct, o.Name)
		}
	}
	return agent
}
