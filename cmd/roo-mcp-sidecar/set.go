package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/prompt/rawjson"
)

func (a *app) setCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "set [SERVER] [KEY] [VALUE…]",
		Short: "Show or change a key of a server's entry, or a setting",
		Long: "Show or change a key of a server's entry, or a setting. Without a VALUE it shows what is set.\n" +
			"Dots lead into an object, as in sandbox.network or env.TOKEN. Several values make a list.\n" +
			"The settings are " + strings.Join(manage.SettingNames(), ", ") + ".",
		ValidArgsFunction: a.completeSet,
	}
	find := entryFlag(command)
	unset := command.Flags().Bool("unset", false, "remove the key from the entry")
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
		s := m.Snapshot()
		if len(args) == 0 {
			return printJSON(s.Settings)
		}
		name, key := args[0], append(args, "")[1]
		first, _, _ := strings.Cut(key, ".")
		// A server may have the name of a setting.
		if slices.Contains(manage.SettingNames(), name) && !slices.Contains(manage.EntryKeys(), first) {
			return a.setSetting(ctx, m, args, *unset)
		}
		server, err := find(s, name)
		switch {
		case err != nil && s.Named(name) == nil && len(s.Problems) == 0:
			return fmt.Errorf("there is no server or setting named %q", name)
		case err != nil:
			return err
		case *unset && len(args) != 2:
			return errors.New("--unset takes a server and a key")
		case *unset:
			return a.saved(m.SetKey(ctx, server.ServerRef, key, nil), server, "Removed "+key+".")
		case len(args) > 2:
			return a.saved(m.SetKey(ctx, server.ServerRef, key, args[2:]), server, "Set "+key+".")
		}
		value, err := manage.GetKey(server, key)
		if err != nil {
			return err
		}
		return printJSON(value)
	})
	return command
}

func (a *app) setSetting(ctx context.Context, m *manage.Manager, args []string, unset bool) error {
	switch {
	case len(args) > 2 || unset:
		return errors.New("a setting takes one value")
	case len(args) == 2:
		return a.done(m.SetSetting(ctx, args[0], args[1]), nil, "Set "+args[0]+".")
	}
	return printJSON(json.RawMessage(rawjson.Member(rawjson.MustMarshal(m.Snapshot().Settings), args[0])))
}
