package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/server"
)

func questionOf(v policy.Verdict, p *prepared) ApprovalRequest {
	question := ApprovalRequest{Cause: ApprovalCause(v.Cause), Reason: Visible(v.Reason), Details: v.Details}
	if v.Rule != nil {
		question.Rule = Visible(v.Rule.String())
	}
	if v.ForScript {
		question.CanRemember = append(question.CanRemember, RememberScript)
	}
	if v.ForTask {
		question.CanRemember = append(question.CanRemember, RememberTask)
	}
	if v.ForGood {
		question.CanRemember = append(question.CanRemember, RememberAlways)
	}
	if v.ForGood && !v.Permitted && p.tool != nil {
		question.Grants = grantsFor(p)
	}
	return question
}

// ask puts the question to the caller's user. Anything but a yes is an error.
func (c *call) ask(ctx context.Context, question ApprovalRequest) (Approval, error) {
	c.approvedBy = ""
	if c.Caller.AskApproval == nil {
		return Approval{}, denial("This call needs approval, and there is nobody to ask.", "")
	}
	question.ExecutionID, question.Generic = c.askingID(), c.generic
	if c.script != nil {
		question.Script = c.script.code
	}
	question.Server, question.Tool, question.URI, question.Arguments = c.server, c.tool, c.uri, c.args
	c.report(Execution{Phase: PhaseAsking})
	answer, err := c.Caller.AskApproval(ctx, question)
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

// remember keeps an answer for as long as it says, if the question offered that.
func (c *call) remember(ctx context.Context, p *prepared, question ApprovalRequest, answer Approval) {
	var err error
	switch i := slices.IndexFunc(question.Grants, func(g Grant) bool { return g.ID == answer.Grant }); {
	case i >= 0:
		err = c.allowForGood(ctx, p, json.RawMessage(question.Grants[i].Rule))
	case answer.Grant != "" || !slices.Contains(question.CanRemember, answer.Remember):
	case answer.Remember == RememberScript:
		c.script.granted.Store(true)
	case answer.Remember == RememberTask:
		c.hub.tasks.Give(c.TaskID, p.grant)
	default:
		err = c.allowForGood(ctx, p, nil)
	}
	// This call was approved all the same, so it goes ahead.
	if err != nil {
		p.server.entry.log(server.Line{Level: server.LevelWarn, Message: "Cannot remember the approval: " + err.Error(), Fault: true})
		p.server.entry.republish()
	}
}

// allowForGood writes the rule, or without one allows the whole tool.
func (c *call) allowForGood(ctx context.Context, p *prepared, rule json.RawMessage) error {
	h := c.hub
	// The permission would be written for whatever the entry launches by now.
	h.workspace.Reload()
	switch current, err := h.Snapshot().Find(p.server.ServerRef); {
	case err != nil || !p.server.launch.is(current.wanted):
		return nil
	case p.tool == nil:
		return h.set(ctx, p.server.ServerRef, "alwaysAllowResources", true)
	case rule == nil && !c.verdict.Permitted:
		return h.allowTool(ctx, p.server, p.tool.Name, true)
	}
	if err := p.server.entry.pins.Accept(ctx, p.tool); err != nil || rule == nil {
		return err
	}
	return h.editEntry(ctx, p.server.ServerRef, func(doc *config.Document) error { return doc.AddRule(p.server.Name, rule) })
}

// AcceptDefinition pins a changed tool anew. fingerprint is that of the
// definition that the user was shown.
func (h *Hub) AcceptDefinition(ctx context.Context, ref ServerRef, toolName, fingerprint string) error {
	server, err := h.Snapshot().Find(ref)
	if err != nil {
		return err
	}
	tool := server.offer.Tool(toolName)
	if tool == nil || tool.Fingerprint != fingerprint {
		return errors.New("the tool has changed again since it was shown: review it once more")
	}
	return server.entry.pins.Accept(ctx, tool)
}

// EndTask forgets a task's mistakes and the approvals given for it.
func (h *Hub) EndTask(taskID string) { h.tasks.End(taskID) }
