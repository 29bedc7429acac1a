package hub

import (
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
)

// A slot is one entry of one file. It outlives the entry's launches and holds
// what must survive a restart.
type slot struct {
	ref     ServerRef
	path    string
	journal journal
	pins    *pinBook

	// Guarded by Hub.reconciling.
	envWatch, sourceWatch watch

	// Guarded by Hub.mu.
	plan          *plan
	run           *supervisor
	stopped       <-chan struct{} // closed when the latest supervisor has ended
	subscriptions map[string]int  // subscribers by URI
	view          *Server         // nil when out of date
}

// A watch follows a set of paths that changes now and then.
type watch struct {
	paths []string
	stop  func()
}

func (w *watch) follow(watcher *config.Watcher, paths []string, changed func()) {
	if slices.Equal(w.paths, paths) {
		return
	}
	previous := w.stop
	w.paths, w.stop = paths, nil
	if len(paths) > 0 {
		w.stop = watcher.Watch(paths, changed)
	}
	if previous != nil {
		previous()
	}
}

// republishLocked shows a change of the slot to readers.
func (h *Hub) republishLocked(s *slot) {
	s.view = nil
	h.publishLocked(*h.snapshot)
}

func (h *Hub) republish(s *slot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.republishLocked(s)
}

func (s *slot) buildView() *Server {
	plan, entry := s.plan, &s.plan.Entry
	view := &Server{
		ServerRef:   s.ref,
		ConfigPath:  s.path,
		Line:        plan.Line,
		Config:      entry.Display(),
		Target:      entry.Target(),
		Type:        entry.Type,
		Timeout:     entry.Timeout,
		State:       plan.hold,
		Error:       plan.advice,
		History:     s.journal.history(),
		Warnings:    problems(plan.Warnings),
		Disabled:    entry.Disabled,
		Lazy:        plan.lazy,
		MissingType: plan.MissingType,
		ReadsSecret: len(plan.secretNames()) > 0,
		slot:        s,
		plan:        plan,
		run:         s.run,
	}
	if s.run == nil {
		return view
	}
	status := s.run.status
	view.State, view.Error, view.SignedIn = status.state, status.advice, status.signedIn
	if !status.offersLists() {
		status.listing = nil
	}
	view.status = status
	if lists := status.listing; lists != nil {
		view.Cached = status.session == nil
		view.ProtocolVersion, view.Instructions = lists.ProtocolVersion, lists.Instructions
		view.Resources, view.Templates, view.Prompts = lists.Resources, lists.Templates, lists.Prompts
		view.Tools = s.decideTools(lists.tools)
		view.Warnings = append(view.Warnings, s.unmatchedDisabledTools(lists)...)
		view.offer = s.ref.Name + "\x00" + lists.digest + disabledNames(view.Tools)
	}
	return view
}

// decideTools adds the user's decisions to a server's tools.
func (s *slot) decideTools(listed []Tool) []Tool {
	allowed, disabled := setOf(s.plan.Entry.AlwaysAllow), setOf(s.plan.Entry.DisabledTools)
	tools := slices.Clone(listed)
	for i := range tools {
		tool := &tools[i]
		tool.AlwaysAllow = allowed[allTools] || allowed[tool.Name]
		tool.Enabled = !disabled[tool.Name]
		if s.plan.trusts(tool) {
			tool.Change, _ = s.pins.known(tool)
			tool.Unasked = tool.Change == "" && s.plan.autoApproves
		}
	}
	return tools
}

// unmatchedDisabledTools warns of a slip that leaves a tool on which the user
// believes is off.
func (s *slot) unmatchedDisabledTools(lists *listing) []Problem {
	unmatched := slices.DeleteFunc(slices.Clone(s.plan.Entry.DisabledTools), func(name string) bool {
		_, exists := lists.byName[name]
		return exists
	})
	if len(unmatched) == 0 {
		return nil
	}
	return []Problem{{Path: s.path, Line: s.plan.Line, Message: fmt.Sprintf(
		`"disabledTools" has %.200q, but the server has no such tool. Use the server's own names, without "mcp--".`, strings.Join(unmatched, ", "))}}
}

func disabledNames(tools []Tool) string {
	var names strings.Builder
	for i := range tools {
		if !tools[i].Enabled {
			names.WriteString("\x00" + tools[i].Name)
		}
	}
	return names.String()
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func problems(found []config.Problem) []Problem {
	var all []Problem
	for _, p := range found {
		all = append(all, Problem{Path: p.Path, Line: p.Line, Column: p.Column, Message: p.Message})
	}
	return all
}
