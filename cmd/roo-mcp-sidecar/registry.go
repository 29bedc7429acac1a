package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"

	"github.com/spf13/cobra"
)

func (a *app) registryFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.registry, "registry", "",
		"the registry's `address` (default: the setting registryUrl, or the official one)")
}

// answers are what the command line says in advance about a listing.
type answers struct {
	given *pairs
	yes   *bool
}

func (a *app) registryFlags(command *cobra.Command) answers {
	a.registryFlag(command)
	return answers{
		pairsFlag(command, "set", "=", "a value that the listing asks for, as `NAME=VALUE`"),
		command.Flags().BoolP("yes", "y", false, "take what the registry lists without asking"),
	}
}

// complete asks for the required values that were not given.
func (a answers) complete(ctx context.Context, inputs []manage.RegistryInput) (values map[string]string, err error) {
	values = maps.Clone(a.given.values)
	for _, input := range inputs {
		if values[input.Name] != "" || input.Check("") == nil {
			continue
		}
		about := strings.TrimSpace(summary(input.Description) + " " + strings.Join(input.Choices, "|"))
		if about != "" {
			say(os.Stderr, "%s: %s", oneLine(input.Name), about)
		}
		if input.Secret && isTerminal(os.Stdin) {
			values[input.Name], err = readSecret(ctx, oneLine(input.Name))
		} else {
			values[input.Name], err = askText(ctx, "Value of "+oneLine(input.Name)+":")
		}
		if errors.Is(err, errNoAnswer) {
			return nil, fmt.Errorf("%s needs a value: give it with --set", input.Name)
		} else if err = errors.Join(err, input.Check(values[input.Name])); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (a *app) findCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "find WORDS…",
		Short: "Search the MCP registry for a server",
		Args:  cobra.MinimumNArgs(1),
	}
	a.registryFlag(command)
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, words []string) error {
		found, err := m.SearchRegistry(ctx, strings.Join(words, " "))
		if err != nil || a.json || len(found) == 0 {
			return a.done(err, map[string]any{"servers": found}, "No server's name has those words.")
		}
		rows := [][]string{{"NAME", "VERSION", "DESCRIPTION"}}
		for _, server := range found {
			rows = append(rows, []string{server.Name, versionOf(server), summary(server.Description)})
		}
		defer say(os.Stderr, "To see what one would run, and add it: roo-mcp-sidecar add NAME")
		return printTable(rows)
	})
	return command
}

func versionOf(server manage.RegistryServer) string {
	if server.Deprecated {
		return server.Version + " (deprecated)"
	}
	return server.Version
}

// add shows a listed server, asks, and returns the name of its entry.
func (a answers) add(ctx context.Context, m *manage.Manager, request manage.RegistryRequest) (string, error) {
	listed, option, err := m.PreviewRegistry(ctx, request)
	if err != nil {
		return "", err
	}
	lines := append([]string{option.Target}, option.Details...)
	for _, input := range option.Inputs {
		if input.Check("") == nil {
			lines = append(lines, fmt.Sprintf("Also takes --set %s=…  %s", input.Name, summary(input.Description)))
		}
	}
	for _, other := range listed.Options {
		if other.Kind != option.Kind && other.Unusable == "" {
			lines = append(lines, "Another way to run it: --kind "+other.Kind)
		}
	}
	say(os.Stderr, "%s %s\n%s", oneLine(listed.Name), oneLine(versionOf(listed)), indented(strings.Join(lines, "\n")))
	if err := confirm(ctx, *a.yes, "Add it?"); err != nil {
		return "", err
	}
	// What is saved is what was shown, even if a release has come meanwhile.
	request.Version, request.Kind = listed.Version, option.Kind
	if request.Values, err = a.complete(ctx, option.Inputs); err != nil {
		return "", err
	}
	return m.AddFromRegistry(ctx, request)
}

func (a *app) updateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "update [NAME]", Short: "Show newer versions of servers from the registry or npx, and install them",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeServer,
	}
	answers := a.registryFlags(command)
	dryRun := command.Flags().Bool("dry-run", false, "only show what would change")
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
		updates, err := m.FindUpdates(ctx, cmp.Or(args...))
		if err != nil {
			return err
		}
		updated := []string{}
		for _, update := range updates {
			if update.Problem != "" {
				err = errors.Join(err, fmt.Errorf("%s: %s", update.ServerName, update.Problem))
				continue
			}
			say(os.Stderr, "%s: %s → %s\n%s",
				oneLine(update.ServerName), oneLine(update.From), oneLine(update.To), indented(update.Diff))
			if *dryRun || confirm(ctx, *answers.yes, "Update it?") != nil {
				continue
			}
			if failure := answers.update(ctx, m, update); failure != nil {
				err = errors.Join(err, failure)
			} else {
				updated = append(updated, update.ServerName)
			}
		}
		report := fmt.Sprintf("Updated: %d of %d.", len(updated), len(updates))
		if len(updates) == 0 {
			report = "No server has a newer version."
		}
		return errors.Join(a.done(nil, map[string]any{"updates": updates, "updated": updated}, report), err)
	})
	return command
}

func (a answers) update(ctx context.Context, m *manage.Manager, update manage.Update) error {
	values, err := a.complete(ctx, update.Inputs)
	if err != nil {
		return err
	}
	// The other values are for other servers.
	maps.DeleteFunc(values, func(name, _ string) bool {
		return !slices.ContainsFunc(update.Inputs, func(input manage.RegistryInput) bool { return input.Name == name })
	})
	ref := api.ServerRef{Name: update.ServerName, Source: update.Source, ProjectPath: update.ProjectPath}
	return m.Update(ctx, ref, update.To, values)
}
