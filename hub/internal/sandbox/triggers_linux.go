package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/store"
)

// How far projects within a writable folder are looked for.
const (
	searchDepth   = 3
	searchFolders = 500
)

// placeholderTime marks what we made only to have something to mount on. Any
// change takes the mark away, and with it our right to remove the thing.
var placeholderTime = time.Date(2001, time.February, 3, 4, 5, 6, 0, time.UTC)

// protectTriggers adds to the read-only paths what makes other programs run code.
func (c *session) protectTriggers() error {
	projects := slices.DeleteFunc(slices.Clone(c.writable), func(path string) bool { return !isFolder(path) })
	if underAny(c.dir, c.writable) && !underAny(c.dir, c.hidden) && !isTrigger(c.dir) {
		projects = append(projects, c.dir)
	}
	for _, project := range sorted(projects) {
		c.placeHolders(project)
		for _, path := range triggersIn(project) {
			if isLink(path) {
				return fmt.Errorf(`%s is a link, which cannot be protected: replace it with what it leads to, or set "sandbox.write" to folders within`, path)
			}
			c.anchors = append(c.anchors, path)
		}
		if git := filepath.Join(project, ".git"); isRepository(git) && !exists(filepath.Join(git, "commondir")) {
			c.forbidden = append(c.forbidden, filepath.Join(git, "commondir"))
		}
	}
	c.readOnly = outermost(slices.DeleteFunc(slices.Concat(c.anchors, nestedTriggers(outermost(projects))), func(path string) bool {
		return !exists(path) || !underAny(path, c.writable) || underAny(path, c.hidden)
	}))
	return nil
}

func isRepository(git string) bool { return !isLink(git) && exists(filepath.Join(git, "HEAD")) }

// triggersIn lists a project's triggers, whether they exist or not.
func triggersIn(project string) (paths []string) {
	for _, name := range config.TriggerFolders {
		paths = append(paths, filepath.Join(project, name))
	}
	for name := range config.TriggerFiles {
		paths = append(paths, filepath.Join(project, name))
	}
	git := filepath.Join(project, ".git")
	if !isRepository(git) {
		return append(paths, git)
	}
	for _, name := range gitTriggers {
		paths = append(paths, filepath.Join(git, name))
	}
	return paths
}

func nestedTriggers(level []string) (paths []string) {
	budget := searchFolders
	for range searchDepth + 1 {
		var next []string
		for _, folder := range level[:min(len(level), budget)] {
			entries, _ := os.ReadDir(folder)
			isProject := false
			for _, entry := range entries {
				isProject = isProject || isTrigger(entry.Name())
				if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" {
					next = append(next, filepath.Join(folder, entry.Name()))
				}
			}
			if isProject {
				for _, path := range triggersIn(folder) {
					paths = append(paths, realPath(path))
				}
			}
		}
		budget, level = max(0, budget-len(level)), next
	}
	return paths
}

// placeHolders fills a project's missing triggers with harmless ones, which the
// last sandbox to leave removes. Each holds a shared lock on the folder meanwhile.
func (c *session) placeHolders(project string) {
	folder, err := os.Open(project)
	if err != nil {
		return
	}
	busy := func(how int) bool { return errors.Is(unix.Flock(int(folder.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK) }
	for tries := 0; busy(unix.LOCK_SH) && tries < 100; tries++ {
		time.Sleep(time.Millisecond)
	}
	for _, path := range triggersIn(project) {
		// One that we cannot make, the program cannot make either.
		if makePlaceholder(path) == nil {
			_ = os.Chtimes(path, placeholderTime, placeholderTime)
		}
	}
	hideFromGit(project)
	c.atEnd(func() {
		defer folder.Close()
		if busy(unix.LOCK_EX) {
			return
		}
		for _, path := range triggersIn(project) {
			if isPlaceholder(path) {
				_ = os.Remove(path)
			}
		}
		hideFromGit(project)
	})
}

func isPlaceholder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().Equal(placeholderTime)
}

const excludeMark = "# roo-mcp-sidecar's placeholder, while a sandboxed server runs\n"

var excluded = regexp.MustCompile(regexp.QuoteMeta(excludeMark) + `.*\n`)

// hideFromGit lists the placeholders that there are now in git's own list of
// ignored files, so that nobody commits them.
func hideFromGit(project string) {
	path := filepath.Join(project, ".git", "info", "exclude")
	before, err := os.ReadFile(path)
	if err != nil || realPath(path) != path {
		return
	}
	var ours string
	for _, name := range slices.Sorted(maps.Keys(config.TriggerFiles)) {
		if isPlaceholder(filepath.Join(project, name)) {
			ours += excludeMark + "/" + name + "\n"
		}
	}
	if after := ours + excluded.ReplaceAllString(string(before), ""); after != string(before) {
		_ = store.WriteFile(path, []byte(after), 0o644) // git then merely shows them
	}
}

func makePlaceholder(path string) error {
	name := filepath.Base(path)
	content, isFile := config.TriggerFiles[name]
	switch {
	case name == "hooks" || name == "info" || name == ".git" || slices.Contains(config.TriggerFolders, name):
		return os.Mkdir(path, 0o755)
	case !isFile && name != "config":
		return fs.ErrInvalid // git would heed even an empty one
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
