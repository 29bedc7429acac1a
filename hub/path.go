package hub

// This file is the one path of a call: resolve, prepare, decide, invoke, render.

import (
	"bytes"
	"context"
	"encoding/json"

	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/prompt"
)

// A target is what a call turned out to mean: a tool with the arguments as the
// model wrote them, or a resource.
type target struct {
	server, tool, uri string
	arguments         json.RawMessage
}

// A prepared call is all that will be sent, and where to. It never changes, so
// what is approved is what is sent.
type prepared struct {
	server    *Server
	tool      *Tool // nil for a read
	arguments json.RawMessage
	grant     policy.Grant
}

func (p *prepared) same(other *prepared) bool {
	return other != nil && p.grant == other.grant && bytes.Equal(p.arguments, other.arguments)
}

// perform takes a call through its five steps.
func (c *call) perform(ctx context.Context, resolve func(context.Context) (target, error)) (result *Result, err error) {
	t, err := resolve(ctx)
	if err != nil {
		return nil, err
	}
	err = c.hub.use(ctx, t.server, func(live *Server) error {
		p, err := c.prepare(live, t)
		if err != nil {
			return err
		}
		if err := c.decide(ctx, p); err != nil {
			return err
		}
		raw, err := c.invoke(ctx, p)
		if err != nil {
			return err
		}
		result = c.render(p, raw)
		return nil
	})
	return result, err
}

// prepare repairs and validates the arguments against the live definition.
func (c *call) prepare(live *Server, t target) (*prepared, error) {
	p := &prepared{server: live, grant: policy.Grant{LaunchID: live.wanted.LaunchID, Server: live.Name, Tool: t.tool, URI: t.uri}}
	if t.uri == "" {
		if err := c.checkCallable(live, t.tool); err != nil {
			return nil, err
		}
		p.tool = live.offer.Tool(t.tool)
		p.arguments, p.grant.Fingerprint = t.arguments, p.tool.Fingerprint
		if validate := live.wanted.ValidateArguments; validate == nil || *validate {
			var err error
			if p.arguments, err = p.tool.Spec().CheckArguments(t.arguments); err != nil {
				return nil, c.invalidArguments(err)
			}
		}
	}
	c.args = p.arguments
	c.hub.tasks.ResetMistakes(c.TaskID)
	return p, nil
}

// decide returns nil if the call may be sent now. Much can change while a person
// thinks, so after a yes the call starts over, and the yes counts only if it is
// prepared to the very same.
func (c *call) decide(ctx context.Context, p *prepared) error {
	c.verdict = policy.Decide(c.facts(ctx, p))
	switch {
	case c.explaining:
		return errExplained
	case c.verdict.Action == policy.Deny:
		return c.denied()
	case p.same(c.approved):
		return nil
	case c.verdict.Action == policy.Allow:
		c.approvedBy = c.verdict.By
		return nil
	case c.script != nil && !c.hasTurn:
		return c.awaitTurn(ctx)
	}
	question := questionOf(c.verdict, p)
	answer, err := c.ask(ctx, question)
	if err != nil {
		return err
	}
	c.approved = p
	c.remember(ctx, p, question, answer)
	return errStartOver
}

func (c *call) facts(ctx context.Context, p *prepared) policy.Facts {
	wanted := p.server.wanted
	f := policy.Facts{
		Automatic: wanted.AutoApproves, Resource: p.tool == nil, Ruling: p.ruling(),
		InTask: c.TaskID != "", Granted: c.hub.tasks.Has(c.TaskID, p.grant),
		InScript: c.script != nil, ScriptGranted: c.script != nil && c.script.granted.Load(),
	}
	if f.Resource {
		if wanted.AlwaysAllowResources {
			f.AllowedBy = "alwaysAllowResources"
		}
	} else if f.AllowedBy = allowedBy(wanted, p.tool); p.server.pins(p.tool) {
		f.Change = p.server.entry.pins.Change(ctx, p.tool)
	}
	return f
}

// invoke sends the call to the session that it was prepared for.
func (c *call) invoke(ctx context.Context, p *prepared) (json.RawMessage, error) {
	req := server.Request{Kind: server.ReadResource, Name: p.grant.URI, Meta: c.Caller.Meta, Ask: c.hub.askFor(p.server.Name, c.askingID(), c.Caller.Elicit)}
	if p.tool != nil {
		req.Kind, req.Name, req.Payload, req.Progress = server.CallTool, p.tool.Name, p.arguments, func(report Progress) {
			report.Message = p.server.resultMasker().Mask(report.Message)
			c.progress(report)
		}
	}
	c.endTurn()
	c.start()
	return p.server.send(ctx, req)
}

// render puts the server's answer into words for a model.
func (c *call) render(p *prepared, raw json.RawMessage) *Result {
	format := prompt.FormatToolResult
	if p.tool == nil {
		format = prompt.FormatResource
	}
	c.resultSize = len(raw)
	raw, masked := p.server.resultMasker().MaskJSON(raw)
	limits := prompt.Limits{Blocks: c.Blocks, MaxChars: c.maxChars(p.server.wanted.MaxOutputChars), Script: c.script != nil}
	out := format(raw, limits, c.hub.outputs)
	if c.script != nil {
		out = c.keepWhole(out)
	}
	result := &Result{Status: StatusCompleted, Text: out.Text, Images: out.Images, OutputFile: out.OutputFile, Blocks: out.Blocks, Structured: out.Structured}
	if out.IsError {
		result.Status = StatusError
	}
	if p.tool != nil {
		result.AppNote = p.tool.App.Note()
	}
	if c.masked = masked; masked {
		result.append(maskedNote)
	}
	if c.wantsRaw || c.Blocks {
		result.Raw = raw
	}
	return result
}
