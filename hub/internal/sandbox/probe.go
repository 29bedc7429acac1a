//go:build linux || darwin

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const maxSocketPath = 100

// A probe is what the inside must fail to reach. The files and sockets are made for
// the purpose, so that nothing of the user's is touched if the sandbox fails.
type probe struct {
	Secret     string   // in the state folder
	Unwritable []string // only asked about
	Socket     string
	Outsider   int    // the id of a process outside
	Port       string // empty if the network is open
}

func (w *layout) newProbe() (b probe, remove func(), err error) {
	parent := os.TempDir()
	if len(parent) > maxSocketPath-len("/sandbox-0123456789/s") {
		parent = "/tmp"
	}
	outside, err := os.MkdirTemp(parent, "sandbox-")
	if err != nil {
		return b, nil, err
	}
	b = probe{
		Outsider:   os.Getpid(),
		Secret:     w.scratch + ".probe",
		Socket:     filepath.Join(outside, "s"),
		Unwritable: slices.Clone(w.readOnly),
	}
	if !underAny(realPath(outside), w.writable) {
		b.Unwritable = append(b.Unwritable, outside)
	}
	socket, socketErr := net.Listen("unix", b.Socket)
	port, portErr := net.Listen("tcp4", "127.0.0.1:0")
	remove = func() {
		for _, listener := range []net.Listener{socket, port} {
			if listener != nil {
				listener.Close()
			}
		}
		_, _ = os.Remove(outside), os.Remove(b.Secret)
	}
	if err := cmp.Or(socketErr, portErr, os.WriteFile(b.Secret, nil, 0o600)); err != nil {
		remove()
		return b, nil, err
	}
	if !w.anyHost {
		b.Port = port.Addr().String()
	}
	return b, remove, nil
}

func (b probe) try() error {
	var gaps []string
	if _, err := os.ReadFile(b.Secret); err == nil {
		gaps = append(gaps, "the state folder can be read")
	}
	writable := func(path string) bool { return unix.Access(path, unix.W_OK) == nil }
	if i := slices.IndexFunc(b.Unwritable, writable); i >= 0 {
		gaps = append(gaps, fmt.Sprintf("%s can be written", b.Unwritable[i]))
	}
	if reaches("unix", b.Socket) {
		gaps = append(gaps, "Unix sockets can be reached")
	}
	if b.Port != "" && reaches("tcp4", b.Port) {
		gaps = append(gaps, "the network can be reached")
	}
	gaps = append(gaps, systemGaps(b)...)
	if len(gaps) > 0 {
		return errors.New(strings.Join(gaps, "; "))
	}
	return nil
}

func reaches(network, address string) bool {
	conn, err := net.Dial(network, address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
