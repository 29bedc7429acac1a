//go:build unix

package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
)

// watchdogScript reads lists of process groups and, when its input ends, stops
// those in the last list. The kernel ends that input however we die, and closes
// the servers' stdin with it, so the stages are those of Process.Stop.
const watchdogScript = `trap '' HUP INT TERM
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for signal in TERM KILL; do
	sleep 1
	left=
	for group in $groups; do kill -s $signal -- "-$group" && left="$left $group"; done
	groups=$left
	[ -n "$groups" ] || exit 0
done`

var guard = watchdog{groups: map[int]bool{}}

// watchdog keeps one shell running for as long as there is a group to guard.
type watchdog struct {
	mu       sync.Mutex
	groups   map[int]bool
	starting int
	shell    *exec.Cmd
	input    io.WriteCloser
}

// start starts cmd and guards its group. The shell is started first, so that
// the child is unguarded only for the time of one write.
func (w *watchdog) start(cmd *exec.Cmd) error {
	w.update(func() { w.starting++ })
	err := cmd.Start()
	w.update(func() {
		w.starting--
		if err == nil {
			w.groups[cmd.Process.Pid] = true
		}
	})
	return err
}

func (w *watchdog) forget(group int) {
	w.update(func() { delete(w.groups, group) })
}

// update applies change and brings the shell into line with it.
func (w *watchdog) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	needed := len(w.groups) > 0 || w.starting > 0
	if needed && w.shell == nil {
		w.startShell()
	}
	if w.shell == nil {
		return // a system without /bin/sh still runs servers, unguarded
	}
	var line strings.Builder
	for group := range w.groups {
		fmt.Fprintf(&line, "%d ", group)
	}
	_, _ = fmt.Fprintln(w.input, line.String()) // a dead shell is replaced by its waiter
	if !needed {
		_ = w.input.Close()
		w.shell = nil
	}
}

func (w *watchdog) startShell() {
	shell := exec.Command("/bin/sh", "-c", watchdogScript, "mcp-watchdog")
	shell.Dir = "/"
	shell.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	// Its own session spares it whatever is sent to our whole group.
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return
	}
	w.shell, w.input = shell, input
	go func() {
		// Only a shell that was killed is replaced: one that fails would fail again.
		exit, failed := errors.AsType[*exec.ExitError](shell.Wait())
		if failed && fatalSignal(exit.ProcessState) == "KILL" {
			w.update(func() {
				if w.shell == shell {
					w.shell = nil
				}
			})
		}
	}()
}
