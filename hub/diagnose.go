package hub

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
)

// Report is what a check of the files and servers found.
type Report struct {
	Healthy  bool      `json:"healthy"`
	StateDir string    `json:"stateDir"`
	Secrets  string    `json:"secrets"` // what protects secrets and tokens
	Files    []Finding `json:"files"`
	Servers  []Finding `json:"servers"`
}

// Finding is the verdict on one file or server.
type Finding struct {
	Subject string   `json:"subject"`
	OK      bool     `json:"ok"`
	Summary string   `json:"summary"`
	Advice  []string `json:"advice,omitempty"`
}

func (p Problem) String() string {
	switch {
	case p.Column > 0:
		return fmt.Sprintf("%s:%d:%d: %s", p.Path, p.Line, p.Column, p.Message)
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Message)
	}
	return p.Path + ": " + p.Message
}

// Diagnose explains a snapshot. It contacts the entries that lack a type, if
// they have consent.
func (h *Hub) Diagnose(ctx context.Context, s *Snapshot) Report {
	report := Report{StateDir: s.StateDir, Secrets: h.secrets.Backend(), Files: diagnoseFiles(s), Servers: make([]Finding, len(s.Servers))}
	var checks sync.WaitGroup
	for i, server := range s.Servers {
		checks.Go(func() { report.Servers[i] = h.diagnoseServer(ctx, server) })
	}
	checks.Wait()
	report.Healthy = !slices.ContainsFunc(slices.Concat(report.Files, report.Servers), func(f Finding) bool { return !f.OK })
	return report
}

func diagnoseFiles(s *Snapshot) (findings []Finding) {
	paths := []string{s.GlobalConfigPath}
	for _, folder := range s.Workspace.Folders {
		paths = append(paths, projectConfigPath(folder))
	}
	for _, problem := range s.Problems {
		if !slices.Contains(paths, problem.Path) {
			paths = append(paths, problem.Path)
		}
	}
	for _, path := range paths {
		finding := Finding{Subject: path, OK: true, Summary: "read"}
		if _, err := os.Stat(path); err != nil {
			finding.Summary = "not there"
		}
		for i, problem := range slices.Concat(s.Problems, s.Warnings) {
			if problem.Path != path {
				continue
			}
			if finding.Advice = append(finding.Advice, problem.String()); i < len(s.Problems) {
				finding.OK, finding.Summary = false, "cannot be read"
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

func (h *Hub) diagnoseServer(ctx context.Context, s *Server) Finding {
	finding := Finding{
		Subject: fmt.Sprintf("%s (%s)", s.Name, s.Source), Summary: string(s.State),
		OK: slices.Contains([]State{StateConnected, StateIdle, StateDisabled, StateOff, StateShadowed}, s.State),
	}
	advise := func(applies bool, format string, args ...any) {
		if applies {
			finding.Advice = append(finding.Advice, fmt.Sprintf(format, args...))
		}
	}
	if s.State == StateConnected {
		finding.Summary += fmt.Sprintf(", protocol %s, tools: %d", s.ProtocolVersion, len(s.Tools))
	}
	advise(s.Error != "", "%s", s.Error)
	advise(s.State == StateConnecting, "It has not answered yet. A first start may be a download: run this again with a longer --wait.")
	if s.MissingType {
		kind, err := h.DetectType(ctx, s.ServerRef)
		advise(err == nil, `The server answers as %[1]s: add "type": %[1]q to its entry.`, kind)
		advise(err != nil, "Its type could not be detected: %v", err)
	}
	for _, warning := range s.Warnings {
		advise(true, "%s", warning)
	}
	for _, entry := range s.History {
		advise(entry.Level == levelWarn, "%s", entry.Message)
	}
	for _, tool := range s.Tools {
		advise(tool.Problem() != "", "Tool %q is not offered: %s", tool.Name, tool.Problem())
		advise(tool.Change != "", "Tool %q has changed since it was always allowed, so it will ask.", tool.Name)
	}
	return finding
}
