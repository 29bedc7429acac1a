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
	atEnd cleanups

	temp        string // the program's TMPDIR
	ownSockets  bool   // Landlock lets it open Unix sockets of its own
	mirrorsHome bool
	projects    []*os.File // the locked folders that have placeholders

	proxy    net.Listener // nil until the inside hands one over, where it has its own network
	breached chan string  // says why the policy is no longer enforced
}

// cleanups are run in reverse order, like deferred calls.
type cleanups []func()

func (list *cleanups) add(cleanup func()) { *list = append(*list, cleanup) }

func (list *cleanups) run() {
	for _, cleanup := range slices.Backward(*list) {
		cleanup()
	}
}

// Available reports whether this system has a sandbox.
func Available(searchPath string) bool {
	_, err := findEnforcer(searchPath, nil)
	return err == nil
}

// Start returns once the sandbox has been tested from inside. Later warnings go to log,
// and so does each host that the sandbox refuses, under [LevelRefused].
func Start(ctx context.Context, policy Policy, program proc.Program, log Log) (*proc.Process, error) {
	layout, err := newLayout(policy, program)
	if err != nil {
		return nil, fmt.Errorf("the sandbox cannot be set up: %w", err)
	}
	s := &session{layout: layout, breached: make(chan string, 1)}
	s.atEnd.add(func() { _ = os.RemoveAll(s.scratch) })
	end := sync.OnceFunc(s.atEnd.run)
	process, err := s.start(ctx, policy, program, end)
	if err != nil {
		end()
		return nil, fmt.Errorf("the sandbox cannot be set up: %w", err)
	}
	if s.proxy != nil {
		p := &proxy{hosts: policy.Network.Hosts, upstream: program.Proxy, log: log}
		go p.serve(s.proxy, process.Exited())
	}
	go func() {
		select {
		case why := <-s.breached:
			log("warning", "The sandbox stopped the server, since "+why+".")
			process.Kill()
		case <-process.Exited():
		}
	}()
	return process, nil
}

func (s *session) start(ctx context.Context, policy Policy, program proc.Program, end func()) (*proc.Process, error) {
	enforcer, err := findEnforcer(policy.SearchPath, s.writable)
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
	inside := []string{s.self, insideFlag, strconv.Itoa(2 + len(outer.Files))}
	if err := s.enclose(&outer); err != nil {
		return nil, err
	}
	outer.Args = append(outer.Args, inside...)

	todo := instructions{Program: program, Listen: !s.anyHost && s.proxy == nil, OwnSockets: s.ownSockets}
	todo.Program.Env = maps.Clone(program.Env)
	todo.Program.Env["TMPDIR"] = s.temp
	if s.proxy != nil {
		todo.Proxy = s.proxy.Addr().String()
	}
	var afterTest cleanups
	defer afterTest.run()
	if todo.Probe, err = s.newProbe(&afterTest); err != nil {
		return nil, err
	}

	process, err := outer.Start()
	if err != nil {
		return nil, err
	}
	theirs.Close()
	defer context.AfterFunc(ctx, func() { control.Close() })()
	if err := s.instruct(control, todo); err != nil {
		_, failure := process.Finish(ctx, nil)
		return nil, fmt.Errorf("%s %w%s", enforcer, cmp.Or(failure, err), enforcerAdvice(failure))
	}
	return process, nil
}

// instruct waits for the one byte that says that the self-test passed.
func (s *session) instruct(control *net.UnixConn, todo instructions) error {
	if err := json.NewEncoder(control).Encode(todo); err != nil {
		return err
	}
	attached := make([]byte, syscall.CmsgSpace(4))
	n, size, _, _, err := control.ReadMsgUnix(make([]byte, 1), attached)
	if err != nil || n == 0 {
		return errors.New("ended without an answer")
	}
	if !todo.Listen {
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
	s.proxy, err = net.FileListener(file)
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
