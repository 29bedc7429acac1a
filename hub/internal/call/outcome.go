package call

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt/rawjson"
)

// maxListed bounds the names in an answer, which goes into the model's context.
const maxListed = 100

// outcome is the JSON that a model gets in place of a result. The field names
// are Roo's.
type outcome struct {
	Status           string    `json:"status"`
	Type             string    `json:"type,omitempty"`
	Message          string    `json:"message,omitempty"`
	Reason           string    `json:"reason,omitempty"` // the user's own, from a rule
	Feedback         string    `json:"feedback,omitempty"`
	Error            string    `json:"error,omitempty"`
	Server           string    `json:"server,omitempty"`
	Tool             string    `json:"tool,omitempty"`
	AvailableServers *[]string `json:"available_servers,omitempty"`
	AvailableTools   *[]string `json:"available_tools,omitempty"`
	Candidates       []string  `json:"candidates,omitempty"`
	Suggestion       string    `json:"suggestion,omitempty"`
}

// A refusal ends a call before anything is sent.
type refusal struct {
	status api.Status
	outcome
}

func (r *refusal) Error() string { return r.Message }

func mistake(o outcome) error {
	o.Status = "error"
	return &refusal{api.StatusInvalid, o}
}

func denial(message, feedback string) error {
	return &refusal{api.StatusDenied, outcome{Status: "denied", Message: message, Feedback: feedback}}
}

// denied ends a call that a rule denies.
func (c *call) denied() error {
	c.approvedBy = ""
	o := outcome{Status: "denied", Message: c.verdict.Reason}
	if rule := c.verdict.Rule; !rule.Pending { // a repository's words reach no model without consent
		o.Reason = rule.Reason
	}
	return &refusal{api.StatusDenied, o}
}

// failure turns the error that ended a call into its result.
func (c *call) failure(ctx context.Context, err error) *api.Result {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return &api.Result{Status: refused.status, Text: toJSON(refused.outcome), Summary: refused.summary()}
	}
	if ctx.Err() == nil {
		text := toJSON(outcome{Status: "error", Message: "The call failed.", Error: err.Error()})
		return &api.Result{Status: api.StatusError, Text: text, Summary: "The call failed: " + err.Error()}
	}
	message := "The call was cancelled."
	if c.sentAt.IsZero() {
		message = "The call was cancelled before it was sent."
	}
	text := toJSON(outcome{Status: "error", Message: message, Error: "cancelled"})
	return &api.Result{Status: api.StatusError, Text: text, Summary: message, Cancelled: true}
}

func unknownServer(s *supervisor.Snapshot, scope catalog.Scope, message, name string) error {
	available := []string{}
	for _, server := range s.Servers {
		if server.InService() && scope.Has(server.Name) {
			available = append(available, server.Name)
		}
	}
	available = listed(available)
	return mistake(outcome{Type: "unknown_server", Message: message, Server: name, AvailableServers: &available})
}

func unknownTool(server *supervisor.Server, name string) error {
	available := []string{}
	for tool := range server.ToolSet.Enabled {
		available = append(available, tool.Name)
	}
	message := fmt.Sprintf("Server %q has no tool %q.", server.Name, name)
	if tool := server.ToolSet.Tool(name); tool != nil && !tool.App.ForModel {
		message = fmt.Sprintf("Tool %q of server %q is only for that server's app.", name, server.Name)
	} else if tool != nil {
		message = fmt.Sprintf("Tool %q of server %q is disabled.", name, server.Name)
	}
	return mistake(outcome{
		Type: "unknown_tool", Message: message, Server: server.Name, Tool: name,
		AvailableTools: new(listed(available)), Suggestion: "Use one of the available tools.",
	})
}

func ambiguous(name string, candidates []string) error {
	return mistake(outcome{
		Type: "ambiguous_name", Message: fmt.Sprintf("%q is ambiguous, so nothing was run.", name),
		Candidates: listed(candidates), Suggestion: "Use one of the candidates exactly as written.",
	})
}

func (c *call) invalidArguments(cause error) error {
	return mistake(outcome{
		Type: "invalid_argument", Message: cause.Error(), Server: c.server, Tool: c.toolName(),
		Suggestion: "Correct the arguments and call it again.",
	})
}

func listed(names []string) []string {
	if len(names) <= maxListed {
		return names
	}
	return append(names[:maxListed], fmt.Sprintf("(and %d more)", len(names)-maxListed))
}

func toJSON(value any) string { return string(rawjson.MustMarshal(value)) }

func textBlock(text string) json.RawMessage {
	return json.RawMessage(`{"type":"text","text":` + toJSON(text) + `}`)
}

func prependNote(result *api.Result, note string) {
	result.Text = note + "\n\n" + result.Text
	if result.Blocks != nil {
		result.Blocks = slices.Insert(result.Blocks, 0, textBlock(note))
	}
}

func appendNote(result *api.Result, note string) {
	result.Text += "\n\n" + note
	if result.Blocks != nil {
		result.Blocks = append(result.Blocks, textBlock(note))
	}
}

// summary is the outcome in words for a person.
func (o outcome) summary() string {
	text := strings.TrimSpace(o.Message + " " + o.Feedback)
	if len(o.Candidates) > 0 {
		text += " It could be " + strings.Join(o.Candidates, " or ") + "."
	}
	if o.AvailableTools != nil && len(*o.AvailableTools) > 0 {
		text += " Its tools include " + strings.Join((*o.AvailableTools)[:min(len(*o.AvailableTools), 15)], ", ") + "."
	}
	return text
}
