// Package launcher turns the launch of a local server into a process. It is the
// one place that knows how an entry's command is really run: without npm above
// it, and sandboxed if the entry says so.
package launcher

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync/atomic"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/npx"
	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/sandbox"
	"roo-mcp-sidecar/hub/internal/store"
)

// The levels of our own remarks. No server can choose them.
const (
	LevelProgress = npx.LevelProgress
	LevelNotice   = npx.LevelNotice
	LevelRefused  = sandbox.LevelRefused
)

// Process is a running server.
type Process struct {
	*proc.Process
	launch   config.Launch
	resolved npx.Resolved
	refusal  atomic.Pointer[string] // the sandbox's last
}

// Start runs a launch. The context bounds only the start. Remarks go to log,
// unmasked and under MCP's level names, for as long as the server runs.
func Start(ctx context.Context, l config.Launch, log func(level, line string)) (*Process, error) {
	program, opts, err := prepare(ctx, &l, log)
	if err != nil {
		return nil, err
	}
	resolved := npx.Resolved{Program: program, Release: func() {}}
	if opts.State != nil {
		if resolved, err = npx.Resolve(ctx, program, opts); err != nil {
			return nil, err
		}
	}
	if err := resolved.FindInterpreter(ctx); err != nil {
		resolved.Release()
		return nil, err
	}
	p := &Process{launch: l, resolved: resolved}
	if l.Sandbox == nil {
		p.Process, err = resolved.Start()
	} else {
		p.Process, err = sandboxServer(ctx, l, resolved.Program, resolved.Folder, func(level, line string) {
			if level == LevelRefused {
				p.refusal.Store(new(sandbox.Refusal(line)))
			}
			log(level, line)
		})
	}
	if err != nil {
		resolved.Release()
		return nil, err
	}
	return p, nil
}

// Stop ends the process and all that it started.
func (p *Process) Stop() {
	p.Process.Stop()
	p.resolved.Release()
}

// FindUpdate returns the newer release of an npx server's package, if there is one. With install, it also installs it.
func FindUpdate(ctx context.Context, l config.Launch, install bool) (*npx.Update, error) {
	program, opts, err := prepare(ctx, &l, func(string, string) {})
	if err != nil {
		return nil, err
	}
	return npx.FindUpdate(ctx, program, opts, install)
}

// prepare finds a launch's program, and says how npm is run for it.
func prepare(
	ctx context.Context, l *config.Launch, log func(level, line string),
) (program proc.Program, opts npx.Options, err error) {
	l.Inherited = cmp.Or(l.Inherited, proc.Inherited())
	if program, err = proc.Find(ctx, npx.WithoutCmd(proc.SpecOf(*l))); err != nil {
		return program, opts, err
	}
	if program, err = skipProject(program, l.Untrusted); err != nil || l.StateDir == "" {
		return program, opts, err
	}
	opts = npx.Options{
		Log: log, SkipProject: len(l.Untrusted) > 0,
		Start: func(_ context.Context, npm proc.Program) (*proc.Process, error) { return npm.Start() },
	}
	if l.Sandbox != nil {
		// Not npm's own cache: a sandboxed server must not change code that others run.
		cache := ownFolder(*l, "npm")
		opts.Cache, opts.Start = cache, func(ctx context.Context, npm proc.Program) (*proc.Process, error) {
			return sandboxInstall(ctx, *l, npm, cache)
		}
	}
	opts.State, err = store.Open(l.StateDir)
	return program, opts, err
}

// Advice says, in sentences without their full stop, how the way that we started
// the server may have made it exit after writing these lines to stderr.
func (p *Process) Advice(stderr []string) (advice []string) {
	if refusal := p.refusal.Load(); refusal != nil {
		advice = append(advice, strings.TrimSuffix(*refusal, "."))
	} else if p.launch.Sandbox != nil {
		advice = append(
			advice,
			`It ran in a sandbox: if it needs to write elsewhere or to reach a host, see "sandbox.write" and "sandbox.network"`,
		)
	}
	if folder := p.resolved.Folder; folder != "" && missingModule.MatchString(strings.Join(stderr, "\n")) {
		advice = append(advice, "Its package may have lost a file. Move "+folder+" away, and it is installed again")
	}
	if hint := withheldHint(p.launch, stderr); hint != "" && strings.HasPrefix(p.ExitStatus(), "exit code") {
		advice = append(advice, hint)
	}
	return advice
}

var missingModule = regexp.MustCompile(`MODULE_NOT_FOUND|Cannot find (module|package)`)
