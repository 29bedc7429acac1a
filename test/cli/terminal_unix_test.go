//go:build unix

package cli

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"roo-mcp-sidecar/test/harness"
)

const ctrlC = "\x03"

// A terminal runs one command on a pseudo-terminal.
type terminal struct {
	t        testing.TB
	cmd      *exec.Cmd
	keyboard *os.File
	closed   chan struct{}

	mu     sync.Mutex
	screen strings.Builder
}

func (w world) onTerminal(args ...string) *terminal {
	term := &terminal{t: w.T, cmd: w.Command(append(args, w.Flags()...)...), closed: make(chan struct{})}
	var err error
	if term.keyboard, err = pty.Start(term.cmd); err != nil {
		w.T.Fatal(err)
	}
	w.T.Cleanup(func() { term.keyboard.Close() })
	go func() {
		defer close(term.closed)
		_, _ = io.Copy(term, term.keyboard)
	}()
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.Write(p)
}

func (term *terminal) shown() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String()
}

// finish types keys at the prompt, and returns the screen after the exit.
func (term *terminal) finish(prompt, keys string, code int) string {
	term.t.Helper()
	harness.Eventually(term.t, prompt, func() bool { return strings.Contains(term.shown(), prompt) })
	_, _ = term.keyboard.WriteString(keys)
	<-term.closed
	_ = term.cmd.Wait()
	equal(term.t, "exit code", term.cmd.ProcessState.ExitCode(), code)
	return term.shown()
}

func TestCallOnATerminal(t *testing.T) {
	w := withFake(t, Script{})
	result := harness.JSON(M{"result": M{"content": []M{{"type": "text", "text": "safe\rforged\x1b[2J"}}}})
	screen := w.onTerminal("call", "mcp--fake--raw", result).finish("Allow?", "y\r", done)
	contains(t, screen, `safe\u000dforged\u001b[2J`)
	contains(t, screen, "\x1b[1mCall tool")
	lacks(t, screen, "\x1b[2J")
	w.Env = []string{"NO_COLOR=1"}
	lacks(t, w.onTerminal("servers").finish("connected", "", done), "\x1b")
	contains(t, w.onTerminal("call", "fake__big", "bytes=99999", "-y").finish("", "", done), "--whole")
	contains(t, w.onTerminal("call", "fake__progress", "count=2", "everyMs=10", "-y").finish("", "", done), "1 working")

	w.onTerminal("call", echo).finish("Allow?", ctrlC, interrupted)
	equal(t, "calls", w.calls(), 3)
}

func TestCtrlCStopsTheCallAndTheServer(t *testing.T) {
	w := withFake(t, Script{})
	term := w.onTerminal("call", "-y", "mcp--fake--hang")
	call := w.AwaitEvents("fake", "tools/call", 1)[0]
	contains(t, term.finish("", ctrlC, interrupted), "cancelled")
	equal(t, "the server runs", harness.Alive(call.Pid), false)
}

func TestCtrlCAtAnImportsLastPromptAddsNothing(t *testing.T) {
	w := newWorld(t)
	term := w.onTerminal("import", w.source(M{"one": M{"command": "one", "autoApprove": []string{"wipe"}}}))
	_, _ = term.keyboard.WriteString("y\r")
	term.finish("Copy the always-allow", ctrlC, interrupted)
	equal(t, "a config was written", exists(w.GlobalConfig), false)
}
