package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/launcher"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt"
)

// Server is one entry at one moment. Nothing in it may be changed. Snapshots
// share the pointer for as long as it is current.
type Server struct {
	api.ServerRef
	Entry   *workspace.Entry // as it is written, so it may hold keys: show Config or Target
	RuleSet *rules.Set
	Pins    *policy.Pins
	Config  string // the entry as JSON, with defaults, and keys masked
	Target  string // its command line or URL, unexpanded and masked

	State         api.State
	Problem       api.Error // what is wrong, or what its start waits for
	MissingSecret string
	DetectedType  string // the transport that it speaks, if its entry only guesses
	History       []api.LogEntry
	Warnings      []api.Problem

	ReadsSecret bool
	SignedIn    bool
	Cached      bool // the lists are from an earlier connection
	Pid         int
	Clients     int // of its shared process, while this client is one of them

	ToolSet *catalog.ToolSet // nil if a model sees nothing of it
	Lists   catalog.Lists    // as the server sent them
	Tools   []catalog.Tool

	supervisor   *supervisor
	launch       *launch // nil unless the entry may run
	conn         connection
	session      context.Context // ends when conn may no longer be used
	status       server.Status
	expanded     string
	failedStarts int
	notBefore    time.Time
	saved        <-chan struct{} // closed when its cache and pins are on disk
	superseded   chan struct{}
}

var remedies = map[api.State]api.Remedy{
	api.StateRetrying: api.RemedyRestart, api.StateFailed: api.RemedyRestart, api.StateInvalid: api.RemedyEdit,
	api.StateNeedsConsent: api.RemedyConsent, api.StateNeedsTrust: api.RemedyTrust,
	api.StateNeedsSignIn: api.RemedyLogin, api.StateNeedsSecret: api.RemedySecret,
}

func (sup *supervisor) buildView() *Server {
	entry := sup.entry
	v := &Server{
		ServerRef: sup.ref, Entry: entry, RuleSet: sup.rules, Pins: sup.pins,
		Config: entry.Display(), Target: entry.Masked().Target(), ReadsSecret: len(entry.SecretNames()) > 0,
		State: cmp.Or(entry.Blocked, api.StateIdle), Problem: api.Error{Message: entry.Advice},
		History: sup.journal.history(), Warnings: slices.Clip(entry.Warnings),
		supervisor: sup, launch: sup.launch, superseded: make(chan struct{}),
	}
	if sup.launch != nil {
		sup.addStatus(v)
	}
	v.Problem.Remedy = remedies[v.State]
	switch {
	case entry.MissingType:
		v.Problem.Remedy = api.RemedyFixType
	case v.State == api.StateNeedsConsent:
		v.Problem.Command = "trust"
	case v.State == api.StateNeedsTrust && entry.Untrusted != nil:
		v.Problem.Command = "trust --files"
	}
	return v
}

func (sup *supervisor) addStatus(v *Server) {
	v.State, v.Problem, v.MissingSecret = sup.state, sup.problem, sup.missingSecret
	v.status, v.expanded, v.failedStarts, v.notBefore = sup.status, sup.expanded, sup.failedStarts, sup.notBefore
	v.SignedIn, v.Pid, v.Clients = sup.status.Account != "", sup.status.Pid, sup.status.Clients
	if v.Entry.DetectType {
		v.DetectedType = sup.detectedType
	}
	if a := sup.attempt; a != nil {
		v.conn, v.session = a.conn, a.ctx
	}
	if sup.listing != nil && v.InService() {
		v.ToolSet = sup.listing.ToolSet(v.Name, v.decide)
		v.Cached, v.Lists, v.Tools = !v.connected(), *sup.listing.Lists, v.ToolSet.Tools
		v.warnOfUnknownTools("disabledTools", v.Entry.DisabledTools)
		v.warnOfUnknownTools("enabledTools", v.Entry.EnabledTools)
	}
	v.warnOfRules()
}

func (v *Server) connected() bool { return v.status.Connected }

// MayRun reports whether the files, the settings and the user let it run.
func (v *Server) MayRun() bool { return v.launch != nil }

// InService holds through a restart, so that its tools stay listed and prompt caches hold.
func (v *Server) InService() bool {
	return v.connected() || v.State == api.StateConnecting || v.State == api.StateRetrying || v.State == api.StateIdle
}

// Unavailable says why a server that is not connected cannot be used.
func (v *Server) Unavailable() error {
	switch v.State {
	case api.StateDisabled:
		return fmt.Errorf("server %q is disabled", v.Name)
	case api.StateOff:
		return ErrMCPOff
	default:
		return fmt.Errorf("server %q is not available (%s): %w", v.Name, v.State, v.Problem)
	}
}

// Identity is equal for two sessions only if they reach the same server, with the same keys, as the same account.
func (v *Server) Identity() string { return v.expanded + v.status.Account }

// SameLaunch reports whether both entries start the same program.
func (v *Server) SameLaunch(other *Server) bool {
	return v.launch == other.launch || v.Entry.LaunchID == other.Entry.LaunchID
}

// EstimatedTokens is about what its enabled tools cost in each request.
func (v *Server) EstimatedTokens() (tokens int) {
	for tool := range v.ToolSet.Enabled {
		tokens += tool.EstimatedTokens()
	}
	return tokens
}

// ToolNames lists all its tools, enabled or not.
func (v *Server) ToolNames() (names []string) {
	for i := range v.Tools {
		names = append(names, v.Tools[i].Name)
	}
	return names
}

// Rules returns the rules of all layers that are about the entry.
func (v *Server) Rules() (all []api.Rule) {
	for _, rule := range v.Entry.AllRules {
		all = append(all, DescribeRule(rule))
	}
	return all
}

// DescribeRule puts a rule in words for a person.
func DescribeRule(r rules.Rule) api.Rule {
	return api.Rule{
		Number: r.Number, Name: r.Name(), Action: string(r.Action), Layer: r.Layer, Path: r.Path, Line: r.Line,
		Server: api.Visible(r.Servers()), Tool: api.Visible(r.Tool), Agent: api.Visible(r.Agent),
		Conditions: api.Visible(r.Conditions()), Reason: api.Visible(r.Reason),
		NeedsConsent: r.Pending && r.Action == rules.Allow,
	}
}

// decide adds the user's decisions to a tool.
func (v *Server) decide(tool *catalog.Tool) {
	allowed, always := v.Entry.AlwaysAllow, v.RuleSet.Always(tool.Name).Action
	tool.AlwaysAllow = slices.Contains(allowed, config.EveryTool) || slices.Contains(allowed, tool.Name)
	tool.SwitchedOff, tool.Ruled = !v.Entry.Offers(tool.Name), v.RuleSet.Effect(tool.Name)
	tool.Enabled = !tool.SwitchedOff && always != rules.Deny
	if v.IsPinned(tool) {
		tool.Change, _ = v.Pins.Known(tool)
	}
	permitted := always == rules.Allow || always == "" && v.AllowedBy(tool) != ""
	tool.AutoApproved = permitted && !v.RuleSet.May(rules.Ask, tool.Name) && tool.Change == "" && v.Entry.AutoApproves
}

// IsPinned reports whether the config lets some call of the tool run without approval.
func (v *Server) IsPinned(tool *catalog.Tool) bool {
	return v.AllowedBy(tool) != "" || v.RuleSet.May(rules.Allow, tool.Name)
}

// AllowedBy names the entry's key that lets a tool run without approval, if any does.
func (v *Server) AllowedBy(tool *catalog.Tool) string {
	switch {
	case tool.AlwaysAllow:
		return "alwaysAllow"
	case tool.ReadOnly && v.Entry.AlwaysAllowReadOnly:
		return "alwaysAllowReadOnly"
	}
	return ""
}

// warnOfUnknownTools catches a mistake that leaves a tool on which the user believes is off, or the reverse.
func (v *Server) warnOfUnknownTools(key string, names []string) {
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return v.ToolSet.Tool(name) != nil })
	if len(unknown) > 0 {
		const warning = `%q has %.200q, but the server has no such tool. Use the server's own names, without "mcp--".`
		message := fmt.Sprintf(warning, key, strings.Join(unknown, ", "))
		v.Warnings = append(v.Warnings, api.Problem{Path: v.Entry.Path, Line: v.Entry.Line, Message: message})
	}
}

func (v *Server) warnOfRules() {
	var schemas map[string][]byte
	if v.RuleSet != nil && v.ToolSet != nil {
		schemas = map[string][]byte{prompt.AccessResource: []byte(`{"properties":{"uri":{}}}`)}
		for _, tool := range v.Tools {
			schemas[tool.Name] = tool.InputSchema
		}
	}
	for _, w := range v.RuleSet.Warnings(schemas) {
		v.Warnings = append(v.Warnings, api.Problem{Path: w.Rule.Path, Line: w.Rule.Line, Message: w.Message})
	}
}

// RefusedHosts lists those that the sandbox has kept the running server from.
func (v *Server) RefusedHosts() []string { return strings.Fields(v.status.RefusedHosts) }

// SandboxAdvice says how the sandbox may have caused an error of the server's. It is empty if nothing points to that.
func (v *Server) SandboxAdvice(failure string) string {
	if v.Entry.Sandbox == nil {
		return ""
	}
	return launcher.SandboxAdvice(*v.Entry.Sandbox, failure, strings.Fields(v.liveStatus().RefusedHosts))
}
