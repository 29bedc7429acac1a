package rules

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	maxLinks     = 40
	maxPathBytes = 32 << 10
	separator    = string(filepath.Separator)
)

// A place is where a path leads, whether or not anything is there yet.
type place struct {
	path  string        // empty if it cannot be told
	trail []fs.FileInfo // for each of its parts, or nil where there is nothing
}

// locate follows an absolute path as the system would.
func locate(path string) place {
	var p place
	var pending []string
	restart := func(path string) {
		volume := filepath.VolumeName(path)
		p = place{path: volume + separator}
		pending = append(splitPath(path[len(volume):]), pending...)
	}
	restart(path)
	for links := 0; len(pending) > 0; {
		part := pending[0]
		pending = pending[1:]
		if part == "." {
			continue
		} else if part == ".." {
			p = place{filepath.Dir(p.path), p.trail[:max(0, len(p.trail)-1)]}
			continue
		}
		next := filepath.Join(p.path, part)
		info, err := os.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return place{}
		}
		target := ""
		if err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 { // a Windows junction is irregular
			target, err = os.Readlink(next)
			if err != nil && info.Mode()&fs.ModeSymlink != 0 {
				return place{}
			}
		}
		switch {
		case target == "":
			p = place{next, append(p.trail, info)}
			continue
		case filepath.IsAbs(target):
			restart(target)
		case os.IsPathSeparator(target[0]):
			restart(filepath.VolumeName(p.path) + target)
		default:
			pending = append(splitPath(target), pending...)
		}
		links++
		if links > maxLinks {
			return place{}
		}
	}
	return p
}

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(c rune) bool { return c == '/' || c == filepath.Separator })
}

// info is nil if nothing is there.
func (p place) info() fs.FileInfo {
	if len(p.trail) == 0 {
		return nil
	}
	return p.trail[len(p.trail)-1]
}

func (p place) within(folder place) outcome {
	const ignoresCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"
	info := folder.info()
	switch {
	case p.path == "" || folder.path == "":
		return unknown
	case hasFolder(p.path, folder.path):
		return passes
	case info != nil:
		// A folder can have other spellings, such as another letter case.
		isFolder := func(part fs.FileInfo) bool { return part != nil && os.SameFile(part, info) }
		return certain(slices.ContainsFunc(p.trail, isFolder))
	case ignoresCase && hasFolder(fold(p.path), fold(folder.path)):
		return unknown
	}
	return fails
}

func hasFolder(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, separator))
	return ok && (rest == "" || rest[0] == filepath.Separator)
}

// readings are the places that servers may take a path for: some resolve ".."
// before links, and some read a backslash as a separator on any system.
func (v *value) readings() []place {
	return once(&v.places, func() (places []place) {
		if !filepath.IsAbs(v.text) || len(v.text) > maxPathBytes {
			return []place{{}}
		}
		slashed := strings.ReplaceAll(v.text, `\`, "/")
		for _, path := range slices.Compact([]string{v.text, filepath.Clean(v.text), filepath.Clean(slashed)}) {
			places = append(places, locate(path))
		}
		return places
	})
}

// onOtherShare holds for a Windows network path. Looking at one would send the
// user's credentials to a host of the model's choice.
func onOtherShare(path, folder string) bool {
	volume := filepath.VolumeName(path)
	return len(volume) > len("C:") && !strings.EqualFold(volume, filepath.VolumeName(folder))
}

func under(folder string, maxAge time.Duration) (test, error) {
	if !filepath.IsAbs(folder) {
		return nil, errors.New("its folder is not a whole path on this system")
	}
	type lookup struct {
		place
		at time.Time
	}
	var last atomic.Pointer[lookup]
	return func(v *value) outcome {
		if onOtherShare(v.text, folder) {
			return unknown
		}
		seen := last.Load()
		if seen == nil || time.Since(seen.at) >= maxAge {
			seen = &lookup{locate(folder), time.Now()}
			last.Store(seen)
		}
		return agreed(v.readings(), func(p place) outcome { return p.within(seen.place) })
	}, nil
}
