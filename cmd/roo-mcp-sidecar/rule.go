package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/prompt/rawjson"
)

func (a *app) ruleCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rule", Short: "List, add and remove the rules that allow, ask about or deny calls", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(&cobra.Command{
		Use: "list", Short: "List the rules of all layers", Args: cobra.NoArgs, RunE: a.withManager(a.listRules),
	}, a.ruleAddCommand(), &cobra.Command{
		Use: "remove NUMBER", Short: "Remove the rule that has this number in the list", Args: cobra.ExactArgs(1),
		RunE: a.withManager(func(ctx context.Context, m *manage.Manager, args []string) error {
			number, err := strconv.Atoi(args[0])
			if err != nil {
				return errors.New("give the rule's number, which `roo-mcp-sidecar rule list` shows")
			}
			rule, err := m.RemoveRule(ctx, number, nil)
			report := fmt.Sprintf("Removed the rule to %s %s of %s from %s",
				rule.Action, rule.Tool, rule.Server, rule.Path)
			return a.done(err, map[string]any{"removed": rule}, report)
		}),
	})
	return command
}

func placeOf(rule api.Rule) string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%d", rule.Path, rule.Line), ":0")
}

func (a *app) listRules(_ context.Context, m *manage.Manager, _ []string) error {
	s := m.Snapshot()
	rules := manage.Rules(s)
	for _, warning := range s.Warnings {
		say(os.Stderr, "%s", warning)
	}
	if a.json || len(rules) == 0 {
		return cmp.Or(a.done(nil, map[string]any{"rules": rules}, "There are no rules."), unreadable(s))
	}
	rows := [][]string{{"#", "ACTION", "SERVER", "TOOL", "LAYER", "FILE", "DETAILS"}}
	for _, rule := range rules {
		details := []string{rule.Conditions}
		if rule.Reason != "" {
			details = append(details, "("+rule.Reason+")")
		}
		if rule.Agent != "" {
			details = append(details, "Only for "+rule.Agent+".")
		}
		if rule.NeedsConsent {
			details = append(details, "It waits for your consent.")
		}
		rows = append(rows, cells(rule.Number, rule.Action, rule.Server, rule.Tool, rule.Layer, placeOf(rule),
			strings.Join(details, " ")))
	}
	return cmp.Or(printTable(rows), unreadable(s))
}

func (a *app) ruleAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add {allow|ask|deny} SERVER TOOL",
		Short: "Add a rule. SERVER and TOOL may be patterns.",
		Long: "Add a rule. SERVER and TOOL may be patterns, such as 'delete_*'.\n" +
			"A test is ARGUMENT:TEST=VALUE, where TEST is equals, matches, contains, under or host.",
		Args: cobra.ExactArgs(3),
		ValidArgsFunction: func(c *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return []string{"allow", "ask", "deny"}, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeTools(c, args[1:], typed)
		},
	}
	var rule manage.NewRule
	flags, layer := command.Flags(), layerFlags(command)
	when := pairsFlag(command, "when", "=", "a `test` that must pass, such as path:under=/tmp")
	unless := pairsFlag(command, "unless", "=", "a `test` that lifts the rule")
	flags.StringVar(&rule.Reason, "reason", "", "the `text` that is shown in the prompt, or told to the model")
	flags.StringVar(&rule.Agent, "agent", "", "apply it only to the agent of this `name`")
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, args []string) (err error) {
		rule.Action, rule.Server, rule.Tool = args[0], args[1], args[2]
		if rule.When, err = testsOf(when); err != nil {
			return err
		}
		if rule.Unless, err = testsOf(unless); err != nil {
			return err
		}
		before := m.Snapshot().Warnings
		path, err := m.AddRule(ctx, layer(), "", rule)
		warnings := m.Snapshot().Warnings
		if server := m.Snapshot().Named(rule.Server); server != nil {
			warnings = slices.Concat(warnings, server.Warnings)
		}
		for _, warning := range warnings {
			if !slices.Contains(before, warning) {
				say(os.Stderr, "%s", warning)
			}
		}
		return a.done(err, map[string]any{"path": path}, "Saved in "+path)
	})
	return command
}

func testsOf(given *pairs) (map[string]map[string]json.RawMessage, error) {
	tests := map[string]map[string]json.RawMessage{}
	for key, text := range given.values {
		colon := strings.LastIndex(key, ":")
		if colon < 1 {
			return nil, fmt.Errorf("write a test as ARGUMENT:TEST=VALUE, such as path:under=/tmp, not %s=%s", key, text)
		}
		argument, test, value := key[:colon], key[colon+1:], rawjson.MustMarshal(text)
		if test == "equals" && json.Valid([]byte(text)) {
			value = []byte(text)
		}
		if tests[argument] == nil {
			tests[argument] = map[string]json.RawMessage{}
		}
		tests[argument][test] = value
	}
	return tests, nil
}
