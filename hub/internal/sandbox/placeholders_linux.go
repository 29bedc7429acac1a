package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/store"
)

// A mount needs something to stand on. So while a server may write in a project, the protected
// names that the project lacks get harmless placeholders, which the last sandbox to leave removes.

// placeholderTime marks a placeholder. Any change takes the mark away, and with it our right to remove the thing.
var placeholderTime = time.Date(2001, time.February, 3, 4, 5, 6, 0, time.UTC)

// tryLock reports false if another sandbox's lock on the project is in the way.
func tryLock(project *os.File, how int) bool {
	return !errors.Is(unix.Flock(int(project.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK)
}

func (s *session) addPlaceholders(project string) {
	folder, err := os.Open(project)
	if err != nil {
		return
	}
	for tries := 0; !tryLock(folder, unix.LOCK_SH) && tries < 100; tries++ {
		time.Sleep(time.Millisecond)
	}
	// Git never stages an empty folder, so those serve where no exclude file is the project's alone.
	onlyFolders := inRepository(project) && !hasOwnExcludes(project)
	for _, path := range triggersIn(project) {
		// One that we cannot make, the program cannot make either.
		if makePlaceholder(path, onlyFolders) == nil {
			_ = os.Chtimes(path, placeholderTime, placeholderTime)
		}
	}
	hideFromGit(project)
	s.projects = append(s.projects, folder)
	s.atEnd.add(func() { removePlaceholders(folder) })
}

func removePlaceholders(project *os.File) {
	defer project.Close()
	if !tryLock(project, unix.LOCK_EX) {
		return
	}
	for _, path := range triggersIn(project.Name()) {
		if isPlaceholder(path) {
			_ = os.Remove(path)
		}
	}
	hideFromGit(project.Name())
}

func isPlaceholder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().Equal(placeholderTime) &&
		(info.IsDir() || info.Size() == int64(len(config.TriggerFiles[info.Name()])))
}

func makePlaceholder(path string, onlyFolders bool) error {
	name := filepath.Base(path)
	content, isFile := config.TriggerFiles[name]
	isFolder := name == "hooks" || name == "info" || name == ".git" || slices.Contains(config.TriggerFolders, name)
	switch {
	case isFolder, isFile && onlyFolders:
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

func inRepository(folder string) bool {
	git := filepath.Join(folder, ".git")
	return isRepository(git) || exists(git) && !isFolder(git) || folder != "/" && inRepository(filepath.Dir(folder))
}

func excludeFile(project string) string { return filepath.Join(project, ".git", "info", "exclude") }

// hasOwnExcludes reports whether git's list of ignored files applies to this project and no other worktree.
func hasOwnExcludes(project string) bool {
	path := excludeFile(project)
	return exists(path) && realPath(path) == path && !exists(filepath.Join(project, ".git", "worktrees"))
}

const excludeMark = "# roo-mcp-sidecar's placeholder, while a sandboxed server runs\n"

var excluded = regexp.MustCompile(regexp.QuoteMeta(excludeMark) + `.*\n`)

// hideFromGit has git ignore the files that are placeholders now, so that nobody commits them.
func hideFromGit(project string) {
	path := excludeFile(project)
	before, err := os.ReadFile(path)
	if err != nil || realPath(path) != path {
		return
	}
	var ours string
	for _, name := range slices.Sorted(maps.Keys(config.TriggerFiles)) {
		if file := filepath.Join(project, name); isPlaceholder(file) && !isFolder(file) {
			ours += excludeMark + "/" + name + "\n"
		}
	}
	if after := ours + excluded.ReplaceAllString(string(before), ""); after != string(before) {
		_ = store.WriteFile(path, []byte(after), 0o644) // git then merely shows them
	}
}
