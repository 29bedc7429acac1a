package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
)

// An entryEdit changes an entry as the words after its name say, and reports what it did.
type entryEdit func(ctx context.Context, m *manage.Manager, server *hub.Server, words []string) (string, error)

// entryCommand makes a command whose first word names an entry.
func (a *app) entryCommand(command *cobra.Command, edit entryEdit) *cobra.Command {
	find := entryFlag(command)
	if command.Args == nil {
		command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), a.completeServer
	}
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
		server, err := find(m.Snapshot(), args[0])
		if err != nil {
			return err
		}
		report, err := edit(ctx, m, server, args[1:])
		return a.saved(err, server, report)
	})
	return command
}

func (a *app) saved(err error, server *hub.Server, report string) error {
	path := server.Entry.Path
	return a.done(err, map[string]any{"name": server.Name, "path": path}, report+" Saved in "+path)
}

// entryFlag adds --global, and returns how the command finds an entry by its name.
func entryFlag(command *cobra.Command) func(*hub.Snapshot, string) (*hub.Server, error) {
	global := command.Flags().Bool("global", false, "the global entry, even if the workspace has one of that name")
	return func(s *hub.Snapshot, name string) (*hub.Server, error) {
		// The workspace's own comes first, even while it waits for consent and the global one answers to the name.
		for _, source := range []string{hub.SourceLocal, hub.SourceProject} {
			if own, err := s.Find(api.ServerRef{Name: name, Source: source}); err == nil && !*global {
				return own, nil
			}
		}
		server, err := s.Find(api.ServerRef{Name: name, Source: hub.SourceGlobal})
		if err != nil || !*global {
			// The workspace's entry may be in a file that cannot be read.
			if err := unreadable(s); err != nil {
				return nil, err
			}
		}
		if err != nil && !*global {
			err = api.ServerRef{Name: name}.NotFound()
		}
		return server, err
	}
}

// layerFlags adds --project and --local, and returns the layer that they choose.
func layerFlags(command *cobra.Command) func() string {
	project := command.Flags().Bool("project", false, "save it in the workspace's .roo/mcp.json")
	local := command.Flags().Bool("local", false, "save it for this workspace only, outside its folder")
	command.MarkFlagsMutuallyExclusive("project", "local")
	return func() string {
		switch {
		case *project:
			return hub.SourceProject
		case *local:
			return hub.SourceLocal
		}
		return hub.SourceGlobal
	}
}

func (a *app) removeCommand() *cobra.Command {
	remove := func(ctx context.Context, m *manage.Manager, server *hub.Server, _ []string) (string, error) {
		return fmt.Sprintf("Removed %s.", server.Name), m.Delete(ctx, server.ServerRef)
	}
	return a.entryCommand(&cobra.Command{Use: "remove NAME", Short: "Delete a server's entry and its sign-in"}, remove)
}

func (a *app) switchCommand(verb, state string) *cobra.Command {
	save := func(ctx context.Context, m *manage.Manager, server *hub.Server, _ []string) (string, error) {
		err := m.SetField(ctx, server.ServerRef, "disabled", state == "off")
		return fmt.Sprintf("%s is %s.", server.Name, state), err
	}
	return a.entryCommand(&cobra.Command{Use: verb + " NAME", Short: "Switch a server " + state}, save)
}

func (a *app) allowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "allow NAME TOOL…",
		Short: "Let a server's tools run without asking",
		Long: "Let a server's tools run without asking, for as long as their definitions stay as they are now.\n" +
			"'*' stands for all of them.",
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: a.completeTools,
	}
	revoke := command.Flags().Bool("revoke", false, "make them ask again")
	save := func(ctx context.Context, m *manage.Manager, server *hub.Server, tools []string) (string, error) {
		err := allowTools(ctx, m, server, tools, !*revoke)
		if *revoke {
			return "Taken out of alwaysAllow: " + strings.Join(tools, ", ") + ".", err
		}
		return "Added to alwaysAllow: " + strings.Join(tools, ", ") + ".", err
	}
	return a.entryCommand(command, save)
}

// allowTools also respells tools as their server names them.
func allowTools(ctx context.Context, m *manage.Manager, server *hub.Server, tools []string, allow bool) error {
	for i := range tools {
		tools[i] = m.OwnToolName(server.Name, tools[i])
	}
	// Its live list catches a mistake in a name, and is what gets pinned.
	if live, err := m.AwaitServer(ctx, server.Name); err != nil || live.ServerRef != server.ServerRef {
		say(os.Stderr, "The names are not checked, as this entry is not running.")
	} else if !slices.Contains(tools, "*") {
		for _, tool := range tools {
			if live.ToolSet.Tool(tool) == nil {
				return fmt.Errorf("%s has no tool %q: see `roo-mcp-sidecar describe %[1]s`", live.Name, tool)
			}
		}
	}
	for _, tool := range tools {
		if err := m.SetToolAlwaysAllow(ctx, server.ServerRef, tool, allow); err != nil {
			return err
		}
		if now := server.Latest().ToolSet.Tool(tool); now != nil && now.Change != "" && allow {
			say(os.Stderr, "%s has changed since it was last allowed:\n%s", oneLine(tool), indented(now.Change))
			if err := m.AcceptDefinition(ctx, server.ServerRef, tool, now.Fingerprint); err != nil {
				return err
			}
		}
	}
	warnOfOverrides(m.Snapshot(), server.ServerRef, tools, allow)
	return nil
}

// warnOfOverrides names the tools of which alwaysAllow does not have the last word.
func warnOfOverrides(s *hub.Snapshot, ref api.ServerRef, names []string, allowed bool) {
	server, err := s.Find(ref)
	if err != nil {
		return
	}
	for _, tool := range server.Tools {
		if (slices.Contains(names, tool.Name) || slices.Contains(names, "*")) &&
			(tool.Ruled != "" || tool.AutoApproved != allowed) {
			say(os.Stderr, "%s: a rule or another setting applies too. See `roo-mcp-sidecar call --explain`.",
				oneLine(tool.Name))
		}
	}
}

func (a *app) restartCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restart SERVER", Short: "Restart a server in every running window and agent",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeServer,
		RunE: a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
			if _, err := m.Snapshot().Find(api.ServerRef{Name: args[0]}); err != nil {
				return cmp.Or(unreadable(m.Snapshot()), err)
			}
			return a.done(m.RestartEverywhere(ctx, args[0]), nil,
				"Every running copy of "+args[0]+" is told to restart.")
		}),
	}
}
