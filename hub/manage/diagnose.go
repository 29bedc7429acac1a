package manage

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/prompt"
)

// Report is what a check of the files and servers found.
type Report struct {
	Healthy  bool      `json:"healthy"`
	StateDir string    `json:"stateDir"`
	Secrets  string    `json:"secrets"` // what protects secrets and tokens
	Files    []Finding `json:"files"`
	Servers  []Finding `json:"servers"`
	Agents   []Finding `json:"agents"`
	// Sharing says what sharing the private servers would save, if anything.
	Sharing string `json:"sharing,omitempty"`
}

// Finding is the verdict on one file or server.
type Finding struct {
	Subject string   `json:"subject"`
	OK      bool     `json:"ok"`
	Summary string   `json:"summary"`
	Advice  []string `json:"advice,omitempty"`
}

// Diagnose explains a snapshot. It contacts the entries that lack a type, if
// they have consent. Given the name of one server, it checks only that, and its tools too.
func (m *Manager) Diagnose(ctx context.Context, s *Snapshot, only string) Report {
	servers := slices.DeleteFunc(slices.Clone(s.Servers), func(s *Server) bool { return only != "" && s.Name != only })
	report := Report{
		StateDir: s.StateDir,
		Secrets:  m.Secrets.Backend(),
		Files:    m.diagnoseFiles(s),
		Servers:  make([]Finding, len(servers)),
		Agents:   []Finding{},
	}
	var checks sync.WaitGroup
	for i, server := range servers {
		checks.Go(func() { report.Servers[i] = m.diagnoseServer(ctx, server, only != "") })
	}
	if only == "" {
		report.Sharing, report.Agents = sharingAdvice(ctx, s), m.diagnoseAgents(ctx)
	}
	checks.Wait()
	failed := func(f Finding) bool { return !f.OK }
	report.Healthy = !slices.ContainsFunc(slices.Concat(report.Files, report.Servers), failed)
	return report
}

func sharingAdvice(ctx context.Context, s *Snapshot) string {
	private := slices.DeleteFunc(slices.Clone(s.Servers), func(s *Server) bool {
		return s.Entry.IsShared || s.Pid == 0
	})
	if len(private) == 0 {
		return ""
	}
	footprint, processes, bytes := footprints(ctx), 0, 0
	for _, server := range private {
		p, b := footprint(server.Pid)
		processes, bytes = processes+max(p, 1), bytes+b
	}
	cost := fmt.Sprintf("processes: %d", processes)
	if bytes > 0 {
		cost += fmt.Sprintf(", memory: about %d MB", (bytes+500_000)/1_000_000)
	}
	return "Each window, agent and command starts its own copy of the local servers that are not shared (" + cost +
		`). Sharing would save that for every one after the first: run "roo-mcp-sidecar set SERVER shared workspace" ` +
		"for a server whose state they may have in common."
}

func (m *Manager) diagnoseFiles(s *Snapshot) (findings []Finding) {
	paths := slices.Clone(s.Files)
	for _, problem := range s.Problems {
		if !slices.Contains(paths, problem.Path) {
			paths = append(paths, problem.Path)
		}
	}
	for _, path := range paths {
		finding := Finding{Subject: path, OK: true, Summary: "read"}
		if _, err := os.Stat(path); err != nil {
			finding.Summary = "not there"
			if kept := config.LastGood(m.State, path); kept != "" {
				finding.Advice = []string{"Its last good content is in " + kept}
			}
		}
		for i, problem := range slices.Concat(s.Problems, s.Warnings) {
			if problem.Path != path {
				continue
			}
			finding.Advice = append(finding.Advice, problem.String())
			if i < len(s.Problems) {
				finding.OK, finding.Summary = false, "cannot be read"
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

func (m *Manager) diagnoseServer(ctx context.Context, s *Server, withSchemas bool) Finding {
	healthy := []api.State{api.StateConnected, api.StateIdle, api.StateDisabled, api.StateOff, api.StateShadowed}
	finding := Finding{
		Subject: fmt.Sprintf("%s (%s)", s.Name, s.Source),
		Summary: string(s.State),
		OK:      slices.Contains(healthy, s.State),
	}
	advise := func(applies bool, format string, args ...any) {
		if applies {
			finding.Advice = append(finding.Advice, fmt.Sprintf(format, args...))
		}
	}
	if s.State == api.StateConnected {
		finding.Summary += fmt.Sprintf(", protocol %s, tools: %d", s.Lists.ProtocolVersion, len(s.Tools))
	}
	if s.Clients > 0 {
		finding.Summary += fmt.Sprintf(", shared, clients: %d", s.Clients)
	}
	advise(s.Problem.Message != "", "%s", s.Problem)
	advise(s.State == api.StateConnecting,
		"It has not answered yet. A first start may be a download: run this again with a longer --wait.")
	if s.Entry.MissingType {
		kind, err := m.DetectType(ctx, s.ServerRef)
		advise(err == nil, `The server answers as %[1]s: add "type": %[1]q to its entry.`, kind)
		advise(err != nil, "Its type could not be detected: %v", err)
	}
	for _, warning := range s.Warnings {
		advise(true, "%s", warning)
	}
	for _, entry := range s.History {
		advise(entry.Level == api.LevelWarn, "%s", entry.Message)
	}
	for _, tool := range s.Tools {
		advise(tool.Problem() != "", "Tool %q is not offered: %s", tool.Name, tool.Problem())
		advise(tool.Change != "", "Tool %q has changed since it was always allowed, so it will ask.", tool.Name)
		if withSchemas {
			for _, reason := range prompt.Refusals(tool.Name, tool.InputSchema) {
				advise(true, "Tool %q, sent as it is, would be refused by %s.", tool.Name, reason)
			}
		}
	}
	return finding
}

func (m *Manager) diagnoseAgents(ctx context.Context) []Finding {
	findings := []Finding{}
	p, _ := m.plan(ctx, nil) // it fails only for an unknown agent
	for _, a := range p.agents {
		agent := a.summary()
		finding := Finding{Subject: agent.Name, OK: true, Summary: "connected", Advice: a.notes}
		advise := func(text string) { finding.Advice = append(finding.Advice, text) }
		switch {
		case agent.Problem != "":
			advise(agent.Problem)
		case len(agent.Direct) > 0:
			advise(fmt.Sprintf("It runs these servers by itself: %s. To move them, run `roo-mcp-sidecar setup %s`.",
				strings.Join(agent.Direct, ", "), agent.ID))
		case agent.Connected && a.changes:
			advise(
				"Its gateway entry is out of date, and may lack a variable. Run `roo-mcp-sidecar setup " + a.ID + "`.",
			)
		}
		if !agent.Connected {
			finding.Summary = "not connected"
		}
		findings = append(findings, finding)
	}
	return findings
}
