package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
)

const (
	// instructionsWait is short, since a client that probes for the revision soon gives up.
	instructionsWait = 2 * time.Second
	// claudeCodeLimit is the length at which Claude Code cuts instructions off.
	claudeCodeLimit = 4000
	// waitingTool is listed only while a server waits for the user. Some clients show a model no instructions.
	waitingTool = "list_waiting_mcp_servers"
)

// instructions are given once, so they must not say that servers which are only
// starting are not there.
func (g *gateway) instructions(ctx context.Context, to client) string {
	ctx, cancel := context.WithDeadline(ctx, g.opened.Add(instructionsWait))
	defer cancel()
	s := g.hub.AwaitLists(ctx)
	waiting := describeWaiting(s, g.opts.Servers)
	if len(s.Servers) > 0 && len(s.Listed(g.opts.Servers)) == 0 {
		return waiting
	}
	options := hub.PromptOptions{Scripts: g.opts.Scripts, Discovery: g.opts.Discovery, Servers: g.opts.Servers}
	whole, _ := s.SystemPrompt(options) // checked by newGateway
	if nameOf(to) != "claude-code" || len(waiting)+len(whole) <= claudeCodeLimit {
		return waiting + whole
	}
	note := ""
	if file, err := g.hub.SaveOutput("txt", []byte(whole)); err == nil {
		note = "\nThese notes are shortened. Before you use a server, read them whole: " +
			fmt.Sprintf("call %s with file %s\n", prompt.ReadOutput, file)
	}
	options.MaxChars = max(claudeCodeLimit-len(note)-len(waiting), 1)
	short, _ := s.SystemPrompt(options)
	return waiting + short + note
}

// describeWaiting tells a model which servers wait for consent, a secret or a sign-in. It is empty if none does.
func describeWaiting(s *hub.Snapshot, scope []string) string {
	const most = 10
	needs := map[api.State]string{
		api.StateNeedsConsent: "consent", api.StateNeedsSecret: "a secret", api.StateNeedsSignIn: "a sign-in",
		api.StateNeedsTrust: "the project's files to be trusted",
	}
	var lines []string
	for _, server := range s.Servers {
		if server.Problem.Command != "" && (scope == nil || slices.Contains(scope, server.Name)) && len(lines) < most {
			// A repository chose the name, so it is quoted and short.
			lines = append(lines, fmt.Sprintf("- %.40q needs %s: `roo-mcp-sidecar %.100s`\n",
				server.Name, needs[server.State], server.Problem.Command))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "These MCP servers are waiting for the user. If you need one, ask the user to run its command " +
		"in a terminal in this project. Do not run it yourself.\n" + strings.Join(lines, "") + "\n"
}
