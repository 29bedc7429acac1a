//go:build unix

package transport

import (
	"errors"
	"net"
	"syscall"
)

// hungUp reports whether an idle connection has anything to read, which can only be its end.
func hungUp(conn net.Conn) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	var peeked error
	peek := func(fd uintptr) { _, _, peeked = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK) }
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(peek)
	}
	return !errors.Is(peeked, syscall.EAGAIN)
}
