//go:build unix

package proc

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// tree is a process group.
type tree struct{ group int }

func command(p Program) (*exec.Cmd, error) {
	cmd := exec.Command(p.Path, p.Args...)
	cmd.ExtraFiles = p.Files
	return cmd, nil
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	// A session rather than just a group: a server must not read from our terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := guard.start(cmd); err != nil {
		return nil, err
	}
	return &tree{group: cmd.Process.Pid}, nil
}

func (t *tree) terminate() { _ = syscall.Kill(-t.group, syscall.SIGTERM) }
func (t *tree) kill()      { _ = syscall.Kill(-t.group, syscall.SIGKILL) }
func (t *tree) release()   { guard.forget(t.group) }

func (t *tree) alive() bool {
	if syscall.Kill(-t.group, 0) != nil {
		return false
	}
	return runtime.GOOS != "linux" || !onlyZombies(t.group)
}

// onlyZombies matters in containers whose first process reaps no orphans:
// there the dead stay in their group for ever.
func onlyZombies(group int) bool {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	id, found := strconv.Itoa(group), false
	for _, path := range paths {
		stat, _ := os.ReadFile(path)
		// After the name come the state, parent and group; the 18th field counts threads.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 18 || fields[2] != id {
			continue
		}
		if fields[0] != "Z" || fields[17] != "1" {
			return false
		}
		found = true
	}
	return found
}

func fatalSignal(state *os.ProcessState) string {
	status, ok := state.Sys().(syscall.WaitStatus)
	if !ok || !status.Signaled() {
		return ""
	}
	if name := unix.SignalName(status.Signal()); name != "" {
		return strings.TrimPrefix(name, "SIG")
	}
	return strconv.Itoa(int(status.Signal()))
}
