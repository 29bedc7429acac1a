package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt/rawjson"
)

// This file turns an approval prompt into an elicitation. Claude Code shows only
// three lines of its message, and cuts each at the edge of the terminal.
const (
	shownLines    = 3
	shownColumns  = 76
	shownPerValue = 50
)

var spanTitles = map[api.Remember]string{
	api.RememberScript: "All further calls of this script",
	api.RememberTask:   "Until this agent disconnects",
	api.RememberAlways: "Always, for every agent",
}

func (g *gateway) askClient(ctx context.Context, x *exchange, q api.ApprovalRequest) (api.Approval, error) {
	choices, titles := []string{"once"}, []string{"Only this call"}
	for _, span := range q.CanRemember {
		choices, titles = append(choices, string(span)), append(titles, spanTitles[span])
	}
	// A client may cut a title short, or show none, so what a grant covers is in the description too.
	var meanings []string
	for _, grant := range q.Grants {
		choices, titles = append(choices, grant.ID), append(titles, grant.Label+", for every agent")
		meanings = append(meanings, fmt.Sprintf("%q: %s.", grant.ID, grant.Label))
	}
	// The form is never empty, since Codex accepts an empty one by itself when it runs with --yolo.
	fields := map[string]any{"remember": map[string]any{
		"type": "string", "title": "Allow", "enum": choices, "enumNames": titles, "default": "once",
		"description": strings.Join(meanings, " "),
	}}
	if q.Sandbox != "" {
		fields["confine"] = map[string]any{
			"type": "boolean", "title": "Run it in a sandbox", "description": api.Visible(q.Sandbox), "default": false,
		}
	}
	message := promptText(q)
	if g.hub.Agent == "claude-code" && strings.Count(message, "\n") >= shownLines {
		message = strings.Replace(message, "\n", " (Ctrl+O shows it all)\n", 1)
	}
	result, err := x.ask(ctx, &mcp.ElicitParams{
		Mode: "form", Message: message, RequestedSchema: map[string]any{"type": "object", "properties": fields},
	})
	if err != nil {
		return api.Approval{}, err
	} else if result.Action != "accept" {
		return api.Approval{}, errDeclined
	}
	remember, _ := result.Content["remember"].(string)
	if slices.ContainsFunc(q.Grants, func(g api.Grant) bool { return g.ID == remember }) {
		return api.Approval{Approved: true, Grant: remember}, nil
	}
	sandbox := result.Content["confine"] == true
	return api.Approval{Approved: true, Remember: api.Remember(remember), Sandbox: sandbox}, nil
}

// promptText puts first what a person most needs to see.
func promptText(q api.ApprovalRequest) string {
	if q.URI != "" {
		return q.String()
	} else if q.Cause == api.CauseCreation {
		return api.Visible(
			fmt.Sprintf("Create server %q from the model's code?\n%s\n%s", q.Server, q.Details, q.Reason),
		)
	}
	lines := []string{fmt.Sprintf("Call %q of server %q?", q.Tool, q.Server)}
	if !q.IsRoutine() {
		lines = append(lines, q.Reason)
	}
	brief, clipped := briefArguments(q.Arguments)
	lines = append(lines, brief...)
	if q.Details != "" {
		lines = append(lines, q.Details)
	}
	if clipped {
		lines = append(lines, "The arguments in full:", api.FormatArguments(q.Arguments))
	}
	return api.Visible(strings.Join(lines, "\n")) + q.ScriptText()
}

// briefArguments fills lines with the arguments. A long value is clipped, so that it cannot hide the others.
func briefArguments(arguments string) (lines []string, clipped bool) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, []byte(arguments)) // the hub has read them
	for name, value := range rawjson.Members(compact.Bytes()) {
		if len(value) > shownPerValue {
			clipped = true
			value = fmt.Appendf(nil, "%s… (%d bytes)", bytes.ToValidUTF8(value[:shownPerValue], nil), len(value))
		}
		member := fmt.Sprintf("%q: %s", name, value)
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(member) < shownColumns {
			lines[last] += ", " + member
		} else {
			lines = append(lines, member)
		}
	}
	return lines, clipped
}
