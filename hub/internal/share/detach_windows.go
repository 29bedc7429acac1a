package share

import (
	"syscall"

	"golang.org/x/sys/windows"
)

const ownGroup = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW

// detached are the ways to start a process that outlives us, best first. A job
// that we are in may forbid leaving it.
var detached = []*syscall.SysProcAttr{
	{CreationFlags: ownGroup | windows.CREATE_BREAKAWAY_FROM_JOB},
	{CreationFlags: ownGroup},
}
