package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
)

func (a *app) trustCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "trust [SERVER]",
		Short:             "Review a workspace's servers and consent to them",
		ValidArgsFunction: a.completeServer,
	}
	yes := command.Flags().BoolP("yes", "y", false, "consent without asking")
	revoke := command.Flags().Bool("revoke", false, "withdraw consent to all of the workspace's servers")
	files := command.Flags().Bool("files", false, "let your global servers load code and settings from this project")
	command.Args = func(command *cobra.Command, args []string) error {
		if *revoke && len(args) > 0 {
			return errors.New("--revoke applies to the whole workspace, so it takes no server")
		}
		return cobra.MaximumNArgs(1)(command, args)
	}
	consented := []string{}
	command.PreRun = func(*cobra.Command, []string) {
		a.askConsent = func(ctx context.Context, q api.ConsentRequest) (bool, error) {
			printConsent(q)
			for _, server := range q.Servers {
				consented = append(consented, server.Name)
			}
			return confirm(ctx, *yes, "Let these servers run?") == nil, ctx.Err()
		}
	}
	command.RunE = a.withHub(hub.StartOnDemand, func(ctx context.Context, h *hub.Hub, args []string) error {
		if *revoke {
			return a.done(h.Workspace.RevokeConsent(ctx), nil, "Consent is withdrawn.")
		}
		if *files {
			say(os.Stderr, "The project %s could then run code through your global servers, and read their keys.",
				strings.Join(h.Snapshot().Window.Folders, " and "))
			if err := confirm(ctx, *yes, "Trust its files?"); err != nil {
				return err
			}
			return a.done(h.Workspace.TrustFiles(ctx), nil, "Its files are trusted. To withdraw that, use --revoke.")
		}
		if err := unreadable(h.Snapshot()); err != nil {
			return err
		}
		err := h.RequestConsent(ctx, api.ServerRef{Name: cmp.Or(args...), Source: hub.SourceProject})
		if errors.Is(err, hub.ErrDeclined) {
			say(os.Stderr, "Consent was not given.")
			return exitDenied
		}
		if len(consented) == 0 {
			return a.done(err, map[string]any{"consented": consented}, "No server waits for consent.")
		}
		return a.done(err, map[string]any{"consented": consented}, "Consent is saved. It holds until an entry changes.")
	})
	return command
}

func printConsent(q api.ConsentRequest) {
	say(os.Stderr, "The project %s has these servers:", q.ProjectPath)
	for _, server := range q.Servers {
		say(os.Stderr, "\n%s\n%s", oneLine(server.Name), indented(server.Target))
		if server.Change != "" {
			say(os.Stderr, "%s", indented("It has changed since you allowed it:\n"+server.Change))
		}
		for _, detail := range server.Details {
			say(os.Stderr, "%s", indented(detail))
		}
	}
	say(os.Stderr, "")
}
