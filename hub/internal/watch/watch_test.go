package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

const (
	testDebounce = 5 * time.Millisecond
	timeout      = 20 * time.Second
	absent       = "(absent)"
)

func newTestWatcher(t *testing.T) *Watcher {
	w, err := New(testDebounce)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

// observe returns a function that waits until a report finds file with some content.
func observe(t *testing.T, w *Watcher, watched, file string) (await func(content string)) {
	seen := make(chan string, 100)
	w.Watch([]string{watched}, func() {
		content, err := os.ReadFile(file)
		if err != nil {
			content = []byte(absent)
		}
		seen <- string(content)
	})
	return func(want string) {
		t.Helper()
		for deadline := time.After(timeout); ; {
			select {
			case got := <-seen:
				if got == want {
					return
				}
			case <-deadline:
				t.Fatalf("no report of %q", want)
			}
		}
	}
}

func TestAPostponedWatcherMissesNothing(t *testing.T) {
	w, file := newTestWatcher(t), write(t, filepath.Join(t.TempDir(), "a.json"), "first")
	w.Postpone(10 * testDebounce)
	await := observe(t, w, file, file)
	write(t, file, "meanwhile")
	await("meanwhile")
	write(t, file, "afterwards")
	await("afterwards")
}

func TestAFileIsFollowedThroughItsLife(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "a", "b", "mcp.json")
	await := observe(t, newTestWatcher(t), path, path)
	for range 3 {
		write(t, path, "one")
		await("one")
		write(t, path, "two")
		await("two")
		must(t, os.Rename(write(t, path+".tmp", "renamed"), path))
		await("renamed")
		must(t, os.RemoveAll(filepath.Dir(path)))
		write(t, path, "rebuilt")
		await("rebuilt")
		write(t, path, "again")
		await("again")
		must(t, os.Rename(filepath.Dir(path), filepath.Join(root, "a", "moved")))
		await(absent)
		must(t, os.RemoveAll(filepath.Join(root, "a")))
	}
}

func TestLinksAreFollowed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	root := t.TempDir()
	must(t, os.Symlink("current/mcp.json", root+"/link"))
	must(t, os.Symlink("v1", root+"/current"))
	must(t, os.Symlink("loop", root+"/loop"))
	w := newTestWatcher(t)
	w.Watch([]string{root + "/loop"}, func() {})
	await := observe(t, w, root+"/link", root+"/link")
	write(t, root+"/v1/mcp.json", "one")
	await("one")
	write(t, root+"/v2/mcp.json", "two")
	must(t, os.Symlink("v2", root+"/next"))
	must(t, os.Rename(root+"/next", root+"/current"))
	await("two")
	write(t, root+"/v2/mcp.json", "three")
	await("three")
}

func TestAFolderIsWatchedWithWhatItHolds(t *testing.T) {
	source := filepath.Join(t.TempDir(), "src")
	file := filepath.Join(source, "deep", "er", "a.js")
	await := observe(t, newTestWatcher(t), source, file)
	for _, content := range []string{"one", "two"} {
		write(t, file, content)
		await(content)
	}
}

func TestOtherFilesAreOfNoConcern(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	write(t, root+"/src/node_modules/a.js", "")
	s := takeSurvey([]string{root + "/mcp.json", root + "/src"})
	for name, want := range map[string]bool{
		"mcp.json": true, "src/new.js": true, "other.json": false, "src/__pycache__": false, "src/node_modules/a.js": false,
	} {
		concerned, _ := s.concerns(filepath.Join(root, name))
		equal(t, []any{name, concerned}, []any{name, want})
	}
}

func TestStopWaitsForNoCallAndSparesOtherWatches(t *testing.T) {
	w, path := newTestWatcher(t), filepath.Join(t.TempDir(), "mcp.json")
	entered, release := make(chan bool, 100), make(chan bool)
	defer close(release)
	stop := w.Watch([]string{path}, func() {
		entered <- true
		<-release
	})
	await := observe(t, w, path, path)
	write(t, path, "one")
	<-entered
	await("one")
	stop()
	stop()
	write(t, path, "two")
	await("two")
}

func TestStoppingFreesTheSystemsWatches(t *testing.T) {
	w := newTestWatcher(t)
	stop := w.Watch([]string{t.TempDir()}, func() {})
	equal(t, len(w.system.WatchList()) > 0, true)
	stop()
	equal(t, len(w.system.WatchList()), 0)
}

func TestWatchingIsBoundedByFiles(t *testing.T) {
	defer func(limit int) { maxWatchedFiles = limit }(maxWatchedFiles)
	maxWatchedFiles = 10
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for folder, files := range map[string]int{"data": 20, "src": 3} {
		must(t, os.Mkdir(filepath.Join(root, folder), 0o755))
		for i := range files {
			write(t, filepath.Join(root, folder, fmt.Sprint(i)), "")
		}
	}
	folders := takeSurvey([]string{root}).folders
	equal(t, []bool{folders[root], folders[filepath.Join(root, "data")], folders[filepath.Join(root, "src")]},
		[]bool{true, false, true})
}
