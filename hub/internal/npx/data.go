package npx

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"time"
)

// code is never carried over a file of the new release, even if it was edited.
var code = regexp.MustCompile(`(\.([cm]?js|node|map)|(^|/)package(-lock)?\.json)$`)

// carryData copies into the cache's copy what a server saved in old. A file that
// only old has is data if it is younger than the links, which npm makes once all
// is unpacked, often within the same tick of the clock. One that both have may be
// an install script's, so it must be younger than the whole install.
func (r *resolver) carryData(old, cache *os.Root) error {
	fresh, err := cache.OpenRoot(r.folder())
	if err != nil {
		return err
	}
	defer fresh.Close()
	linked, finished := modified(old, "node_modules/.bin"), modified(old, hiddenLockfile)
	isData := func(name string) bool {
		if inPlace := modified(fresh, name); !inPlace.IsZero() {
			untouched := !inPlace.After(modified(fresh, hiddenLockfile))
			return untouched && !finished.IsZero() && modified(old, name).After(finished) && !code.MatchString(name)
		}
		return !linked.IsZero() && modified(old, name).After(linked)
	}
	carried := 0
	err = fs.WalkDir(old.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !isData(name) {
			return err
		}
		carried++
		return copyFile(old, fresh, name)
	})
	if carried > 0 && err == nil {
		r.Log("info", fmt.Sprintf("Copied the files that the server had saved in its earlier copy (%d).", carried))
	}
	return err
}

func modified(root *os.Root, name string) time.Time {
	info, err := root.Lstat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// copyFile gives the copy a new time, which marks it as data for the next update.
func copyFile(from, to *os.Root, name string) error {
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err := cmp.Or(err, to.MkdirAll(path.Dir(name), 0o755)); err != nil {
		return err
	}
	draft, err := to.OpenFile(name+".draft", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, source)
	if err := cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return to.Rename(name+".draft", name)
}
