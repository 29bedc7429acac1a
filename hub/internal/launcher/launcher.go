// Package launcher turns the launch of a local server into a process. It is the
// one place that knows how an entry's command is really run.
package launcher

import (
	"cmp"
	"context"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/proc"
)

// Process is a running server.
type Process struct {
	*proc.Process
	launch config.Launch
}

// Start runs a launch. The context bounds only the start. Remarks go to log,
// unmasked and under MCP's level names, for as long as the server runs.
func Start(ctx context.Context, l config.Launch, log func(level, line string)) (*Process, error) {
	l.Inherited = cmp.Or(l.Inherited, proc.Inherited())
	process, err := proc.Start(ctx, proc.SpecOf(l))
	if err != nil {
		return nil, err
	}
	return &Process{Process: process, launch: l}, nil
}

// Advice says, in sentences without their full stop, how the way that we started
// the server may have made it exit after writing these lines to stderr.
func (p *Process) Advice(stderr []string) (advice []string) {
	if !strings.HasPrefix(p.ExitStatus(), "exit code") {
		return nil
	}
	if hint := withheldHint(p.launch, stderr); hint != "" {
		advice = append(advice, hint)
	}
	return advice
}
