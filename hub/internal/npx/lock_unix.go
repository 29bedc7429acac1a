//go:build unix

package npx

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lockedByOther takes the lock if it is free. Where files cannot be locked, all go ahead.
func lockedByOther(file *os.File, exclusive bool) bool {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	return errors.Is(unix.Flock(int(file.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK)
}

func release(file *os.File) {
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // a daemon of an install script may have the file open
	file.Close()
}
