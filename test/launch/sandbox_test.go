//go:build linux

package launch

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"roo-mcp-sidecar/test/fakeserver/script"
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

func TestReadsAndWrites(t *testing.T) {
	w := sandboxWorld(t)
	for _, name := range []string{"home/.ssh/id", "home/.netrc", "home/.config/gh/hosts.yml", "home/notes", "dotfiles/aws/credentials", "workspace/app/.env", "state/secrets.json.old"} {
		w.Write(filepath.Join(w.Dir, name), "content")
	}
	must(t, os.Symlink(filepath.Join(w.Dir, "dotfiles/aws"), filepath.Join(w.Home, ".aws")))
	must(t, os.Symlink(w.Home, filepath.Join(w.Workspace, "link")))
	s := sandboxed(w, M{"write": []string{"."}, "denyRead": []string{"app/.env"}})

	expect(s, "content", "read", w.Dir, "home/notes")
	w.Write(filepath.Join(w.Home, "notes"), "saved by renaming")
	harness.Eventually(
		t,
		"the new notes",
		func() bool { return try(s, "read", M{"path": filepath.Join(w.Home, "notes")}) == "saved by renaming" },
	)
	w.Write(filepath.Join(w.Home, ".netrc"), "replaced")
	w.Write(filepath.Join(w.Home, ".kube/config"), "created")
	expect(
		s,
		"ENOENT",
		"read",
		w.Dir,
		"home/.ssh/id",
		"home/.netrc",
		"home/.kube/config",
		"home/.config/gh/hosts.yml",
		"home/.aws/credentials",
		"dotfiles/aws/credentials",
		"workspace/link/.ssh/id",
		"state/secrets.json.old",
		fmt.Sprintf("../../../../proc/%d/environ", s.Cmd.Process.Pid),
	)
	expect(s, "EACCES", "read", w.Workspace, "app/.env")
	expect(s, "EBUSY", "rename", w.Workspace, "app")

	expect(s, "written", "write", w.Workspace, "new.txt", "src/new.txt")
	equal(t, "the file outside", w.Read(filepath.Join(w.Workspace, "src/new.txt")), "written")
	expect(
		s,
		"EROFS",
		"write",
		w.Dir,
		"new.txt",
		"home/new.txt",
		"home/notes",
		"workspace/link/notes",
		"state/consent.json",
		"settings/mcp_settings.json",
	)

	temp, data := try(s, "variable", M{"name": "TMPDIR"}), try(s, "variable", M{"name": "XDG_DATA_HOME"})
	expect(s, "written", "write", temp, "scratch")
	expect(s, "written", "write", data, "saved")
	s.Close()
	equal(t, "the temporary file stays", exists(filepath.Join(temp, "scratch")), false)

	s = sandboxed(w, M{"write": []string{"out"}})
	expect(s, "written", "read", data, "saved")
	expect(s, "written", "write", w.Workspace, "out/new.txt")
	expect(s, "EROFS", "write", w.Workspace, "new.txt")
	equal(t, "what is in its folder", entries(filepath.Join(w.Workspace, "out")), []string{"new.txt"})
	s.Close()

	w.Global(M{})
	w.Project(M{"s": prober(true)})
	s = w.Start()
	s.AwaitState("s", "connected")
	expect(s, "ENOENT", "read", data, "saved")
}

func TestWideWritesKeepTheFixedLimits(t *testing.T) {
	w := sandboxWorld(t)
	for _, name := range []string{".ssh/id", ".bashrc"} {
		w.Write(filepath.Join(w.Home, name), "content")
	}
	s := sandboxed(w, M{"write": []string{w.Dir}})
	expect(s, "written", "write", w.Home, "new.txt")
	expect(
		s,
		"EROFS",
		"write",
		w.Dir,
		"home/.bashrc",
		"home/.ssh/authorized_keys",
		"state/consent.json",
		"settings/mcp_settings.json",
		"workspace/.roo/mcp.json",
	)
	expect(s, "ENOENT", "read", w.Home, ".ssh/id")
	expect(s, "EBUSY", "rename", w.Dir, "home", "settings", "workspace")
}

var writesWorkspace = M{"write": []string{"."}}

func git(t *testing.T, folder string, args ...string) string {
	t.Helper()
	out, err := exec.Command("git", append([]string{"-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...).
		Output()
	must(t, err)
	return string(out)
}

func TestTheDefaultPutsNothingInAProject(t *testing.T) {
	w := sandboxWorld(t)
	git(t, w.Workspace, "init")
	before := w.Read(filepath.Join(w.Workspace, ".git/info/exclude"))
	expect(sandboxed(w, true), "EROFS", "write", w.Workspace, "new.txt", ".mcp.json")
	equal(t, "the project", entries(w.Workspace), []string{".git"})
	equal(t, "git's list", w.Read(filepath.Join(w.Workspace, ".git/info/exclude")), before)
}

func TestPlaceholdersHideNothingReachNoCommitAndOutliveNoKill(t *testing.T) {
	w := sandboxWorld(t)
	git(t, w.Workspace, "init")
	git(t, w.Workspace, "commit", "--allow-empty", "-m", "First")
	s := sandboxed(w, writesWorkspace)
	must(t, os.WriteFile(filepath.Join(w.Workspace, ".npmrc"), []byte("save-exact=true"), 0o644))
	harness.Eventually(
		t,
		"git to see the user's file",
		func() bool { return git(t, w.Workspace, "status", "--porcelain") == "?? .npmrc\n" },
	)
	must(t, s.Cmd.Process.Kill())
	harness.Eventually(t, "the placeholders to go", func() bool {
		return len(entries(w.Workspace)) == 2 &&
			!strings.Contains(w.Read(filepath.Join(w.Workspace, ".git/info/exclude")), "mcp")
	})

	git(t, w.Workspace, "worktree", "add", "../second")
	w.Workspace = filepath.Join(w.Dir, "second")
	expect(connected(w), "EBUSY", "rename", w.Workspace, ".mcp.json")
	git(t, w.Workspace, "add", "-A")
	equal(t, "what is staged in a worktree", git(t, w.Workspace, "status", "--porcelain"), "")
}

func TestReadHidesTheRestOfHome(t *testing.T) {
	w := sandboxWorld(t)
	w.Workspace = filepath.Join(w.Home, "project")
	for _, name := range []string{"project/a", "other/a", "notes", "allowed/a", "allowed/.env", ".ssh/id", "out/a"} {
		w.Write(filepath.Join(w.Home, name), "content")
	}
	server := filepath.Join(w.Home, "tools/node_modules/prober/index.cjs")
	w.Write(server, w.Read(filepath.Join(harness.Root(), "test", "launch", "prober.cjs")))
	limits := M{
		"read":     []string{"~/allowed", "~/.ssh"},
		"write":    []string{"~/out"},
		"denyRead": []string{"~/allowed/.env"},
	}
	w.Global(M{"s": M{"command": "node", "args": []string{server}, "sandbox": limits}})
	s := connected(w)
	expect(s, "content", "read", w.Home, "allowed/a", "out/a")
	expect(s, "ENOENT", "read", w.Home, "project/a", "other/a", "notes", ".ssh/id")
	expect(s, "EACCES", "read", w.Home, "allowed/.env")
	expect(s, "EROFS", "write", w.Home, "allowed/a", "new.txt")
}

func TestNothingThatRunsCodeCanBeWritten(t *testing.T) {
	w := sandboxWorld(t)
	w.Write(filepath.Join(w.Workspace, "packages/a/.vscode/tasks.json"), "{}")
	first, second := sandboxed(w, writesWorkspace), connected(w)
	first.Close()
	triggers := []string{
		".roo/mcp.json",
		".vscode/tasks.json",
		".claude/settings.json",
		".mcp.json",
		"opencode.json",
		".git/hooks/pre-commit",
		".git/config",
		"packages/a/.vscode/tasks.json",
		".zed/settings.json",
		".github/mcp.json",
		"kilo.json",
		".kilocode/mcp.json",
	}
	expect(second, "EROFS", "write", w.Workspace, triggers...)
	expect(second, "EBUSY", "rename", w.Workspace, ".roo", ".mcp.json", ".git")
	w.Write(filepath.Join(w.Workspace, ".vscode/settings.json"), "the user's")
	second.Close()
	equal(t, "what is left", entries(w.Workspace), []string{".vscode", "packages"})

	must(t, exec.Command("git", "init", "-q", w.Workspace).Run())
	s := connected(w)
	expect(s, "EROFS", "write", w.Workspace, triggers...)
	expect(s, "EBUSY", "rename", w.Workspace, ".git", ".git/hooks")
	contains(
		t,
		try(
			s,
			"shell",
			M{"command": "git add packages && git -c user.name=a -c user.email=a@example.com commit -m saved"},
		),
		"saved",
	)
	untracked, err := exec.Command("git", "-C", w.Workspace, "status", "--porcelain").Output()
	must(t, err)
	equal(t, "what git would add", string(untracked), "?? .vscode/\n")

	// git replaces its config, which takes the mount away.
	must(t, exec.Command("git", "-C", w.Workspace, "config", "user.name", "b").Run())
	awaitStarts(s, 2)
	contains(t, logOf(s), ".git/config was replaced")
	expect(s, "EROFS", "write", w.Workspace, ".git/config")

	s.Call("mcp--s--write", M{"path": filepath.Join(w.Workspace, ".git/commondir")}) // which has no placeholder
	awaitStarts(s, 3)
	equal(t, "commondir stays", exists(filepath.Join(w.Workspace, ".git/commondir")), false)
	s.Close()
	lacks(t, w.Read(filepath.Join(w.Workspace, ".git/info/exclude")), "mcp")
}

func awaitStarts(s *harness.Sidecar, n int) {
	s.T.Helper()
	harness.Eventually(
		s.T,
		fmt.Sprint("start ", n),
		func() bool { return strings.Count(logOf(s), "Connected to") >= n },
	)
	s.AwaitState("s", "connected")
}

func TestNetwork(t *testing.T) {
	w := sandboxWorld(t)
	site := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "hello ", r.Host) }),
	)
	t.Cleanup(site.Close)
	port := site.Listener.Addr().(*net.TCPAddr).Port
	byName, byNumber := fmt.Sprint("localhost:", port), fmt.Sprint("127.0.0.1:", port)
	var sockets []string
	for _, path := range []string{filepath.Join(w.Workspace, "s"), "@" + w.Dir} {
		listener, err := net.Listen("unix", path)
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		sockets = append(sockets, strings.Replace(path, "@", "\x00", 1))
	}
	start := func(network any, direct string) *harness.Sidecar {
		s := sandboxed(w, M{"network": network})
		equal(t, "a direct connection", try(s, "connect", M{"host": "127.0.0.1", "port": port}), direct)
		for _, path := range sockets {
			contains(t, "EPERM EACCES ECONNREFUSED", try(s, "connect", M{"path": path}))
		}
		if abi, _, _ := syscall.Syscall(
			unix.SYS_LANDLOCK_CREATE_RULESET,
			0,
			0,
			unix.LANDLOCK_CREATE_RULESET_VERSION,
		); int(
			abi,
		) >= 9 {
			equal(t, "its own socket", try(s, "listen", M{}), "connected")
		}
		return s
	}
	start(true, "connected").Close()

	s := start(false, "ECONNREFUSED")
	contains(t, try(s, "get", M{"url": "http://" + byName}), "refused")
	contains(t, logOf(s), `refused a connection to "localhost"`, "sandbox.network")
	s.Close()

	s = start([]string{"LocalHost"}, "ECONNREFUSED")
	equal(t, "a listed host", try(s, "get", M{"url": "http://" + byName}), "hello "+byName)
	contains(t, try(s, "tunnel", M{"address": byName}), "hello")
	equal(t, "Node's own clients", try(s, "fetch", M{"url": "http://" + byName}), "hello "+byName+", hello "+byName)
	equal(t, "fetch from another", try(s, "fetch", M{"url": "http://" + byNumber}), "fetch failed")
	equal(t, "a tunnel to another", try(s, "tunnel", M{"address": byNumber}), "403")
	s.Close()

	// The site now plays the user's own proxy, so no name is looked up.
	w.Env = []string{"HTTP_PROXY=" + site.URL, "HTTPS_PROXY=" + site.URL}
	s = start([]string{"*.site.test"}, "ECONNREFUSED")
	equal(t, "through the user's proxy", try(s, "get", M{"url": "http://a.site.test/"}), "hello a.site.test")
	for _, host := range []string{"site.test", "asite.test", "a.site.test.other.test"} {
		contains(t, try(s, "get", M{"url": "http://" + host}), "refused")
	}
}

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
	contains(
		t,
		failure(true),
		"failed its self-test",
		"state folder can be read",
		"can be written",
		"network can be reached",
	)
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
	harness.Eventually(
		t,
		"the placeholders to go",
		func() bool { return len(entries(w.Workspace)) == 0 && !exists(sockets[0]) },
	)
}

func TestRealServersSandboxed(t *testing.T) {
	w := sandboxWorld(t)
	w.Global(M{
		"s":     M{"command": "node", "args": []string{realServer(t, "filesystem"), w.Dir}, "sandbox": writesWorkspace},
		"every": M{"command": "node", "args": []string{realServer(t, "everything")}, "sandbox": true},
	})
	s := connected(w)
	note := filepath.Join(w.Workspace, "note.txt")
	s.Expect("completed", "mcp--s--write_file", M{"path": note, "content": "tea"})
	s.Expect("completed", "mcp--s--edit_file", M{"path": note, "edits": []M{{"oldText": "tea", "newText": "milk"}}})
	equal(t, "the note", w.Read(note), "milk")
	contains(
		t,
		s.Call("mcp--s--write_file", M{"path": filepath.Join(w.Home, "note.txt"), "content": "tea"}).Text,
		"EROFS",
		`"sandbox.write"`,
	)
	equal(t, "echo", s.Expect("completed", "mcp--every--echo", M{"message": "hi"}), "Echo: hi")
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
