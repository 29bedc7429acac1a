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
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/store"
)

// The levels of the lines that tell how an install is going, and of those that the user should act on.
const (
	LevelProgress = "progress"
	LevelNotice   = "notice-of-launcher"
)

var errUnusual = errors.New("would do something that is best left to it")

// Options say where and how npm works.
type Options struct {
	State *store.Dir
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
	unchanged := Resolved{Program: program, Release: func() {}}
	if !Runs(program) || !filepath.IsAbs(program.Dir) {
		return unchanged, nil
	}
	r, understood, err := newResolver(program, opts)
	var c choice
	if err == nil && understood {
		c, err = r.resolve(ctx)
	}
	switch {
	case err != nil:
		return unchanged, err
	case c.Path == "" && r.SkipProject:
		unchanged.Args, err = r.argsWithoutProject(ctx, program)
		return unchanged, err
	case c.Path == "":
		return unchanged, nil
	case c.Waiting != "":
		r.Log(LevelNotice, c.Waiting)
	}
	resolved := Resolved{Program: r.server(c, program.Dir), Folder: c.Folder, Release: func() {}}
	if c.Folder != "" {
		resolved.Release, err = r.use(ctx)
	}
	return resolved, err
}

func newResolver(program proc.Program, opts Options) (r *resolver, understood bool, err error) {
	r = &resolver{Options: opts, npx: program}
	r.request, understood = parse(program.Args)
	if opts.SkipProject {
		// A package.json ends npm's search for a project in the folders above.
		r.npx.Dir = cmp.Or(opts.Cache, opts.State.Path("npx"))
		manifest := filepath.Join(r.npx.Dir, "package.json")
		if stamp(manifest) == "" {
			err = cmp.Or(os.MkdirAll(r.npx.Dir, 0o700), store.WriteFile(manifest, []byte("{}\n"), 0o600))
		}
	}
	return r, understood && isNpx(program.Path), err
}

// argsWithoutProject gives npm another project. That would also move its global config, so it is named.
func (r *resolver) argsWithoutProject(ctx context.Context, program proc.Program) ([]string, error) {
	// npm puts the project's programs on PATH all the same.
	for _, dir := range ancestors(program.Dir) {
		bin := filepath.Join(dir, "node_modules", ".bin")
		names, _ := os.ReadDir(bin)
		for _, name := range names {
			if usual := proc.OnPath(name.Name(), program.Env["PATH"]); usual != "" && filepath.Dir(usual) != bin {
				return nil, UntrustedError(filepath.Join(bin, name.Name()))
			}
		}
	}
	r.flags = nil
	settings, err := r.readSettings(ctx)
	flags := []string{"--prefix=" + r.npx.Dir}
	if len(settings.Files) > 1 && settings.Files[1] != "" {
		flags = append(flags, "--globalconfig="+settings.Files[1])
	}
	return slices.Concat(flags, program.Args), err
}

type resolver struct {
	Options
	request
	npx      proc.Program
	settings settings
	lock     *os.File // while held
}

// A choice is the program that npx would run. The zero choice leaves it to npx.
type choice struct {
	Path    string
	Folder  string // in the cache; empty for a project's copy or a global one
	Waiting string // says why a newer release is not installed
	Follows bool   // a new release may change it
}

func (r *resolver) resolve(ctx context.Context) (c choice, err error) {
	rec, _ := store.Read[record](r.State, r.recordName())
	r.settings = rec.Settings
	if !rec.holds() {
		rec = record{}
		if r.settings, err = r.readSettings(ctx); err != nil {
			return c, ctx.Err() // npx will say what is wrong with its config
		}
	} else if !rec.Choice.Follows {
		return rec.Choice, nil
	}
	var offered listing
	if !r.settings.Unusual {
		if !r.exact() && !r.settings.Offline {
			offered = r.fetchListing(ctx, rec.Listing)
		}
		if offered.Digest != "" && offered.Digest == rec.Listing.Digest &&
			time.Since(rec.Checked).Abs() < recheckAfter {
			return rec.Choice, nil
		}
		var current bool
		c, current, err = r.choose(ctx)
		switch {
		case errors.Is(err, errUnusual):
		case err != nil:
			return c, err
		case !current:
			offered = listing{}
		}
	}
	// Without the record, the next start is only slower.
	_ = store.Write(r.State, r.recordName(), record{r.settings, c, offered, time.Now(), r.stamps(c)})
	return c, nil
}

// choose looks where npx does, in its order. An installed copy that could not be
// brought up to date is not current.
func (r *resolver) choose(ctx context.Context) (c choice, current bool, err error) {
	globalBin, globalPackage := r.global()
	if r.mayNameProgram() {
		if slices.ContainsFunc(
			ancestors(r.npx.Dir),
			func(dir string) bool { return readManifest(dir).bins()[r.spec] != "" },
		) {
			return c, true, errUnusual
		}
		if path := proc.OnPath(r.spec, pathList(append(r.projectBins(), globalBin))); path != "" {
			return choice{Path: path}, true, nil
		}
	}
	for _, dir := range ancestors(r.npx.Dir) {
		if m := readManifest(filepath.Join(dir, "node_modules", r.name)); m.Name != "" {
			if variables, err := r.ask(ctx); err == nil && !strings.Contains(variables, r.hash()) {
				return choice{
					Path:    findBin(r.program(m), r.projectBins()...),
					Follows: tagName.MatchString(r.version),
				}, true, nil
			}
			break
		}
	}
	if m := readManifest(globalPackage); m.Name != "" && r.bin == "" && !tagName.MatchString(r.version) {
		if r.version == "" || r.version == m.Version {
			return choice{Path: findBin(r.program(m), globalBin)}, true, nil
		} else if !r.exact() {
			return c, true, errUnusual
		}
	}
	return r.provide(ctx)
}

func (r *resolver) global() (bin, pkg string) {
	if onWindows {
		return r.settings.Prefix, filepath.Join(r.settings.Prefix, "node_modules", r.name)
	}
	return filepath.Join(r.settings.Prefix, "bin"), filepath.Join(r.settings.Prefix, "lib", "node_modules", r.name)
}

func (r *resolver) projectBins() (bins []string) {
	for _, dir := range ancestors(r.npx.Dir) {
		bins = append(bins, filepath.Join(dir, "node_modules", ".bin"))
	}
	return bins
}

// server gives the program what npx would have added to its environment, but
// for npm's account of its own config.
func (r *resolver) server(c choice, dir string) proc.Program {
	env := maps.Clone(r.npx.Env)
	env["PATH"] = pathList(
		slices.Concat([]string{filepath.Dir(c.Path)}, r.projectBins(), filepath.SplitList(env["PATH"])),
	)
	env["INIT_CWD"] = dir
	if r.settings.NodeOptions != "" {
		env["NODE_OPTIONS"] = r.settings.NodeOptions
	}
	return proc.Program{Path: c.Path, Args: r.args, Env: env, Dir: dir}
}

func findBin(name string, dirs ...string) string {
	if !binName.MatchString(name) {
		return ""
	}
	return proc.OnPath(name, pathList(dirs))
}

func pathList(dirs []string) string { return strings.Join(dirs, string(os.PathListSeparator)) }

// ancestors starts with dir itself.
func ancestors(dir string) (dirs []string) {
	for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// An UntrustedError names a file that a launcher would load from a project that is not trusted.
type UntrustedError string

func (file UntrustedError) Error() string {
	return fmt.Sprintf("it was not started, because its launcher would load %s from a project whose files you have "+
		"not trusted. Run `roo-mcp-sidecar trust --files` there, or set its \"cwd\"", string(file))
}
