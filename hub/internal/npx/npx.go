// Package npx finds the program that an npx command would run, and installs it
// if need be, so that it can be started with no npm process above it. It uses
// npx's own folders, where some servers keep their data, and leaves config,
// versions and downloads to npm.
package npx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/store"
)

// The levels of the lines that tell how an install is going, and of those that the user should act on.
const (
	LevelProgress = "progress"
	LevelNotice   = "notice-of-launcher"
)

// errUnusual means that the command is run through npx as it is written.
var errUnusual = errors.New("would do something that is best left to it")

// Options say where and how npm works.
type Options struct {
	StateDir string
	// Cache, if set, replaces npm's. A first install there gets a copy of the
	// data that the server has saved in npm's own.
	Cache string
	// SkipProject keeps npm from reading the config and packages of the folder that the server starts in.
	SkipProject bool
	Start       func(context.Context, proc.Program) (*proc.Process, error)
	Log         func(level, line string)
}

// Resolved is what runs in place of an npx command.
type Resolved struct {
	proc.Program
	Folder string // in the cache, if that holds it
	// Release must be called once nothing runs from Folder. Until then, no update replaces it.
	Release func()
}

// Resolve returns what to run in place of program. What it does not understand is left to npx.
func Resolve(ctx context.Context, program proc.Program, opts Options) (Resolved, error) {
	resolved := Resolved{Program: program, Release: func() {}}
	if !Runs(program) || !filepath.IsAbs(program.Dir) {
		return resolved, nil
	}
	r, err := newResolver(program, opts)
	if err != nil {
		return resolved, err
	}
	c, err := r.resolve(ctx)
	if err != nil {
		return resolved, err
	}
	if c.Path == "" {
		resolved.Program, err = r.leaveToNpx(ctx, program)
		return resolved, err
	}
	if c.Waiting != "" {
		r.Log(LevelNotice, c.Waiting)
	}
	resolved.Program, resolved.Folder = r.server(c, program.Dir), c.Folder
	if c.Folder != "" {
		resolved.Release, err = r.use(ctx)
	}
	return resolved, err
}

// A resolver works on one npx command.
type resolver struct {
	Options
	request
	state    *store.Dir
	npx      proc.Program
	settings settings
	lock     *os.File // while held
}

func newResolver(program proc.Program, opts Options) (*resolver, error) {
	state, err := store.Open(opts.StateDir)
	if err != nil {
		return nil, err
	}
	r := &resolver{Options: opts, request: parse(program), state: state, npx: program}
	if opts.SkipProject {
		// A package.json ends npm's search for a project in the folders above.
		r.npx.Dir = cmp.Or(opts.Cache, state.Path("npx"))
		manifest := filepath.Join(r.npx.Dir, "package.json")
		if stamp(manifest) == "" {
			err = cmp.Or(os.MkdirAll(r.npx.Dir, 0o700), store.WriteFile(manifest, []byte("{}\n"), 0o600))
		}
	}
	return r, err
}

// leaveToNpx prepares a command that npx itself runs.
func (r *resolver) leaveToNpx(ctx context.Context, program proc.Program) (proc.Program, error) {
	program, err := program.WithLoginPath(ctx) // the package's interpreter may be only there
	if err != nil || !r.SkipProject {
		return program, err
	}
	// npm puts the programs of the project on PATH even when it is given another project.
	for _, bin := range projectBins(program.Dir) {
		names, _ := os.ReadDir(bin)
		for _, name := range names {
			if usual := proc.OnPath(name.Name(), program.Env["PATH"]); usual != "" && filepath.Dir(usual) != bin {
				return program, UntrustedError(filepath.Join(bin, name.Name()))
			}
		}
	}
	settings, err := r.readSettings(ctx)
	// Another project would also move npm's global config, so that is named too.
	flags := []string{"--prefix=" + r.npx.Dir}
	if len(settings.Files) > 1 && settings.Files[1] != "" {
		flags = append(flags, "--globalconfig="+settings.Files[1])
	}
	program.Args = slices.Concat(flags, program.Args)
	return program, err
}

// An UntrustedError names a file that a launcher would load from a project that is not trusted.
type UntrustedError string

func (file UntrustedError) Error() string {
	return fmt.Sprintf("it was not started, because its launcher would load %s from a project whose files you have "+
		"not trusted. Run `roo-mcp-sidecar trust --files` there, or set its \"cwd\"", string(file))
}

// server gives the program what npx would have added to its environment, except for the npm_* variables.
func (r *resolver) server(c choice, dir string) proc.Program {
	server := proc.Program{Path: c.Path, Args: r.args, Env: maps.Clone(r.npx.Env), Dir: dir}
	server.PrependPath(projectBins(r.npx.Dir)...)
	server.PrependPath(filepath.Dir(c.Path))
	server.Env["INIT_CWD"] = dir
	if r.settings.NodeOptions != "" {
		server.Env["NODE_OPTIONS"] = r.settings.NodeOptions
	}
	return server
}
