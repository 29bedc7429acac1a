package manage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

// NewRule is a rule for the top of a file.
type NewRule struct {
	Server string `json:"server"`
	Agent  string `json:"agent,omitempty"`
	Tool   string `json:"tool"`
	// When and Unless hold, by argument, tests such as {"under": "/tmp"}.
	When   map[string]map[string]json.RawMessage `json:"when,omitempty"`
	Unless map[string]map[string]json.RawMessage `json:"unless,omitempty"`
	Action string                                `json:"action" jsonschema:"enum=allow,enum=ask,enum=deny"`
	Reason string                                `json:"reason,omitempty"`
}

// Rules lists the rules of all layers, by number.
func Rules(s *Snapshot) []api.Rule {
	all := []api.Rule{}
	for _, rule := range s.Rules {
		all = append(all, supervisor.DescribeRule(rule))
	}
	return all
}

// AddRule appends a rule to the file of a layer, and returns that file.
func (m *Manager) AddRule(ctx context.Context, source, projectPath string, rule NewRule) (string, error) {
	rule.Tool = m.OwnToolName(rule.Server, rule.Tool)
	return m.Workspace.AddRule(ctx, source, projectPath, rawjson.MustMarshal(rule))
}

// OwnToolName returns a server's own name for a tool, which may be given as mcp--server--tool.
func (m *Manager) OwnToolName(server, tool string) string {
	if !prompt.IsNative(tool) || !prompt.MayBelongTo(tool, server) {
		return tool
	}
	if ids := m.Snapshot().Names().Resolve(tool); len(ids) == 1 && ids[0].Server == server {
		return ids[0].Tool
	}
	return prompt.SplitNative(tool, server)
}

// RemoveRule takes the rule of that number out of its file. If shown is given, the rule must still be that one.
func (m *Manager) RemoveRule(ctx context.Context, number int, shown *api.Rule) (api.Rule, error) {
	all := m.Snapshot().Rules
	if number < 1 || number > len(all) {
		return api.Rule{}, fmt.Errorf("there is no rule %d: see `roo-mcp-sidecar rule list`", number)
	}
	rule := supervisor.DescribeRule(all[number-1])
	if shown != nil && *shown != rule {
		return rule, errors.New("the rules have changed since they were shown: look again")
	}
	return rule, m.Workspace.RemoveRule(ctx, all[number-1])
}
