package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
)

func (a *app) importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Copy servers from other MCP clients, or from a file",
		Long:  "Copy servers from Claude Code, Codex, Cursor, VS Code, Roo Code and other clients, or from FILE.\nIt overwrites nothing and never writes to the source.",
		Args:  cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	dryRun := flags.Bool("dry-run", false, "only show what would be added")
	yes := flags.BoolP("yes", "y", false, "add without asking; always-allow lists need --always-allow too")
	alwaysAllow := flags.Bool("always-allow", false, "copy always-allow lists too")
	moveKeys := flags.Bool("move-keys", false, "put the keys of a workspace's servers in the secret store")
	only := flags.StringSlice("only", nil, "only the servers of these `names`")
	command.RunE = a.withHub(hub.StartOnDemand, hub.Host{}, func(ctx context.Context, h *hub.Hub, args []string) (err error) {
		request := hub.ImportRequest{File: append(args, "")[0], CopyAlwaysAllow: *alwaysAllow, MoveKeys: *moveKeys}
		sources := h.FindImports(request.File)
		if request.File != "" && sources[0].Problem != "" {
			return fmt.Errorf("%s: %s", request.File, sources[0].Problem)
		}
		chosen, err := choose(sources, *only)
		if err != nil {
			return err
		}
		if !a.json {
			printImports(os.Stdout, sources)
		} else if !*dryRun && !*yes {
			printImports(os.Stderr, sources)
		}
		result := map[string]any{"sources": sources, "added": []string{}}
		if *dryRun || len(chosen) == 0 {
			return a.done(nil, result, fmt.Sprintf("Servers to add: %d. Nothing was changed.", len(chosen)))
		}
		if approved, err := confirm(ctx, *yes, fmt.Sprintf("Servers to add: %d. Go on?", len(chosen))); err != nil || !approved {
			return errors.Join(err, exitDenied)
		}
		if !*yes && !*alwaysAllow && slices.ContainsFunc(chosen, func(s hub.ImportServer) bool { return len(s.AlwaysAllow) > 0 }) {
			if request.CopyAlwaysAllow, err = offer(ctx, "Copy the always-allow lists too? Those tools would then run without asking."); err != nil {
				return err
			}
		}
		if !*yes && !*moveKeys && slices.ContainsFunc(chosen, func(s hub.ImportServer) bool { return len(s.Keys) > 0 }) {
			if request.MoveKeys, err = offer(ctx, "Move the keys to the secret store, out of the workspace's file?"); err != nil {
				return err
			}
		}
		for _, server := range chosen {
			request.IDs = append(request.IDs, server.ID)
		}
		added, err := h.Import(ctx, request)
		if result["added"] = added; len(added) == 0 {
			return err
		}
		return errors.Join(a.done(nil, result, reportAdded(h.Snapshot(), added...)), err)
	})
	return command
}

// offer takes no answer for a no.
func offer(ctx context.Context, question string) (bool, error) {
	answer, err := ask(ctx, question+" [y/N]")
	if errors.Is(err, errNoAnswer) {
		return false, nil
	}
	return isYes(answer), err
}

// choose drops from sources the servers that only leaves out.
func choose(sources []hub.ImportSource, only []string) (chosen []hub.ImportServer, err error) {
	missing := slices.Clone(only)
	for i := range sources {
		sources[i].Servers = slices.DeleteFunc(sources[i].Servers, func(s hub.ImportServer) bool { return only != nil && !slices.Contains(only, s.Name) })
		for _, server := range sources[i].Servers {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == server.Name })
			if server.Skip == "" {
				chosen = append(chosen, server)
			}
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("no server named %q was found", missing[0])
	}
	return chosen, nil
}

func printImports(w io.Writer, sources []hub.ImportSource) {
	if len(sources) == 0 {
		say(w, "No other client's config was found.")
	}
	for _, source := range sources {
		say(w, "%s: %s", source.Client, source.Path)
		if source.Problem != "" {
			say(w, "%s", indented(source.Problem))
		}
		for _, server := range source.Servers {
			if server.Skip != "" {
				say(w, "  - %s is skipped: %s", oneLine(server.Name), server.Skip)
				continue
			}
			notes := append([]string{"Goes to " + server.Destination}, server.Notes...)
			if server.OriginalName != "" {
				notes = append(notes, "Renamed, since another client has a different "+oneLine(server.OriginalName))
			}
			if len(server.Keys) > 0 {
				notes = append(notes, "Holds a key in "+strings.Join(server.Keys, ", ")+", which --move-keys keeps out of that file")
			}
			if len(server.AlwaysAllow) > 0 {
				notes = append(notes, "Always allowed there, and copied only if you say so: "+strings.Join(server.AlwaysAllow, ", "))
			}
			say(w, "  + %s: %s\n%s", oneLine(server.Name), server.Target, indented(indented(strings.Join(notes, "\n"))))
		}
	}
}
