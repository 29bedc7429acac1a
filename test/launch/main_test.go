//go:build linux

// Package launch tells how local servers are started: from npx's folders, with real
// npm and a registry on loopback, and in the sandbox, with real bubblewrap.
package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type M = harness.M

var contains, lacks, equal = harness.Contains, harness.Lacks, harness.Equal

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func realServer(t *testing.T, name string) string {
	path := filepath.Join(harness.Root(), "node_modules", "@modelcontextprotocol", "server-"+name, "dist", "index.js")
	if !exists(path) {
		t.Skipf("server-%s is not installed: run `npm ci` or `make test`", name)
	}
	return path
}

// connected starts a window, and waits for its server "s".
func connected(w *harness.World) *harness.Sidecar {
	w.T.Helper()
	s := w.Start()
	if server := s.Settled().Find("s"); server.State != "connected" {
		w.T.Fatalf("the server is %s: %s\n%s", server.State, server.Error, logOf(s))
	}
	return s
}

func logOf(s *harness.Sidecar) string {
	var log struct{ Entries []struct{ Message string } }
	s.Must("servers/log", M{"serverName": "s"}, &log)
	var text strings.Builder
	for _, entry := range log.Entries {
		text.WriteString(entry.Message + "\n")
	}
	return text.String()
}

// descendants returns the command lines of the processes below one, by their ids.
func descendants(pid int) map[int]string {
	out, _ := exec.Command("ps", "-ww", "-o", "pid=,args=", "--ppid", strconv.Itoa(pid)).Output()
	found := map[int]string{}
	for line := range strings.Lines(string(out)) {
		id, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		child, _ := strconv.Atoi(id)
		found[child] = command
		for below, command := range descendants(child) {
			found[below] = command
		}
	}
	return found
}

func TestSilentExitNamesWithheldVariables(t *testing.T) {
	w := harness.NewWorld(t)
	w.Env = []string{"SSH_AUTH_SOCK=/no/agent", "ACME_TOKEN=hush-hush", "GIVEN=1", "OLDPWD=/"}
	needsAgent := M{
		"command": "sh",
		"args":    []string{"-c", `[ -n "$SSH_AUTH_SOCK" ] && exec "$0" {}`, harness.FakeServer},
		"env":     M{"GIVEN": "1"},
	}
	w.Global(M{
		"silent":  needsAgent,
		"names":   w.Fake("x", script.Script{Stderr: "ACME_TOKEN is not set\n", ExitAtStart: 1}),
		"explain": w.Fake("x", script.Script{Stderr: "port in use\n", ExitAtStart: 1}),
	})
	s := w.Start()
	list := s.Settled()
	contains(t, list.Find("silent").Error, "did not get SSH_AUTH_SOCK, ACME_TOKEN",
		`"env": {"SSH_AUTH_SOCK": "${env:SSH_AUTH_SOCK}"}`)
	lacks(t, list.Find("silent").Error, "hush-hush", "GIVEN", "OLDPWD")
	contains(t, list.Find("names").Error, "did not get ACME_TOKEN.")
	lacks(t, list.Find("explain").Error, "did not get")

	needsAgent["env"] = M{"SSH_AUTH_SOCK": "${env:SSH_AUTH_SOCK}"}
	w.Global(M{"silent": needsAgent})
	s.AwaitState("silent", "connected")
}
