package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

const maxArgumentBytes = 128 << 20

// adhocFlag lets a command use a server that is in no file.
func (a *app) adhocFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.adhoc, "adhoc", "", "use a server that is in no file, by its `command` line or URL")
}

// serverAndRest takes the server from the first word, unless --adhoc gives it.
func (a *app) serverAndRest(args []string) (server string, rest []string) {
	if a.adhoc != "" {
		return manage.AdhocServer, args
	}
	return args[0], args[1:]
}

// afterServer checks that at least n words follow the server.
func (a *app) afterServer(n int, check func(int) cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if a.adhoc != "" {
			return check(n)(command, args)
		}
		return check(n+1)(command, args)
	}
}

// toolRequest names a tool as the user spelled it.
func (a *app) toolRequest(name string) api.CallRequest {
	switch {
	case a.adhoc != "" && !prompt.IsNative(name):
		return api.CallRequest{Server: manage.AdhocServer, Name: name}
	case strings.Contains(name, "__") && !prompt.IsNative(name): // as the gateway names it
		return api.CallRequest{Name: "mcp__" + name}
	}
	return api.CallRequest{Name: name}
}

func (a *app) callCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "call TOOL [KEY=VALUE…]",
		Short: "Call a tool, after asking",
		Long: "Call a tool, after asking unless it is always allowed. Values get their types from the tool's schema.\n" +
			"KEY=@FILE reads a file. Repeat a key for a list, and write an object as JSON.\n" +
			"In place of the pairs you can give one JSON object, or - to read one from standard input.",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeCall,
	}
	flags := command.Flags()
	yes := flags.BoolP("yes", "y", false, "approve without asking, except the creation of a server")
	explain := flags.Bool("explain", false, "say whether it would be allowed, asked about or denied, and send nothing")
	asTyped := flags.Bool("as-typed", false, "send the arguments with no repair or validation")
	output := outputFlags(command, true)
	a.adhocFlag(command)
	command.RunE = a.withHub(hub.StartOnDemand, func(ctx context.Context, h *hub.Hub, args []string) (err error) {
		_ = unreadable(h.Snapshot()) // the tool may be in another file
		request := a.toolRequest(args[0])
		request.Whole, request.AsTyped, request.Caller.AskApproval = output.isWhole(), *asTyped, approver(*yes)
		if request.Arguments, err = readArguments(ctx, h, request, args[1:]); err != nil {
			complain("%v", err)
			return exitInvalid
		}
		if !*explain {
			showProgress(h)
			return a.printResult(h.Call(ctx, request), output)
		}
		explanation, failure := h.Explain(ctx, request)
		if failure != nil {
			return a.printResult(failure, output)
		}
		return a.printExplanation(explanation)
	})
	return command
}

func readArguments(ctx context.Context, h *hub.Hub, request api.CallRequest, words []string) (json.RawMessage, error) {
	text := cmp.Or(words...)
	if len(words) > 1 || strings.Contains(text, "=") && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		var parameters []parameter
		if builtin := prompt.Builtin(request.Name); builtin != nil && request.Server == "" {
			parameters = parametersOf(builtin)
		} else if _, tool, _ := h.FindTool(ctx, request); tool != nil { // the call says why there is none
			parameters = parametersOf(tool.Spec())
		}
		return argumentsOf(ctx, words, parameters)
	}
	if text == "-" {
		var err error
		if text, err = readText(ctx, "-", maxArgumentBytes); err != nil {
			return nil, err
		}
	}
	// It is passed as JSON text, as a model may, so that the hub explains a mistake.
	return json.Marshal(text)
}

func (a *app) printExplanation(e *api.Explanation) error {
	if a.json {
		return printJSON(e)
	}
	say(os.Stdout, "%s: %s", colours[e.Decision](e.Decision), e.Reason)
	if !strings.Contains(e.Reason, e.Rule) {
		say(os.Stdout, "%s", e.Rule)
	}
	if e.Origin != nil {
		say(os.Stdout, "It is in the %s layer, at %s", e.Origin.Layer, placeOf(*e.Origin))
	}
	return nil
}

func (a *app) readCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "read SERVER URI", Short: "Read a resource, after asking",
		Args: a.afterServer(1, cobra.ExactArgs), ValidArgsFunction: a.completeItems("uri"),
	}
	yes := command.Flags().BoolP("yes", "y", false, "approve without asking")
	output := outputFlags(command, true)
	a.adhocFlag(command)
	command.RunE = a.withHub(hub.StartOnDemand, func(ctx context.Context, h *hub.Hub, args []string) error {
		server, rest := a.serverAndRest(args)
		if rest[0] == "" {
			return errors.New("the URI is empty")
		}
		showProgress(h)
		request := api.CallRequest{Server: server, URI: rest[0], Whole: output.isWhole()}
		request.Caller.AskApproval = approver(*yes)
		return a.printResult(h.Call(ctx, request), output)
	})
	return command
}

func (a *app) promptCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "prompt SERVER NAME [KEY=VALUE…]", Short: "Get one of a server's prompts",
		Args: a.afterServer(1, cobra.MinimumNArgs), ValidArgsFunction: a.completeItems("name"),
	}
	a.adhocFlag(command)
	command.RunE = a.withHub(hub.StartOnDemand, func(ctx context.Context, h *hub.Hub, args []string) error {
		server, rest := a.serverAndRest(args)
		values := map[string]string{}
		for _, word := range rest[1:] {
			name, value, err := readPair(ctx, word)
			if err != nil {
				return err
			}
			values[name] = value
		}
		raw, err := h.GetPrompt(ctx, server, rest[0], values, api.Caller{})
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(raw)
		}
		return printText(os.Stdout, prompt.MessagesText(itemsOf(rawjson.Member(raw, "messages"))))
	})
	return command
}
