package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/webviewmsg"
)

const summaryLength = 80

func (a *app) serversCommand() *cobra.Command {
	command := &cobra.Command{Use: "servers", Short: "Start the servers and list their states", Args: cobra.NoArgs}
	settle := waitFlag(command)
	command.RunE = a.withHub(hub.StartConfigured, hub.Host{}, func(ctx context.Context, h *hub.Hub, _ []string) error {
		s := settle(ctx, h)
		if a.json {
			return cmp.Or(printJSON(serverList(s)), unreadable(s))
		}
		rows := [][]string{{"NAME", "SOURCE", "STATE", "TOOLS", "TOKENS"}}
		for _, server := range s.Servers {
			rows = append(rows, []string{
				server.Name, server.Source, string(server.State), strconv.Itoa(len(server.Tools)), strconv.Itoa(server.EstimatedTokens()),
			})
		}
		if len(s.Servers) > 0 {
			if err := printTable(rows); err != nil {
				return err
			}
		}
		explainAbsences(s)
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
	return map[string]any{"mcpServers": servers, "problems": append([]hub.Problem{}, s.Problems...), "warnings": append([]hub.Problem{}, s.Warnings...)}
}

// explainAbsences says why a list is shorter than the user expects.
func explainAbsences(s *hub.Snapshot) {
	for _, server := range s.Servers {
		if server.Error != "" {
			say(os.Stderr, "%s: %s", oneLine(server.Name), server.Error)
		} else if server.State == hub.StateConnecting {
			say(os.Stderr, "%s: still starting. To wait longer, use --wait.", oneLine(server.Name))
		}
	}
	if !s.Settings.MCPEnabled {
		say(os.Stderr, "MCP is switched off. Switch it on in the editor's MCP view.")
	}
	if len(s.Servers)+len(s.Problems) == 0 {
		say(os.Stderr, "No servers yet. Add one to %s, or run `roo-mcp-sidecar import`.", s.GlobalConfigPath)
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
		Long:  "List the tools, or search them for WORDS.\nWith --json and no WORDS, print the definitions as a model's provider takes them.",
	}
	settle, discovery := waitFlag(command), discoveryFlag(command)
	format := choiceFlag(command, "format", "the provider, with --json", "openai", "openai-responses", "anthropic", "gemini", "bedrock")
	separator := choiceFlag(command, "separator", "what joins the parts of a name, with --json", "--", "__")
	scope := command.Flags().StringSlice("servers", nil, "only these servers' tools")
	command.RunE = a.withHub(hub.StartConfigured, hub.Host{}, func(ctx context.Context, h *hub.Hub, words []string) error {
		for _, name := range *scope {
			if !slices.ContainsFunc(h.Snapshot().Servers, func(s *hub.Server) bool { return s.Name == name }) {
				return cmp.Or(unreadable(h.Snapshot()), fmt.Errorf("there is no server named %q", name))
			}
		}
		s := settle(ctx, h)
		explainAbsences(s)
		if len(words) > 0 {
			matches := s.Search(strings.Join(words, " "), 0, *scope)
			if a.json {
				return cmp.Or(printJSON(map[string]any{"matches": matches}), unreadable(s))
			}
			if len(matches) == 0 {
				say(os.Stderr, "No tool matches.")
			}
			return cmp.Or(printTools(matches), unreadable(s))
		}
		definitions, err := s.Definitions(hub.DefinitionOptions{Format: format.value, Separator: separator.value, Discovery: discovery.value, Servers: *scope})
		if err != nil {
			return err
		}
		if a.json {
			return cmp.Or(printJSON(definitions), unreadable(s))
		}
		err = printTools(s.Tools(*scope))
		say(os.Stderr, "Tools: %d. Servers: %d. Tokens in each request: about %d.", definitions.ToolCount, definitions.ServerCount, definitions.EstimatedTokens)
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
		summary := []rune(oneLine(tool.Description))
		if len(summary) > summaryLength {
			summary = append(summary[:summaryLength-1], '…')
		}
		rows = append(rows, []string{tool.Name, string(summary)})
	}
	return printTable(rows)
}

func (a *app) logCommand() *cobra.Command {
	command := &cobra.Command{Use: "log", Short: "Print the audit log of calls, oldest first", Args: cobra.NoArgs}
	limit := command.Flags().UintP("limit", "n", 0, "only the latest `N` calls")
	command.RunE = a.withHub(hub.StartOnDemand, hub.Host{}, func(_ context.Context, h *hub.Hub, _ []string) error {
		records, err := h.AuditLog(int(*limit))
		if err != nil {
			return err
		}
		if a.json {
			return printJSON(append([]hub.AuditRecord{}, records...))
		}
		rows := [][]string{{"TIME", "SERVER", "TOOL", "APPROVED BY", "OUTCOME", "MS", "BYTES", "RULE"}}
		for _, r := range records {
			rows = append(rows, []string{
				r.Time.Local().Format(time.DateTime), cmp.Or(r.Server, "-"), r.Tool, cmp.Or(r.ApprovedBy, "-"), r.Outcome,
				fmt.Sprint(r.DurationMs), fmt.Sprint(r.ResultBytes), r.Rule,
			})
		}
		return printTable(rows)
	})
	return command
}
