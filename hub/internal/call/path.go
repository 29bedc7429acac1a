package call

// This file is the one path of a call: resolve, prepare, decide, invoke, render.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt"
)

// A prepared call is all that will be sent, and where to. It never changes, so
// what is approved is what is sent.
type prepared struct {
	server    *supervisor.Server
	tool      *catalog.Tool // nil for a read
	arguments json.RawMessage
	grant     policy.Grant
}

func (p *prepared) same(other *prepared) bool {
	return other != nil && p.grant == other.grant && bytes.Equal(p.arguments, other.arguments)
}

// callTool calls the tool that has been resolved, with the arguments as the model wrote them.
func (c *call) callTool(ctx context.Context, written json.RawMessage) (*api.Result, error) {
	arguments, err := prompt.ArgumentsObject(written)
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	return c.perform(ctx, arguments)
}

// useTool calls a tool by its server's name and its own.
func (c *call) useTool(ctx context.Context, server, tool string, written json.RawMessage) (*api.Result, error) {
	if err := c.resolveTool(ctx, server, tool); err != nil {
		return nil, err
	}
	return c.callTool(ctx, written)
}

func (c *call) readResource(ctx context.Context, server, uri string) (*api.Result, error) {
	if _, err := c.resolveServer(server); err != nil {
		return nil, err
	}
	if uri == "" {
		return nil, c.invalidArguments(errors.New(`the parameter "uri" is empty`))
	}
	c.uri = uri
	return c.perform(ctx, nil)
}

// perform takes a resolved call through its other four steps. It goes back to prepare
// after a wait in which much can change, and if the server provably did not run the call.
func (c *call) perform(ctx context.Context, arguments json.RawMessage) (*api.Result, error) {
	lease := c.servers.Lease(c.server)
	defer lease.Release()
	for {
		live, err := lease.Await(ctx)
		if err != nil {
			return nil, err
		}
		p, err := c.prepare(live, arguments)
		if err != nil {
			return nil, err
		}
		ready, err := c.decide(ctx, p)
		if err != nil {
			return nil, err
		}
		if !ready {
			continue
		}
		raw, err := c.invoke(ctx, p)
		if err == nil {
			return c.render(p, raw), nil
		}
		if lease.MayResend(err) {
			continue
		}
		if advice := p.server.SandboxAdvice(err.Error()); advice != "" && ctx.Err() == nil {
			err = fmt.Errorf("%w [%s]", err, advice)
		}
		return nil, err
	}
}

// prepare repairs and validates the arguments against the live definition.
func (c *call) prepare(live *supervisor.Server, arguments json.RawMessage) (*prepared, error) {
	p := &prepared{
		server: live,
		grant:  policy.Grant{Identity: live.Identity(), Server: live.Name, Tool: c.tool, URI: c.uri},
	}
	if c.uri == "" {
		if err := c.checkCallable(live, c.tool); err != nil {
			return nil, err
		}
		p.tool = live.ToolSet.Tool(c.tool)
		p.arguments, p.grant.Fingerprint = arguments, p.tool.Fingerprint
		if validate := live.Entry.ValidateArguments; !c.AsTyped && (validate == nil || *validate) {
			var err error
			if p.arguments, err = p.tool.Spec().CheckArguments(arguments); err != nil {
				return nil, c.invalidArguments(err)
			}
		}
	}
	c.args = p.arguments
	c.tasks.ResetMistakes(c.TaskID)
	return p, nil
}

// decide reports whether the call may be sent now. After an approval it is not ready
// yet: it is prepared again, and the approval counts only if it comes out the same.
func (c *call) decide(ctx context.Context, p *prepared) (ready bool, err error) {
	c.verdict = policy.Decide(c.facts(ctx, p))
	switch {
	case c.explaining:
		return false, errExplained
	case c.verdict.Action == policy.Deny:
		return false, c.denied()
	case p.same(c.approved):
		return true, nil
	case c.verdict.Action == policy.Allow:
		c.approvedBy = c.verdict.By
		return true, nil
	case c.script != nil && !c.hasTurn:
		return false, c.awaitTurn(ctx)
	}
	request := promptFor(c.verdict, p)
	answer, err := c.ask(ctx, request)
	if err == nil {
		c.approved = p
		c.remember(ctx, p, request, answer)
	}
	return false, err
}

// ruling judges a resource read as the built-in tool that makes one.
func (p *prepared) ruling() rules.Verdict {
	if p.tool == nil {
		return p.server.RuleSet.Judge(prompt.AccessResource, resourceArguments(p.grant.URI))
	}
	return p.server.RuleSet.Judge(p.tool.Name, p.arguments)
}

func resourceArguments(uri string) []byte { return []byte(`{"uri":` + toJSON(uri) + `}`) }

// stillHolds reports whether all that the decision rested on is unchanged.
func (p *prepared) stillHolds(context.Context) bool {
	now := p.server.Latest()
	if now.Entry != p.server.Entry || now.RuleSet != p.server.RuleSet {
		return false
	}
	if p.tool == nil {
		return true
	}
	tool := now.ToolSet.Tool(p.tool.Name)
	return tool != nil && tool.Fingerprint == p.tool.Fingerprint
}

func (c *call) facts(ctx context.Context, p *prepared) policy.Facts {
	entry := p.server.Entry
	f := policy.Facts{
		Automatic: entry.AutoApproves, Resource: p.tool == nil, Ruling: p.ruling(),
		InTask: c.TaskID != "", Granted: c.tasks.Has(c.TaskID, p.grant),
		InScript: c.script != nil, ScriptGranted: c.script != nil && c.script.granted.Load(),
	}
	if f.Resource {
		if entry.AlwaysAllowResources {
			f.AllowedBy = "alwaysAllowResources"
		}
		return f
	}
	f.AllowedBy = p.server.AllowedBy(p.tool)
	f.WritesMask = c.hasMasked.Load() && bytes.Contains(p.arguments, []byte(redact.Masked))
	if p.server.IsPinned(p.tool) {
		f.Change = p.server.Pins.Change(ctx, p.tool)
	}
	return f
}

// invoke sends the call to the session that it was prepared for.
func (c *call) invoke(ctx context.Context, p *prepared) (json.RawMessage, error) {
	req := server.Request{
		Kind: server.ReadResource, Name: p.grant.URI, Meta: c.Caller.Meta, Confirm: p.stillHolds,
		Elicit: c.servers.Elicitor(p.server.Name, c.askingID(), c.Caller.Elicit),
	}
	if p.tool != nil {
		req.Kind, req.Name, req.Payload = server.CallTool, p.tool.Name, p.arguments
		req.Progress = func(report api.Progress) {
			report.Message = p.server.ResultMasker().Mask(report.Message)
			c.progress(report)
		}
	}
	c.endTurn()
	c.start()
	return p.server.Do(ctx, req)
}

// render puts the server's answer into words for a model.
func (c *call) render(p *prepared, raw json.RawMessage) *api.Result {
	format := prompt.FormatToolResult
	if p.tool == nil {
		format = prompt.FormatResource
	}
	c.resultSize = len(raw)
	c.masker = p.server.ResultMasker()
	var out prompt.Output
	masked := false
	if c.script != nil {
		// A script may write the result back, so only what it shows is masked.
		out = c.keepWhole(format(raw, prompt.Limits{Script: true}, c.outputs))
		raw = nil
	} else {
		raw, masked = c.masker.MaskJSON(raw)
		limits := prompt.Limits{Blocks: c.Blocks, MaxChars: c.maxChars(p.server.Entry.MaxOutputChars)}
		out = format(raw, limits, c.outputs)
	}
	result := &api.Result{
		Status: api.StatusCompleted, Text: out.Text, Summary: out.ForPerson(), Images: out.Images,
		OutputFile: out.OutputFile, Files: out.Files, Blocks: out.Blocks, Structured: out.Structured, Raw: raw,
	}
	if out.IsError {
		result.Status = api.StatusError
		if advice := p.server.SandboxAdvice(out.Text); advice != "" {
			appendNote(result, "["+advice+"]")
		}
	}
	if p.tool != nil {
		result.AppNote = p.tool.App.Note()
	}
	if masked {
		c.noteMasked(result)
	}
	return result
}

func (c *call) noteMasked(result *api.Result) {
	c.hasMasked.Store(true)
	appendNote(result, "[A key or token that this server was given is masked as *** in this result. "+
		"Do not write it back in its place.]")
}
