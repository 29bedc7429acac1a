package npx

import (
	"cmp"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	// hiddenLockfile is the last thing that npm writes.
	hiddenLockfile = "node_modules/.package-lock.json"
	// ourFolder, in npm's cache, holds locks and the copies that updates replaced.
	ourFolder = "_roo-mcp"
	lockRetry = 50 * time.Millisecond
)

func (r *resolver) cache() string { return cmp.Or(r.Cache, r.settings.Cache) }

// hash is npx's name for the package's folder.
func (r *resolver) hash() string { return fmt.Sprintf("%.8x", sha512.Sum512([]byte(r.spec))) }

func (r *resolver) folder() string { return filepath.Join("_npx", r.hash()) }

// asideFolder holds the copy that is being replaced.
func (r *resolver) asideFolder() string { return filepath.Join(ourFolder, r.hash()+".aside") }

// installed returns the version in the cache, if npm finished installing it, and its program.
func (r *resolver) installed() (version string, c choice) {
	folder := filepath.Join(r.cache(), r.folder())
	m := readManifest(filepath.Join(folder, "node_modules", r.name))
	var lockfile struct{ Packages map[string]manifest }
	readJSON(filepath.Join(folder, hiddenLockfile), &lockfile)
	c = choice{Path: findBin(r.program(m), filepath.Join(folder, "node_modules", ".bin")), Folder: folder, Follows: !r.exact() && !r.settings.Offline}
	linkMissing := c.Path == "" && m.bins()[r.program(m)] != ""
	if m.Version != lockfile.Packages["node_modules/"+r.name].Version || linkMissing || stamp(filepath.Join(folder, "package.json")) == "" {
		return "", choice{}
	}
	return m.Version, c
}

// provide brings the copy in the cache up to date. All changes there go through
// an [os.Root], since a confined install may have left links.
func (r *resolver) provide(ctx context.Context) (c choice, current bool, err error) {
	if os.MkdirAll(filepath.Join(r.cache(), ourFolder), 0o700) != nil {
		return c, false, errUnusual
	}
	cache, err := os.OpenRoot(r.cache())
	if err != nil {
		return c, false, errUnusual
	}
	defer cache.Close()
	unlock, err := r.acquire(ctx, cache)
	if err != nil {
		return c, false, err
	}
	defer unlock()
	if err := r.settle(cache); err != nil {
		return c, false, fmt.Errorf("cannot complete an interrupted update of %s in %s: %w", r.spec, r.cache(), err)
	}

	version, c := r.installed()
	if version != "" && !c.Follows {
		return c, true, nil
	} else if version != "" {
		if _, err := r.ask(ctx); !r.wantsOther(err, version) {
			return c, err == nil || wouldInstall(err), ctx.Err()
		}
	}
	err = r.install(ctx, cache)
	if version, c = r.installed(); err != nil && version != "" && ctx.Err() == nil {
		r.Log("warning", fmt.Sprintf("Version %s runs, since the update failed: %v", version, err))
		return c, false, nil
	}
	return c, true, err
}

func (r *resolver) acquire(ctx context.Context, cache *os.Root) (unlock func(), err error) {
	file, err := cache.OpenFile(filepath.Join(ourFolder, r.hash()+".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errUnusual
	}
	for tries := 1; lockedByOther(file); tries++ {
		if time.Duration(tries)*lockRetry == progressPause {
			r.Log(LevelProgress, fmt.Sprintf("Waiting for another process, which is installing %s.", r.spec))
		}
		select {
		case <-time.After(lockRetry):
		case <-ctx.Done():
			file.Close()
			return nil, fmt.Errorf("another process is still installing %s: %w", r.spec, ctx.Err())
		}
	}
	r.lock = file
	return func() { r.lock = nil; release(file) }, nil
}

// install has npx fill an empty folder. It is not done elsewhere and moved in,
// since install scripts may note their own path.
func (r *resolver) install(ctx context.Context, cache *os.Root) (err error) {
	r.Log(LevelProgress, fmt.Sprintf("Installing %s with npm.", r.spec))
	_, noManifest := cache.Lstat(filepath.Join(r.folder(), "package.json"))
	_, noPrograms := cache.Lstat(filepath.Join(r.folder(), "node_modules", ".bin"))
	neverRan := noManifest != nil && noPrograms != nil
	if neverRan {
		err = cache.RemoveAll(r.folder())
	} else {
		err = cache.Rename(r.folder(), r.asideFolder())
	}
	if err != nil {
		return fmt.Errorf("cannot install %s in %s: %w", r.spec, r.cache(), err)
	}
	if err = r.download(ctx); err != nil {
		return errors.Join(err, cache.RemoveAll(r.folder()), r.settle(cache))
	}
	if version, _ := r.installed(); version != "" {
		r.Log(LevelProgress, fmt.Sprintf("Installed %s %s.", r.name, version))
		if neverRan && r.Cache != "" {
			r.adoptUnconfinedData(cache)
		}
	}
	return r.settle(cache)
}

// settle ends a replacement, however far it got: the old copy hands its data to
// the new one and is kept, or else it comes back.
func (r *resolver) settle(cache *os.Root) error {
	old, err := cache.OpenRoot(r.asideFolder())
	if err != nil {
		return nil // nothing is being replaced
	}
	defer old.Close()
	if version, _ := r.installed(); version == "" {
		old.Close() // Windows renames nothing that is open
		return cmp.Or(cache.RemoveAll(r.folder()), cache.Rename(r.asideFolder(), r.folder()))
	}
	if err := r.carryData(old, cache); err != nil {
		return err
	}
	old.Close()
	kept := filepath.Join(ourFolder, r.hash()+time.Now().Format(".until-20060102-150405.000"))
	r.Log("info", fmt.Sprintf("The copy that it replaces is kept in %s.", filepath.Join(r.cache(), kept)))
	return cache.Rename(r.asideFolder(), kept)
}

func (r *resolver) adoptUnconfinedData(cache *os.Root) {
	old, err := os.OpenRoot(filepath.Join(r.settings.Cache, r.folder()))
	if err != nil {
		return
	}
	defer old.Close()
	if err := r.carryData(old, cache); err != nil {
		r.Log("warning", fmt.Sprintf("Cannot copy what the server saved in %s: %v", old.Name(), err))
	}
}
