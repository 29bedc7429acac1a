//go:build unix

package pool

import "syscall"

// detached are the ways to start a process that outlives us, best first.
var detached = []*syscall.SysProcAttr{{Setsid: true}}
