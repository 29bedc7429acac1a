package hub

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt"
)

// Rule is one of an entry's rules, in words for a person.
type Rule struct {
	Name       string `json:"name"`
	Action     string `json:"action" jsonschema:"enum=allow,enum=ask,enum=deny"`
	Tool       string `json:"tool"`
	Conditions string `json:"conditions,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

// Rules returns the entry's own rules, and then those that it inherits.
func (s *Server) Rules() (all []Rule) {
	for _, r := range s.wanted.AllRules {
		all = append(all, Rule{r.Name(), string(r.Action), Visible(r.Tool), Visible(r.Conditions()), Visible(r.Reason)})
	}
	return all
}

// A Grant is an answer that allows calls like this one for good, and less than the whole tool.
type Grant struct {
	ID    string `json:"id" jsonschema:"enum=folder,enum=workspace,enum=host"`
	Label string `json:"label"`
	Rule  string `json:"rule"` // the JSON that would be written into the entry
}

func grantsFor(p *prepared) (grants []Grant) {
	for _, g := range p.server.wanted.Grants(p.tool.Name, p.arguments) {
		// A folder whose name hides part of itself is no obvious grant.
		if Visible(g.Label) == g.Label && !strings.Contains(g.Label, "\n") {
			grants = append(grants, Grant{g.Kind, g.Label, string(g.Rule)})
		}
	}
	return grants
}

// ruling judges a resource read as the built-in tool that makes one.
func (p *prepared) ruling() rules.Verdict {
	if p.tool == nil {
		return p.server.rules.Judge(prompt.AccessResource, []byte(`{"uri":`+toJSON(p.grant.URI)+`}`))
	}
	return p.server.rules.Judge(p.tool.Name, p.arguments)
}

func (s *Server) ruleWarnings() (warnings []Problem) {
	var schemas map[string][]byte
	if s.rules != nil && s.offer != nil {
		schemas = map[string][]byte{prompt.AccessResource: []byte(`{"properties":{"uri":{}}}`)}
		for _, tool := range s.Tools {
			schemas[tool.Name] = tool.InputSchema
		}
	}
	for _, w := range s.rules.Warnings(schemas) {
		warnings = append(warnings, Problem{Path: w.Rule.Path, Line: w.Rule.Line, Message: w.Message})
	}
	return warnings
}

// rereadRules gives the rules that test for a secret its present value.
func (e *entry) rereadRules(wanted *workspace.Entry) {
	if !rules.Mention(wanted.AllRules, "${secret:") {
		return
	}
	set := wanted.RuleSet(e.hub.readSecret)
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	if e.wanted == wanted {
		e.rules = set
		e.republishLocked()
	}
}

// An Explanation is what would become of a call.
type Explanation struct {
	Decision  string          `json:"decision"` // allow, ask or deny
	Reason    string          `json:"reason"`
	Rule      string          `json:"rule,omitempty"`
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"` // as they would be sent
}

var errExplained = errors.New("the call was only to be explained")

// Explain takes a call as far as its decision, and asks and sends nothing. It
// starts the server if need be. A call that fails sooner gives its Result instead.
func (h *Hub) Explain(ctx context.Context, req CallRequest) (*Explanation, *Result) {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	c := &call{CallRequest: req, hub: h, explaining: true}
	switch {
	case req.Server != "", req.Name == prompt.UseTool, req.Name == prompt.AccessResource, prompt.Builtin(req.Name) == nil:
		if _, err := c.dispatch(ctx); c.verdict.Action == "" {
			return nil, failure(ctx, err)
		}
	case req.Name == prompt.CreateServer:
		c.verdict = policy.Verdict{Action: policy.Ask, Reason: "Creating a server always asks."}
	default:
		c.verdict = policy.Verdict{Action: policy.Allow, Reason: "This built-in tool reaches no server by itself."}
	}
	e := &Explanation{Decision: string(c.verdict.Action), Reason: c.verdict.Reason, Server: c.server, Tool: c.toolName(), Arguments: c.args}
	if c.uri != "" {
		e.Tool = prompt.AccessResource
	}
	if c.verdict.Rule != nil {
		e.Rule = c.verdict.Rule.String()
	}
	if e.Reason == "" {
		e.Reason = "It is allowed by " + strings.Replace(c.verdict.By, policy.ByRule, e.Rule, 1) + "."
	}
	return e, nil
}
