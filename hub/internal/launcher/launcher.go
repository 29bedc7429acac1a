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
)

// The levels of our own remarks. No server can choose them.
const (
	LevelProgress = npx.LevelProgress
	LevelNotice   = npx.LevelNotice
	LevelRefused  = sandbox.LevelRefused
)

// A launcher runs the programs of one launch.
type launcher struct {
	config.Launch
	log func(level, line string)
}

func newLauncher(launch config.Launch, log func(level, line string)) launcher {
	launch.Inherited = cmp.Or(launch.Inherited, proc.Inherited())
	return launcher{launch, log}
}

func discardLog(_, _ string) {}

// Process is a running server.
type Process struct {
	*proc.Process
	launch   config.Launch
	resolved npx.Resolved
	refusal  atomic.Pointer[string] // the sandbox's last
}

// Start runs a launch. The context bounds only the start. Remarks go to log,
// unmasked and under MCP's level names, for as long as the server runs.
func Start(ctx context.Context, launch config.Launch, log func(level, line string)) (*Process, error) {
	p := &Process{}
	l := newLauncher(launch, func(level, line string) {
		if level == LevelRefused {
			p.refusal.Store(new(sandbox.Refusal(line)))
		}
		log(level, line)
	})
	p.launch = l.Launch
	program, err := l.find(ctx)
	if err != nil {
		return nil, err
	}
	if p.resolved, err = npx.Resolve(ctx, program, l.npxOptions()); err != nil {
		return nil, err
	}
	if p.Process, err = l.startServer(ctx, p.resolved); err != nil {
		p.resolved.Release()
		return nil, err
	}
	return p, nil
}

func (l launcher) startServer(ctx context.Context, server npx.Resolved) (*proc.Process, error) {
	if err := server.FindInterpreter(ctx); err != nil {
		return nil, err
	}
	if l.Sandbox == nil {
		return server.Start()
	}
	return l.sandboxServer(ctx, server)
}

// Stop ends the process and all that it started.
func (p *Process) Stop() {
	p.Process.Stop()
	p.resolved.Release()
}

// FindUpdate returns the newer release of an npx server's package, if there is one. With install, it also installs it.
func FindUpdate(ctx context.Context, launch config.Launch, install bool) (*npx.Update, error) {
	l := newLauncher(launch, discardLog)
	program, err := l.find(ctx)
	if err != nil {
		return nil, err
	}
	return npx.FindUpdate(ctx, program, l.npxOptions(), install)
}

// StartInstall runs a launch whose command installs a created server in its working folder.
func StartInstall(ctx context.Context, launch config.Launch) (*proc.Process, error) {
	l := newLauncher(launch, discardLog)
	program, err := proc.Find(ctx, l.Launch)
	if err != nil {
		return nil, err
	}
	if l.Sandbox != nil {
		l.useOwnCaches(program)
	}
	return l.startInstall(ctx, program, l.Cwd)
}

func (l launcher) find(ctx context.Context) (proc.Program, error) {
	program, err := proc.Find(ctx, npx.WithoutCmd(l.Launch))
	if err != nil {
		return program, err
	}
	return skipProject(program, l.Untrusted)
}

func (l launcher) npxOptions() npx.Options {
	opts := npx.Options{StateDir: l.StateDir, SkipProject: len(l.Untrusted) > 0, Log: l.log}
	if l.Sandbox != nil {
		// Not npm's own cache: a sandboxed server must not change code that others run.
		opts.Cache = l.ownFolder("npm")
	}
	opts.Start = func(ctx context.Context, npm proc.Program) (*proc.Process, error) {
		return l.startInstall(ctx, npm, opts.Cache)
	}
	return opts
}

// Advice says, in sentences without their full stop, how the way that we started
// the server may have made it exit after writing these lines to stderr.
func (p *Process) Advice(stderr []string) (advice []string) {
	if refusal := p.refusal.Load(); refusal != nil {
		advice = append(advice, strings.TrimSuffix(*refusal, "."))
	} else if p.launch.Sandbox != nil {
		advice = append(advice, `It ran in a sandbox: if it needs to write elsewhere or to reach a host, `+
			`see "sandbox.write" and "sandbox.network"`)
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
