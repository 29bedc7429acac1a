package proc

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	dirs []string
}

// loginPath returns the folders on the PATH of the user's login shell, if it has any to give.
func loginPath(ctx context.Context) ([]string, error) {
	if onWindows {
		return nil, nil
	}
	l := loginShell
	l.once.Do(func() {
		l.done = make(chan struct{})
		go func() {
			defer close(l.done)
			path := askShellForPath(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), loginShellLimit)
			// A relative folder would let a workspace supply a server's interpreter.
			l.dirs = slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) })
		}()
	})
	select {
	case <-l.done:
		return l.dirs, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// WithLoginPath returns a copy whose PATH ends with the login shell's other folders.
// It is for a launcher that runs programs which we cannot look at beforehand.
func (p Program) WithLoginPath(ctx context.Context) (Program, error) {
	login, err := loginPath(ctx)
	p.Env = maps.Clone(p.Env)
	for _, dir := range login {
		if dirs := filepath.SplitList(p.Env["PATH"]); !slices.Contains(dirs, dir) {
			p.Env["PATH"] = strings.Join(append(dirs, dir), ":")
		}
	}
	return p, err
}

// askShellForPath makes the shell interactive, since version managers are set
// up in .bashrc or .zshrc, and uses printenv, since fish joins $PATH with spaces.
func askShellForPath(shell string, limit time.Duration) string {
	home, _ := os.UserHomeDir() // never a workspace, whose files a shell hook might load
	args := []string{"-i", "-l", "-c", "echo " + pathMarker + "; printenv PATH"}
	p, err := Program{Path: shell, Args: args, Env: childEnvironment(os.Environ(), nil, false), Dir: home}.Start()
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
