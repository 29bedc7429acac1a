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

	"roo-mcp-sidecar/hub/manage"

	"github.com/spf13/cobra"
)

func (a *app) importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Copy servers from other MCP clients, or from a file",
		Long: "Copy servers from Claude Code, Codex, Cursor, VS Code, Roo Code and other clients, or from FILE.\n" +
			"It overwrites nothing and never writes to the source.",
		Args: cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	dryRun := flags.Bool("dry-run", false, "only show what would be added")
	yes := flags.BoolP("yes", "y", false, "add without asking; always-allow lists need --always-allow too")
	alwaysAllow := flags.Bool("always-allow", false, "copy always-allow lists too")
	moveKeys := flags.Bool("move-keys", true,
		"put the keys of a project's servers in the secret store, and not in its file")
	only := flags.StringSlice("only", nil, "only the servers of these `names`")
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, args []string) (err error) {
		request := manage.ImportRequest{File: cmp.Or(args...), CopyAlwaysAllow: *alwaysAllow, KeepKeys: !*moveKeys}
		sources := m.FindImports(request.File)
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
		if err := confirm(ctx, *yes, fmt.Sprintf("Servers to add: %d. Go on?", len(chosen))); err != nil {
			return err
		}
		hasList := func(s manage.ImportServer) bool { return len(s.AlwaysAllow) > 0 }
		if !*yes && !*alwaysAllow && slices.ContainsFunc(chosen, hasList) {
			const prompt = "Copy the always-allow lists too? Those tools would then run without asking."
			request.CopyAlwaysAllow = offer(ctx, prompt)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, server := range chosen {
			request.IDs = append(request.IDs, server.ID)
		}
		added, err := m.Import(ctx, request)
		result["added"] = added
		if len(added) == 0 {
			return err
		}
		return errors.Join(a.done(nil, result, reportAdded(m.Snapshot(), added...)), err)
	})
	return command
}

// choose drops from sources the servers that only leaves out.
func choose(sources []manage.ImportSource, only []string) (chosen []manage.ImportServer, err error) {
	missing := slices.Clone(only)
	for i := range sources {
		sources[i].Servers = slices.DeleteFunc(sources[i].Servers, func(s manage.ImportServer) bool {
			return only != nil && !slices.Contains(only, s.Name)
		})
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

func printImports(w io.Writer, sources []manage.ImportSource) {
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
				notes = append(notes, "Renamed, because a different server has the name "+oneLine(server.OriginalName))
			}
			if len(server.Keys) > 0 {
				notes = append(notes,
					"What may be a key in "+strings.Join(server.Keys, ", ")+" goes to the secret store")
			}
			if len(server.AlwaysAllow) > 0 {
				notes = append(notes,
					"Always allowed there, and copied only if you say so: "+strings.Join(server.AlwaysAllow, ", "))
			}
			say(w, "  + %s: %s\n%s", oneLine(server.Name), server.Target, indented(indented(strings.Join(notes, "\n"))))
		}
	}
}
