package webviewmsg

import (
	"encoding/json"

	"github.com/yosida95/uritemplate/v3"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
)

// The values of McpServer.Health.
const (
	healthGood     = "good"
	healthBusy     = "busy"
	healthWaiting  = "waiting"
	healthFailing  = "failing"
	healthInactive = "inactive"
)

var states = map[api.State]struct{ status, words, health string }{
	api.StateConnected:    {"connected", "Running", healthGood},
	api.StateConnecting:   {"connecting", "Starting", healthBusy},
	api.StateRetrying:     {"connecting", "Down, trying again", healthFailing},
	api.StateIdle:         {"disconnected", "Starts when used", healthInactive},
	api.StateFailed:       {"disconnected", "Failed", healthFailing},
	api.StateDisabled:     {"disconnected", "Disabled", healthInactive},
	api.StateOff:          {"disconnected", "MCP is off", healthInactive},
	api.StateInvalid:      {"disconnected", "Invalid entry", healthFailing},
	api.StateBlocked:      {"disconnected", "Blocked by policy", healthInactive},
	api.StateShadowed:     {"disconnected", "Overridden", healthInactive},
	api.StateNeedsConsent: {"disconnected", "Needs consent", healthWaiting},
	api.StateNeedsTrust:   {"disconnected", "Needs workspace trust", healthWaiting},
	api.StateNeedsSignIn:  {"disconnected", "Needs sign-in", healthWaiting},
	api.StateNeedsSecret:  {"disconnected", "Needs a secret", healthWaiting},
}

// Describe returns an entry in Roo's shape.
func Describe(s *hub.Server) McpServer {
	state := states[s.State]
	server := McpServer{
		Name:        s.Name,
		Config:      s.Config,
		Source:      s.Source,
		ProjectPath: s.ProjectPath,
		ConfigPath:  s.Entry.Path,
		Target:      s.Target,
		Disabled:    s.Entry.Disabled,
		Timeout:     s.Entry.Timeout,
		Lazy:        s.Entry.IsLazy,
		Local:       s.Entry.Command != "",
		Shared:      s.Entry.IsShared,
		Callers:     s.Clients,

		Status:       state.status,
		State:        s.State,
		StateText:    state.words,
		Health:       state.health,
		Remedy:       s.Problem.Remedy,
		Actions:      actions(s),
		SignedIn:     s.SignedIn,
		Cached:       s.Cached,
		Error:        s.Problem.Error(),
		Advice:       s.Problem.Message,
		ErrorHistory: append([]api.LogEntry{}, s.History...),
		Warnings:     []string{},

		ProtocolVersion:   s.Lists.ProtocolVersion,
		Instructions:      s.Lists.Instructions,
		EstimatedTokens:   s.EstimatedTokens(),
		Rules:             s.Rules(),
		Secrets:           s.Entry.SecretNames(),
		Tools:             make([]Shaped[McpTool], len(s.Tools)),
		Resources:         ShapedList[McpResource](s.Lists.Resources),
		ResourceTemplates: Templates(s),
		Prompts:           ShapedList[McpPrompt](s.Lists.Prompts),
	}
	if box := s.Entry.Sandbox; box != nil {
		server.Sandbox = &Sandbox{
			Write: box.Write, DenyRead: box.DenyRead,
			Hosts: box.Network.Hosts, AnyHost: box.Network.Any, Refused: s.RefusedHosts(),
		}
		if box.Read != nil {
			server.Sandbox.Read = &box.Read
		}
	}
	if s.Entry.DetectType && s.State == api.StateConnecting {
		server.StateText = "Detecting"
	}
	for _, warning := range s.Warnings {
		server.Warnings = append(server.Warnings, warning.Message)
	}
	for i, tool := range s.Tools {
		server.Tools[i] = overlay(tool.Raw, McpTool{
			Name:             tool.Name,
			Description:      tool.Description,
			AlwaysAllow:      tool.AlwaysAllow,
			EnabledForPrompt: !tool.SwitchedOff,
			AutoApproved:     tool.AutoApproved,
			EstimatedTokens:  tool.EstimatedTokens(),
			Fingerprint:      tool.Fingerprint,
			Change:           api.Visible(tool.Change),
			Problem:          tool.Problem(),
			AppNote:          tool.App.Note(),
			AppOnly:          !tool.App.ForModel,
			Ruled:            tool.Ruled,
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
	case s.State == api.StateNeedsSignIn:
		actions = append(actions, "login")
	}
	if s.ReadsSecret {
		actions = append(actions, "secret")
	}
	return actions
}

// Templates returns a server's resource templates, with their variables named.
func Templates(s *hub.Server) []Shaped[McpResourceTemplate] {
	templates := make([]Shaped[McpResourceTemplate], len(s.Lists.Templates))
	for i, raw := range s.Lists.Templates {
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
		ToolCount:        s.ToolCount(nil),
		ServerCount:      len(s.Within(nil)),
		ToolThreshold:    hub.ToolWarningThreshold,
		TooManyTools:     s.ToolCount(nil) > hub.ToolWarningThreshold,
		Failing:          []string{},
		Waiting:          []string{},
		Problems:         append([]api.Problem{}, s.Problems...),
		Diagnostics:      []Diagnostic{},
		GlobalConfigPath: s.GlobalConfigPath,
		WorkspaceFolders: append([]string{}, s.Window.Folders...),
		WorkspaceTrusted: !s.Window.Untrusted,
	}
	underline := func(severity string, problems ...api.Problem) {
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
		if server.State == api.StateInvalid || server.State == api.StateFailed {
			problem := api.Problem{Path: server.Entry.Path, Line: server.Entry.Line, Message: server.Problem.Message}
			underline("error", problem)
		}
		underline("warning", server.Warnings...)
	}
	return o
}
