package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/server"
)

func questionOf(v policy.Verdict) ApprovalRequest {
	question := ApprovalRequest{Cause: ApprovalCause(v.Cause), Reason: v.Reason, Details: v.Details}
	if v.ForTask {
		question.CanRemember = append(question.CanRemember, RememberTask)
	}
	if v.ForGood {
		question.CanRemember = append(question.CanRemember, RememberAlways)
	}
	return question
}

// offered drops a span that the question did not offer.
func (q ApprovalRequest) offered(wanted Remember) Remember {
	if slices.Contains(q.CanRemember, wanted) {
		return wanted
	}
	return ""
}

// ask puts the question to the caller's user. Anything but a yes is an error.
func (c *call) ask(ctx context.Context, question ApprovalRequest) (Approval, error) {
	c.approvedBy = ""
	if c.Caller.AskApproval == nil {
		return Approval{}, denial("This call needs approval, and there is nobody to ask.", "")
	}
	question.ExecutionID, question.Generic = c.ExecutionID, c.generic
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

func (c *call) remember(ctx context.Context, p *prepared, span Remember) {
	switch span {
	case RememberTask:
		c.hub.tasks.Give(c.TaskID, p.grant)
	case RememberAlways:
		// This call was approved all the same, so it goes ahead.
		if err := c.hub.allowForGood(ctx, p); err != nil {
			p.server.entry.log(server.Line{Level: server.LevelWarn, Message: "Cannot remember the approval: " + err.Error(), Fault: true})
			p.server.entry.republish()
		}
	}
}

func (h *Hub) allowForGood(ctx context.Context, p *prepared) error {
	// The permission would be written for whatever the entry launches by now.
	h.workspace.Reload()
	switch current, err := h.Snapshot().Find(p.server.ServerRef); {
	case err != nil || !p.server.launch.is(current.wanted):
		return nil
	case p.tool == nil:
		return h.set(ctx, p.server.ServerRef, "alwaysAllowResources", true)
	case allowedBy(p.server.wanted, p.tool) != "":
		return p.server.entry.pins.Accept(ctx, p.tool)
	}
	return h.allowTool(ctx, p.server, p.tool.Name, true)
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
