// Package localsock lets the processes that use one state folder reach each
// other, by a Unix socket or a named pipe that only this user can open.
package localsock

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const folder = "run"

// Path is the file that stands for a listener while it lives, and after it was killed.
func Path(stateDir, name string) string { return filepath.Join(stateDir, folder, name) }

// Names lists the listeners whose names begin with prefix. Some may be dead.
func Names(stateDir, prefix string) (names []string) {
	entries, _ := os.ReadDir(Path(stateDir, ""))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Serve handles each connection in a goroutine, until the listener is closed.
func Serve(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			go handle(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(100 * time.Millisecond) // out of descriptors, which passes
		}
	}
}

// prepare makes room for a listener, in a folder that is private even if the
// state folder is not.
func prepare(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	_ = os.Remove(path) // if it stays, listening says so
	return os.Chmod(filepath.Dir(path), 0o700)
}
