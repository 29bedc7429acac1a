package watch

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"roo-mcp-sidecar/hub/internal/config"
)

const (
	maxLinks          = 40
	maxWatchedFolders = 1000
)

// maxWatchedFiles holds where each file in a watched folder costs a descriptor.
var maxWatchedFiles = map[string]int{"darwin": 2000}[runtime.GOOS]

// unwatched names what is large, what a server writes to by itself, and what a
// sandbox puts in place at each start.
var unwatched = slices.Concat([]string{".git", "node_modules", "__pycache__", ".venv"}, config.TriggerFolders,
	slices.Collect(maps.Keys(config.TriggerFiles)))

// A survey says what must be watched to follow some paths. Systems watch folders
// and not names, and a file that is replaced by rename is a new file.
type survey struct {
	folders map[string]bool  // to watch; true if all that is in it matters
	names   map[string]bool  // true for a path itself, false for a step on the way to it
	stamps  map[string]stamp // of the paths that exist, with links resolved
}

type stamp struct {
	size, modified int64
	mode           fs.FileMode
}

func takeSurvey(paths []string) survey {
	s := survey{folders: map[string]bool{}, names: map[string]bool{}, stamps: map[string]stamp{}}
	files := 0
	for _, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		links := 0
		target := s.resolve(path, &links)
		s.addWayTo(target)
		s.names[target] = true
		if info, err := os.Stat(target); err == nil && info.IsDir() {
			s.stamps[target] = stamp{mode: info.Mode()}
			s.addTree(target, &files)
		} else if err == nil {
			s.stamps[target] = stamp{info.Size(), info.ModTime().UnixNano(), info.Mode()}
		}
	}
	return s
}

// resolve follows links, also to what does not exist, and watches each of them.
func (s survey) resolve(path string, links *int) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	path = filepath.Join(s.resolve(parent, links), filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil || *links == maxLinks {
		return path
	}
	*links++
	s.addWayTo(path)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	return s.resolve(filepath.Clean(target), links)
}

// addWayTo watches the nearest folder above path that exists.
func (s survey) addWayTo(path string) {
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		include(s.names, path)
		if info, err := os.Stat(parent); err == nil && info.IsDir() {
			include(s.names, parent)
			include(s.folders, parent)
			return
		}
	}
}

func include(set map[string]bool, key string) {
	if _, present := set[key]; !present {
		set[key] = false
	}
}

func (s survey) addTree(root string, files *int) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case len(s.folders) >= maxWatchedFolders:
			return filepath.SkipAll
		case err != nil || !entry.IsDir():
		case path != root && slices.Contains(unwatched, entry.Name()), !affords(path, files):
			return filepath.SkipDir
		default:
			s.folders[path] = true
		}
		return nil
	})
}

// affords adds a folder's files to the count, unless they would pass the limit.
func affords(folder string, files *int) bool {
	if maxWatchedFiles == 0 {
		return true
	}
	entries, _ := os.ReadDir(folder)
	if *files+len(entries) > maxWatchedFiles {
		return false
	}
	*files += len(entries)
	return true
}

// concerns reports whether an event for name matters, and whether it is one for
// a watched path itself.
func (s survey) concerns(name string) (concerned, direct bool) {
	direct, concerned = s.names[name]
	if s.folders[filepath.Dir(name)] && !slices.Contains(unwatched, filepath.Base(name)) {
		return true, true
	}
	return concerned, direct
}
