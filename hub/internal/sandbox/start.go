//go:build linux || darwin

package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"roo-mcp-sidecar/hub/internal/proc"
)

// A session is one run of a sandboxed program, with all that must be undone after it.
type session struct {
	*layout
	undo []func()

	temp        string // the program's TMPDIR
	ownSockets  bool   // Landlock lets it open Unix sockets of its own
	mirrorsHome bool
	projects    []*os.File // the locked folders that have placeholders

	proxy    net.Listener // nil until the inside hands one over, where it has its own network
	breached chan string  // says why the policy is no longer enforced
}

func (c *session) atEnd(undo func()) { c.undo = append(c.undo, undo) }

// Available reports whether this system has a sandbox.
func Available(searchPath string) bool {
	_, err := findEnforcer(searchPath, nil)
	return err == nil
}

// Start returns once the sandbox has been tested from inside. Later warnings go to log,
// and so does each host that the sandbox refuses, under [LevelRefused].
func Start(
	ctx context.Context,
	policy Policy,
	program proc.Program,
	log func(level, line string),
) (*proc.Process, error) {
	w, err := newLayout(policy, program)
	if err != nil {
		return nil, fmt.Errorf("the sandbox cannot be set up: %w", err)
	}
	c := &session{layout: w, breached: make(chan string, 1)}
	c.atEnd(func() { _ = os.RemoveAll(w.scratch) })
	end := sync.OnceFunc(func() {
		for _, undo := range slices.Backward(c.undo) {
			undo()
		}
	})
	process, err := c.start(ctx, policy, program, end)
	if err != nil {
		end()
		return nil, fmt.Errorf("the sandbox cannot be set up: %w", err)
	}
	if c.proxy != nil {
		go serveProxy(c.proxy, policy.Network.Hosts, program.Proxy, log, process.Exited())
	}
	go func() {
		select {
		case why := <-c.breached:
			log("warning", "The sandbox stopped the server, since "+why+".")
			process.Kill()
		case <-process.Exited():
		}
	}()
	return process, nil
}

func (c *session) start(ctx context.Context, policy Policy, program proc.Program, end func()) (*proc.Process, error) {
	enforcer, err := findEnforcer(policy.SearchPath, c.writable)
	if err != nil {
		return nil, err
	}
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer control.Close()
	defer theirs.Close()
	// The program's variables go by the socket: LD_PRELOAD must not reach what sets the sandbox up.
	outer := proc.Program{Path: enforcer, Dir: "/", Env: map[string]string{"GOMAXPROCS": "1"}, Ended: end}
	outer.Files = append(slices.Clone(program.Files), theirs)
	inside := []string{c.self, insideFlag, strconv.Itoa(2 + len(outer.Files))}
	if err := c.enclose(&outer); err != nil {
		return nil, err
	}
	outer.Args = append(outer.Args, inside...)

	o := instructions{Program: program, Listen: !c.anyHost && c.proxy == nil, OwnSockets: c.ownSockets}
	o.Program.Env = maps.Clone(program.Env)
	o.Program.Env["TMPDIR"] = c.temp
	if c.proxy != nil {
		o.Proxy = c.proxy.Addr().String()
	}
	var removeProbe func()
	if o.Probe, removeProbe, err = c.newProbe(); err != nil {
		return nil, err
	}
	defer removeProbe()

	process, err := outer.Start()
	if err != nil {
		return nil, err
	}
	theirs.Close()
	defer context.AfterFunc(ctx, func() { control.Close() })()
	if err := c.instruct(control, o); err != nil {
		_, failure := process.Finish(ctx, nil)
		return nil, fmt.Errorf("%s %w%s", enforcer, cmp.Or(failure, err), enforcerAdvice(failure))
	}
	return process, nil
}

// instruct waits for the one byte that says that the self-test passed.
func (c *session) instruct(control *net.UnixConn, o instructions) error {
	if err := json.NewEncoder(control).Encode(o); err != nil {
		return err
	}
	attached := make([]byte, syscall.CmsgSpace(4))
	n, size, _, _, err := control.ReadMsgUnix(make([]byte, 1), attached)
	if err != nil || n == 0 {
		return errors.New("ended without an answer")
	}
	if !o.Listen {
		return nil
	}
	messages, err := syscall.ParseSocketControlMessage(attached[:size])
	if err != nil || len(messages) != 1 {
		return errors.New("handed over no socket for the proxy")
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fds[0]), "proxy")
	defer file.Close()
	c.proxy, err = net.FileListener(file)
	return err
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot make them close-on-exec in one step
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}
