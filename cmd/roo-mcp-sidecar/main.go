// Command roo-mcp-sidecar runs the user's MCP servers for an editor, for other
// MCP clients and for the terminal. It only wires flags and text to the
// packages below it, and decides nothing.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
)

// version is set by the build.
var version = "dev"

// An exit is an error that has been reported already.
type exit int

const (
	exitFailed  exit = 1
	exitUsage   exit = 2
	exitDenied  exit = 3
	exitInvalid exit = 4
	// exitInterrupted is what a shell reports after Ctrl-C.
	exitInterrupted exit = 130
)

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// app holds the flags that every command takes.
type app struct {
	config, stateDir string
	workspaces       []string
	json             bool
	running          bool // the command line was understood

	// Set by the flags of some commands.
	servers  []string
	registry string
	adhoc    string
	verbose  bool

	askConsent func(context.Context, api.ConsentRequest) (bool, error) // only trust asks
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// By default a write to a closed pipe would end us before our servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	releaseMemoryWhenQuiet()
	a := &app{}
	command, err := a.root().ExecuteContextC(ctx)
	stop()
	code, reported := errors.AsType[exit](err)
	switch {
	case err == nil || reported, errors.Is(err, syscall.EPIPE): // its reader has had enough
	case a.running:
		code = exitFailed
		complain("%v", err)
	default:
		code = exitUsage
		complain("%v\nSee `%s --help`.", err, command.CommandPath())
	}
	os.Exit(int(code))
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "roo-mcp-sidecar",
		Short: "Run MCP servers for an editor, another MCP client or the terminal",
		Long: `Run MCP servers for an editor, another MCP client or the terminal.
With no command it does the same as "serve".

To use a tool: ` + "`tools WORDS` finds it, `describe TOOL` shows its parameters,\nand `call TOOL KEY=VALUE…` runs it." + `

Exit codes: 0 done, 1 failed, 2 bad command line, 3 denied, 4 invalid call,
130 interrupted.`,
		Version:          version,
		RunE:             a.serve,
		PersistentPreRun: func(*cobra.Command, []string) { a.running = true },
		SilenceErrors:    true,
		SilenceUsage:     true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.config, "config", "",
		"the global config `file` (default: mcp_settings.json in the state folder)")
	flags.StringVar(&a.stateDir, "state-dir", "", "the state `folder` (default: roo-mcp-sidecar in your config folder)")
	flags.StringArrayVar(&a.workspaces, "workspace", nil,
		"a workspace `folder`; can be repeated (default: the project of the current folder)")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.BoolVarP(&a.verbose, "verbose", "V", false, "show servers' output and protocol messages, masked, on stderr")
	// Cobra adds these late, and would take the flag after one for its value.
	root.InitDefaultHelpFlag()
	root.InitDefaultVersionFlag()
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
			addExamples(command)
		}
	}
	group("Connect your agents:", a.setupCommand(), a.connectCommand(), a.importCommand())
	group("Use servers:", a.serversCommand(), a.toolsCommand(), a.describeCommand(), a.callCommand(), a.readCommand(),
		a.promptCommand(), a.runCommand())
	group("Manage servers:", a.addCommand(), a.findCommand(), a.updateCommand(), a.setCommand(),
		a.switchCommand("enable", "on"), a.switchCommand("disable", "off"), a.removeCommand(), a.restartCommand(),
		a.statusCommand(), a.stopCommand())
	group("Control access:", a.allowCommand(), a.ruleCommand(), a.trustCommand(), a.secretCommand(), a.loginCommand(),
		a.logoutCommand())
	group("Find out what happened:", a.doctorCommand(), a.logCommand())
	group("For programs:", a.gatewayCommand(), a.serveCommand(), schemaCommand(), a.daemonCommand())
	return root
}

func (a *app) options() hub.Options {
	opts := hub.Options{
		GlobalConfigPath: a.config,
		StateDir:         a.stateDir,
		Window:           hub.Window{Folders: a.workspaces},
		Version:          version,
		Servers:          a.servers,
	}
	opts.Program, _ = os.Executable() // without it, shared servers run privately
	if a.registry != "" {
		opts.Settings.RegistryURL = &a.registry
	}
	return opts
}

// localOptions are for a command that has no host to name the workspace.
func (a *app) localOptions() (opts hub.Options, err error) {
	opts = a.options()
	opts.Window.Unreviewed = true
	for _, folder := range a.workspaces {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			return opts, fmt.Errorf("the workspace %s is not a folder", folder)
		}
	}
	if len(a.workspaces) == 0 {
		opts.Window.Folders = make([]string, 1)
		opts.Window.Folders[0], err = hub.FindWorkspace(opts)
	}
	if err == nil && a.adhoc != "" {
		opts.Inline, err = manage.Adhoc(a.adhoc)
	}
	if a.verbose {
		opts.Host.OnMessage = func(server, line string) { say(os.Stderr, "%s %s", faint(oneLine(server)), line) }
		opts.Host.OnLog = func(ref api.ServerRef, line api.LogEntry) { opts.Host.OnMessage(ref.Name, line.Message) }
	}
	return opts, err
}

type runFunc = func(*cobra.Command, []string) error

// withHub makes a command of an action, and stops every server after it.
func (a *app) withHub(start hub.StartMode, act func(context.Context, *hub.Hub, []string) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		opts, err := a.localOptions()
		if err != nil {
			return err
		}
		opts.Start, opts.Agent, opts.Host.AskConsent = start, "terminal", a.askConsent
		h, err := hub.New(opts)
		if err != nil {
			return err
		}
		defer h.Close()
		if isTerminal(os.Stderr) {
			go showStarts(h)
		}
		return interrupted(command, act(command.Context(), h, args))
	}
}

// withManager makes a command of an action that needs no running hub.
func (a *app) withManager(act func(context.Context, *manage.Manager, []string) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		opts, err := a.localOptions()
		if err != nil {
			return err
		}
		m, err := manage.Open(opts)
		if err != nil {
			return err
		}
		defer m.Close()
		return interrupted(command, act(command.Context(), m, args))
	}
}

func interrupted(command *cobra.Command, err error) error {
	if command.Context().Err() != nil {
		return exitInterrupted
	}
	return err
}

// waitFlag adds --wait, and returns the wait that it governs.
func waitFlag(command *cobra.Command) func(context.Context, *hub.Hub) *hub.Snapshot {
	limit := command.Flags().Duration("wait", 30*time.Second, "how long to wait for servers to start")
	return func(ctx context.Context, h *hub.Hub) *hub.Snapshot {
		ctx, cancel := context.WithTimeout(ctx, *limit)
		defer cancel()
		return h.Settle(ctx)
	}
}
