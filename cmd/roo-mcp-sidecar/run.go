package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

// maxScriptBytes is more than the hub takes, so that it is the hub that refuses.
const maxScriptBytes = 2 << 20

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a script that calls tools",
		Long: "Run a script that calls tools, asking about each call that is not always allowed.\n" +
			"FILE holds the body of an async JavaScript function; - is standard input.",
		Args: cobra.ExactArgs(1),
	}
	yes := command.Flags().BoolP("yes", "y", false,
		"approve the script's calls, except where a rule asks or a tool has changed")
	output := outputFlags(command, false)
	command.RunE = a.withHub(hub.StartOnDemand, func(ctx context.Context, h *hub.Hub, args []string) error {
		_ = unreadable(h.Snapshot()) // the tools may be in another file
		code, err := readText(ctx, args[0], maxScriptBytes)
		if err != nil {
			return fmt.Errorf("cannot read the script: %w", err)
		}
		showProgress(h)
		result := h.Call(ctx, api.CallRequest{
			Name:      prompt.RunScript,
			Arguments: rawjson.MustMarshal(map[string]string{"code": code}),
			Whole:     output.isWhole(),
			Caller:    api.Caller{AskApproval: approver(*yes)},
		})
		return a.printResult(result, output)
	})
	return command
}
