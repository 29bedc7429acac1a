package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"

	"github.com/cli/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const maxSecretBytes = 1 << 20

func (a *app) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "login SERVER",
		Short:             "Sign in to a remote server",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeServer,
		RunE: a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
			m.Host.OpenURL = openURL
			return a.done(m.Login(ctx, api.ServerRef{Name: args[0]}), nil, "Signed in.")
		}),
	}
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "logout SERVER",
		Short:             "Sign out of a remote server",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeServer,
		RunE: a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
			return a.done(m.Logout(ctx, api.ServerRef{Name: args[0]}), nil, "Signed out.")
		}),
	}
}

func (a *app) secretCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "secret", Short: "Keep the values of ${secret:NAME}", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(&cobra.Command{
		Use: "list", Short: "List the names of the stored secrets", Args: cobra.NoArgs,
		RunE: a.withManager(func(_ context.Context, m *manage.Manager, _ []string) error {
			names, err := m.SecretNames()
			return a.done(err, map[string]any{"secrets": names},
				cmp.Or(strings.Join(names, "\n"), "No secret is stored."))
		}),
	}, &cobra.Command{
		Use: "set NAME", Short: "Store a secret, typed unseen or read from standard input", Args: cobra.ExactArgs(1),
		RunE: a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
			value, err := readSecret(ctx, args[0])
			if err != nil {
				return err
			}
			value = strings.TrimSpace(value)
			if value == "" {
				return errors.New("the value is empty, so nothing was stored")
			}
			return a.done(m.SetSecret(ctx, args[0], value), nil, "Stored.")
		}),
	}, &cobra.Command{
		Use: "delete NAME", Short: "Remove a secret", Args: cobra.ExactArgs(1),
		RunE: a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
			return a.done(m.DeleteSecret(ctx, args[0]), nil, "Removed.")
		}),
	})
	return command
}

func readSecret(ctx context.Context, name string) (string, error) {
	fd := int(os.Stdin.Fd())
	echoing, err := term.GetState(fd)
	if err != nil { // not a terminal
		return readText(ctx, "-", maxSecretBytes)
	}
	defer term.Restore(fd, echoing) //nolint:errcheck // needed only after an interrupt
	fmt.Fprintf(os.Stderr, "Value of %s: ", api.Visible(name))
	defer fmt.Fprintln(os.Stderr)
	return interruptible(ctx, func() (string, error) {
		value, err := term.ReadPassword(fd)
		return string(value), err
	})
}

func openURL(_ context.Context, url string) error {
	say(os.Stderr, "If no browser opens, sign in at this address:\n%s", url)
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	go browser.OpenURL(url) //nolint:errcheck // the address is on the screen
	return nil
}
