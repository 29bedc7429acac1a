//go:build linux

package launch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestNothingRunsWithoutASandbox(t *testing.T) {
	w := sandboxWorld(t)
	bin := filepath.Join(w.Dir, "bin")
	w.Env = []string{"PATH=" + bin}
	failure := func(sandbox any) string {
		w.Global(M{"s": w.Fake("s", script.Script{}, M{"sandbox": sandbox})})
		s := w.Start()
		defer s.Close()
		return s.Settled().Find("s").Error
	}
	contains(t, failure(true), "sandbox", "install bubblewrap")
	contains(t, failure(M{"write": []string{".vscode"}}), "never writable")

	w.Write(filepath.Join(bin, "bwrap"), "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"\n")
	must(t, os.Chmod(filepath.Join(bin, "bwrap"), 0o755))
	contains(t, failure(true), "failed its self-test", "state folder can be read", "can be written",
		"network can be reached")
	equal(t, "starts", len(w.Events("s", "start")), 0)

	w.Env = nil
	w.Global(M{"s": M{"command": "sh", "args": []string{"-c", "echo >~/cache"}, "sandbox": true}})
	contains(t, w.Start().Settled().Find("s").Error, "ran in a sandbox", "sandbox.write", "Read-only")
}

func TestSandboxedTreesRestartAndEnd(t *testing.T) {
	w := sandboxWorld(t)
	entry := prober(true)
	entry["watchPaths"] = []string{w.Workspace}
	w.Global(M{"s": entry})
	s := connected(w)
	awaitEnd := func(end func()) {
		try(s, "daemon", M{})
		tree := descendants(s.Cmd.Process.Pid)
		contains(t, fmt.Sprint(tree), "sleep 600")
		end()
		for pid, command := range tree {
			if !strings.Contains(command, "mcp-watchdog") {
				harness.Eventually(t, "the end of "+command, func() bool { return !harness.Alive(pid) })
			}
		}
	}
	awaitEnd(func() { must(t, os.WriteFile(filepath.Join(w.Workspace, "source.js"), nil, 0o644)) })
	awaitStarts(s, 2)
	awaitEnd(func() {
		equal(t, "starts", strings.Count(logOf(s), "Connected to"), 2)
		must(t, s.Cmd.Process.Kill())
	})
}

func TestSharedServerIsSandboxed(t *testing.T) {
	w := sandboxWorld(t)
	entry := prober(M{"network": true})
	entry["shared"], entry["linger"] = true, 0
	w.Global(M{"s": entry})
	first, second := connected(w), connected(w)
	temp := try(first, "variable", M{"name": "TMPDIR"})
	expect(first, "written", "write", temp, "common")
	expect(second, "written", "read", temp, "common")
	expect(second, "EROFS", "write", w.Home, "new.txt")

	var sockets []string
	must(t, filepath.WalkDir(w.State, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type() == fs.ModeSocket {
			sockets = append(sockets, path)
			contains(t, "EPERM ENOENT", try(second, "connect", M{"path": path}))
		}
		return nil
	}))
	equal(t, "the daemon's sockets", len(sockets), 1)
	first.Close()
	second.Close()
	harness.Eventually(t, "the placeholders to go", func() bool {
		return len(entries(w.Workspace)) == 0 && !exists(sockets[0])
	})
}

// The state folder is hidden, yet the first program inside is the binary.
func TestBinaryInTheStateFolderSandboxes(t *testing.T) {
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared=", shared), func(t *testing.T) {
			w := sandboxWorld(t)
			w.State = filepath.Join(w.Home, ".config", "roo-mcp-sidecar")
			entry := prober(true)
			entry["shared"], entry["linger"] = shared, 0
			w.Global(M{"s": entry})
			_, stderr, code := w.Run("", "connect", "codex", "--yes")
			equal(t, stderr, code, 0)
			w.Binary = filepath.Join(w.State, "bin", "roo-mcp-sidecar")
			s := connected(w)
			expect(s, "EROFS", "write", w.State, "bin/roo-mcp-sidecar", "bin/new")
			expect(s, "ENOENT", "read", w.State, "bin/version")
			status, _, _ := w.Run("", "status", "--json")
			equal(t, "in the daemon", strings.Contains(status, `"s"`), shared)
			s.Close()
			harness.Eventually(t, "the placeholders to go", func() bool { return len(entries(w.Workspace)) == 0 })
		})
	}
}
