package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"
)

// guard reports a breach when one of paths is replaced, removed or created from
// outside: its mount is then gone, and only a new sandbox can have another.
func (c *session) guard(paths []string) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch files (raise fs.inotify.max_user_instances): %w", err)
	}
	c.atEnd(func() { go watcher.Close() })
	paths = slices.Concat(paths, c.forbidden)
	watch := func(path string) {
		dir := filepath.Dir(path)
		for !exists(dir) {
			dir = filepath.Dir(dir)
		}
		_ = watcher.Add(dir) // what we may not look into, the program may not either
	}
	before := map[string]os.FileInfo{}
	for _, path := range paths {
		watch(path)
		before[path], _ = os.Lstat(path)
	}
	check := func(changed string) {
		for _, path := range paths {
			if !under(path, changed) {
				continue
			}
			watch(path)
			if now, _ := os.Lstat(path); (now != nil || before[path] != nil) && !os.SameFile(now, before[path]) {
				c.breach(path)
			}
		}
	}
	go func() {
		for {
			select {
			case event, open := <-watcher.Events:
				if !open {
					return
				}
				check(event.Name)
			case <-watcher.Errors: // events were lost
				check("/")
			}
		}
	}()
	// By then nothing inside is left to make one again.
	c.atEnd(func() {
		for _, path := range c.forbidden {
			_ = os.Remove(path)
		}
	})
	return nil
}

func (c *session) breach(path string) {
	why := path + " was replaced or created, and can be protected only by a new start"
	if slices.Contains(c.forbidden, path) {
		_ = os.Remove(path)
		why = path + " appeared, which would have git read another config; it was removed"
	}
	select {
	case c.breached <- why:
	default:
	}
}
