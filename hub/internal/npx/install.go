package npx

import (
	"cmp"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/proc"
)

const (
	// hiddenLockfile is the last thing that npm writes.
	hiddenLockfile = "node_modules/.package-lock.json"
	// ourFolder, in npm's cache, holds locks, lists of installed files, and the copies that updates replaced.
	ourFolder = "_roo-mcp"
)

func (r *resolver) cache() string { return cmp.Or(r.Cache, r.settings.Cache) }

// hash is npx's name for the package's folder.
func (r *resolver) hash() string { return fmt.Sprintf("%.8x", sha512.Sum512([]byte(r.spec))) }

func (r *resolver) folder() string { return filepath.Join("_npx", r.hash()) }

// ours names one of our own files about the package.
func (r *resolver) ours(ending string) string { return filepath.Join(ourFolder, r.hash()+ending) }

// asideFolder holds the earlier copy for exactly as long as an install is incomplete.
func (r *resolver) asideFolder() string { return r.ours(".aside") }

// installed returns the version in the cache, if npm finished installing it, and its program.
func (r *resolver) installed() (version string, c choice) {
	folder := filepath.Join(r.cache(), r.folder())
	m := readManifest(filepath.Join(folder, "node_modules", r.name))
	var lockfile struct{ Packages map[string]manifest }
	readJSON(filepath.Join(folder, hiddenLockfile), &lockfile)
	c = choice{
		Path:    findBin(r.program(m), filepath.Join(folder, "node_modules", ".bin")),
		Folder:  folder,
		Follows: r.followsReleases(),
	}
	linkMissing := c.Path == "" && m.bins()[r.program(m)] != ""
	finished := m.Version == lockfile.Packages["node_modules/"+r.name].Version
	if !finished || linkMissing || stamp(filepath.Join(folder, "package.json")) == "" {
		return "", choice{}
	}
	return m.Version, c
}

// provide installs the package, or a newer release if that loses nothing.
func (r *resolver) provide(ctx context.Context) (choice, error) {
	cache, unlock, err := r.lockCache(ctx)
	if err != nil {
		return choice{}, err
	}
	defer unlock()
	version, c := r.installed()
	if version == "" {
		err = r.installFirst(ctx, cache)
		_, c = r.installed()
		return c, err
	} else if !c.Follows {
		return c, nil
	}
	_, err = r.ask(ctx)
	newer := r.newerRelease(err, version)
	if newer == "" {
		c.behind = err != nil && !wouldInstall(err)
		return c, ctx.Err()
	}
	changed, err := r.changedFiles(ctx, cache)
	switch {
	case err != nil:
	case len(changed) > 0:
		c.Waiting = fmt.Sprintf("Version %s of %s runs while %s is waiting, because the server has saved files "+
			"in its package. Run `roo-mcp-sidecar update` to see them and carry them over.", version, r.name, newer)
		return c, nil
	case r.inUse(ctx, cache):
		r.Log("info", fmt.Sprintf("%s %s is installed once nothing runs from version %s.", r.name, newer, version))
		c.behind = true
		return c, nil
	default:
		err = r.replace(ctx, cache, r.asideFolder(), cache, nil)
	}
	version, c = r.installed()
	if err != nil && version != "" && ctx.Err() == nil {
		oneLine := strings.Join(strings.Fields(err.Error()), " ")
		r.Log(LevelNotice, fmt.Sprintf("Version %s runs, since the update failed: %s", version, oneLine))
		c.behind = true
		return c, nil
	}
	return c, err
}

// installFirst gives a sandboxed server the files that it has saved in npm's own cache.
func (r *resolver) installFirst(ctx context.Context, cache *os.Root) error {
	_, noManifest := cache.Lstat(filepath.Join(r.folder(), "package.json"))
	_, noPrograms := cache.Lstat(filepath.Join(r.folder(), "node_modules", ".bin"))
	if noManifest == nil || noPrograms == nil {
		return errUnusual // something may have run from it, and saved files there
	}
	if err := cmp.Or(cache.RemoveAll(r.folder()), cache.MkdirAll(r.folder(), 0o755)); err != nil {
		return fmt.Errorf("cannot install %s in %s: %w", r.spec, r.cache(), err)
	}
	plain := *r
	plain.Cache = ""
	if version, _ := plain.installed(); r.Cache == "" || version == "" {
		return r.replace(ctx, cache, "", nil, nil)
	}
	plainCache, unlock, err := plain.lockCache(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	changed, err := r.changedFiles(ctx, plainCache)
	if err == nil && len(changed) > 0 && plain.inUse(ctx, plainCache) {
		err = errInUse
	}
	if err != nil {
		return fmt.Errorf("cannot copy the files that it saved before it was sandboxed: %w", err)
	}
	return r.replace(ctx, cache, r.folder(), plainCache, changed)
}

// replace has npx install the package anew, and copies files into it from a folder in from. If any step
// fails, the earlier copy is put back. It installs in place, since install scripts may note their own path.
func (r *resolver) replace(ctx context.Context, cache *os.Root, folder string, from *os.Root, files []string) error {
	r.Log(LevelProgress, fmt.Sprintf("Installing %s with npm.", r.spec))
	if err := cache.Rename(r.folder(), r.asideFolder()); err != nil {
		return fmt.Errorf("cannot install %s in %s: %w", r.spec, r.cache(), err)
	}
	err := r.download(ctx)
	version, _ := r.installed()
	if err == nil && version == "" {
		err = errUnusual
	}
	if err == nil {
		err = r.recordInstall(cache)
	}
	for i := 0; err == nil && i < len(files); i++ {
		err = copyEntry(from, filepath.Join(folder, files[i]), cache, filepath.Join(r.folder(), files[i]))
	}
	kept := r.ours(time.Now().Format(".until-20060102-150405.000"))
	if err == nil {
		err = cache.Rename(r.asideFolder(), kept)
	}
	if err != nil {
		return errors.Join(err, cache.RemoveAll(r.folder()), cache.Rename(r.asideFolder(), r.folder()))
	}
	r.Log(LevelProgress, fmt.Sprintf("Installed %s %s.", r.name, version))
	if from != cache || len(files) == 0 {
		_ = cache.RemoveAll(kept) // it holds only what npm installed
	}
	return nil
}

// undoInterrupted puts the earlier copy back after a process was killed during an install.
func (r *resolver) undoInterrupted(cache *os.Root) error {
	if _, err := cache.Lstat(r.asideFolder()); err != nil {
		return nil
	}
	// npx itself may have run a complete one since.
	if version, _ := r.installed(); version != "" {
		if err := cache.Rename(r.folder(), r.ours(time.Now().Format(".interrupted-20060102-150405.000"))); err != nil {
			return err
		}
	}
	return cmp.Or(cache.RemoveAll(r.folder()), cache.Rename(r.asideFolder(), r.folder()))
}

// An Update is a newer release of an installed package.
type Update struct {
	From, To string
	Files    []string // that are not as npm installed them, and are carried over
}

// FindUpdate returns nil unless the cache holds the program and a newer release matches.
// With install, it installs that.
func FindUpdate(ctx context.Context, program proc.Program, opts Options, install bool) (*Update, error) {
	r, err := newResolver(program, opts)
	if err != nil || !r.understood() || r.exact() {
		return nil, err
	}
	r.settings, err = r.readSettings(ctx)
	if err != nil || r.settings.Unusual {
		return nil, err
	}
	cache, unlock, err := r.lockCache(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	update := &Update{}
	update.From, _ = r.installed()
	if update.From == "" {
		return nil, nil
	}
	_, err = r.ask(ctx)
	if err != nil && !wouldInstall(err) {
		return nil, fmt.Errorf("cannot check for a newer release: npx %w", err)
	}
	update.To = r.newerRelease(err, update.From)
	if update.To == "" {
		return nil, nil
	}
	update.Files, err = r.changedFiles(ctx, cache)
	if err != nil || !install {
		return update, err
	}
	if r.inUse(ctx, cache) {
		return nil, errInUse
	}
	return update, r.replace(ctx, cache, r.asideFolder(), cache, update.Files)
}
