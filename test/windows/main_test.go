//go:build windows

// Package windows tells the main end-to-end tests to the Windows build. `make windows`
// builds it and runs it under Wine, which is not Windows.
package windows

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	win "golang.org/x/sys/windows"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

// programs is a folder with the built binaries, since Wine has no Go.
var programs = filepath.Clean(os.Getenv("SIDECAR_TEST_PROGRAMS"))

func TestMain(m *testing.M) {
	harness.Binary, harness.FakeServer = filepath.Join(programs, "roo-mcp-sidecar.exe"), filepath.Join(programs,
		"fakeserver.exe")
	m.Run()
}

type (
	M      = harness.M
	Script = script.Script
)

var contains, lacks, equal = harness.Contains, harness.Lacks, harness.Equal

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T) *harness.World {
	t.Parallel()
	w := harness.NewWorld(t)
	t.Cleanup(func() { harness.Eventually(t, "the files to be free", func() bool { return removeAll(w.Dir) == nil }) })
	w.Env = []string{
		"USERPROFILE=" + w.Home,
		"APPDATA=" + filepath.Join(w.Home, "Roaming"),
		"LOCALAPPDATA=" + filepath.Join(w.Home, "Local"),
	}
	for _, name := range []string{"COMSPEC", "PATHEXT", "TEMP", "USERNAME"} {
		w.Env = append(w.Env, name+"="+os.Getenv(name))
	}
	return w
}

// removeAll stands in for os.RemoveAll, whose way of deleting Wine 8 lacks.
func removeAll(path string) error {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		_ = removeAll(filepath.Join(path, entry.Name()))
	}
	return os.Remove(path)
}

func connected(w *harness.World, params ...M) *harness.Sidecar {
	w.T.Helper()
	s := w.Start(params...)
	if server := s.Settled().Find("s"); server.State != "connected" {
		w.T.Fatalf("the server is %s: %s", server.State, server.Error)
	}
	return s
}

func run(w *harness.World, stdin string, args ...string) string {
	w.T.Helper()
	stdout, stderr, code := w.Run(stdin, args...)
	if code != 0 {
		w.T.Fatalf("%q ended with %d: %s%s", args, code, stdout, stderr)
	}
	return stdout
}

// A launch is what the fake server says it was started with.
type launch struct{ Env, Args []string }

func launchOf(t *testing.T, s *harness.Sidecar) (l launch) {
	t.Helper()
	must(t, json.Unmarshal([]byte(s.Expect("completed", "mcp--s--env", nil)), &l))
	return l
}

func (l launch) variable(name string) string {
	for _, pair := range l.Env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// follow returns a wait for a running process to end. The handle keeps its id from being used again.
func follow(t *testing.T, pid int) (awaitEnd func()) {
	t.Helper()
	process, err := win.OpenProcess(win.SYNCHRONIZE, false, uint32(pid))
	must(t, err)
	t.Cleanup(func() { _ = win.CloseHandle(process) })
	return func() {
		harness.Eventually(t, "a process to end", func() bool {
			event, _ := win.WaitForSingleObject(process, 0)
			return event == win.WAIT_OBJECT_0
		})
	}
}
