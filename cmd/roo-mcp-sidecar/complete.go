package main

// Shell completion reads the config and the cached lists, and starts no server.

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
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
	hasControls := func(name string) bool { return api.Visible(oneLine(name)) != name }
	return slices.DeleteFunc(names(m.Snapshot()), hasControls), cobra.ShellCompDirectiveNoFileComp
}

func serverNames(s *hub.Snapshot) (names []string) {
	for _, server := range s.Servers {
		names = append(names, server.Name)
	}
	return names
}

func (a *app) completeAnyServer(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return a.complete(serverNames)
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

func toolNames(s *hub.Snapshot) (names []string) {
	for _, tool := range s.Tools(nil) {
		names = append(names, tool.Name)
	}
	return names
}

func (a *app) completeDescribe(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.complete(func(s *hub.Snapshot) []string { return slices.Concat(serverNames(s), toolNames(s)) })
}

// completeCall gives tools, then their parameters, and after = the values of an enum.
func (a *app) completeCall(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.complete(toolNames)
	}
	name, _, wantsValue := strings.Cut(typed, "=")
	words, directive := a.complete(func(s *hub.Snapshot) (words []string) {
		request := a.toolRequest(args[0])
		ids := s.Names().Resolve(request.Name)
		if request.Server != "" {
			ids = []prompt.ToolID{{Server: request.Server, Tool: request.Name}}
		}
		if len(ids) != 1 || s.Named(ids[0].Server).ToolSet.Tool(ids[0].Tool) == nil {
			return nil
		}
		for _, p := range parametersOf(s.Named(ids[0].Server).ToolSet.Tool(ids[0].Tool).Spec()) {
			if !wantsValue {
				words = append(words, p.name+"=")
			} else if p.name == name {
				for _, value := range p.schema.choices() {
					words = append(words, name+"="+value)
				}
			}
		}
		return words
	})
	if !wantsValue {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return words, directive
}

// completeItems gives a server, and then its resources by "uri" or its prompts by "name".
func (a *app) completeItems(key string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) != 1 {
			return a.completeServer(command, args, typed)
		}
		return a.complete(func(s *hub.Snapshot) (words []string) {
			lists := cmp.Or(s.Named(args[0]), &hub.Server{}).Lists
			for _, raw := range map[string][]json.RawMessage{"uri": lists.Resources, "name": lists.Prompts}[key] {
				words = append(words, rawjson.Text(raw, key))
			}
			return words
		})
	}
}

func (a *app) completeSet(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(func(s *hub.Snapshot) []string {
		switch {
		case len(args) == 0:
			return slices.Concat(serverNames(s), manage.SettingNames())
		case len(args) == 1 && s.Named(args[0]) != nil:
			return manage.EntryKeys()
		}
		return nil
	})
}

func (a *app) serversFlag(command *cobra.Command, usage string) {
	command.Flags().StringSliceVar(&a.servers, "servers", nil, usage)
	_ = command.RegisterFlagCompletionFunc("servers", a.completeAnyServer)
}
