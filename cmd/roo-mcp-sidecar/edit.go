package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
)

// entryCommand makes a command whose first word names an entry.
func (a *app) entryCommand(command *cobra.Command, edit func(context.Context, *hub.Hub, *hub.Server, []string) (report string, err error)) *cobra.Command {
	global := command.Flags().Bool("global", false, "the global entry, even if the workspace has one of that name")
	if command.Args == nil {
		command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), a.completeServer
	}
	command.RunE = a.withHub(hub.StartOnDemand, hub.Host{}, func(ctx context.Context, h *hub.Hub, args []string) error {
		ref := hub.ServerRef{Name: args[0]}
		if *global {
			ref.Source = hub.SourceGlobal
		}
		server, err := h.Snapshot().Find(ref)
		if err != nil {
			return cmp.Or(unreadable(h.Snapshot()), err)
		}
		report, err := edit(ctx, h, server, args[1:])
		return a.done(err, map[string]any{"name": server.Name, "path": server.ConfigPath}, report+" Saved in "+server.ConfigPath)
	})
	return command
}

func (a *app) removeCommand() *cobra.Command {
	command := &cobra.Command{Use: "remove NAME", Short: "Delete a server's entry and its sign-in"}
	return a.entryCommand(command, func(ctx context.Context, h *hub.Hub, server *hub.Server, _ []string) (string, error) {
		return fmt.Sprintf("Removed %s.", server.Name), h.Delete(ctx, server.ServerRef)
	})
}

func (a *app) switchCommand(verb string, disabled bool) *cobra.Command {
	state := map[bool]string{false: "on", true: "off"}[disabled]
	command := &cobra.Command{Use: verb + " NAME", Short: "Switch a server " + state}
	return a.entryCommand(command, func(ctx context.Context, h *hub.Hub, server *hub.Server, _ []string) (string, error) {
		return fmt.Sprintf("%s is %s.", server.Name, state), h.SetDisabled(ctx, server.ServerRef, disabled)
	})
}

func (a *app) allowCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "allow NAME TOOL…", Short: "Let a server's tools run without asking", Args: cobra.MinimumNArgs(2), ValidArgsFunction: a.completeTools,
		Long: "Let a server's tools run without asking, for as long as their definitions stay as they are now.\n'*' stands for all of them.",
	}
	revoke := command.Flags().Bool("revoke", false, "make them ask again")
	return a.entryCommand(command, func(ctx context.Context, h *hub.Hub, server *hub.Server, tools []string) (_ string, err error) {
		verdict := "Asked about again"
		if !*revoke {
			verdict, err = "Always allowed", checkTools(ctx, h, server.ServerRef, tools)
		}
		for _, tool := range tools {
			if err == nil {
				err = h.SetToolAlwaysAllow(ctx, server.ServerRef, tool, !*revoke)
			}
		}
		return fmt.Sprintf("%s: %s.", verdict, strings.Join(tools, ", ")), err
	})
}

// checkTools has the server list its tools, so that a slip is caught and what is pinned is current.
func checkTools(ctx context.Context, h *hub.Hub, ref hub.ServerRef, tools []string) error {
	server, err := h.AwaitServer(ctx, ref.Name)
	if err != nil || server.ServerRef != ref {
		say(os.Stderr, "The names are not checked, as this entry is not running.")
		return ctx.Err()
	}
	known := toolNames(server)
	for _, tool := range tools {
		if tool != "*" && !slices.Contains(known, tool) {
			err = errors.Join(err, fmt.Errorf("%s has no tool %q: see `roo-mcp-sidecar tools --servers %[1]s`, and give the last part of a name", ref.Name, tool))
		}
	}
	return err
}

func toolNames(server *hub.Server) (names []string) {
	for _, tool := range server.Tools {
		names = append(names, tool.Name)
	}
	return names
}
