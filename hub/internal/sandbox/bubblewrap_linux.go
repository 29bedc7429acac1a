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

// maxHomeEntries bounds the time that rebuilding the home folder takes.
const maxHomeEntries = 300

func findEnforcer(searchPath string, writable []string) (string, error) {
	for _, dir := range filepath.SplitList(searchPath) {
		// One that the program could replace would sandbox it only once.
		if path := proc.OnPath("bwrap", dir); path != "" && !underAny(realPath(dir), writable) && !underAny(realPath(path), writable) {
			return path, nil
		}
	}
	return "", errors.New("bwrap is not on PATH: install bubblewrap, as with `apt install bubblewrap` or `dnf install bubblewrap`")
}

func enforcerAdvice(failure error) string {
	if failure == nil || !slices.ContainsFunc([]string{"namespace", "uid map", "RTM_NEW", "mount proc"}, func(sign string) bool { return strings.Contains(failure.Error(), sign) }) {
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
	filter, err := socketFilter()
	if err != nil {
		return err
	}
	c.atEnd(func() { filter.Close() })
	outer.Files = append(outer.Files, filter)
	args := []string{"--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--seccomp", strconv.Itoa(2 + len(outer.Files))}
	if !c.anyHost {
		args = append(args, "--unshare-net")
	}
	mounts, masked := c.mounts()
	outer.Args = slices.Concat(args, mounts, []string{"--"})
	return c.guard(slices.Concat(c.readOnly, masked))
}

// mounts also returns the hidden paths that stay so only until they are replaced or created.
func (w *layout) mounts() (args, masked []string) {
	var sealed []string
	add := func(words ...string) { args = append(args, words...) }
	empty := func(folder string) {
		add("--tmpfs", folder)
		sealed = append(sealed, "--remount-ro", folder)
	}
	add("--ro-bind", "/", "/")
	masked = w.hidden
	// Programs keep replacing their files in the home folder, and a mount falls
	// off a file that is replaced. So that folder is built anew without them.
	if entries, err := os.ReadDir(w.home); err == nil && len(entries) <= maxHomeEntries && w.home != "/" && !underAny(w.home, slices.Concat(w.writable, w.hidden)) {
		empty(w.home)
		var shown []string
		for _, entry := range entries {
			path := filepath.Join(w.home, entry.Name())
			if target, err := os.Readlink(path); err == nil {
				add("--symlink", target, path)
			} else if !slices.Contains(w.hidden, path) {
				add("--ro-bind-try", path, path)
				shown = append(shown, path)
			}
		}
		masked = slices.DeleteFunc(slices.Clone(masked), func(path string) bool { return under(path, w.home) && !underAny(path, shown) })
	}
	for _, path := range sorted(slices.Concat(w.writable, w.pinned(slices.Concat(w.anchors, masked)))) {
		add("--bind", path, path)
	}
	add("--dev", "/dev", "--proc", "/proc")
	for _, path := range w.readOnly {
		add("--ro-bind", path, path)
	}
	for _, path := range masked {
		if isFolder(path) {
			empty(path)
		} else if exists(path) {
			add("--ro-bind", os.DevNull, path) // which cannot be opened, as devices are off there
		}
	}
	for _, path := range w.own {
		add("--bind", path, path)
	}
	if under(w.dir, w.state) {
		add("--dir", w.dir)
	}
	add("--tmpfs", w.temp, "--ro-bind", w.self, w.self)
	return append(args, sealed...), masked
}
