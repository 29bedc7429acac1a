package hub

import (
	"cmp"
	"context"
	"fmt"
)

// A permit describes what would let one call through.
type permit struct {
	// grant identifies what an approval covers. A server that is launched
	// differently, or a tool defined differently, needs a new one. It begins
	// with the launch's id.
	grant   string
	rule    string // the config key that allows it unasked, if any
	change  string // how the tool differs from its pin
	reason  string // why it asks when no rule allows it
	persist func(context.Context) error
}

func (h *Hub) toolPermit(ctx context.Context, server *Server, tool *Tool) permit {
	p := permit{
		grant:  server.run.launchID + tool.Fingerprint + server.Name + "\x00" + tool.Name,
		reason: "This tool is not always allowed.",
		persist: func(ctx context.Context) error {
			if server.plan.trusts(tool) {
				return h.pin(ctx, server.slot, tool)
			}
			return h.allowTool(ctx, server, tool.Name, true)
		},
	}
	if server.plan.trusts(tool) {
		if p.rule = "alwaysAllowReadOnly"; tool.AlwaysAllow {
			p.rule = "alwaysAllow"
		}
		p.change = h.changeSincePin(ctx, server, tool)
	}
	return p
}

func (h *Hub) resourcePermit(server *Server, uri string) permit {
	p := permit{
		grant:   server.run.launchID + server.Name + "\x00\x00" + uri,
		reason:  "Reading this server's resources is not always allowed.",
		persist: func(ctx context.Context) error { return h.set(ctx, server.ServerRef, "alwaysAllowResources", true) },
	}
	if server.plan.Entry.AlwaysAllowResources {
		p.rule = "alwaysAllowResources"
	}
	return p
}

// obtainApproval returns the server that the call may now be sent to. Much can
// change while a person decides, so after an answer the call is admitted again,
// and asked again unless it is still the very same.
func (c *call) obtainApproval(ctx context.Context, l *lease, server *Server, admit func(*Server) (permit, error)) (*Server, error) {
	for {
		p, err := admit(server)
		if err != nil {
			return nil, err
		}
		c.hub.tasks.resetMistakes(c.TaskID)
		if c.approved == p.grant {
			return server, nil
		}
		question, by := c.judge(p)
		if c.approvedBy = by; by != "" {
			return server, nil
		}
		answer, err := c.ask(ctx, question)
		if err != nil {
			return nil, err
		}
		c.approved = p.grant
		c.remember(ctx, server, p, question.allowed(answer.Remember))
		if server, err = l.await(ctx); err != nil {
			return nil, err
		}
	}
}

// judge returns what approves the call unasked, or else the question to put.
func (c *call) judge(p permit) (question ApprovalRequest, by string) {
	automatic := c.hub.Snapshot().Settings.autoApproves()
	switch {
	case automatic && p.rule != "" && p.change == "":
		return question, p.rule
	case automatic && c.hub.tasks.granted(c.TaskID, p.grant):
		return question, "task"
	case p.change != "":
		question.Cause, question.Details = CauseChanged, p.change
		question.Reason = "This tool's definition has changed since it was always allowed."
	case !automatic:
		question.Cause, question.Reason = CauseSwitchedOff, "Auto-approval is switched off, so every call asks."
	default:
		question.Cause, question.Reason = CauseNotAllowed, p.reason
	}
	if automatic && c.TaskID != "" {
		question.CanRemember = append(question.CanRemember, RememberTask)
	}
	if automatic {
		question.CanRemember = append(question.CanRemember, RememberAlways)
	}
	return question, ""
}

// allowed drops a span that the question did not offer.
func (q ApprovalRequest) allowed(wanted Remember) Remember {
	for _, offered := range q.CanRemember {
		if offered == wanted {
			return wanted
		}
	}
	return ""
}

// ask puts the question to the caller's user. Anything but a yes is an error.
func (c *call) ask(ctx context.Context, question ApprovalRequest) (Approval, error) {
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

func (c *call) remember(ctx context.Context, server *Server, p permit, span Remember) {
	switch span {
	case RememberTask:
		c.hub.tasks.grant(c.TaskID, p.grant)
	case RememberAlways:
		// The rule would be written for whatever the entry launches by now.
		c.hub.reload()
		if current, err := c.hub.Snapshot().Find(server.ServerRef); err != nil || !server.run.launches(current.plan) {
			return
		}
		// This call was approved all the same, so it goes ahead.
		if err := p.persist(ctx); err != nil {
			server.run.fault(levelWarn, "Cannot remember the approval: "+err.Error())
			c.hub.republish(server.slot)
		}
	}
}
