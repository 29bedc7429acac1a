//go:build linux

package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func git(t *testing.T, folder string, args ...string) string {
	t.Helper()
	options := []string{"-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com"}
	out, err := exec.Command("git", append(options, args...)...).Output()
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
	harness.Eventually(t, "git to see the user's file", func() bool {
		return git(t, w.Workspace, "status", "--porcelain") == "?? .npmrc\n"
	})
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

func TestNothingThatRunsCodeCanBeWritten(t *testing.T) {
	w := sandboxWorld(t)
	w.Write(filepath.Join(w.Workspace, "packages/a/.vscode/tasks.json"), "{}")
	first, second := sandboxed(w, writesWorkspace), connected(w)
	first.Close()
	triggers := []string{
		".roo/mcp.json", ".vscode/tasks.json", ".claude/settings.json", ".mcp.json", "opencode.json",
		".git/hooks/pre-commit", ".git/config", "packages/a/.vscode/tasks.json", ".zed/settings.json",
		".github/mcp.json", "kilo.json", ".kilocode/mcp.json",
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
	const commit = "git add packages && git -c user.name=a -c user.email=a@example.com commit -m saved"
	contains(t, try(s, "shell", M{"command": commit}), "saved")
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
