package main

// Shell completion reads the config and the cached lists, and starts no server.

import (
	"slices"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
)

func (a *app) complete(names func(*hub.Snapshot) []string) ([]string, cobra.ShellCompDirective) {
	opts, _ := a.localOptions()
	opts.ReadOnly = true
	m, err := manage.Open(opts)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	defer m.Close()
	// A line break or a tab in a name would be taken for the shell's protocol.
	return slices.DeleteFunc(names(m.Snapshot()), func(name string) bool { return api.Visible(oneLine(name)) != name }), cobra.ShellCompDirectiveNoFileComp
}

func serverNames(s *hub.Snapshot) (names []string) {
	for _, server := range s.Servers {
		names = append(names, server.Name)
	}
	return names
}

func (a *app) completeServer(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.complete(serverNames)
}

func (a *app) completeTools(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.complete(serverNames)
	}
	return a.complete(func(s *hub.Snapshot) []string {
		server, err := s.Find(api.ServerRef{Name: args[0]})
		if err != nil {
			return nil
		}
		return server.ToolNames()
	})
}

func (a *app) completeCall(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.complete(func(s *hub.Snapshot) (names []string) {
		for _, tool := range s.Tools(nil) {
			names = append(names, tool.Name)
		}
		return names
	})
}

func (a *app) serversFlag(command *cobra.Command, usage string) {
	command.Flags().StringSliceVar(&a.servers, "servers", nil, usage)
	_ = command.RegisterFlagCompletionFunc("servers", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return a.complete(serverNames)
	})
}
