package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"roo-mcp-sidecar/hub/manage"

	"github.com/spf13/cobra"
)

func (a *app) daemonCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "daemon",
		Short:  "Run the shared servers; their first client starts this",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return manage.ServeDaemon(command.Context(), a.options(), os.Stdout)
		},
	}
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "List the shared servers that are running, and start none", Args: cobra.NoArgs,
		RunE: a.withManager(func(ctx context.Context, m *manage.Manager, _ []string) error {
			servers, err := m.SharedServers(ctx)
			if err != nil {
				return err
			}
			return a.printShared(servers, func(s manage.SharedServer) string {
				return fmt.Sprintf("%s: %s, process %d, clients: %d, in %s",
					s.Name, s.State, s.Pid, s.Clients, s.Folder)
			})
		}),
	}
}

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "stop [SERVER]",
		Short:             "Stop a shared server, or all of them, until a call needs it",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeServer,
		RunE: a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
			name := cmp.Or(args...)
			servers, err := m.StopShared(ctx, name)
			if err != nil {
				return err
			}
			if name != "" && len(servers) == 0 {
				return fmt.Errorf("no shared server named %q is running: see `roo-mcp-sidecar status`", name)
			}
			return a.printShared(servers, func(s manage.SharedServer) string { return "Stopped " + s.Name + "." })
		}),
	}
}

func (a *app) printShared(servers []manage.SharedServer, line func(manage.SharedServer) string) error {
	if a.json {
		return printJSON(map[string]any{"servers": servers})
	}
	if len(servers) == 0 {
		say(os.Stdout, "No shared server is running.")
	}
	for _, server := range servers {
		say(os.Stdout, "%s", line(server))
	}
	return nil
}
