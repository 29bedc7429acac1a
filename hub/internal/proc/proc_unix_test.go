//go:build unix

package proc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
)

// stubborn ignores stdin and TERM, and so does its child.
const stubborn = `trap '' TERM; sleep 60 & echo ready; wait`

// TestMain also plays a program that starts a server and is then killed.
func TestMain(m *testing.M) {
	if os.Getenv("PROC_TEST_OWNER") == "" {
		os.Exit(m.Run())
	}
	p, err := findAndStart(context.Background(), config.Launch{Command: "sh", Args: []string{"-c", stubborn}})
	if err != nil {
		panic(err)
	}
	_, _ = bufio.NewReader(p.Stdout).ReadString('\n')
	fmt.Println(p.Pid())
	<-p.Exited()
}

func start(t *testing.T, launch config.Launch) *Process {
	t.Helper()
	p, err := findAndStart(t.Context(), launch)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

func startShell(t *testing.T, script string) *Process {
	return start(t, config.Launch{Command: "sh", Args: []string{"-c", script}})
}

func firstLine(t *testing.T, r io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(r).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

func writeFile(t *testing.T, dir, name, content string, mode os.FileMode) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func TestStopEscalatesOnlyAsFarAsNeeded(t *testing.T) {
	for script, want := range map[string]string{
		`echo ready; cat`:             "exit code 0",
		`sleep 60 & echo ready; wait`: "signal TERM",
		stubborn:                      "signal KILL",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			p := startShell(t, script)
			firstLine(t, p.Stdout)
			var stops sync.WaitGroup
			stops.Go(p.Stop)
			stops.Go(p.Stop)
			stops.Wait()
			if got := p.ExitStatus(); got != want || p.Success() != (want == "exit code 0") || p.tree.alive() {
				t.Errorf("%s, success %v, tree alive %v", got, p.Success(), p.tree.alive())
			}
		})
	}
}

func TestCrashIsSeenWhileAGrandchildHoldsThePipes(t *testing.T) {
	p := startShell(t, `sleep 600 & echo last words >&2; exit 3`)
	<-p.Exited()
	stderr, err := io.ReadAll(p.Stderr) // ends only once the grandchild does
	if p.ExitStatus() != "exit code 3" || string(stderr) != "last words\n" || err != nil {
		t.Errorf("%s, %q, %v", p.ExitStatus(), stderr, err)
	}
}

func TestStopReleasesABlockedWriter(t *testing.T) {
	p := startShell(t, `head -c 1 >/dev/null; echo ready; sleep 60`)
	failed := make(chan error)
	go func() {
		_, err := p.Stdin.Write(make([]byte, 4<<20))
		failed <- err
	}()
	firstLine(t, p.Stdout)
	p.Stop()
	if <-failed == nil {
		t.Error("the write succeeded")
	}
}

func TestServersEndWhenTheirOwnerIsKilled(t *testing.T) {
	self, _ := os.Executable()
	owner := start(t, config.Launch{Command: self, Env: map[string]string{"PROC_TEST_OWNER": "1"}})
	var server tree
	if _, err := fmt.Sscan(firstLine(t, owner.Stdout), &server.group); err != nil || !server.alive() {
		t.Fatalf("no server: %v", err)
	}
	owner.tree.kill()
	eventually(t, "the server is gone", func() bool { return !server.alive() })
}

func TestWatchdogIsReplacedAndLeavesWithTheLastServer(t *testing.T) {
	watchdogPid := func() int {
		guard.mu.Lock()
		defer guard.mu.Unlock()
		if guard.shell == nil {
			return 0
		}
		return guard.shell.Process.Pid
	}
	p := startShell(t, "cat")
	first := watchdogPid()
	if first == 0 {
		t.Fatal("no watchdog")
	}
	_ = syscall.Kill(first, syscall.SIGKILL)
	eventually(t, "it is replaced", func() bool { return watchdogPid() != first })
	second := watchdogPid()
	p.Stop()
	eventually(t, "it has left", func() bool { return syscall.Kill(second, 0) != nil })
}

func TestLoginShellIsAskedOnce(t *testing.T) {
	home, bin := t.TempDir(), t.TempDir()
	writeFile(t, bin, "managed-node", "#!/bin/sh\necho ran\n", 0o755)
	writeFile(t, bin, "managed-npx", "#!/usr/bin/env managed-node\n", 0o755)
	t.Setenv("HOME", home)
	t.Setenv("SHELL", writeFile(t, home, "shell",
		"#!/bin/sh\necho asked >>asked; printf 'Welcome!'; PATH="+bin+":$PATH; exec /bin/sh -c \"$4\"\n", 0o755))
	loginShell = new(loginLookup)

	for _, command := range []string{"managed-npx", "managed-npx", writeFile(t, home, "script", "#!/usr/bin/env managed-node\n", 0o755)} {
		if got := firstLine(t, start(t, config.Launch{Command: command}).Stdout); got != "ran" {
			t.Errorf("%s printed %q", command, got)
		}
	}
	if asked, _ := os.ReadFile(filepath.Join(home, "asked")); string(asked) != "asked\n" {
		t.Errorf("the shell logged %q", asked)
	}
}

func TestARelativeFolderOnTheLoginPathSuppliesNoInterpreter(t *testing.T) {
	workspace, bin := t.TempDir(), t.TempDir()
	writeFile(t, workspace, "managed-node", "#!/bin/sh\necho planted\n", 0o755)
	writeFile(t, bin, "managed-node", "#!/bin/sh\necho ran\n", 0o755)
	writeFile(t, bin, "managed-npx", "#!/usr/bin/env managed-node\n", 0o755)
	shell := "#!/bin/sh\nPATH=.:" + bin + ":$PATH; exec /bin/sh -c \"$4\"\n"
	t.Setenv("SHELL", writeFile(t, bin, "shell", shell, 0o755))
	loginShell = new(loginLookup)
	if got := firstLine(t, start(t, config.Launch{Command: "managed-npx", Cwd: workspace}).Stdout); got != "ran" {
		t.Errorf("printed %q", got)
	}
}

func TestHungLoginShellIsGivenUp(t *testing.T) {
	shell := writeFile(t, t.TempDir(), "shell", "#!/bin/sh\nsleep 600\n", 0o755)
	if got := askShellForPath(shell, 50*time.Millisecond); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestInterpreterIsFoundBesideTheScript(t *testing.T) {
	bin := t.TempDir()
	writeFile(t, bin, "sibling-node", "#!/bin/sh\necho ran\n", 0o755)
	writeFile(t, bin, "npx", "#!/usr/bin/env sibling-node\n", 0o755)
	if got := firstLine(t, start(t, config.Launch{Command: "./npx", Cwd: bin}).Stdout); got != "ran" {
		t.Errorf("printed %q", got)
	}
}

func TestFailuresGiveAdvice(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SHELL", filepath.Join(dir, "no-shell"))
	loginShell = new(loginLookup)
	plain := writeFile(t, dir, "plain.js", "1", 0o644)
	writeFile(t, dir, "local", "#!/bin/sh\n", 0o755)
	t.Chdir(dir)
	for want, launch := range map[string]config.Launch{
		"install Node.js":           {Command: "npx", Env: map[string]string{"PATH": dir}},
		`each argument in "args"`:   {Command: "npx -y server"},
		`command "local" not found`: {Command: "local", Cwd: dir, Env: map[string]string{"PATH": ".:"}},
		"build the server first":    {Command: "./build/server", Cwd: dir},
		"chmod +x":                  {Command: plain},
		"is a folder":               {Command: dir},
		"does not exist":            {Command: "sh", Cwd: filepath.Join(dir, "missing")},
		"is a file":                 {Command: "sh", Cwd: plain},
		"Windows line ends":         {Command: writeFile(t, dir, "crlf", "#!/bin/sh\r\n", 0o755)},
		"not a program":             {Command: writeFile(t, dir, "bare", "print(1)\n", 0o755)},
	} {
		if _, err := findAndStart(t.Context(), launch); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q in it", launch, err, want)
		}
	}
}

func BenchmarkStartTen(b *testing.B) {
	for b.Loop() {
		var processes [10]*Process
		var starts sync.WaitGroup
		for i := range processes {
			starts.Go(func() { processes[i], _ = findAndStart(b.Context(), config.Launch{Command: "cat"}) })
		}
		starts.Wait()
		b.StopTimer()
		for _, p := range processes {
			p.Stop()
			closeAll(p.Stdout, p.Stderr)
		}
		b.StartTimer()
	}
}

func findAndStart(ctx context.Context, launch config.Launch) (*Process, error) {
	program, err := Find(ctx, launch)
	if err != nil {
		return nil, err
	}
	return program.Start()
}
