package gateway

import (
	"errors"
	"fmt"
	"regexp"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/rpc/internal/editors"
)

var (
	errNoElicitation = errors.New("this client has no elicitation, so nobody can be asked")
	errDeclined      = errors.New("the prompt was declined or dismissed")

	// literalName matches the names that neither a shell nor a rule's glob would expand.
	literalName = regexp.MustCompile(`^\w[\w .:/@-]*$`)
)

// withAdvice adds what the user can do to an error that may mean that nobody saw the prompt.
func (g *gateway) withAdvice(err error, q api.ApprovalRequest, clientCouldAsk bool) error {
	const onlyTheUser = "Only the user may do that: tell them, and do not run the command or change a setting yourself."
	advice := g.howToAllow(q)
	if g.opts.EditorAsks {
		advice = "open an editor window that has the Roo MCP extension, or " + advice
	} else {
		advice += ", or start the gateway with --approval editor to be asked in an editor window"
		if clientCouldAsk {
			advice += ", or with --approval client if this client asks by itself"
		}
	}
	switch {
	case errors.Is(err, errDeclined):
		// A client that runs headless does so by itself, which cannot be told from its user's refusal.
		return fmt.Errorf("%w. Take that as the user's refusal, and do not retry. "+
			"If nobody saw the prompt, as when an agent runs headless or with prompts off, the user can %s. %s", err, advice, onlyTheUser)
	case errors.Is(err, errNoElicitation), errors.Is(err, editors.ErrNoWindow):
		return fmt.Errorf("%s But %w. The user can %s. %s", q.Reason, err, advice, onlyTheUser)
	}
	return err
}

// howToAllow says how a call can be made to run without a prompt.
func (g *gateway) howToAllow(q api.ApprovalRequest) string {
	switch {
	case q.Cause == api.CauseCreation:
		return "create the server in the editor, or from a client that shows the prompt"
	case q.Cause == api.CauseChanged:
		return "review the change in the MCP view, or call the tool once with `roo-mcp-sidecar call` and answer \"always\""
	case q.Cause == api.CauseRule:
		return fmt.Sprintf(`change the "rules" of server %q`, q.Server)
	case q.Cause == api.CauseMasked:
		return "make this change by hand"
	case q.Cause == api.CauseSwitchedOff:
		return "switch auto-approval on in the MCP view"
	case q.URI != "":
		return fmt.Sprintf(`set "alwaysAllowResources": true for server %q`, q.Server)
	}
	byHand := fmt.Sprintf(`add %q to "alwaysAllow" of server %q`, q.Tool, q.Server)
	// A server chose the tool's name, and the user may paste the command.
	if !literalName.MatchString(q.Server) || !literalName.MatchString(q.Tool) {
		return byHand
	}
	command := fmt.Sprintf("roo-mcp-sidecar rule add allow %q %q", q.Server, q.Tool)
	if g.hub.Agent == "" {
		return fmt.Sprintf("allow it with `%s`, or %s", command, byHand)
	}
	return fmt.Sprintf("allow it for this agent with `%s --agent %q`, or %s", command, g.hub.Agent, byHand)
}
