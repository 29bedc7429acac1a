package gateway

import (
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
)

// waitingTool is listed only while a server waits for the user. Some clients show a model no instructions.
const waitingTool = "list_waiting_mcp_servers"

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
