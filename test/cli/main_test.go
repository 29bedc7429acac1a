// Package cli runs the real binary's commands as a person or a script would.
package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type (
	M      = harness.M
	Script = script.Script
)

// The exit codes.
const (
	done = iota
	failed
	usage
	denied
	invalid
	interrupted = 130
)

const echo = "mcp--fake--echo"

var (
	contains = harness.Contains
	lacks    = harness.Lacks
	equal    = harness.Equal
)

type world struct{ *harness.World }

func newWorld(t *testing.T) world {
	t.Parallel()
	return world{harness.NewWorld(t)}
}

// withFake has one global server, named "fake".
func withFake(t *testing.T, s Script, fields ...M) world {
	w := newWorld(t)
	w.Global(M{"fake": w.Fake("fake", s, fields...)})
	return w
}

type output struct{ stdout, stderr string }

// typing runs a command that must exit with code.
func (w world) typing(stdin string, code int, args ...string) output {
	w.T.Helper()
	stdout, stderr, got := w.Run(stdin, args...)
	if got != code {
		w.T.Errorf("`%s` exited with %d, want %d:\n%s%s", strings.Join(args, " "), got, code, stdout, stderr)
	}
	return output{stdout, stderr}
}

func (w world) run(code int, args ...string) output {
	w.T.Helper()
	return w.typing("", code, args...)
}

func (w world) calls() int { return len(w.Events("fake", "tools/call")) }

func decode[T any](t *testing.T, out output) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(out.stdout), &value); err != nil {
		t.Fatalf("stdout is not JSON: %v: %.500s", err, out.stdout)
	}
	return value
}

// words makes a table's rows independent of its column widths.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }
