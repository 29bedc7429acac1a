package npx

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// recheckAfter bounds what a listing cannot show, such as a release coming of age.
const recheckAfter = 24 * time.Hour

// A record is what the last start found out, so that the next needs no npm.
type record struct {
	Settings settings
	Choice   choice
	Listing  listing
	Checked  time.Time
	// Stamps describe the files that all this follows from, by path.
	Stamps map[string]string
}

func (r *resolver) recordName() string {
	variables := slices.DeleteFunc(r.npx.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return !strings.HasPrefix(name, "NPM_CONFIG_") &&
			!slices.Contains([]string{"HOME", "USERPROFILE", "PREFIX"}, name)
	})
	npx, _ := filepath.EvalSymlinks(r.npx.Path) // fnm has a new link for each terminal
	parts := slices.Concat([]string{npx, r.npx.Dir, r.Cache, r.spec, r.bin, fmt.Sprint(r.yes)}, r.flags, variables)
	return fmt.Sprintf("npx/%.16x.json", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (rec record) holds() bool {
	for path, then := range rec.Stamps {
		if stamp(path) != then {
			return false
		}
	}
	return len(rec.Stamps) > 0
}

func (r *resolver) stamps(c choice) map[string]string {
	globalBin, globalPackage := r.global()
	paths := append([]string{
		r.npx.Path, c.Path, filepath.Join(globalBin, r.spec), filepath.Join(globalPackage, "package.json"),
		filepath.Join(r.cache(), r.asideFolder()), filepath.Join(r.cache(), r.folder(), hiddenLockfile),
	}, r.settings.Files...)
	for _, dir := range ancestors(r.npx.Dir) {
		modules := filepath.Join(dir, "node_modules")
		paths = append(paths, filepath.Join(dir, "package.json"), filepath.Join(dir, ".npmrc"),
			filepath.Join(modules, ".bin", r.spec), filepath.Join(modules, r.name, "package.json"))
	}
	stamps := map[string]string{}
	for _, path := range paths {
		stamps[path] = stamp(path)
	}
	return stamps
}

// stamp takes an empty file for none: a sandbox puts one in place of a missing .npmrc.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 && !info.IsDir() {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
