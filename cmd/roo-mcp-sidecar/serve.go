package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/rpc"
	"roo-mcp-sidecar/rpc/gateway"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Speak JSON-RPC to an editor or agent on stdin and stdout",
		Args:  cobra.NoArgs,
		RunE:  a.serve,
	}
}

func (a *app) serve(command *cobra.Command, _ []string) error {
	if isTerminal(os.Stdin) {
		say(os.Stderr, "Waiting for JSON-RPC frames. For the commands meant for people, see `roo-mcp-sidecar --help`.")
	}
	rpc.Serve(command.Context(), os.Stdin, os.Stdout, a.options())
	return nil
}

func (a *app) gatewayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "gateway",
		Short: "Serve all your servers as one stdio MCP server",
		Args:  cobra.NoArgs,
	}
	approval := choiceFlag(command, "approval", "who asks before a call", "ask", "client", "editor")
	hints := choiceFlag(command, "hints",
		"pass on readOnlyHint for the tools that run without approval, or as servers give it", "unasked", "server")
	a.serversFlag(command, "start and offer only these servers")
	noCreation := command.Flags().Bool("no-create", false, "leave out create_mcp_server")
	scripts := command.Flags().Bool("scripts", false,
		"offer run_mcp_script, with which a model makes many calls in one")
	agent := command.Flags().String("agent", "", "the client's `name` in rules and in the log")
	check := command.Flags().Bool("check", false, "only start the servers, and print their states as JSON")
	discovery := discoveryFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if hub.StartedByHub() {
			return errors.New("the gateway was started by roo-mcp-sidecar itself, and would start itself " +
				"without end: remove it from this config file")
		}
		opts, err := a.localOptions()
		if err != nil {
			return err
		}
		// Some clients start their servers in / or the home folder, whatever they work on.
		hasNoWorkspace := len(a.workspaces) == 0 && !hub.IsProject(opts.Window.Folders[0])
		opts.Agent = *agent
		if hasNoWorkspace {
			opts.Window.Folders = nil
		}
		if *agent == "codex" {
			os.Setenv("PATH", withoutCodexFolders(os.Getenv("PATH")))
		}
		if *check {
			checks, err := manage.CheckServers(command.Context(), opts)
			if err != nil {
				return err
			}
			return printJSON(checks)
		}
		if *noCreation {
			opts.Settings.EnableMCPServerCreation = new(false)
		}
		return gateway.Serve(command.Context(), os.Stdin, os.Stdout, opts, gateway.Options{
			Version:      version,
			Discovery:    discovery.value,
			Scripts:      *scripts,
			Servers:      a.servers,
			OnOpen:       func(s *hub.Snapshot) { logProblems(s, a.servers) },
			FollowsRoots: hasNoWorkspace,
			OffersSearch: slices.Contains([]string{"codex", "claude-desktop"}, *agent),
			ClientAsks:   approval.value == "client",
			EditorAsks:   approval.value == "editor",
			ServerHints:  hints.value == "server",
		})
	}
	return command
}

// logProblems goes to the client's log, where a user looks for a missing server.
func logProblems(s *hub.Snapshot, names []string) {
	_ = unreadable(s)
	for _, name := range names {
		if _, err := s.Find(api.ServerRef{Name: name}); err != nil {
			say(os.Stderr, "--servers: %v", err)
		}
	}
	for _, server := range s.Servers {
		if server.Problem.Message != "" {
			say(os.Stderr, "%s: %s", oneLine(server.Name), server.Problem.Error())
		}
	}
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema [config|protocol]",
		Short:     "Print the JSON Schema of a config file, or of the JSON-RPC protocol",
		ValidArgs: []string{"config", "protocol"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			schema := hub.ConfigSchema()
			if len(args) == 1 && args[0] == "protocol" {
				if schema, err = rpc.Schema(); err != nil {
					return fmt.Errorf("cannot describe the protocol: %w", err)
				}
			}
			return printJSON(schema)
		},
	}
}

// withoutCodexFolders drops the folders of Codex's own helper programs. One of them is new in
// each session, and would keep its servers from being shared.
func withoutCodexFolders(pathList string) string {
	own := regexp.MustCompile(`[/\\](codex-arg0\w*|codex-path|@openai[/\\]codex.*)$`)
	return strings.Join(slices.DeleteFunc(filepath.SplitList(pathList), own.MatchString), string(os.PathListSeparator))
}
