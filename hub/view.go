package hub

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/pool"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
)

const allTools = "*"

// State is what a server is doing, or what it waits for.
type State string

// The states of a server.
const (
	StateConnected    = State(server.Connected)
	StateConnecting   = State(server.Connecting)
	StateRetrying     = State(server.Retrying)
	StateFailed       = State(server.Failed)
	StateNeedsSignIn  = State(server.NeedsSignIn)
	StateIdle         = State(pool.Idle)
	StateNeedsSecret  = State(pool.NeedsSecret)
	StateDisabled     = State(workspace.Disabled)
	StateOff          = State(workspace.Off)
	StateInvalid      = State(workspace.Invalid)
	StateShadowed     = State(workspace.Shadowed)
	StateNeedsConsent = State(workspace.NeedsConsent)
	StateNeedsTrust   = State(workspace.NeedsTrust)
)

// The files that an entry can come from.
const (
	SourceGlobal  = workspace.SourceGlobal
	SourceProject = workspace.SourceProject
)

type (
	// ServerRef names one entry. With only a Name it means the entry that counts.
	ServerRef = workspace.ServerRef
	// Problem is something wrong in a file.
	Problem = workspace.Problem
	// Tool is a server's tool and what the user decided about it.
	Tool = catalog.Tool
)

// Server is one entry at one moment. Snapshots share the pointer for as long
// as nothing in it changes.
type Server struct {
	ServerRef
	ConfigPath string
	Line       int
	Config     string // the entry as JSON, with defaults, secrets masked
	Target     string // its command line or URL, unexpanded and masked
	Type       string
	Timeout    float64

	State    State
	Error    string // what is wrong and what to do
	History  []LogEntry
	Warnings []Problem

	Disabled    bool
	Lazy        bool
	MissingType bool
	Detecting   bool // it is starting, and is first asked which transport it speaks
	ReadsSecret bool
	SignedIn    bool
	Cached      bool // the lists are from an earlier connection
	Shared      bool // the user wants one process for all callers
	Callers     int  // of that process, while this caller is one of them

	ProtocolVersion string
	Instructions    string
	Tools           []Tool
	Resources       []json.RawMessage
	Templates       []json.RawMessage
	Prompts         []json.RawMessage

	entry  *entry
	wanted *workspace.Entry
	launch *launch // nil unless the entry may run
	rules  *rules.Set
	status pool.Status
	offer  *catalog.Offer // nil if a model sees nothing of it
}

// EstimatedTokens is about what its enabled tools cost in each request.
func (s *Server) EstimatedTokens() (tokens int) {
	for tool := range s.offer.Enabled {
		tokens += tool.EstimatedTokens()
	}
	return tokens
}

// MayRun reports whether the files, the settings and the user let it run.
func (s *Server) MayRun() bool { return s.launch != nil }

// inService holds through a restart, so that tools stay on offer and prompt caches hold.
func (s *Server) inService() bool {
	return s.status.Session != 0 || s.State == StateConnecting || s.State == StateRetrying || s.State == StateIdle
}

func (s *Server) unavailable() error {
	switch s.State {
	case StateDisabled:
		return fmt.Errorf("server %q is disabled", s.Name)
	case StateOff:
		return errMCPOff
	default:
		return fmt.Errorf("server %q is not available (%s): %s", s.Name, s.State, s.Error)
	}
}

// buildView needs Hub.mu. l is nil for an entry that may not run.
func (e *entry) buildView(wanted *workspace.Entry, l *launch) *Server {
	view := &Server{
		ServerRef: e.ref, ConfigPath: wanted.Path, Line: wanted.Line,
		Config: wanted.Display(), Target: wanted.Masked().Target(), Type: wanted.Type, Timeout: wanted.Timeout,
		State: State(wanted.Blocked), Error: wanted.Advice, History: e.journal.history(), Warnings: slices.Clip(wanted.Warnings),
		Disabled: wanted.Disabled, Lazy: wanted.IsLazy, Shared: wanted.IsShared,
		MissingType: wanted.MissingType, ReadsSecret: len(wanted.SecretNames()) > 0,
		entry: e, wanted: wanted, launch: l, rules: e.rules,
	}
	if l == nil {
		return view
	}
	view.status = l.shown
	view.State, view.Error, view.SignedIn = State(l.shown.State), l.shown.Advice, l.shown.SignedIn
	view.Detecting = wanted.DetectType && view.State == StateConnecting
	if l.shown.Shared {
		view.Callers = l.shown.Callers
	}
	if lists := l.listing; lists != nil && view.inService() {
		view.offer = lists.Offer(e.ref.Name, view.decisions())
		view.Cached, view.ProtocolVersion, view.Instructions = l.shown.Session == 0, lists.ProtocolVersion, lists.Instructions
		view.Tools, view.Resources, view.Templates, view.Prompts = view.offer.Tools, lists.Resources, lists.Templates, lists.Prompts
		view.Warnings = append(view.Warnings, view.unmatchedDisabledTools()...)
	}
	view.Warnings = append(view.Warnings, view.ruleWarnings()...)
	return view
}

// decisions returns what adds the user's decisions to a tool.
func (s *Server) decisions() func(*Tool) {
	allowed, disabled := setOf(s.wanted.AlwaysAllow), setOf(s.wanted.DisabledTools)
	return func(tool *Tool) {
		always := s.rules.Always(tool.Name).Action
		tool.AlwaysAllow, tool.SwitchedOff, tool.Ruled = allowed[allTools] || allowed[tool.Name], disabled[tool.Name], s.rules.Effect(tool.Name)
		if tool.Enabled = !tool.SwitchedOff && always != rules.Deny; s.pins(tool) {
			tool.Change, _ = s.entry.pins.Known(tool)
		}
		permitted := always == rules.Allow || always == "" && allowedBy(s.wanted, tool) != ""
		tool.Unasked = permitted && !s.rules.May(rules.Ask, tool.Name) && tool.Change == "" && s.wanted.AutoApproves
	}
}

// pins reports whether some call of the tool could run unasked for good.
func (s *Server) pins(tool *Tool) bool {
	return allowedBy(s.wanted, tool) != "" || s.rules.May(rules.Allow, tool.Name)
}

// allowedBy names the key by which the user lets a tool run unasked, pins aside.
func allowedBy(wanted *workspace.Entry, tool *Tool) string {
	switch {
	case tool.AlwaysAllow:
		return "alwaysAllow"
	case tool.ReadOnly && wanted.AlwaysAllowReadOnly:
		return "alwaysAllowReadOnly"
	}
	return ""
}

// unmatchedDisabledTools warns of a slip that leaves a tool on which the user
// believes is off.
func (s *Server) unmatchedDisabledTools() []Problem {
	unmatched := slices.DeleteFunc(slices.Clone(s.wanted.DisabledTools), func(name string) bool { return s.offer.Tool(name) != nil })
	if len(unmatched) == 0 {
		return nil
	}
	return []Problem{{Path: s.ConfigPath, Line: s.Line, Message: fmt.Sprintf(
		`"disabledTools" has %.200q, but the server has no such tool. Use the server's own names, without "mcp--".`, strings.Join(unmatched, ", "))}}
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
