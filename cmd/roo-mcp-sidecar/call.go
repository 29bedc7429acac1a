package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
)

const maxArgumentBytes = 128 << 20

var controls = regexp.MustCompile(`[^\P{Cc}\t\n\r]+`)

var callExits = map[api.Status]error{api.StatusError: exitFailed, api.StatusDenied: exitDenied, api.StatusInvalid: exitInvalid}

func (a *app) callCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "call NAME [ARGUMENTS]",
		Short: "Call a tool, after asking",
		Long:  "Call a tool, after asking unless it is always allowed.\nARGUMENTS is a JSON object, or - to read one from standard input.",
		Example: `  roo-mcp-sidecar call mcp--everything--echo '{"message": "hello"}'
  roo-mcp-sidecar call access_mcp_resource '{"server_name": "docs", "uri": "docs://readme"}'`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeCall,
	}
	yes := command.Flags().BoolP("yes", "y", false, "approve without asking, except the creation of a server")
	whole := wholeFlag(command)
	explain := command.Flags().Bool("explain", false, "say whether it would be allowed, asked about or denied, and send nothing")
	command.RunE = a.withHub(hub.StartOnDemand, api.Host{}, func(ctx context.Context, h *hub.Hub, args []string) (err error) {
		_ = unreadable(h.Snapshot()) // the tool may be in another file
		arguments := append(args, "")[1]
		if arguments == "-" {
			if arguments, err = readAll(ctx, maxArgumentBytes); err != nil {
				return err
			}
		}
		// Passed as JSON text, as a model may, so that the hub explains a slip.
		text, err := json.Marshal(arguments)
		if err != nil {
			return err
		}
		request := api.CallRequest{Name: args[0], Arguments: text, Whole: *whole, Caller: api.Caller{AskApproval: approver(*yes)}}
		if strings.Contains(request.Name, "__") && !prompt.IsNative(request.Name) { // as the gateway names it
			request.Name = "mcp__" + request.Name
		}
		var result *api.Result
		if *explain {
			var explanation *api.Explanation
			if explanation, result = h.Explain(ctx, request); explanation != nil {
				return a.printExplanation(explanation)
			}
		} else {
			result = h.Call(ctx, request)
		}
		if err := a.printResult(result); err != nil {
			return err
		}
		return callExits[result.Status]
	})
	return command
}

func wholeFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("whole", false, "do not cut a long result")
}

// coveredByYes is narrower for a script, where --yes is not about one known call.
func coveredByYes(q api.ApprovalRequest) bool {
	if q.Script != "" {
		return q.Cause == api.CauseNotAllowed || q.Cause == api.CauseSwitchedOff
	}
	return q.Cause != api.CauseCreation
}

func approver(yes bool) func(context.Context, api.ApprovalRequest) (api.Approval, error) {
	return func(ctx context.Context, q api.ApprovalRequest) (api.Approval, error) {
		if yes && coveredByYes(q) {
			if q.Details != "" {
				say(os.Stderr, "%s\n%s", q.Reason, q.Details)
			}
			return api.Approval{Approved: true, By: "--yes"}, nil
		}
		say(os.Stderr, "%s", q)
		choices, lasting := []string{"y", "N"}, map[string]api.Approval{}
		for _, grant := range q.Grants {
			say(os.Stderr, "  %s: %s", grant.ID, grant.Label)
			choices, lasting[grant.ID] = append(choices, grant.ID), api.Approval{Approved: true, Grant: grant.ID}
		}
		for _, span := range q.CanRemember {
			choices, lasting[string(span)] = append(choices, string(span)), api.Approval{Approved: true, Remember: span}
		}
		if q.Sandbox != "" {
			say(os.Stderr, "  confined: %s", q.Sandbox)
			choices, lasting["confined"] = append(choices, "confined"), api.Approval{Approved: true, Sandbox: true}
		}
		answer, err := ask(ctx, "Allow? ["+strings.Join(choices, "/")+"]")
		if errors.Is(err, errNoAnswer) && !yes {
			err = fmt.Errorf("%w; in a script, use --yes", err)
		}
		if approval, offered := lasting[answer]; offered {
			return approval, err
		}
		return api.Approval{Approved: isYes(answer)}, err
	}
}

func (a *app) printExplanation(e *api.Explanation) error {
	if a.json {
		return printJSON(e)
	}
	say(os.Stdout, "%s: %s", e.Decision, e.Reason)
	if !strings.Contains(e.Reason, e.Rule) {
		say(os.Stdout, "%s", e.Rule)
	}
	return nil
}

func (a *app) printResult(r *api.Result) error {
	if r.OutputFile != "" {
		say(os.Stderr, "The result was cut. All of it is in %s; --whole prints it uncut.", r.OutputFile)
	}
	if a.json {
		return printJSON(r)
	}
	if len(r.Images) > 0 {
		say(os.Stderr, "Images in the result: %d. Use --json to get them.", len(r.Images))
	}
	if isTerminal(os.Stdout) {
		say(os.Stdout, "%s", r.Text)
		return nil
	}
	// A pipe keeps line ends and joiners, but it may still lead to a terminal.
	_, err := fmt.Println(controls.ReplaceAllStringFunc(r.Text, api.Visible))
	return err
}
