package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"roo-mcp-sidecar/hub/api"
)

// coveredByYes is narrower for a script, where --yes is not about one known call.
func coveredByYes(q api.ApprovalRequest) bool {
	if q.Script != "" {
		return q.IsRoutine()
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
		heading, rest, _ := strings.Cut(q.String(), "\n")
		say(os.Stderr, "%s\n%s", bold(heading), rest)
		choices, lasting := []string{"y", "N"}, map[string]api.Approval{}
		for _, grant := range q.Grants {
			say(os.Stderr, "  %s: %s", grant.ID, grant.Label)
			choices, lasting[grant.ID] = append(choices, grant.ID), api.Approval{Approved: true, Grant: grant.ID}
		}
		for _, span := range q.CanRemember {
			choices, lasting[string(span)] = append(choices, string(span)), api.Approval{Approved: true, Remember: span}
		}
		if q.Sandbox != "" {
			say(os.Stderr, "  sandboxed: %s", q.Sandbox)
			choices, lasting["sandboxed"] = append(choices, "sandboxed"), api.Approval{Approved: true, Sandbox: true}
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
