package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
)

func (a *app) setupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "setup [CLIENT…]",
		Short: "Move your agents' servers here, and give each agent the gateway",
		Long: "Find the MCP clients on this machine, show a plan, and ask once. A server is taken out of a client\n" +
			"only after it has started through the gateway, and its restrictions come with it.\n" +
			"CLIENT is one of " + strings.Join(manage.ConnectableClients(), ", ") + ".",
		ValidArgs: manage.ConnectableClients(), Args: cobra.OnlyValidArgs,
	}
	var request api.SetupRequest
	flags := command.Flags()
	dryRun := flags.Bool("dry-run", false, "only show the plan")
	yes := flags.BoolP("yes", "y", false, "go ahead without asking")
	undo := flags.Bool("undo", false, "put everything back")
	flags.StringSliceVar(&request.Share, "share", nil,
		"run one process of these `servers` for each workspace; '*' for all")
	flags.BoolVar(
		&request.LogContent,
		"log-content",
		false,
		"keep arguments and the start of results in the activity log",
	)
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
		if *undo {
			return a.undoSetup(ctx, m, args, *dryRun, *yes)
		}
		request.Agents = args
		plan, err := m.PlanSetup(ctx, request)
		if err != nil {
			return err
		}
		if !a.json {
			printSetup(os.Stdout, plan, "moves from")
		} else if !*dryRun && !*yes {
			printSetup(os.Stderr, plan, "moves from")
		}
		switch {
		case len(plan.Agents) == 0:
			return a.done(nil, map[string]any{"setup": plan}, "No MCP client was found. To set one up anyway, name it.")
		case !plan.Changes:
			return a.done(nil, map[string]any{"setup": plan}, "There is nothing to do.")
		case *dryRun:
			return a.done(nil, map[string]any{"setup": plan}, "Nothing was changed.")
		}
		request.PlanID = plan.PlanID
		host := manage.SetupHost{Progress: func(line string) { say(os.Stderr, "%s", faint(line)) }}
		if !*yes {
			if err := askAboutSetup(ctx, plan, &request); err != nil {
				return err
			}
			m.Host.OpenURL = openURL
			host.OfferSignIn = func(ctx context.Context, server string) bool {
				return offer(ctx, oneLine(server)+" needs a sign-in. Sign in now?")
			}
		}
		result, err := m.Setup(ctx, request, host)
		if result.Agents == nil {
			return err
		}
		if !a.json {
			say(os.Stdout, "")
			printOutcome(result)
		}
		const next = "Restart your agents to use the gateway. To put everything back, run `roo-mcp-sidecar setup --undo`."
		return errors.Join(a.done(nil, map[string]any{"setup": result}, next), err)
	})
	return command
}

// askAboutSetup asks once. The options are letters of the one answer.
func askAboutSetup(ctx context.Context, plan api.Setup, request *api.SetupRequest) error {
	say(os.Stderr, "Each of these agents can then use all of these servers, unless a note says otherwise.")
	say(os.Stderr, "Answer y to go ahead, and add letters for these options, as in \"ysl\":")
	if slices.ContainsFunc(plan.Servers, func(s api.SetupServer) bool { return s.CanShare }) && request.Share == nil {
		say(os.Stderr, "  s  Share each local server: the agents in one workspace use one process. That saves memory,")
		say(os.Stderr, "     and they see the same state, such as a browser's tabs. To pick servers, use --share.")
	}
	say(os.Stderr, "  l  Keep arguments and the start of results in your private activity log, with keys masked.")
	answer, err := ask(ctx, "Go ahead? [y/N]")
	if errors.Is(err, errNoAnswer) {
		say(os.Stderr, "No answer. In a script, use --yes.")
		return exitDenied
	}
	options, agreed := strings.CutPrefix(answer, "y")
	if isYes(answer) {
		options = ""
	}
	if err != nil || !agreed || strings.Trim(options, "sl ") != "" {
		say(os.Stderr, "Nothing was changed.")
		return cmp.Or[error](err, exitDenied)
	}
	if strings.Contains(options, "s") && request.Share == nil {
		request.Share = []string{"*"}
	}
	request.LogContent = request.LogContent || strings.Contains(options, "l")
	return nil
}

func printSetup(w io.Writer, plan api.Setup, moves string) {
	for _, agent := range plan.Agents {
		state := green("gets the gateway")
		if agent.Problem != "" {
			state = red("cannot get the gateway")
		} else if agent.Connected {
			state = green("has the gateway")
		}
		say(w, "%s %s, in %s", bold(agent.Name), state, agent.Path)
		printNotes(w, append([]string{agent.Problem}, agent.Notes...))
	}
	for _, server := range plan.Servers {
		say(w, "\n%s: %s", bold(oneLine(server.Name)), server.Target)
		for _, from := range server.From {
			printOrigin(w, server, from, moves)
		}
		printNotes(w, server.Notes)
	}
	if len(plan.Agents) > 0 {
		say(w, "")
	}
}

func printNotes(w io.Writer, notes []string) {
	for _, note := range slices.Compact(notes) {
		if note != "" {
			say(w, "%s", faint(indented(note)))
		}
	}
}

func printOrigin(w io.Writer, server api.SetupServer, from api.SetupOrigin, moves string) {
	agent := from.Agent
	if from.Name != server.Name {
		agent += fmt.Sprintf(", where it is called %s", oneLine(from.Name))
	}
	if from.Stays == "" {
		say(w, "  %s %s", green(moves), agent)
	} else {
		say(w, "  %s %s: %s", yellow("stays in"), agent, strings.TrimSpace(indented(indented(from.Stays))))
	}
}

func printOutcome(result api.Setup) {
	for i := range result.Agents {
		result.Agents[i].Notes = nil
	}
	for i := range result.Servers {
		result.Servers[i].Notes = nil
	}
	printSetup(os.Stdout, result, "moved from")
}

func (a *app) undoSetup(ctx context.Context, m *manage.Manager, agents []string, dryRun, yes bool) error {
	paths, err := m.UndoSetup(ctx, agents, true)
	result := map[string]any{"restored": []string{}, "files": append([]string{}, paths...)}
	if err != nil || len(paths) == 0 {
		return a.done(err, result, "There is nothing to undo.")
	}
	say(os.Stderr, "These files are put back. Changes that anyone has made to them since are kept.\n%s",
		indented(strings.Join(paths, "\n")))
	if dryRun {
		return a.done(nil, result, "Nothing was changed.")
	}
	if err := confirm(ctx, yes, "Go ahead?"); err != nil {
		return err
	}
	if result["restored"], err = m.UndoSetup(ctx, agents, false); err != nil {
		return err
	}
	var kept []string
	for _, server := range m.Snapshot().Servers {
		if server.Source != hub.SourceProject {
			kept = append(kept, oneLine(server.Name))
		}
	}
	if len(kept) > 0 {
		say(os.Stderr, "These servers stay in our config, with their keys, until you `remove` them: %s.",
			strings.Join(kept, ", "))
	}
	return a.done(nil, result, "They are restored. Restart your agents.")
}
