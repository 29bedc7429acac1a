// Package port is for tests that close a loopback port and then rely on its
// being free. It knows nothing of the product.
package port

import (
	"net"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

// Reserve listens on a port that the system gives to no other test, even after
// the listener is closed: a connection stays open on it until this test ends.
func Reserve(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	hold := func(conn net.Conn, err error) {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	hold(net.Dial("tcp", listener.Addr().String()))
	hold(listener.Accept())
	return listener
}

// Close returns once the port refuses connections. A child that another test is
// starting holds a copy of every socket until it has loaded its program.
func Close(t testing.TB, listener net.Listener) {
	t.Helper()
	_ = listener.Close()
	harness.Eventually(t, "the port to close", func() bool {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
}
