package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A choice is a flag with a few values, of which the first is the default.
type choice struct {
	value   string
	allowed []string
}

func choiceFlag(command *cobra.Command, name, usage string, allowed ...string) *choice {
	c := &choice{allowed[0], allowed}
	command.Flags().Var(c, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func discoveryFlag(command *cobra.Command) *choice {
	const usage = "offer every tool, a search, or a search above 60 tools"
	return choiceFlag(command, "discovery", usage, "all", "search", "auto")
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}
