// Package harness runs end-to-end tests against the real binary: it builds it,
// gives it a private home, and plays the host. It imports none of the product,
// so a test sees only what a user's program would.
package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"roo-mcp-sidecar/test/fakeserver/script"
)

// hangTimeout only ends a test that would hang. No test measures speed with it.
const hangTimeout = 90 * time.Second

// M is a JSON object.
type M = map[string]any

// Root is the top of the repository.
func Root() string { return root }

// root is found before a test can change the folder that it runs in.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// World is one user's machine: a home, a state folder and a workspace.
type World struct {
	T                                     testing.TB
	Dir, Home, State, Workspace           string
	GlobalConfig, ProjectConfig, journals string
	// Env is added to the environment of what is started from now on.
	Env []string
	// Binary, if set, is started in place of the built one.
	Binary string
}

// NewWorld makes the folders, and no config file.
func NewWorld(t testing.TB) *World {
	dir := t.TempDir()
	w := &World{
		T: t, Dir: dir, Home: filepath.Join(dir, "home"), State: filepath.Join(dir, "state"),
		Workspace: filepath.Join(dir, "workspace"), journals: filepath.Join(dir, "journals"),
	}
	w.GlobalConfig = filepath.Join(dir, "settings", "mcp_settings.json")
	w.ProjectConfig = filepath.Join(w.Workspace, ".roo", "mcp.json")
	for _, folder := range []string{w.Home, w.Workspace, w.journals} {
		w.must(os.Mkdir(folder, 0o755))
	}
	return w
}

func (w *World) must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Write replaces a file by rename, as editors do.
func (w *World) Write(path, content string) {
	w.T.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	w.must(os.WriteFile(path+".new", []byte(content), 0o644))
	w.must(os.Rename(path+".new", path))
}

// Read returns a file's content.
func (w *World) Read(path string) string {
	w.T.Helper()
	content, err := os.ReadFile(path)
	w.must(err)
	return string(content)
}

// Global writes the global config. Its servers are in alphabetical order.
func (w *World) Global(servers M) { w.Write(w.GlobalConfig, JSON(M{"mcpServers": servers})) }

// Project writes the workspace's config.
func (w *World) Project(servers M) { w.Write(w.ProjectConfig, JSON(M{"mcpServers": servers})) }

// Fake returns an entry for a fake server, with any further fields. What it
// sees can be read with Events under the given journal name.
func (w *World) Fake(journal string, s script.Script, fields ...M) M {
	s.Journal = filepath.Join(w.journals, journal)
	entry := M{"command": FakeServer, "args": []string{JSON(s)}}
	for _, more := range fields {
		for key, value := range more {
			entry[key] = value
		}
	}
	return entry
}

// AllowAll is the fields of an entry whose tools never ask.
var AllowAll = M{"alwaysAllow": []string{"*"}}

// Events returns what a fake server has seen of one method.
func (w *World) Events(journal, method string) (events []script.Event) {
	content, _ := os.ReadFile(filepath.Join(w.journals, journal))
	for line := range bytes.Lines(content) {
		var event script.Event
		if json.Unmarshal(line, &event) == nil && event.Method == method {
			events = append(events, event)
		}
	}
	return events
}

// AwaitEvents waits until a fake server has seen a method n times.
func (w *World) AwaitEvents(journal, method string, n int) []script.Event {
	w.T.Helper()
	Eventually(w.T, fmt.Sprintf("%s to see %s %d times", journal, method, n), func() bool {
		return len(w.Events(journal, method)) >= n
	})
	return w.Events(journal, method)
}

// Command prepares the binary with this world's environment, and nothing else
// of the machine's but PATH.
func (w *World) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(w.Binary, Binary), args...)
	cmd.Dir = w.Dir
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.Home, "SHELL=/bin/sh",
		"ROO_MCP_KEYCHAIN=off", "GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}, w.Env...)
	return cmd
}

// Flags point a command at this world's files.
func (w *World) Flags() []string {
	return []string{"--config", w.GlobalConfig, "--state-dir", w.State, "--workspace", w.Workspace}
}

// Run runs one command to its end.
func (w *World) Run(stdin string, args ...string) (stdout, stderr string, exitCode int) {
	w.T.Helper()
	var out, errOut bytes.Buffer
	cmd := w.Command(append(args, w.Flags()...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.T.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// Eventually waits for something that sends no event, such as a process's end.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hangTimeout); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Signal sends a signal by its name, since Windows has no syscall.SIGSTOP to compile.
func Signal(pid int, name string) error {
	return exec.Command("kill", "-s", name, fmt.Sprint(pid)).Run()
}

// Alive reports whether a process is running. A zombie is not.
func Alive(pid int) bool {
	out, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(pid)).Output()
	state := strings.TrimSpace(string(out))
	return state != "" && state[0] != 'Z'
}

// JSON encodes a value that a test made.
func JSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Contains fails the test unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.3000s", part, text)
		}
	}
}

// Lacks fails the test if text holds any part.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			at := strings.Index(text, part)
			t.Errorf("want no %q in:\n%.3000s", part, text[max(0, at-1000):])
		}
	}
}

// Equal fails the test unless both encode to the same JSON.
func Equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if JSON(got) != JSON(want) {
		t.Errorf("%s = %.3000s, want %.3000s", what, JSON(got), JSON(want))
	}
}
