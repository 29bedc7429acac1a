package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/prompt/rawjson"
)

func (a *app) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add NAME {-- COMMAND ARGS… | URL | REGISTRY-NAME}",
		Short: "Add a server by its command, its address or its name in the registry",
		Long: "Add a server by its command, its address or its name in the registry, which `find` gives.\n" +
			"A server from the registry needs no NAME, and may end in @VERSION.",
	}
	flags := command.Flags()
	layer := layerFlags(command)
	env := pairsFlag(command, "env", "=", "a variable for the command, as `NAME=VALUE`")
	headers := pairsFlag(command, "header", ":", "a header for the address, as `'NAME: VALUE'`")
	kind := flags.String("kind", "", "which of a listing's `way`s to run it, such as npm or streamable-http")
	answers := a.registryFlags(command)
	command.Args = func(command *cobra.Command, args []string) error {
		own, launch := splitAtDash(command, args)
		listed := len(args) > 0 && launch == nil && isListed(args[len(args)-1])
		switch {
		case len(launch) > 0 && len(own) == 1,
			listed && len(own) <= 2,
			launch == nil && len(own) == 2 && strings.Contains(own[1], "://"):
		default:
			return errors.New(
				"give a name and then -- and a command, or a URL with its https://, or a name that `find` shows")
		}
		if len(env.values) > 0 && launch == nil || len(headers.values) > 0 && (listed || launch != nil) ||
			!listed && (*kind != "" || len(answers.given.values) > 0) {
			return errors.New(
				"--env is for a command, --header for a URL, and --set and --kind for a server from the registry")
		}
		return nil
	}
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, args []string) (err error) {
		source := layer()
		name, last := args[0], args[len(args)-1]
		entry := typedEntry{Env: env.values, Headers: headers.values}
		if _, launch := splitAtDash(command, args); launch != nil {
			entry.Command, entry.Args = launch[0], launch[1:]
		} else if !isListed(last) {
			entry.URL = last
		}
		if entry.Command+entry.URL != "" {
			_, err = m.Add(ctx, manage.AddRequest{Name: name, Text: string(rawjson.MustMarshal(entry)), Source: source})
		} else {
			request := manage.RegistryRequest{Name: strings.Join(args[:len(args)-1], ""), Kind: *kind, Source: source}
			request.Listing, request.Version, _ = manage.SplitRegistryName(last)
			name, err = answers.add(ctx, m, request)
		}
		return a.done(err, map[string]any{"added": []string{name}}, reportAdded(m.Snapshot(), name))
	})
	return command
}

type typedEntry struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func isListed(word string) bool {
	_, _, listed := manage.SplitRegistryName(word)
	return listed
}

func reportAdded(s *hub.Snapshot, names ...string) string {
	report := "Added " + strings.Join(names, ", ") + "."
	if slices.ContainsFunc(s.Servers, func(s *hub.Server) bool {
		return s.State == api.StateNeedsConsent && slices.Contains(names, s.Name)
	}) {
		return report + "\nA workspace's servers run once you consent: `roo-mcp-sidecar trust`."
	}
	return report + "\nTo see it start, run `roo-mcp-sidecar doctor`."
}

// pairs is a flag that can be repeated. Its values may hold commas and quotes.
type pairs struct {
	separator string
	values    map[string]string
	joins     bool // a name that is given again gets another line
}

func pairsFlag(command *cobra.Command, name, separator, usage string) *pairs {
	p := &pairs{separator: separator, values: map[string]string{}, joins: name == "set"}
	command.Flags().Var(p, name, usage+"; can be repeated")
	return p
}

func (*pairs) String() string { return "" }
func (*pairs) Type() string   { return "pair" }

func (p *pairs) Set(pair string) error {
	name, value, found := strings.Cut(pair, p.separator)
	name = strings.TrimSpace(name)
	if !found || name == "" {
		return fmt.Errorf("write a name, %q and a value", p.separator)
	}
	if p.separator == ":" {
		value = strings.TrimSpace(value)
	}
	if earlier, repeated := p.values[name]; repeated && p.joins {
		value = earlier + "\n" + value
	}
	p.values[name] = value
	return nil
}
