//go:build unix

package share

import "syscall"

// detached are the ways to start a process that outlives us, best first.
var detached = []*syscall.SysProcAttr{{Setsid: true}}
