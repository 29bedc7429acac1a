package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
)

func (a *app) poolCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pool", Short: "Run the shared servers; their first caller starts this", Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return hub.ServePool(command.Context(), a.options(), os.Stdout)
		},
	}
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "List the shared servers that are running, and start none", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			servers, err := hub.SharedServers(command.Context(), a.options())
			if err != nil {
				return err
			}
			return a.printShared(servers, func(s hub.SharedServer) string {
				return fmt.Sprintf("%s: %s, process %d, callers: %d, in %s", s.Name, s.State, s.Pid, s.Clients, s.Folder)
			})
		},
	}
}

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop [SERVER]", Short: "Stop a shared server, or all of them, until a call needs it", Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeServer,
		RunE: func(command *cobra.Command, args []string) error {
			name := append(args, "")[0]
			servers, err := hub.StopShared(command.Context(), a.options(), name)
			if err != nil {
				return err
			}
			if name != "" && len(servers) == 0 {
				return fmt.Errorf("no shared server named %q is running: see `roo-mcp-sidecar status`", name)
			}
			return a.printShared(servers, func(s hub.SharedServer) string { return "Stopped " + s.Name + "." })
		},
	}
}

func (a *app) printShared(servers []hub.SharedServer, line func(hub.SharedServer) string) error {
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
