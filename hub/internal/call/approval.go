package call

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/policy"
)

func promptFor(v policy.Verdict, p *prepared) api.ApprovalRequest {
	request := api.ApprovalRequest{Cause: v.Cause, Reason: api.Visible(v.Reason), Details: v.Details}
	if p.tool != nil {
		request.Description = p.tool.Description
	}
	if v.Rule != nil {
		request.Rule = api.Visible(v.Rule.String())
	}
	if v.ForScript {
		request.CanRemember = append(request.CanRemember, api.RememberScript)
	}
	if v.ForTask {
		request.CanRemember = append(request.CanRemember, api.RememberTask)
	}
	if v.ForAlways {
		request.CanRemember = append(request.CanRemember, api.RememberAlways)
	}
	if v.ForAlways && !v.Permitted && p.tool != nil {
		request.Grants = grantsFor(p)
	}
	return request
}

func grantsFor(p *prepared) (grants []api.Grant) {
	for _, g := range p.server.Entry.Grants(p.tool.Name, p.arguments) {
		// A label that hides part of itself is not the whole truth.
		if api.Visible(g.Label) == g.Label && !strings.Contains(g.Label, "\n") {
			grants = append(grants, api.Grant{ID: g.Kind, Label: g.Label, Rule: string(g.Rule)})
		}
	}
	return grants
}

// ask shows the prompt to the caller's user. Anything but a yes is an error.
func (c *call) ask(ctx context.Context, request api.ApprovalRequest) (api.Approval, error) {
	c.approvedBy = ""
	if c.Caller.AskApproval == nil {
		return api.Approval{}, denial("This call needs approval, and there is nobody to ask.", "")
	}
	request.ExecutionID, request.Generic = c.askingID(), c.generic
	if c.script != nil {
		request.Script = c.script.code
	}
	request.Server, request.Tool, request.URI, request.Arguments = c.server, c.tool, c.uri, string(c.args)
	c.report(api.Execution{Phase: api.PhaseAsking})
	answer, err := c.Caller.AskApproval(ctx, request)
	switch {
	case ctx.Err() != nil:
		return answer, ctx.Err()
	case err != nil:
		return answer, denial(fmt.Sprintf("The call was not approved: %v", err), "")
	case !answer.Approved:
		return answer, denial("The user denied this call.", answer.Feedback)
	}
	c.approvedBy, c.feedback = cmp.Or(answer.By, "user"), answer.Feedback
	return answer, nil
}

// remember keeps an answer for as long as it says, if the prompt offered that.
func (c *call) remember(ctx context.Context, p *prepared, request api.ApprovalRequest, answer api.Approval) {
	var err error
	switch i := slices.IndexFunc(request.Grants, func(g api.Grant) bool { return g.ID == answer.Grant }); {
	case i >= 0:
		err = c.allowAlways(ctx, p, json.RawMessage(request.Grants[i].Rule))
	case answer.Grant != "" || !slices.Contains(request.CanRemember, answer.Remember):
	case answer.Remember == api.RememberScript:
		c.script.granted.Store(true)
	case answer.Remember == api.RememberTask:
		c.tasks.Give(c.TaskID, p.grant)
	default:
		err = c.allowAlways(ctx, p, nil)
	}
	// This call was approved all the same, so it goes ahead.
	if err != nil {
		p.server.Warn("Cannot remember the approval: " + err.Error())
	}
}

// allowAlways writes the rule, or without one allows the whole tool.
func (c *call) allowAlways(ctx context.Context, p *prepared, rule json.RawMessage) error {
	// The permission would be written for whatever the entry launches by now.
	c.servers.Workspace.Reload()
	switch current, err := c.servers.Snapshot().Find(p.server.ServerRef); {
	case err != nil || !p.server.SameLaunch(current):
		return nil
	case p.tool == nil:
		return c.servers.SetField(ctx, p.server.ServerRef, "alwaysAllowResources", true)
	}
	switch err := p.server.Pins.Accept(ctx, p.tool); {
	case err != nil || rule == nil && c.verdict.Permitted:
		return err
	case rule == nil:
		return c.servers.AllowTool(ctx, p.server, p.tool.Name, true)
	}
	addRule := func(doc *config.Document) error { return doc.AddRule(p.server.Name, rule) }
	return c.servers.EditEntry(ctx, p.server.ServerRef, addRule)
}

// EndTask forgets a task's mistakes and the approvals given for it.
func (r *Runner) EndTask(taskID string) { r.tasks.End(taskID) }
