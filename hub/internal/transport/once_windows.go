package transport

import "net"

// hungUp is left to net/http here, where a peek would wait behind its read.
func hungUp(net.Conn) bool { return false }
