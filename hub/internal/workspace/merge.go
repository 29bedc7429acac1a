package workspace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/rules"
)

// merge turns layers, in order of precedence, into the effective policy. It is
// pure: it reads no file, variable or clock. It takes ownership of the layers.
func merge(layers []*layer, settings Settings, window Window, agent string) *Reading {
	r := &Reading{Settings: settings, Window: window}
	for _, l := range slices.Backward(layers) {
		if l.source == sourceAgent {
			continue
		}
		for i := range l.Rules {
			l.Rules[i].Number = len(r.Rules) + 1
			r.Rules = append(r.Rules, l.Rules[i])
		}
		if l.AllowedServers != nil || l.neverParsed && l.source == SourceManaged {
			r.allowLists = append(r.allowLists, allowList{l.Path, l.AllowedServers})
		}
	}
	for _, l := range layers {
		for _, e := range l.entries {
			e.agent = agent
			e.collectRules(layers)
			e.restrict(layers, l)
		}
		r.Entries = append(r.Entries, l.entries...)
	}
	r.admit()
	for _, l := range layers {
		r.report(l)
	}
	return r
}

// collectRules gives an entry the rules of all layers that are about it.
func (e *Entry) collectRules(layers []*layer) {
	for _, l := range slices.Backward(layers) {
		for _, rule := range l.Rules {
			if rule.CoversServer(e.Ref.Name) && e.takes(rule, l) {
				e.AllRules = append(e.AllRules, rule)
			}
		}
		if l.neverParsed {
			e.AllRules = append(e.AllRules, rules.Rule{
				Tool: "*", Action: rules.Ask, Origin: rules.Origin{Layer: l.source, Path: l.Path},
				Reason: l.Path + " cannot be read, so every call needs approval until it is fixed.",
			})
		}
	}
}

// takes reports whether a rule about the entry's name applies to it. A
// restriction always does. What was allowed to one program is not allowed to another.
func (e *Entry) takes(rule rules.Rule, from *layer) bool {
	if rule.Action != rules.Allow {
		return true
	}
	if owner := from.entry(rule.Entry); owner != nil {
		return owner == e
	}
	return !rule.Pending && (from.project == "" || e.Ref.ProjectPath == "" || from.project == e.Ref.ProjectPath)
}

// restrict applies what the other layers' entries of the same name forbid.
func (e *Entry) restrict(layers []*layer, own *layer) {
	for i, l := range layers {
		other := Find(l.File, e.Ref.Name)
		if other == nil || l == own {
			continue
		}
		e.DisabledTools = slices.Concat(e.DisabledTools, other.Entry.DisabledTools)
		if enabled := other.Entry.EnabledTools; e.EnabledTools == nil {
			e.EnabledTools = enabled
		} else if enabled != nil {
			isLeftOut := func(tool string) bool { return !slices.Contains(enabled, tool) }
			e.EnabledTools = slices.DeleteFunc(slices.Clone(e.EnabledTools), isLeftOut)
		}
		// A disabled server that is listed takes the name, which admit sees to.
		wouldReplace := l.restrictsOnly && (l.source == SourceManaged || i < slices.Index(layers, own))
		switch {
		case e.Blocked != "" || e.Disabled:
		case other.Entry.Disabled && (other.OnlyRestricts || wouldReplace):
			e.Blocked, e.Advice = api.StateBlocked, fmt.Sprintf("It is switched off in %s:%d.", l.Path, other.Line)
		case other.Guarded && other.Invalid != "" && !other.OnlyRestricts && !other.MissingType:
			const advice = "It must keep the restrictions of the entry of the same name in %s:%d, " +
				"which is invalid. Fix or rename that one."
			e.Blocked, e.Advice = api.StateInvalid, fmt.Sprintf(advice, l.Path, other.Line)
		case l.source != SourceGlobal || other.Entry.Sandbox == nil:
		case e.Remote():
			const advice = "It must keep the sandbox of the entry of the same name in %s, " +
				"and a remote server cannot be sandboxed. Rename one of them."
			e.Blocked, e.Advice = api.StateInvalid, fmt.Sprintf(advice, l.Path)
		default:
			e.Sandbox = other.Entry.Sandbox.Narrowed(e.Sandbox)
			e.LaunchID = e.launchID()
		}
	}
}

// admit settles which entry each name refers to and which entries may run.
func (r *Reading) admit() {
	winners := map[string]*Entry{}
	for _, e := range r.Entries {
		// A changed entry keeps its name, or its calls would go to another server unnoticed.
		if (e.Consented || e.hadConsent || e.Disabled) && winners[e.Ref.Name] == nil {
			e.InForce, winners[e.Ref.Name] = true, e
		}
	}
	for i, e := range r.Entries {
		winner := winners[e.Ref.Name]
		notAllowed := r.CheckAllowed(e.Entry)
		switch {
		case notAllowed != nil && !e.Disabled && e.Command+e.URL != "":
			e.Blocked, e.Advice, e.MissingType = api.StateBlocked, notAllowed.Error(), false
		case e.Blocked != "":
		case e.Disabled:
			e.Blocked = api.StateDisabled
		case !r.Settings.MCPEnabled:
			e.Blocked = api.StateOff
		case e.lacksTrust(r.Window):
			e.Blocked = api.StateNeedsTrust
			e.Advice = "This server uses the workspace, which is not trusted. Trust the workspace to start it."
		case slices.Contains(r.Entries[:i], winner):
			const advice = "The entry of the same name in %s is used instead. Rename one to run both."
			e.Blocked, e.Advice = api.StateShadowed, fmt.Sprintf(advice, winner.Path)
		case !e.Consented:
			e.Blocked = api.StateNeedsConsent
			e.Advice = "It comes from the project, so it waits for you to review it and give consent."
		}
	}
}

// report adds what a person should know about a layer.
func (r *Reading) report(l *layer) {
	if l.Path != "" && (l.Exists || l.source != SourceLocal && !l.restrictsOnly) {
		r.Files = append(r.Files, l.Path)
	}
	if l.Problem != nil {
		r.Problems = append(r.Problems, problems(*l.Problem)...)
	}
	r.Warnings = append(r.Warnings, problems(l.Warnings...)...)
	warn := func(line int, format string, args ...any) {
		r.Warnings = append(r.Warnings, api.Problem{Path: l.Path, Line: line, Message: fmt.Sprintf(format, args...)})
	}
	if l.restrictsOnly {
		return
	}
	for _, s := range l.Servers {
		if !s.OnlyRestricts {
			continue
		}
		r.Warnings = append(r.Warnings, problems(s.Warnings...)...)
		if !slices.ContainsFunc(r.Entries, func(e *Entry) bool { return e.Ref.Name == s.Name }) {
			warn(s.Line, `%.60q has no "command" or "url", and there is no server of that name to restrict`, s.Name)
		}
	}
	for _, rule := range l.Rules {
		covers := func(e *Entry) bool { return rule.CoversServer(e.Ref.Name) }
		if rule.Entry == "" && rule.Servers() != "*" && !slices.ContainsFunc(r.Entries, covers) {
			warn(rule.Line, "%s does nothing here: no server matches %.60q", rule.Name(), rule.Server)
		}
	}
	if review := l.review(); review != nil && !r.Window.Untrusted {
		r.Reviews = append(r.Reviews, review)
		if review.Advice != "" {
			warn(0, "%s", review.Advice)
		}
	}
}

// An allowList is one layer's "allowedServers".
type allowList struct {
	path     string
	patterns []string // nil if the file cannot be read
}

// CheckAllowed says why a server may not be started or contacted, if it may not.
func (r *Reading) CheckAllowed(entry config.Entry) error {
	target := entry.URL
	if entry.Command != "" {
		target = strings.Join(slices.Concat([]string{entry.Command}, entry.Args), " ")
	}
	matches := func(pattern string) bool {
		matched, _ := regexp.MatchString(`(?s)^`+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+`$`, target)
		return matched
	}
	for _, list := range r.allowLists {
		if list.patterns == nil {
			return fmt.Errorf("the managed policy %s cannot be read, so no server may run until it is fixed", list.path)
		}
		if !slices.ContainsFunc(list.patterns, matches) {
			return fmt.Errorf(`it matches none of the "allowedServers" in %s`, list.path)
		}
	}
	return nil
}
