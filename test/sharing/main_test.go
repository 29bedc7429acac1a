// Package sharing tells end-to-end tests of several callers with one set of servers,
// through the real binary and its daemon process.
package sharing

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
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

var (
	shared   = M{"shared": true, "alwaysAllow": []string{"*"}, "timeout": 3600}
	contains = harness.Contains
	lacks    = harness.Lacks
	equal    = harness.Equal
)

// newWorld has one shared server, named "fake", and leaves no daemon behind.
func newWorld(t *testing.T, s Script, fields ...M) *harness.World {
	t.Parallel()
	w := harness.NewWorld(t)
	w.Global(M{"fake": w.Fake("fake", s, append([]M{shared}, fields...)...)})
	t.Cleanup(func() {
		w.Run("", "stop")
		harness.Eventually(t, "the end of the daemon", func() bool { return len(daemons(w)) == 0 })
	})
	return w
}

func connected(w *harness.World, params ...M) *harness.Sidecar {
	s := w.Start(params...)
	s.AwaitState("fake", "connected")
	return s
}

type running struct {
	Name         string
	Pid, Clients int
}

func status(w *harness.World) []running {
	var report struct{ Servers []running }
	stdout, stderr, _ := w.Run("", "status", "--json")
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || report.Servers == nil {
		w.T.Fatalf("status printed %q, %q", stdout, stderr)
	}
	return report.Servers
}

// daemons returns the daemon processes of this world's state folder.
func daemons(w *harness.World) (pids []int) {
	table, _ := exec.Command("ps", "-A", "-ww", "-o", "pid=", "-o", "args=").Output()
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, " daemon --state-dir "+w.State) {
			pid, _ := strconv.Atoi(strings.Fields(line)[0])
			pids = append(pids, pid)
		}
	}
	return pids
}

func awaitGone(t *testing.T, events ...script.Event) {
	t.Helper()
	for _, event := range events {
		harness.Eventually(t, fmt.Sprint("the end of process ", event.Pid), func() bool {
			return !harness.Alive(event.Pid)
		})
	}
}

func call(w *harness.World, tool string) string {
	w.T.Helper()
	stdout, stderr, code := w.Run("", "call", "mcp--fake--"+tool)
	if code != 0 {
		w.T.Fatalf("call ended with %d: %s%s", code, stdout, stderr)
	}
	return stdout
}
