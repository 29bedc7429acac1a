package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"

	"roo-mcp-sidecar/hub/internal/config"
)

// guard reports a breach when one of paths is replaced, removed or created from
// outside: its mount is then gone, and only a new sandbox can have another.
func (c *session) guard(paths []string) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch files (raise fs.inotify.max_user_instances): %w", err)
	}
	var stopped sync.Mutex // held from the end on, so that no late event undoes the clean-up
	c.atEnd(func() {
		stopped.Lock()
		go watcher.Close()
	})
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
	if c.mirrorsHome {
		_ = watcher.Add(c.home)
	}
	check := func(changed string) {
		if c.mirrorsHome && filepath.Dir(changed) == c.home {
			c.mirror(changed)
		}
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
				if !open || !stopped.TryLock() {
					return
				}
				// A placeholder that the user writes to is theirs from then on.
				if _, isFile := config.TriggerFiles[filepath.Base(event.Name)]; isFile {
					c.refreshExcludes()
				}
				// Mirroring a file changes its attributes, which must not lead to mirroring it again.
				if event.Op != fsnotify.Chmod && event.Op != fsnotify.Write {
					check(event.Name)
				}
				stopped.Unlock()
			case _, open := <-watcher.Errors: // events were lost
				if !open {
					return
				}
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
	why := path + " was replaced or created, which takes a new sandbox"
	if slices.Contains(c.forbidden, path) {
		_ = os.Remove(path)
		why = path + " appeared, which would have git read another config; it was removed"
	}
	select {
	case c.breached <- why:
	default:
	}
}
