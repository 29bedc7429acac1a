package call

import (
	"context"
	"fmt"
	"slices"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt"
)

func (c *call) reaches(server string) bool { return catalog.Scope(c.Servers).Has(server) }

// reachable returns the servers that the call may reach, without those that another of the same name replaces.
func (c *call) reachable(s *supervisor.Snapshot) []*supervisor.Server {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(server *supervisor.Server) bool {
		return s.Named(server.Name) != server || !c.reaches(server.Name)
	})
}

// resolve finds the server and the tool that the request names.
func (c *call) resolve(ctx context.Context) error {
	if c.Server != "" {
		return c.resolveTool(ctx, c.Server, c.Name)
	}
	return c.resolveNative(ctx)
}

// resolveNative finds the tool behind an mcp--server--tool name.
func (c *call) resolveNative(ctx context.Context) error {
	snapshot := c.servers.Snapshot()
	ids := c.lookUp(snapshot)
	if !c.namesExactly(snapshot, ids) {
		// A server that is still to list its tools may have a better match.
		for _, server := range c.possibleOwners(snapshot) {
			if err := c.servers.AwaitList(ctx, server); err != nil {
				return err
			}
		}
		snapshot = c.servers.Snapshot()
		ids = c.lookUp(snapshot)
	}
	switch len(ids) {
	case 0:
		return c.explainUnknown(snapshot)
	case 1:
		c.server, c.tool = ids[0].Server, ids[0].Tool
		return c.checkCallable(snapshot.Named(c.server), c.tool)
	}
	var candidates []string
	for _, id := range ids {
		candidates = append(candidates, snapshot.Names().Name(id, "--"))
	}
	return ambiguous(c.Name, candidates)
}

func (c *call) lookUp(s *supervisor.Snapshot) []prompt.ToolID {
	ids := slices.Clone(s.Names().Resolve(c.Name))
	return slices.DeleteFunc(ids, func(id prompt.ToolID) bool { return !c.reaches(id.Server) })
}

func (c *call) namesExactly(s *supervisor.Snapshot, ids []prompt.ToolID) bool {
	return len(ids) == 1 && (s.Names().Name(ids[0], "--") == c.Name || s.Names().Name(ids[0], "__") == c.Name)
}

// possibleOwners returns the servers that the name could belong to, the one
// with the longest name first.
func (c *call) possibleOwners(s *supervisor.Snapshot) []*supervisor.Server {
	isOther := func(server *supervisor.Server) bool { return !prompt.MayBelongTo(c.Name, server.Name) }
	owners := slices.DeleteFunc(c.reachable(s), isOther)
	slices.SortStableFunc(owners, func(a, b *supervisor.Server) int { return len(b.Name) - len(a.Name) })
	return owners
}

func (c *call) explainUnknown(s *supervisor.Snapshot) error {
	owners := c.possibleOwners(s)
	if len(owners) == 0 {
		message := fmt.Sprintf("There is no tool %q. A server's tools are named mcp--<server>--<tool>.", c.Name)
		if prompt.IsNative(c.Name) {
			message = fmt.Sprintf("The tool %q belongs to no available server.", c.Name)
		}
		return unknownServer(s, c.Servers, message, prompt.PreviewArguments(c.Name, "").Server)
	}
	c.server = owners[0].Name
	if err := checkOffered(owners[0]); err != nil {
		return err
	}
	return unknownTool(owners[0], prompt.SplitNative(c.Name, c.server))
}

// resolveServer finds a server by the name that a model gave it.
func (c *call) resolveServer(name string) (*supervisor.Server, error) {
	s := c.servers.Snapshot()
	var names []string
	for _, server := range c.reachable(s) {
		names = append(names, server.Name)
	}
	switch matches := prompt.MatchName(name, names); len(matches) {
	case 0:
		return nil, unknownServer(s, c.Servers, fmt.Sprintf("There is no available server %q.", name), name)
	case 1:
		c.server = matches[0]
		return s.Named(c.server), checkSwitchedOn(s.Named(c.server))
	default:
		return nil, ambiguous(name, matches)
	}
}

// listedServer is resolveServer for a server whose tools are needed. Unless what is known
// of them is enough, it waits for the server's list.
func (c *call) listedServer(
	ctx context.Context, name string, enough func(*catalog.ToolSet) bool,
) (*supervisor.Server, error) {
	server, err := c.resolveServer(name)
	if err == nil && !enough(server.ToolSet) {
		if err := c.servers.AwaitList(ctx, server); err != nil {
			return nil, err
		}
		server, err = c.resolveServer(server.Name)
	}
	if err != nil {
		return nil, err
	}
	return server, checkOffered(server)
}

func (c *call) resolveTool(ctx context.Context, serverName, name string) error {
	server, err := c.listedServer(ctx, serverName, func(tools *catalog.ToolSet) bool { return tools.Tool(name) != nil })
	if err != nil {
		return err
	}
	switch matches := prompt.MatchName(name, server.ToolNames()); len(matches) {
	case 0:
		return unknownTool(server, name)
	case 1:
		c.tool = matches[0]
		return c.checkCallable(server, c.tool)
	default:
		return ambiguous(name, matches)
	}
}

func checkSwitchedOn(s *supervisor.Server) error {
	if s.State == api.StateDisabled {
		message := fmt.Sprintf("Server %q is disabled. Only the user can enable it.", s.Name)
		return mistake(outcome{Type: "disabled_server", Message: message, Server: s.Name})
	}
	return nil
}

func checkOffered(s *supervisor.Server) error {
	if err := checkSwitchedOn(s); err != nil || s.ToolSet != nil {
		return err
	}
	return s.Unavailable()
}

// checkCallable also spares a lazy server a start for a tool that is not offered.
func (c *call) checkCallable(s *supervisor.Server, name string) error {
	switch tool := s.ToolSet.Tool(name); {
	case tool == nil || tool.SwitchedOff || c.ForApp && !tool.App.ForApp || !c.ForApp && !tool.App.ForModel:
		return unknownTool(s, name)
	case !tool.Enabled:
		c.verdict = policy.Decide(policy.Facts{Ruling: s.RuleSet.Always(name)})
		return c.denied()
	}
	return nil
}
