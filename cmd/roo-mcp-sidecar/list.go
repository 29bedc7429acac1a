package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/webviewmsg"
)

const summaryLength = 80

func (a *app) serversCommand() *cobra.Command {
	command := &cobra.Command{Use: "servers", Short: "Start the servers and list their states", Args: cobra.NoArgs}
	settle := waitFlag(command)
	command.RunE = a.withHub(hub.StartConfigured, func(ctx context.Context, h *hub.Hub, _ []string) error {
		s := settle(ctx, h)
		if a.json {
			return cmp.Or(printJSON(serverList(s)), unreadable(s))
		}
		rows := [][]string{{"NAME", "SOURCE", "STATE", "TOOLS", "TOKENS"}}
		for _, server := range s.Servers {
			row := cells(server.Name, server.Source, server.State, len(server.Tools), server.EstimatedTokens())
			rows = append(rows, row)
		}
		if len(s.Servers) > 0 {
			if err := printTable(rows); err != nil {
				return err
			}
		}
		a.explainAbsences(s)
		return unreadable(s)
	})
	return command
}

// serverList is the shape of servers/list.
func serverList(s *hub.Snapshot) map[string]any {
	servers := []webviewmsg.McpServer{}
	for _, server := range s.Servers {
		servers = append(servers, webviewmsg.Describe(server))
	}
	return map[string]any{
		"mcpServers": servers,
		"problems":   append([]api.Problem{}, s.Problems...),
		"warnings":   append([]api.Problem{}, s.Warnings...),
	}
}

// explainAbsences says why a list is shorter than the user expects.
func (a *app) explainAbsences(s *hub.Snapshot) {
	for _, server := range s.Servers {
		if a.servers != nil && !slices.Contains(a.servers, server.Name) {
			continue
		}
		if server.Problem.Message != "" {
			say(os.Stderr, "%s: %s", oneLine(server.Name), server.Problem.Error())
		} else if server.State == api.StateConnecting {
			say(os.Stderr, "%s: still starting. To wait longer, use --wait.", oneLine(server.Name))
		}
	}
	if !s.Settings.MCPEnabled {
		say(os.Stderr, "MCP is switched off. To switch it on, run `roo-mcp-sidecar set mcpEnabled true`.")
	}
	if len(s.Servers)+len(s.Problems) == 0 {
		say(os.Stderr, "No servers yet. Run `roo-mcp-sidecar setup` or `roo-mcp-sidecar add`, or edit %s.",
			s.GlobalConfigPath)
	}
}

// unreadable reports the files that could not be read, and fails if there is one.
func unreadable(s *hub.Snapshot) (err error) {
	for _, problem := range s.Problems {
		say(os.Stderr, "%s", problem)
		err = exitFailed
	}
	return err
}

func (a *app) toolsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tools [WORDS…]",
		Short: "List the tools, or search them",
		Long: "List the tools, or search them for WORDS.\n" +
			"With --json and no WORDS, print the definitions as a model's provider takes them.",
	}
	settle, discovery := waitFlag(command), discoveryFlag(command)
	format := choiceFlag(command, "format", "the provider, with --json",
		"openai", "openai-responses", "anthropic", "gemini", "bedrock")
	separator := choiceFlag(command, "separator", "what joins the parts of a name, with --json", "--", "__")
	a.serversFlag(command, "start and list only these servers")
	command.RunE = a.withHub(hub.StartConfigured, func(ctx context.Context, h *hub.Hub, words []string) error {
		for _, name := range a.servers {
			if _, err := h.Snapshot().Find(api.ServerRef{Name: name}); err != nil {
				return cmp.Or(unreadable(h.Snapshot()), err)
			}
		}
		s := settle(ctx, h)
		a.explainAbsences(s)
		if len(words) > 0 {
			matches := s.Search(strings.Join(words, " "), 0, a.servers)
			if a.json {
				return cmp.Or(printJSON(map[string]any{"matches": matches}), unreadable(s))
			}
			if len(matches) == 0 {
				say(os.Stderr, "No tool matches.")
			}
			return cmp.Or(printTools(matches), unreadable(s))
		}
		definitions, err := s.Definitions(hub.DefinitionOptions{
			Format:    format.value,
			Separator: separator.value,
			Discovery: discovery.value,
			Servers:   a.servers,
		})
		if err != nil {
			return err
		}
		if a.json {
			return cmp.Or(printJSON(definitions), unreadable(s))
		}
		err = printTools(s.Tools(a.servers))
		say(os.Stderr, "Tools: %d. Servers: %d. Tokens in each request: about %d.",
			definitions.ToolCount, definitions.ServerCount, definitions.EstimatedTokens)
		for _, warning := range definitions.Warnings {
			say(os.Stderr, "%s", warning)
		}
		return cmp.Or(err, unreadable(s))
	})
	return command
}

func printTools(tools []hub.Match) error {
	var rows [][]string
	for _, tool := range tools {
		rows = append(rows, []string{tool.Name, summary(tool.Description)})
	}
	return printTable(rows)
}

func summary(description string) string {
	letters := []rune(oneLine(description))
	if len(letters) > summaryLength {
		letters = append(letters[:summaryLength-1], '…')
	}
	return string(letters)
}
