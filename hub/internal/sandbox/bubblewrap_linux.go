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
		path := proc.InFolders("bwrap", dir)
		// One that the program could replace would sandbox it only once.
		if path != "" && !underAny(realPath(dir), writable) && !underAny(realPath(path), writable) {
			return path, nil
		}
	}
	return "", errors.New("bwrap is not on PATH: " +
		"install bubblewrap, as with `apt install bubblewrap` or `dnf install bubblewrap`")
}

func enforcerAdvice(failure error) string {
	for _, sign := range []string{"namespace", "uid map", "RTM_NEW", "mount proc"} {
		if failure != nil && strings.Contains(failure.Error(), sign) {
			return "Bubblewrap needs user namespaces. Most containers forbid them, and Ubuntu allows them only to a " +
				"bwrap that has an AppArmor profile: install apparmor-profiles and enable bwrap-userns-restrict."
		}
	}
	return ""
}

// enclose gives bwrap its options. The session and the process group stay ours, so
// that stopping works as for any server, and takes the whole PID namespace along.
func (s *session) enclose(outer *proc.Program) error {
	if err := s.protectTriggers(); err != nil {
		return err
	}
	alive, err := s.cleanUpAfterKill()
	if err != nil {
		return err
	}
	s.temp, s.ownSockets = tempFolder, canScopeSockets()
	filter, err := socketFilter(s.ownSockets)
	if err != nil {
		return err
	}
	s.atEnd.add(func() { filter.Close() })
	outer.Files = append(outer.Files, alive, filter)
	args := []string{"--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL",
		"--sync-fd", strconv.Itoa(1 + len(outer.Files)), "--seccomp", strconv.Itoa(2 + len(outer.Files))}
	if !s.anyHost {
		args = append(args, "--unshare-net")
	}
	mounts, masked := s.mounts()
	outer.Args = slices.Concat(args, mounts, []string{"--"})
	// A file that is mounted by itself would go stale once it is replaced.
	files := slices.DeleteFunc(slices.Concat(s.readable, s.writable), func(path string) bool {
		return isFolder(path) || !under(path, s.home)
	})
	return s.startGuard(slices.Concat(s.readOnly, masked, files))
}

// mounts also returns the hidden paths that stay so only until they are replaced or created.
func (s *session) mounts() (args, masked []string) {
	var sealed []string // these come last, once all that stands in those folders is mounted
	add := func(words ...string) { args = append(args, words...) }
	add("--ro-bind", "/", "/")
	home, visible := s.mountHome()
	add(home...)
	if home != nil {
		sealed = append(sealed, "--remount-ro", s.home)
	}
	masked = slices.DeleteFunc(slices.Clone(s.hidden), func(path string) bool {
		return under(path, s.home) && !underAny(path, visible)
	})
	for _, path := range sorted(slices.Concat(s.writable, s.pinned(slices.Concat(s.anchors, masked)))) {
		add("--bind", path, path)
	}
	add("--dev", "/dev", "--proc", "/proc")
	for _, path := range s.readOnly {
		add("--ro-bind", path, path)
	}
	for _, path := range masked {
		if isFolder(path) {
			add("--tmpfs", path)
			sealed = append(sealed, "--remount-ro", path)
		} else if exists(path) {
			add("--ro-bind", os.DevNull, path) // which cannot be opened, as devices are off there
		}
	}
	for _, path := range s.own {
		add("--bind", path, path)
	}
	if under(s.dir, s.state) || under(s.dir, s.home) && !underAny(s.dir, slices.Concat(visible, s.hidden)) {
		add("--dir", s.dir)
	}
	add("--tmpfs", tempFolder, "--ro-bind", s.self, s.self)
	return append(args, sealed...), masked
}
