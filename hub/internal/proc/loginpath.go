package proc

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	loginShellLimit = 10 * time.Second
	pathMarker      = "roo-mcp-sidecar-path"
)

var loginShell = new(loginLookup)

// loginLookup runs the user's shell at most once, however many servers ask.
type loginLookup struct {
	once sync.Once
	done chan struct{}
	path string
}

// loginPath returns the PATH of the user's login shell, or "" if it has none to give.
func loginPath(ctx context.Context) (string, error) {
	if onWindows {
		return "", nil
	}
	l := loginShell
	l.once.Do(func() {
		l.done = make(chan struct{})
		go func() {
			defer close(l.done)
			l.path = askShellForPath(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), loginShellLimit)
		}()
	})
	select {
	case <-l.done:
		return l.path, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// askShellForPath makes the shell interactive, since version managers are set
// up in .bashrc or .zshrc, and uses printenv, since fish joins $PATH with spaces.
func askShellForPath(shell string, limit time.Duration) string {
	cmd, err := command(
		Program{Path: shell, Args: []string{"-i", "-l", "-c", "echo " + pathMarker + "; printenv PATH"}},
	)
	if err != nil {
		return ""
	}
	cmd.Dir, _ = os.UserHomeDir() // never a workspace, whose files a shell hook might load
	cmd.Env = append(os.Environ(), parentMarker+"=1")
	p, err := spawn(cmd, nil)
	if err != nil {
		return ""
	}
	defer func() {
		closeAll(p.Stdout, p.Stderr)
		go p.Stop()
	}()
	_ = p.Stdin.Close()
	go func() { _, _ = io.Copy(io.Discard, p.Stderr) }()
	giveUp := time.AfterFunc(limit, func() { _ = p.Stdout.Close() })
	defer giveUp.Stop()

	for lines := bufio.NewScanner(p.Stdout); lines.Scan(); {
		if strings.HasSuffix(lines.Text(), pathMarker) && lines.Scan() {
			return lines.Text()
		}
	}
	return ""
}
