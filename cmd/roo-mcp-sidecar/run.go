package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

// maxScriptBytes is more than the hub takes, so that it is the hub that refuses.
const maxScriptBytes = 2 << 20

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "run FILE",
		Short:   "Run a script that calls tools",
		Long:    "Run a script that calls tools, asking about each call that is not always allowed.\nFILE holds the body of an async JavaScript function; - is standard input.",
		Example: `  echo 'return (await mcp.call("everything", "echo", {message: "hello"})).text' | roo-mcp-sidecar run - --yes`,
		Args:    cobra.ExactArgs(1),
	}
	yes := command.Flags().BoolP("yes", "y", false, "approve the script's calls, except where a rule asks or a tool has changed")
	whole := wholeFlag(command)
	command.RunE = a.withHub(hub.StartOnDemand, api.Host{}, func(ctx context.Context, h *hub.Hub, args []string) error {
		_ = unreadable(h.Snapshot()) // the tools may be in another file
		code, err := readScript(ctx, args[0])
		if err != nil {
			return err
		}
		result := h.Call(ctx, api.CallRequest{
			Name: prompt.RunScript, Arguments: rawjson.MustMarshal(map[string]string{"code": code}), Whole: *whole,
			Caller: api.Caller{AskApproval: approver(*yes)},
		})
		if err := a.printResult(result); err != nil {
			return err
		}
		return callExits[result.Status]
	})
	return command
}

func readScript(ctx context.Context, path string) (string, error) {
	if path == "-" {
		return readAll(ctx, maxScriptBytes)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the script: %w", err)
	}
	defer file.Close()
	code, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxScriptBytes))
	return string(code), err
}
