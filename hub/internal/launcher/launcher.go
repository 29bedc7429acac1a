// Package launcher turns the launch of a local server into a process. It is the
// one place that knows how an entry's command is really run: without npm above
// it, and sandboxed if the entry says so.
package launcher

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/npx"
	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/store"
)

// LevelProgress is that of a remark on what a start is waiting for. No server can choose it.
const LevelProgress = npx.LevelProgress

// Process is a running server.
type Process struct {
	*proc.Process
	launch  config.Launch
	refusal atomic.Pointer[string] // the sandbox's last
}

// Start runs a launch. The context bounds only the start. Remarks go to log,
// unmasked and under MCP's level names, for as long as the server runs.
func Start(ctx context.Context, l config.Launch, log func(level, line string)) (*Process, error) {
	l.Inherited = cmp.Or(l.Inherited, proc.Inherited())
	program, err := proc.Find(ctx, npx.WithoutCmd(proc.SpecOf(l)))
	if err != nil {
		return nil, err
	}
	program, packageFolder, err := withoutNpm(ctx, l, program, log)
	if err != nil {
		return nil, err
	}
	p := &Process{launch: l}
	if l.Sandbox == nil {
		p.Process, err = program.Start()
	} else {
		p.Process, err = sandboxServer(ctx, l, program, packageFolder, func(level, line string) {
			p.refusal.Store(&line)
			log(level, line)
		})
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func withoutNpm(ctx context.Context, l config.Launch, program proc.Program, log func(level, line string)) (proc.Program, string, error) {
	if l.StateDir == "" {
		return program, "", nil
	}
	state, err := store.Open(l.StateDir)
	if err != nil {
		return program, "", err
	}
	opts := npx.Options{State: state, Log: log, Start: func(_ context.Context, npm proc.Program) (*proc.Process, error) { return npm.Start() }}
	if l.Sandbox != nil {
		// Not npm's own cache: a sandboxed server must not change code that others run.
		opts.Cache = ownFolder(l, "npm")
		opts.Start = func(ctx context.Context, npm proc.Program) (*proc.Process, error) {
			return sandboxInstall(ctx, l, npm, opts.Cache)
		}
	}
	return npx.Resolve(ctx, program, opts)
}

// Advice says, in sentences without their full stop, how the way that we started
// the server may have made it exit after writing these lines to stderr.
func (p *Process) Advice(stderr []string) (advice []string) {
	if refusal := p.refusal.Load(); refusal != nil {
		advice = append(advice, strings.TrimSuffix(*refusal, "."))
	} else if p.launch.Sandbox != nil {
		advice = append(advice, `It ran in a sandbox: if it needs to write elsewhere or to reach a host, see "sandbox.write" and "sandbox.network"`)
	}
	if hint := withheldHint(p.launch, stderr); hint != "" && strings.HasPrefix(p.ExitStatus(), "exit code") {
		advice = append(advice, hint)
	}
	return advice
}
