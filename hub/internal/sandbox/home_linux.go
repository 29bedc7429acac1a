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
func (c *session) mountHome() (args, visible []string) {
	if c.home == "/" || underAny(c.home, slices.Concat(c.writable, c.hidden, c.readable)) {
		return nil, []string{c.home}
	}
	if c.readable != nil {
		args = []string{"--tmpfs", c.home}
		for _, path := range c.readable {
			if !under(path, c.home) {
				continue
			} else if target, err := os.Readlink(path); err == nil {
				args = append(args, "--symlink", target, path)
			} else {
				args = append(args, "--ro-bind-try", path, path)
			}
		}
		return args, slices.Concat(c.readable, c.writable)
	}
	entries, err := os.ReadDir(c.home)
	if err != nil || len(entries) > maxHomeEntries {
		return nil, []string{c.home}
	}
	args, c.mirrorsHome = []string{"--bind", c.scratch, c.home}, true
	for _, entry := range entries {
		path := filepath.Join(c.home, entry.Name())
		if target, err := os.Readlink(path); err == nil {
			args = append(args, "--symlink", target, path)
		} else if !slices.Contains(c.hidden, path) && !c.mirror(path) {
			args, visible = append(args, "--ro-bind-try", path, path), append(visible, path)
		}
	}
	return args, visible
}

// mirror links a file of the home folder into the mirror, in place of its earlier version.
// It reports false for what must be mounted instead.
func (c *session) mirror(path string) bool {
	link := filepath.Join(c.scratch, filepath.Base(path))
	if slices.Contains(c.hidden, path) || slices.Contains(c.writable, path) {
		return false
	}
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		if old, err := os.Lstat(link); err == nil && old.Mode().IsRegular() {
			_ = os.Remove(link)
		}
		return false
	}
	next := c.scratch + ".link"
	defer os.Remove(next) // which stays if both names are one file already
	return os.Link(path, next) == nil && os.Rename(next, link) == nil
}
