package webviewmsg

import (
	"encoding/json"
	"regexp"

	"github.com/yosida95/uritemplate/v3"

	"roo-mcp-sidecar/hub"
)

// The values of McpServer.Health.
const (
	healthGood     = "good"
	healthBusy     = "busy"
	healthWaiting  = "waiting"
	healthFailing  = "failing"
	healthInactive = "inactive"
)

var states = map[hub.State]struct{ status, words, health, remedy string }{
	hub.StateConnected:    {"connected", "Running", healthGood, ""},
	hub.StateConnecting:   {"connecting", "Starting", healthBusy, ""},
	hub.StateRetrying:     {"connecting", "Down, trying again", healthFailing, "restart"},
	hub.StateIdle:         {"disconnected", "Starts when used", healthInactive, ""},
	hub.StateFailed:       {"disconnected", "Failed", healthFailing, "restart"},
	hub.StateDisabled:     {"disconnected", "Disabled", healthInactive, ""},
	hub.StateOff:          {"disconnected", "MCP is off", healthInactive, ""},
	hub.StateInvalid:      {"disconnected", "Invalid entry", healthFailing, "edit"},
	hub.StateShadowed:     {"disconnected", "Overridden", healthInactive, ""},
	hub.StateNeedsConsent: {"disconnected", "Needs consent", healthWaiting, "consent"},
	hub.StateNeedsTrust:   {"disconnected", "Needs workspace trust", healthWaiting, "trust"},
	hub.StateNeedsSignIn:  {"disconnected", "Needs sign-in", healthWaiting, "login"},
	hub.StateNeedsSecret:  {"disconnected", "Needs a secret", healthWaiting, "secret"},
}

// terminalAdvice is how the hub ends its advice: with the command for those who have no button.
var terminalAdvice = regexp.MustCompile(`(: enter it in the MCP view, or| Use Sign in in the MCP view, or| In a terminal,) run .roo-mcp-sidecar .*`)

// Describe returns an entry in Roo's shape.
func Describe(s *hub.Server) McpServer {
	state := states[s.State]
	server := McpServer{
		Name: s.Name, Config: s.Config, Source: s.Source, ProjectPath: s.ProjectPath, ConfigPath: s.ConfigPath,
		Target: s.Target, Disabled: s.Disabled, Timeout: s.Timeout, Lazy: s.Lazy,
		Local: s.Type == "stdio", Shared: s.Shared, Callers: s.Callers,

		Status: state.status, State: s.State, StateText: state.words, Health: state.health,
		Remedy: state.remedy, Actions: actions(s), SignedIn: s.SignedIn, Cached: s.Cached,
		Error: s.Error, Advice: terminalAdvice.ReplaceAllString(s.Error, ""), ErrorHistory: append([]hub.LogEntry{}, s.History...), Warnings: []string{},

		ProtocolVersion: s.ProtocolVersion, Instructions: s.Instructions, EstimatedTokens: s.EstimatedTokens(), Rules: s.Rules(),
		Tools:     make([]Shaped[McpTool], len(s.Tools)),
		Resources: ShapedList[McpResource](s.Resources), ResourceTemplates: Templates(s), Prompts: ShapedList[McpPrompt](s.Prompts),
	}
	if s.Detecting {
		server.StateText = "Detecting"
	}
	if s.MissingType {
		server.Remedy = "fixType"
	}
	for _, warning := range s.Warnings {
		server.Warnings = append(server.Warnings, warning.Message)
	}
	for i, tool := range s.Tools {
		server.Tools[i] = overlay(tool.Raw, McpTool{
			Name: tool.Name, Description: tool.Description, AlwaysAllow: tool.AlwaysAllow, EnabledForPrompt: !tool.SwitchedOff, Unasked: tool.Unasked,
			EstimatedTokens: tool.EstimatedTokens(), Fingerprint: tool.Fingerprint, Change: hub.Visible(tool.Change), Problem: tool.Problem(),
			AppNote: tool.App.Note(), AppOnly: !tool.App.ForModel, Ruled: tool.Ruled,
		}, "description", "change", "problem", "appNote", "appOnly", "ruled")
	}
	return server
}

func actions(s *hub.Server) []string {
	actions := []string{}
	if !s.MayRun() {
		return actions
	}
	actions = append(actions, "restart")
	switch {
	case s.SignedIn:
		actions = append(actions, "logout")
	case s.State == hub.StateNeedsSignIn:
		actions = append(actions, "login")
	}
	if s.ReadsSecret {
		actions = append(actions, "secret")
	}
	return actions
}

// Templates returns a server's resource templates, with their variables named.
func Templates(s *hub.Server) []Shaped[McpResourceTemplate] {
	templates := make([]Shaped[McpResourceTemplate], len(s.Templates))
	for i, raw := range s.Templates {
		var template McpResourceTemplate
		_ = json.Unmarshal(raw, &template) // a mistyped field costs only itself
		template.Variables = []string{}
		if parsed, err := uritemplate.New(template.URITemplate); err == nil {
			template.Variables = append(template.Variables, parsed.Varnames()...)
		}
		templates[i] = overlay(raw, template)
	}
	return templates
}

func overview(s *hub.Snapshot) Overview {
	o := Overview{
		ToolCount: s.ToolCount, ServerCount: s.ServerCount,
		ToolThreshold: hub.ToolWarningThreshold, TooManyTools: s.ToolCount > hub.ToolWarningThreshold,
		Failing: []string{}, Waiting: []string{}, Problems: append([]hub.Problem{}, s.Problems...), Diagnostics: []Diagnostic{},
		GlobalConfigPath: s.GlobalConfigPath, WorkspaceFolders: append([]string{}, s.Workspace.Folders...), WorkspaceTrusted: !s.Workspace.Untrusted,
	}
	underline := func(severity string, problems ...hub.Problem) {
		for _, problem := range problems {
			o.Diagnostics = append(o.Diagnostics, Diagnostic{problem, severity})
		}
	}
	underline("error", s.Problems...)
	underline("warning", s.Warnings...)
	for _, server := range s.Servers {
		o.EstimatedTokens += server.EstimatedTokens()
		switch states[server.State].health {
		case healthFailing:
			o.Failing = append(o.Failing, server.Name)
		case healthWaiting:
			o.Waiting = append(o.Waiting, server.Name)
		}
		if server.State == hub.StateInvalid || server.State == hub.StateFailed {
			underline("error", hub.Problem{Path: server.ConfigPath, Line: server.Line, Message: server.Error})
		}
		underline("warning", server.Warnings...)
	}
	return o
}
