package soak

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

type resources struct{ processes, goroutines, descriptors int }

func count(t *testing.T) (r resources) {
	r.goroutines = runtime.NumGoroutine()
	open, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	r.descriptors = len(open)
	table, err := exec.Command("ps", "-A", "-ww", "-o", "ppid=", "-o", "args=").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		parent, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		if parent == strconv.Itoa(os.Getpid()) || strings.Contains(command, harness.FakeServer) {
			r.processes++
		}
	}
	return r
}

func awaitNoMoreThan(t *testing.T, when string, limit resources) {
	t.Helper()
	var left resources
	defer func() {
		if t.Failed() {
			t.Logf("left %+v, want at most %+v", left, limit)
			_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
		}
	}()
	harness.Eventually(t, "all to be released "+when, func() bool {
		left = count(t)
		return left.processes <= limit.processes && left.goroutines <= limit.goroutines &&
			left.descriptors <= limit.descriptors
	})
}
