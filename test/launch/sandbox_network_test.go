//go:build linux

package launch

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"roo-mcp-sidecar/test/harness"
)

// kernelScopesSockets reports whether Landlock can tell a server's own Unix sockets from the user's.
func kernelScopesSockets() bool {
	abi, _, _ := syscall.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(abi) >= 9
}

func TestNetwork(t *testing.T) {
	w := sandboxWorld(t)
	site := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "hello ", r.Host) }))
	t.Cleanup(site.Close)
	port := site.Listener.Addr().(*net.TCPAddr).Port
	byName, byNumber := fmt.Sprint("localhost:", port), fmt.Sprint("127.0.0.1:", port)
	var sockets []string
	for _, path := range []string{filepath.Join(w.Workspace, "s"), "@" + w.Dir} {
		listener, err := net.Listen("unix", path)
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		sockets = append(sockets, strings.Replace(path, "@", "\x00", 1))
	}
	start := func(network any, direct string) *harness.Sidecar {
		s := sandboxed(w, M{"network": network})
		equal(t, "a direct connection", try(s, "connect", M{"host": "127.0.0.1", "port": port}), direct)
		for _, path := range sockets {
			contains(t, "EPERM EACCES ECONNREFUSED", try(s, "connect", M{"path": path}))
		}
		if kernelScopesSockets() {
			equal(t, "its own socket", try(s, "listen", M{}), "connected")
		}
		return s
	}
	start(true, "connected").Close()

	s := start(false, "ECONNREFUSED")
	contains(t, try(s, "get", M{"url": "http://" + byName}), "refused")
	contains(t, logOf(s), `refused a connection to "localhost"`, "sandbox.network")
	s.Close()

	s = start([]string{"LocalHost"}, "ECONNREFUSED")
	equal(t, "a listed host", try(s, "get", M{"url": "http://" + byName}), "hello "+byName)
	contains(t, try(s, "tunnel", M{"address": byName}), "hello")
	equal(t, "Node's own clients", try(s, "fetch", M{"url": "http://" + byName}), "hello "+byName+", hello "+byName)
	equal(t, "fetch from another", try(s, "fetch", M{"url": "http://" + byNumber}), "fetch failed")
	equal(t, "a tunnel to another", try(s, "tunnel", M{"address": byNumber}), "403")
	s.Close()

	// The site now plays the user's own proxy, so no name is looked up.
	w.Env = []string{"HTTP_PROXY=" + site.URL, "HTTPS_PROXY=" + site.URL}
	s = start([]string{"*.site.test"}, "ECONNREFUSED")
	equal(t, "through the user's proxy", try(s, "get", M{"url": "http://a.site.test/"}), "hello a.site.test")
	for _, host := range []string{"site.test", "asite.test", "a.site.test.other.test"} {
		contains(t, try(s, "get", M{"url": "http://" + host}), "refused")
	}
}

// closedPort returns a loopback address that refuses connections. It stays bound, so that nobody else can take it.
func closedPort(t *testing.T) string {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	must(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(fd)
	must(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
}

func TestAnAllowedHostThatCannotBeReachedIsExplained(t *testing.T) {
	w := sandboxWorld(t)
	address := closedPort(t)
	s := sandboxed(w, M{"network": []string{"127.0.0.1"}})
	for _, answer := range []string{
		try(s, "get", M{"url": "http://" + address}), try(s, "tunnelError", M{"address": address}),
	} {
		contains(t, answer, address+" cannot be reached")
		lacks(t, answer, "dial tcp")
	}
	s.Close()

	// The closed port plays the user's own proxy, so no name is looked up.
	w.Env = []string{"HTTP_PROXY=http://" + address, "HTTPS_PROXY=http://" + address}
	s = sandboxed(w, M{"network": []string{"site.test"}})
	contains(t, try(s, "get", M{"url": "http://site.test"}), "the proxy cannot be reached")
	contains(t, try(s, "tunnelError", M{"address": "site.test:443"}), "the proxy cannot be reached")
}
