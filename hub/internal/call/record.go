package call

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt"
)

// loggedBytes is how much of the arguments, and of the result, the setting logContent keeps.
const loggedBytes = 2000

// record writes the call to the activity log.
func (c *call) record(result *api.Result) {
	snapshot := c.servers.Snapshot()
	record := api.Activity{
		Time: time.Now(), Agent: fmt.Sprintf("%.100s", cmp.Or(c.servers.Agent, c.Caller.Agent)), Session: c.session,
		Server: c.server, Tool: c.toolName(), ApprovedBy: c.approvedBy,
		Outcome: string(result.Status), ResultBytes: c.resultSize,
	}
	if folders := snapshot.Window.Folders; len(folders) > 0 {
		record.Workspace = folders[0]
	}
	if c.script == nil { // a model sees only what its script returns
		record.Tokens = prompt.EstimateTokens(len(result.Text))
	}
	arguments := c.args
	if c.uri != "" {
		// A URI is an argument, and may hold a key.
		record.Tool, arguments = prompt.AccessResource, resourceArguments(c.uri)
	}
	if rule := c.verdict.Rule; rule != nil {
		record.Rule = rule.Brief()
	}
	if !c.sentAt.IsZero() {
		record.DurationMs = record.Time.Sub(c.sentAt).Milliseconds()
	}
	if snapshot.Settings.LogContent {
		record.Arguments, record.Result = forLog(snapshot, arguments), forLog(snapshot, result.Text)
	}
	if err := c.audit.Write(record); err != nil && snapshot.Named(c.server) != nil {
		snapshot.Named(c.server).Note(fmt.Sprintf("Cannot write the activity log: %v", err))
	}
}

// forLog masks more than it keeps, because half a key would no longer be recognised.
func forLog[Text ~string | ~[]byte](s *supervisor.Snapshot, whole Text) string {
	text := redact.MaskKeys(s.MaskGivenKeys(string(whole[:min(len(whole), 4*loggedBytes)])))
	if len(text) <= loggedBytes && len(whole) <= 4*loggedBytes {
		return text
	}
	return strings.ToValidUTF8(text[:min(len(text), loggedBytes)], "") + "…"
}

// Session is what the activity log calls this runner's calls.
func (r *Runner) Session() string { return r.session }
