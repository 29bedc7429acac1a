package localsock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

const pipePrefix = `\\.\pipe\roo-mcp-sidecar-`

// Listen replaces any earlier listener of that name. Its file holds the end of
// the pipe's name, which nobody can guess and take beforehand.
func Listen(stateDir, name string) (net.Listener, error) {
	path, id := Path(stateDir, name), rand.Text()
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err = errors.Join(err, prepare(path)); err != nil {
		return nil, err
	}
	pipe, err := winio.ListenPipe(pipePrefix+id, &winio.PipeConfig{
		SecurityDescriptor: fmt.Sprintf("O:%[1]sD:P(A;;GA;;;%[1]s)", user.User.Sid),
		InputBufferSize:    64 << 10, OutputBufferSize: 64 << 10,
	})
	if err != nil {
		return nil, err
	}
	// The instance that only holds the name refuses callers on Windows. Wine would
	// give it to the first, who would never be answered.
	if unserved, err := os.OpenFile(pipePrefix+id, os.O_RDWR, 0); err == nil {
		unserved.Close()
	}
	if err := os.WriteFile(path, []byte(id), 0o600); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	return &listener{pipe, path, id}, nil
}

type listener struct {
	net.Listener
	path, id string
}

func (l *listener) Close() error {
	if id, _ := os.ReadFile(l.path); string(id) == l.id {
		_ = os.Remove(l.path)
	}
	return l.Listener.Close()
}

// Dial connects to a listener.
func Dial(ctx context.Context, stateDir, name string) (net.Conn, error) {
	id, err := os.ReadFile(Path(stateDir, name))
	if err != nil {
		return nil, err
	}
	conn, err := winio.DialPipeContext(ctx, pipePrefix+string(id))
	if err != nil {
		return nil, err
	}
	if err := checkOwner(windows.Handle(conn.(interface{ Fd() uintptr }).Fd())); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// checkOwner refuses a pipe that another user made under the name of a dead one.
func checkOwner(pipe windows.Handle) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	security, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	if owner, _, err := security.Owner(); err != nil || !owner.Equals(user.User.Sid) {
		return errors.New("the pipe belongs to another user")
	}
	return nil
}
