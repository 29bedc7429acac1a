//go:build linux || darwin

package sandbox

import (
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

func (l *layout) newProbe(afterTest *cleanups) (probe, error) {
	parent := os.TempDir()
	if len(parent) > maxSocketPath-len("/sandbox-0123456789/s") {
		parent = "/tmp"
	}
	outside, err := os.MkdirTemp(parent, "sandbox-")
	if err != nil {
		return probe{}, err
	}
	p := probe{
		Outsider:   os.Getpid(),
		Secret:     l.scratch + ".probe",
		Socket:     filepath.Join(outside, "s"),
		Unwritable: slices.Clone(l.readOnly),
	}
	afterTest.add(func() { _, _ = os.Remove(outside), os.Remove(p.Secret) })
	if !underAny(realPath(outside), l.writable) {
		p.Unwritable = append(p.Unwritable, outside)
	}
	socket, err := net.Listen("unix", p.Socket)
	if err != nil {
		return p, err
	}
	afterTest.add(func() { socket.Close() })
	if !l.anyHost {
		port, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return p, err
		}
		afterTest.add(func() { port.Close() })
		p.Port = port.Addr().String()
	}
	return p, os.WriteFile(p.Secret, nil, 0o600)
}

func (p probe) try() error {
	var gaps []string
	if _, err := os.ReadFile(p.Secret); err == nil {
		gaps = append(gaps, "the state folder can be read")
	}
	writable := func(path string) bool { return unix.Access(path, unix.W_OK) == nil }
	if i := slices.IndexFunc(p.Unwritable, writable); i >= 0 {
		gaps = append(gaps, fmt.Sprintf("%s can be written", p.Unwritable[i]))
	}
	if reaches("unix", p.Socket) {
		gaps = append(gaps, "Unix sockets can be reached")
	}
	if p.Port != "" && reaches("tcp4", p.Port) {
		gaps = append(gaps, "the network can be reached")
	}
	gaps = append(gaps, systemGaps(p)...)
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
