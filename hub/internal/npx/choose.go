package npx

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/store"
)

// A choice is the program that npx would run. The zero choice leaves it to npx.
type choice struct {
	Path    string
	Folder  string // in the cache; empty for a project's copy or a global one
	Waiting string // says why a newer release is not installed
	Follows bool   // a new release may change it
	behind  bool   // it could not be brought up to date, so the next start tries again
}

// resolve reuses the choice of the last start, unless something that it followed from has changed.
func (r *resolver) resolve(ctx context.Context) (c choice, err error) {
	if !r.understood() {
		return c, nil
	}
	last, _ := store.Read[record](r.state, r.recordName())
	r.settings = last.Settings
	if !last.holds() {
		last = record{}
		if r.settings, err = r.readSettings(ctx); err != nil {
			return c, ctx.Err() // npx will say what is wrong with its config
		}
	} else if !last.Choice.Follows {
		return last.Choice, nil
	}
	var offered listing
	if r.followsReleases() {
		offered = r.fetchListing(ctx, last.Listing)
	}
	if offered.Digest != "" && offered.Digest == last.Listing.Digest && time.Since(last.Checked).Abs() < recheckAfter {
		return last.Choice, nil
	}
	c, err = r.choose(ctx)
	if err != nil && !errors.Is(err, errUnusual) {
		return c, err
	}
	if c.behind {
		offered = listing{}
	}
	// Without the record, the next start is only slower.
	_ = store.Write(r.state, r.recordName(), record{r.settings, c, offered, time.Now(), r.stamps(c)})
	return c, nil
}

func (r *resolver) followsReleases() bool {
	return !r.exact() && !r.settings.Offline && !r.settings.Unusual
}

// choose looks where npx does, in its order.
func (r *resolver) choose(ctx context.Context) (choice, error) {
	if r.settings.Unusual {
		return choice{}, errUnusual
	}
	globalBin, globalPackage := r.global()
	folders, bins, isTag := ancestors(r.npx.Dir), projectBins(r.npx.Dir), tagName.MatchString(r.version)
	if r.mayNameProgram() {
		if slices.ContainsFunc(folders, func(dir string) bool { return readManifest(dir).bins()[r.spec] != "" }) {
			return choice{}, errUnusual
		}
		if path := findBin(r.spec, append(bins, globalBin)...); path != "" {
			return choice{Path: path}, nil
		}
	}
	for _, dir := range folders {
		m := readManifest(filepath.Join(dir, "node_modules", r.name))
		if m.Name == "" {
			continue
		}
		// The project's copy matches if npx puts no folder of its cache on PATH.
		variables, err := r.ask(ctx)
		if err == nil && !strings.Contains(variables, r.hash()) {
			return choice{Path: findBin(r.program(m), bins...), Follows: isTag}, nil
		}
		break
	}
	if m := readManifest(globalPackage); m.Name != "" && r.bin == "" && !isTag {
		if r.version == "" || r.version == m.Version {
			return choice{Path: findBin(r.program(m), globalBin)}, nil
		} else if !r.exact() {
			return choice{}, errUnusual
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

func projectBins(project string) (bins []string) {
	for _, dir := range ancestors(project) {
		bins = append(bins, filepath.Join(dir, "node_modules", ".bin"))
	}
	return bins
}

func findBin(name string, dirs ...string) string {
	if !binName.MatchString(name) {
		return ""
	}
	return proc.InFolders(name, dirs...)
}

// ancestors starts with dir itself.
func ancestors(dir string) (dirs []string) {
	for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}
