//go:build linux

package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestReadsAndWrites(t *testing.T) {
	w := sandboxWorld(t)
	for _, name := range []string{
		"home/.ssh/id", "home/.netrc", "home/.config/gh/hosts.yml", "home/notes", "dotfiles/aws/credentials",
		"workspace/app/.env", "state/secrets.json.old",
	} {
		w.Write(filepath.Join(w.Dir, name), "content")
	}
	must(t, os.Symlink(filepath.Join(w.Dir, "dotfiles/aws"), filepath.Join(w.Home, ".aws")))
	must(t, os.Symlink(w.Home, filepath.Join(w.Workspace, "link")))
	s := sandboxed(w, M{"write": []string{"."}, "denyRead": []string{"app/.env"}})

	expect(s, "content", "read", w.Dir, "home/notes")
	w.Write(filepath.Join(w.Home, "notes"), "saved by renaming")
	harness.Eventually(t, "the new notes", func() bool {
		return try(s, "read", M{"path": filepath.Join(w.Home, "notes")}) == "saved by renaming"
	})
	w.Write(filepath.Join(w.Home, ".netrc"), "replaced")
	w.Write(filepath.Join(w.Home, ".kube/config"), "created")
	expect(s, "ENOENT", "read", w.Dir, "home/.ssh/id", "home/.netrc", "home/.kube/config",
		"home/.config/gh/hosts.yml", "home/.aws/credentials", "dotfiles/aws/credentials", "workspace/link/.ssh/id",
		"state/secrets.json.old", fmt.Sprintf("../../../../proc/%d/environ", s.Cmd.Process.Pid))
	expect(s, "EACCES", "read", w.Workspace, "app/.env")
	expect(s, "EBUSY", "rename", w.Workspace, "app")

	expect(s, "written", "write", w.Workspace, "new.txt", "src/new.txt")
	equal(t, "the file outside", w.Read(filepath.Join(w.Workspace, "src/new.txt")), "written")
	expect(s, "EROFS", "write", w.Dir, "new.txt", "home/new.txt", "home/notes", "workspace/link/notes",
		"state/consent.json", "settings/mcp_settings.json")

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
	expect(s, "EROFS", "write", w.Dir, "home/.bashrc", "home/.ssh/authorized_keys", "state/consent.json",
		"settings/mcp_settings.json", "workspace/.roo/mcp.json")
	expect(s, "ENOENT", "read", w.Home, ".ssh/id")
	expect(s, "EBUSY", "rename", w.Dir, "home", "settings", "workspace")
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
	contains(t, s.Call("mcp--s--write_file", M{"path": filepath.Join(w.Home, "note.txt"), "content": "tea"}).Text,
		"EROFS", `"sandbox.write"`)
	equal(t, "echo", s.Expect("completed", "mcp--every--echo", M{"message": "hi"}), "Echo: hi")
}
