//go:build linux || darwin

package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/proc"
)

// A layout is a policy in real paths, with no link in them. A later list overrides
// an earlier one.
type layout struct {
	readable []string // unless it is nil, nothing else in the home folder is visible
	writable []string
	readOnly []string
	hidden   []string // need not exist
	own      []string

	anchors   []string // read-only paths whose folders must stay in place
	forbidden []string // must not come to exist, and can have no placeholder

	home, state, dir, self string
	scratch                string // a folder in the state folder, for this run
	anyHost, someHosts     bool
}

func newLayout(policy Policy, program proc.Program) (*layout, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	home := policy.Home
	if !filepath.IsAbs(home) {
		account, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("set HOME, so that the credentials there can be hidden: %w", err)
		}
		home = account.HomeDir
	}
	l := &layout{
		home: realPath(home), state: realPath(policy.StateDir), dir: realPath(cmp.Or(program.Dir, "/")),
		self: realPath(self), anyHost: policy.Network.Any, someHosts: len(policy.Network.Hosts) > 0,
	}
	l.hidden = []string{l.state}
	for _, path := range policy.DenyRead {
		l.hidden = append(l.hidden, realPath(path))
	}
	for _, name := range credentials {
		if name != ".npmrc" || !policy.NpmConfig {
			l.hidden = append(l.hidden, realPath(filepath.Join(home, name)))
		}
	}
	l.hidden = outermost(l.hidden)
	if policy.Read != nil {
		l.readable = neededToRun(program, l.home)
		for _, path := range policy.Read {
			l.readable = append(l.readable, linkAndTarget(path)...)
		}
		l.readable = outermost(l.readable)
	}
	for _, path := range policy.Write {
		if err := l.allowWrites(path); err != nil {
			return nil, err
		}
	}
	l.readOnly = []string{l.self, realPath(policy.GlobalConfig)}
	for _, name := range startupFiles {
		l.readOnly = append(l.readOnly, realPath(filepath.Join(home, name)))
	}
	// One that "write" names itself, such as ~/.config/app, is meant.
	l.readOnly = slices.DeleteFunc(l.readOnly, func(path string) bool {
		return !exists(path) || !underAny(filepath.Dir(path), l.writable)
	})
	l.anchors = slices.Clone(l.readOnly)
	return l, l.makeOwn(policy)
}

func (l *layout) allowWrites(path string) error {
	real := realPath(path)
	if underAny(real, l.hidden) || isTrigger(real) {
		return fmt.Errorf(`%s is never writable in a sandbox: set "sandbox.write" to other paths`, path)
	}
	if !exists(real) && strings.Contains(strings.TrimPrefix(filepath.Base(real), "."), ".") {
		return fmt.Errorf(`%s in "sandbox.write" does not exist: create it, or name its folder`, path)
	}
	if !exists(real) {
		if err := os.MkdirAll(real, 0o700); err != nil {
			return fmt.Errorf(`a folder in "sandbox.write" cannot be made: %w`, err)
		}
	}
	l.writable = append(l.writable, real)
	return nil
}

func (l *layout) makeOwn(policy Policy) (err error) {
	for _, path := range policy.Own {
		inState, err := filepath.Rel(policy.StateDir, path)
		if err != nil || !filepath.IsLocal(inState) {
			return fmt.Errorf("%s is not in the state folder", path)
		}
		// An earlier sandboxed program may have left a link to where it wants to write.
		path = filepath.Join(l.state, inState)
		if realPath(path) != path {
			return fmt.Errorf("its own folder %s leads through a link: remove the link", path)
		}
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
		l.own = append(l.own, path)
	}
	l.scratch, err = os.MkdirTemp(filepath.Dir(l.own[0]), "tmp")
	return err
}

// isTrigger reports whether path is, or is in, what makes other programs run code.
func isTrigger(path string) bool {
	names := strings.Split(path, string(filepath.Separator))
	for i, name := range names {
		_, isFile := config.TriggerFiles[name]
		inGit := name == ".git" && (i+1 == len(names) || slices.Contains(gitTriggers, names[i+1]))
		// Agents keep checkouts in their folders, which are projects like any other.
		checkout := i+2 < len(names) && names[i+1] == "worktrees"
		if isFile || inGit || slices.Contains(config.TriggerFolders, name) && !checkout {
			return true
		}
	}
	return false
}

// pinned lists the writable folders that hold any of paths. Were one renamed, the
// path would be free for the program's own content, or no longer name its secret.
func (l *layout) pinned(paths []string) (folders []string) {
	for _, path := range paths {
		for dir := filepath.Dir(path); dir != "/" && underAny(dir, l.writable); dir = filepath.Dir(dir) {
			if exists(dir) {
				folders = append(folders, dir)
			}
		}
	}
	return folders
}
