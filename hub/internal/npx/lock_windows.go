package npx

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// lockedByOther takes the lock if it is free. Where files cannot be locked, all go ahead.
func lockedByOther(file *os.File, exclusive bool) bool {
	how := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if exclusive {
		how |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(file.Fd()), how, 0, 1, 0, new(windows.Overlapped))
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

func release(file *os.File) { file.Close() }
