//go:build unix

package localsock

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"sync"
)

// maxAddress is below what every system allows for a socket's path.
const maxAddress = 100

// Listen replaces any earlier listener of that name, which must be under 60 bytes.
func Listen(stateDir, name string) (net.Listener, error) {
	path := Path(stateDir, name)
	if err := prepare(path); err != nil {
		return nil, err
	}
	address, done, err := shorten(path)
	if err != nil {
		return nil, err
	}
	defer done()
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	if err != nil {
		return nil, err
	}
	socket.SetUnlinkOnClose(false)
	own, _ := os.Stat(path)
	return &listener{socket, sync.OnceFunc(func() {
		if present, err := os.Stat(path); err == nil && os.SameFile(own, present) {
			_ = os.Remove(path)
		}
	})}, os.Chmod(path, 0o600)
}

type listener struct {
	net.Listener
	unlink func()
}

// Close unlinks first, so that no successor can have bound the path meanwhile.
func (l *listener) Close() error {
	l.unlink()
	return l.Listener.Close()
}

// Dial connects to a listener.
func Dial(ctx context.Context, stateDir, name string) (net.Conn, error) {
	address, done, err := shorten(Path(stateDir, name))
	if err != nil {
		return nil, err
	}
	defer done()
	return new(net.Dialer).DialContext(ctx, "unix", address)
}

// shorten reaches a long path through a temporary link, so that the socket itself
// stays in the state folder.
func shorten(path string) (address string, done func(), err error) {
	if len(path) <= maxAddress {
		return path, func() {}, nil
	}
	private, err := os.MkdirTemp("/tmp", "mcp")
	if err != nil {
		return "", nil, err
	}
	done = func() { _ = os.RemoveAll(private) }
	link := filepath.Join(private, "l")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		done()
		return "", nil, err
	}
	return filepath.Join(link, filepath.Base(path)), done, nil
}
