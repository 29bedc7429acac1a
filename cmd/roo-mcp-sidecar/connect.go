package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub/manage"
)

func (a *app) connectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "connect CLIENT [-- GATEWAY-FLAGS…]",
		Short: "Give another MCP client all your servers, through the gateway",
		Long: "Write the gateway into a client's config, after showing the change.\n" +
			"CLIENT is one of " + strings.Join(manage.ConnectableClients(), ", ") + ".",
		ValidArgs: manage.ConnectableClients(),
		Args: func(command *cobra.Command, args []string) error {
			own, flags := splitAtDash(command, args)
			gateway := (&app{}).gatewayCommand()
			gateway.Flags().StringArray("workspace", nil, "")
			if len(own) != 1 || !slices.Contains(command.ValidArgs, own[0]) {
				return fmt.Errorf("name one of these clients: %s", strings.Join(command.ValidArgs, ", "))
			}
			return errors.Join(gateway.ParseFlags(flags), gateway.ValidateArgs(gateway.Flags().Args()))
		},
	}
	var request manage.ConnectRequest
	flags := command.Flags()
	flags.StringVar(&request.Name, "name", "roo", "the `name` of the entry in the client's config")
	flags.BoolVar(&request.Undo, "undo", false, "take the gateway out again")
	dryRun := flags.Bool("dry-run", false, "only show the change")
	yes := flags.BoolP("yes", "y", false, "change the file without asking")
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
		_, request.Flags = splitAtDash(command, args)
		request.Client, request.DryRun = args[0], true
		change, err := m.Connect(ctx, request)
		if err != nil {
			return err
		}
		if change.Diff != "" {
			say(os.Stderr, "%s", change.Diff)
		} else if request.Undo {
			return fmt.Errorf("%s has no gateway named %q: if you connected it with --name, give that again",
				change.Path, request.Name)
		}
		if *dryRun {
			return a.done(nil, map[string]any{"connection": change}, "Nothing was changed.")
		}
		if err := confirm(ctx, *yes || change.Diff == "", "Change this file?"); err != nil {
			return err
		}
		request.DryRun = false
		change, err = m.Connect(ctx, request)
		return a.done(err, map[string]any{"connection": change}, reportConnection(change, request))
	})
	return command
}

func reportConnection(change manage.Connection, request manage.ConnectRequest) string {
	report := fmt.Sprintf("%s has the gateway, as %q, from its next start. To take it out, add --undo to this command.",
		change.Client, request.Name)
	if request.Undo {
		report = fmt.Sprintf("%s has no gateway named %q now.", change.Client, request.Name)
	}
	if change.Backup != "" {
		report += "\nThe file as it was is in " + change.Backup
	}
	return report
}

// splitAtDash returns the words before --, and those after it or nil.
func splitAtDash(command *cobra.Command, args []string) (before, after []string) {
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}
