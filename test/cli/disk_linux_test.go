package cli

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const diskBytes = 1 << 20

// smallDisk runs the test again in a process that has a disk of its own. It returns that
// disk's folder there, and "" in the first process.
func smallDisk(t *testing.T) string {
	const variable = "TEST_SMALL_DISK"
	if disk := os.Getenv(variable); disk != "" {
		return disk
	}
	t.Parallel()
	disk := t.TempDir()
	cmd := exec.Command("bwrap", "--dev-bind", "/", "/", "--size", strconv.Itoa(diskBytes), "--tmpfs", disk,
		"--setenv", variable, disk, os.Args[0], "-test.run=^"+t.Name()+"$")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return ""
}

// leaveFree fills a disk but for some pages.
func leaveFree(t *testing.T, disk string, pages int) {
	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, diskBytes), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill up: %v", err)
	}
	info, err := os.Stat(ballast)
	if err = cmp.Or(err, os.Truncate(ballast, max(0, info.Size()-int64(pages*os.Getpagesize())))); err != nil {
		t.Fatal(err)
	}
}

// Each run has one more page than the last, so it fails one write later.
func TestAFullDiskAtAnyStepOfSetupLosesNothing(t *testing.T) {
	disk := smallDisk(t)
	if disk == "" {
		return
	}
	base := newWorld(t)
	base.Home, base.State = filepath.Join(disk, "home"), filepath.Join(disk, "state")
	base.GlobalConfig = filepath.Join(base.State, "mcp_settings.json")
	w := addAgents(base)
	// The copy of the program is larger than the disk, which is the first failure.
	before := w.files()
	contains(t, w.setup(failed, "--yes").stderr, "no space left")
	programs := filepath.Join(w.State, "bin")
	equal(t, "the link's error", errors.Join(os.Remove(programs), os.Symlink(t.TempDir(), programs)), nil)

	untilItFits := func(args ...string) (failures int) {
		for ; ; failures++ {
			leaveFree(t, disk, failures)
			stdout, stderr, code := w.Run("", append([]string{"setup", "claude-code", "codex", "--yes"}, args...)...)
			for _, config := range []string{w.Read(w.claude), w.Read(w.codex)} {
				if !strings.Contains(config, "notes") {
					contains(t, config, "gateway")
					contains(t, w.Read(w.GlobalConfig), `"notes"`, `"db"`)
				}
			}
			if code == done {
				return failures
			}
			if !strings.Contains(stdout+stderr, "no space left") || failures > 50 {
				t.Fatalf("run %d: %s%s", failures, stdout, stderr)
			}
		}
	}
	equal(t, "setup met a full disk", untilItFits() > 2, true)
	leaveFree(t, disk, diskBytes)
	w.expectMoved()
	equal(t, "undo met a full disk", untilItFits("--undo") > 0, true)
	equal(t, "files", w.files(), before)
}
