package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// maxHomeEntries bounds the time that mirroring the home folder takes.
const maxHomeEntries = 300

// mountHome builds the home folder that the program sees, and returns the paths in it that are visible.
//
// Programs keep replacing their files there, and a mount falls off a file that is replaced. So
// the program gets a mirror of the folder, with no hidden file in it to begin with.
func (s *session) mountHome() (args, visible []string) {
	if s.home == "/" || underAny(s.home, slices.Concat(s.writable, s.hidden, s.readable)) {
		return nil, []string{s.home}
	}
	if s.readable != nil {
		args = []string{"--tmpfs", s.home}
		for _, path := range s.readable {
			if !under(path, s.home) {
				continue
			}
			if target, err := os.Readlink(path); err == nil {
				args = append(args, "--symlink", target, path)
			} else {
				args = append(args, "--ro-bind-try", path, path)
			}
		}
		return args, slices.Concat(s.readable, s.writable)
	}
	entries, err := os.ReadDir(s.home)
	if err != nil || len(entries) > maxHomeEntries {
		return nil, []string{s.home}
	}
	args, s.mirrorsHome = []string{"--bind", s.scratch, s.home}, true
	for _, entry := range entries {
		path := filepath.Join(s.home, entry.Name())
		if target, err := os.Readlink(path); err == nil {
			args = append(args, "--symlink", target, path)
		} else if !slices.Contains(s.hidden, path) && !s.mirror(path) {
			args, visible = append(args, "--ro-bind-try", path, path), append(visible, path)
		}
	}
	return args, visible
}

// mirror links a file of the home folder into the mirror, in place of its earlier version.
// It reports false for what must be mounted instead.
func (s *session) mirror(path string) bool {
	link := filepath.Join(s.scratch, filepath.Base(path))
	if slices.Contains(s.hidden, path) || slices.Contains(s.writable, path) {
		return false
	}
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		if old, err := os.Lstat(link); err == nil && old.Mode().IsRegular() {
			_ = os.Remove(link)
		}
		return false
	}
	next := s.scratch + ".link"
	defer os.Remove(next) // which stays if both names are one file already
	return os.Link(path, next) == nil && os.Rename(next, link) == nil
}
