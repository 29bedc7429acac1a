package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"roo-mcp-sidecar/hub/internal/proc"
)

// tempFolder is short, because the path of a socket in it may have only 107 bytes.
const tempFolder = "/dev/shm"

func findEnforcer(searchPath string, writable []string) (string, error) {
	for _, dir := range filepath.SplitList(searchPath) {
		// One that the program could replace would sandbox it only once.
		if path := proc.OnPath(
			"bwrap",
			dir,
		); path != "" && !underAny(realPath(dir), writable) &&
			!underAny(realPath(path), writable) {
			return path, nil
		}
	}
	return "", errors.New(
		"bwrap is not on PATH: install bubblewrap, as with `apt install bubblewrap` or `dnf install bubblewrap`",
	)
}

func enforcerAdvice(failure error) string {
	if failure == nil ||
		!slices.ContainsFunc(
			[]string{"namespace", "uid map", "RTM_NEW", "mount proc"},
			func(sign string) bool { return strings.Contains(failure.Error(), sign) },
		) {
		return ""
	}
	return "Bubblewrap needs user namespaces. Most containers forbid them, and Ubuntu allows them only to a bwrap that has an AppArmor profile: install apparmor-profiles and enable bwrap-userns-restrict."
}

// enclose gives bwrap its options. The session and the process group stay ours, so
// that stopping works as for any server, and takes the whole PID namespace along.
func (c *session) enclose(outer *proc.Program) error {
	if err := c.protectTriggers(); err != nil {
		return err
	}
	alive, err := c.cleanUpAfterKill()
	if err != nil {
		return err
	}
	c.temp, c.ownSockets = tempFolder, canScopeSockets()
	filter, err := socketFilter(c.ownSockets)
	if err != nil {
		return err
	}
	c.atEnd(func() { filter.Close() })
	outer.Files = append(outer.Files, alive, filter)
	args := []string{"--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL",
		"--sync-fd", strconv.Itoa(1 + len(outer.Files)), "--seccomp", strconv.Itoa(2 + len(outer.Files))}
	if !c.anyHost {
		args = append(args, "--unshare-net")
	}
	mounts, masked := c.mounts()
	outer.Args = slices.Concat(args, mounts, []string{"--"})
	// A file that is mounted by itself would go stale once it is replaced.
	files := slices.DeleteFunc(
		slices.Concat(c.readable, c.writable),
		func(path string) bool { return isFolder(path) || !under(path, c.home) },
	)
	return c.guard(slices.Concat(c.readOnly, masked, files))
}

// mounts also returns the hidden paths that stay so only until they are replaced or created.
func (c *session) mounts() (args, masked []string) {
	var sealed []string
	add := func(words ...string) { args = append(args, words...) }
	empty := func(folder string) {
		add("--tmpfs", folder)
		sealed = append(sealed, "--remount-ro", folder)
	}
	add("--ro-bind", "/", "/")
	home, visible := c.mountHome()
	add(home...)
	if home != nil {
		sealed = append(sealed, "--remount-ro", c.home)
	}
	masked = slices.DeleteFunc(
		slices.Clone(c.hidden),
		func(path string) bool { return under(path, c.home) && !underAny(path, visible) },
	)
	for _, path := range sorted(slices.Concat(c.writable, c.pinned(slices.Concat(c.anchors, masked)))) {
		add("--bind", path, path)
	}
	add("--dev", "/dev", "--proc", "/proc")
	for _, path := range c.readOnly {
		add("--ro-bind", path, path)
	}
	for _, path := range masked {
		if isFolder(path) {
			empty(path)
		} else if exists(path) {
			add("--ro-bind", os.DevNull, path) // which cannot be opened, as devices are off there
		}
	}
	for _, path := range c.own {
		add("--bind", path, path)
	}
	if under(c.dir, c.state) || under(c.dir, c.home) && !underAny(c.dir, slices.Concat(visible, c.hidden)) {
		add("--dir", c.dir)
	}
	add("--tmpfs", tempFolder, "--ro-bind", c.self, c.self)
	return append(args, sealed...), masked
}
