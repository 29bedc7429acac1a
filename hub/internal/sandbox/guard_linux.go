package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"

	"roo-mcp-sidecar/hub/internal/config"
)

// A guard reports a breach when one of its paths is replaced, removed or created from
// outside: its mount is then gone, and only a new sandbox can have another.
type guard struct {
	*session
	watcher *fsnotify.Watcher
	atStart map[string]os.FileInfo // nil for a path that did not exist
}

func (s *session) startGuard(paths []string) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch files (raise fs.inotify.max_user_instances): %w", err)
	}
	g := guard{s, watcher, map[string]os.FileInfo{}}
	for _, path := range slices.Concat(paths, s.forbidden) {
		g.watch(path)
		g.atStart[path], _ = os.Lstat(path)
	}
	if s.mirrorsHome {
		_ = watcher.Add(s.home)
	}
	stop := make(chan struct{})
	go g.run(stop)
	s.atEnd.add(func() {
		stop <- struct{}{} // this waits for the guard, so that no late event undoes the clean-up
		// Nothing inside is left to make one again.
		for _, path := range s.forbidden {
			_ = os.Remove(path)
		}
	})
	return nil
}

func (g guard) watch(path string) {
	dir := filepath.Dir(path)
	for !exists(dir) {
		dir = filepath.Dir(dir)
	}
	_ = g.watcher.Add(dir) // what we may not look into, the program may not either
}

func (g guard) run(stop <-chan struct{}) {
	defer g.watcher.Close()
	for {
		select {
		case event := <-g.watcher.Events:
			// A placeholder that the user writes to is theirs from then on.
			if _, isFile := config.TriggerFiles[filepath.Base(event.Name)]; isFile {
				for _, project := range g.projects {
					hideFromGit(project.Name())
				}
			}
			// Mirroring a file changes its attributes, which must not lead to mirroring it again.
			if event.Op != fsnotify.Chmod && event.Op != fsnotify.Write {
				g.check(event.Name)
			}
		case <-g.watcher.Errors: // events were lost
			g.check("/")
		case <-stop:
			return
		}
	}
}

func (g guard) check(changed string) {
	if g.mirrorsHome && filepath.Dir(changed) == g.home {
		g.mirror(changed)
	}
	for path, before := range g.atStart {
		if !under(path, changed) {
			continue
		}
		g.watch(path)
		if now, _ := os.Lstat(path); (now != nil || before != nil) && !os.SameFile(now, before) {
			g.breach(path)
		}
	}
}

func (s *session) breach(path string) {
	why := path + " was replaced or created, which takes a new sandbox"
	if slices.Contains(s.forbidden, path) {
		_ = os.Remove(path)
		why = path + " appeared, which would have git read another config; it was removed"
	}
	select {
	case s.breached <- why:
	default:
	}
}
