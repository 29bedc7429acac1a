// Package proc starts server processes and ends them with everything they
// started, even if this program is killed first.
//
// It knows nothing of MCP or of config files: it takes a command line and
// gives back three pipes.
package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// How long each stage of stopping may take.
const (
	stdinGrace = time.Second
	termGrace  = 1500 * time.Millisecond
	killGrace  = 500 * time.Millisecond
	drainGrace = time.Second
)

// A Program is a command that has been found, with all that it needs to start.
type Program struct {
	Path string // absolute
	Args []string
	Env  map[string]string // all of it
	Dir  string

	Files []*os.File `json:"-"` // its descriptors from 3 on; not on Windows
	Ended func()     `json:"-"` // if it starts, called once its tree is gone and before Stop returns
}

// Process is a running child, in a process group or job of its own. When the
// child exits, whatever it left behind is ended too.
type Process struct {
	Stdin io.WriteCloser
	// Stdout and Stderr can be read to their end after the child has exited.
	// They are closed a moment after Stop, if the caller has not done so.
	Stdout, Stderr io.ReadCloser

	cmd     *exec.Cmd
	tree    *tree
	ended   func()
	exited  chan struct{}
	endOnce sync.Once
}

// Start runs the program.
func (p Program) Start() (*Process, error) {
	cmd, err := command(p)
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Env = p.Dir, p.Environ()
	// exec.Cmd's own pipes would tie the child's exit to their end, and a grandchild may hold them open.
	childIn, stdin, errIn := os.Pipe()
	stdout, childOut, errOut := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childOut, childErr)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, childErr

	child := &Process{cmd: cmd, ended: p.Ended, exited: make(chan struct{})}
	child.Stdin, child.Stdout, child.Stderr = stdin, stdout, stderr
	err = errors.Join(errIn, errOut, errErr)
	if err == nil {
		child.tree, err = startTree(cmd)
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, explainStart(p.Path, err)
	}
	go child.wait()
	return child, nil
}

func (p *Process) wait() {
	_ = p.cmd.Wait() // the outcome is in ProcessState
	close(p.exited)
	// Not left to Stop: by then the id of an empty group may be someone else's.
	p.endOnce.Do(p.endTree)
}

func closeAll(files ...io.Closer) {
	for _, f := range files {
		_ = f.Close()
	}
}

// Pid returns the child's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Exited is closed when the child itself is gone, whoever still holds its pipes.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitStatus says how the child ended, as "exit code 3" or "signal KILL".
func (p *Process) ExitStatus() string {
	state := p.state()
	if state == nil {
		return "still running"
	}
	if name := fatalSignal(state); name != "" {
		return "signal " + name
	}
	return fmt.Sprintf("exit code %d", state.ExitCode())
}

// Success reports whether the child has exited with code 0.
func (p *Process) Success() bool {
	state := p.state()
	return state != nil && state.Success()
}

func (p *Process) state() *os.ProcessState {
	select {
	case <-p.exited:
		return p.cmd.ProcessState
	default:
		return nil
	}
}

// Stop closes stdin, then asks the whole tree to terminate, then kills it. It
// returns as soon as the tree is gone, and within 3.5 seconds. It may be called
// repeatedly and concurrently.
func (p *Process) Stop() {
	p.endOnce.Do(p.endTree)
	// A process that left the group could keep readers blocked for ever.
	time.AfterFunc(drainGrace, func() { closeAll(p.Stdout, p.Stderr) })
}

// Kill is Stop with no grace.
func (p *Process) Kill() {
	if p.state() == nil {
		p.tree.kill()
	}
	p.Stop()
}

func (p *Process) endTree() {
	if p.ended != nil {
		defer p.ended()
	}
	defer p.tree.release()
	_ = p.Stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(stdinGrace):
	}
	if p.goneWithin(0) {
		return
	}
	p.tree.terminate()
	if p.goneWithin(termGrace) {
		return
	}
	p.tree.kill()
	p.goneWithin(killGrace)
}

// goneWithin polls, since only a parent can wait for a process to end.
func (p *Process) goneWithin(limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; p.state() == nil || p.tree.alive(); pause = min(2*pause, 50*time.Millisecond) {
		if !time.Now().Before(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
