package sandbox

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	landlockResolveUnix = 1 << 16 // LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	landlockSocketsABI  = 9       // Linux 7.1
)

// canScopeSockets reports whether the kernel can tell a program's own Unix sockets from everyone else's.
func canScopeSockets() bool {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && abi >= landlockSocketsABI
}

// scopeSockets limits this thread, and the program that it becomes, to the Unix sockets made inside the sandbox.
func scopeSockets() error {
	// Landlock refuses moves between folders unless a rule allows them.
	attr := unix.LandlockRulesetAttr{
		Handled_access_fs: landlockResolveUnix | unix.LANDLOCK_ACCESS_FS_REFER,
		Scoped:            unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET,
	}
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	moves := unix.LandlockPathBeneathAttr{Allowed_access: unix.LANDLOCK_ACCESS_FS_REFER, Parent_fd: int32(root)}
	rules, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET,
		uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno == 0 {
		_, _, errno = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE,
			rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&moves)), 0, 0, 0)
	}
	if errno == 0 {
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0)
	}
	if errno != 0 {
		return fmt.Errorf("cannot apply Landlock: %w", errno)
	}
	return nil
}

// systemGaps has nothing to add: other processes are in another namespace.
func systemGaps(probe) []string { return nil }
