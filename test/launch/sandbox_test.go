//go:build linux

package launch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

// needSandbox skips only without bubblewrap. One that does not work fails the test.
func needSandbox(t *testing.T) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		t.Skip("bubblewrap is not installed: see .ci/run")
	}
}

func sandboxWorld(t *testing.T) *harness.World {
	needSandbox(t)
	t.Parallel()
	return harness.NewWorld(t)
}

func prober(sandbox any) M {
	return M{
		"command": "node",
		"args":    []string{filepath.Join(harness.Root(), "test", "launch", "prober.cjs")},
		"sandbox": sandbox,
	}
}

func sandboxed(w *harness.World, sandbox any) *harness.Sidecar {
	w.T.Helper()
	w.Global(M{"s": prober(sandbox)})
	return connected(w)
}

func try(s *harness.Sidecar, tool string, args M) string {
	s.T.Helper()
	return s.Expect("completed", "mcp--s--"+tool, args)
}

// expect has the server try something on paths in a folder.
func expect(s *harness.Sidecar, want, tool, folder string, names ...string) {
	s.T.Helper()
	for _, name := range names {
		equal(s.T, tool+" "+name, try(s, tool, M{"path": filepath.Join(folder, name)}), want)
	}
}

func entries(folder string) (names []string) {
	list, _ := os.ReadDir(folder)
	for _, entry := range list {
		names = append(names, entry.Name())
	}
	return names
}

var writesWorkspace = M{"write": []string{"."}}

func awaitStarts(s *harness.Sidecar, n int) {
	s.T.Helper()
	harness.Eventually(s.T, fmt.Sprint("start ", n), func() bool {
		return strings.Count(logOf(s), "Connected to") >= n
	})
	s.AwaitState("s", "connected")
}
