package pool

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/localsock"
)

const (
	socketPrefix = "pool-"
	// Ready is the line that the pool process prints once it can be reached.
	Ready = "ready"

	startPatience  = 20 * time.Second
	retirePatience = 5 * time.Second
	maxAttaches    = 3
)

// socketName keeps releases apart: one could ignore what another asks for, such
// as a new wall of the sandbox.
func socketName(release string) string {
	parts := []string{release}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				parts = append(parts, setting.Value)
			}
		}
	}
	return socketPrefix + digest.Of(parts...)[:12]
}

// Process is the [Source] that the pool process of a state folder serves.
type Process struct {
	State   *store.Dir
	Release string
	Command []string // runs [Serve] for that folder and release
}

// Attach starts the pool process unless it runs.
func (p *Process) Attach(ctx context.Context, ticket Ticket, listener Listener) (Handle, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startPatience, errors.New("it does not answer"))
	defer cancel()
	for range maxAttaches {
		conn, err := p.reach(ctx)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		h := &remoteHandle{wire: newWire(conn), listener: listener, greeted: make(chan struct{}), over: make(chan struct{})}
		go h.listen()
		h.send(&frame{Attach: &ticket})
		select {
		case <-h.greeted:
		case <-h.over: // it may have been leaving as we came
		case <-ctx.Done():
			h.close()
			<-h.over
		}
		select {
		case <-h.greeted:
			return h, nil
		default:
		}
	}
	return nil, cmp.Or(context.Cause(ctx), errors.New("it closes each connection"))
}

func (p *Process) dial(ctx context.Context) (net.Conn, error) {
	return localsock.Dial(ctx, p.State.Path(), socketName(p.Release))
}

func (p *Process) reach(ctx context.Context) (net.Conn, error) {
	if conn, err := p.dial(ctx); err == nil {
		return conn, nil
	}
	unlock, err := p.State.Lock(ctx, socketName(p.Release))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if conn, err := p.dial(ctx); err == nil {
		return conn, nil
	}
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	return p.dial(ctx)
}

// start leaves the process none of our descriptors, or whoever waits for the end
// of our output would wait for the pool.
func (p *Process) start(ctx context.Context) error {
	if len(p.Command) == 0 {
		return errors.New("this program cannot start one")
	}
	var err error
	for _, attributes := range detached {
		cmd := exec.Command(p.Command[0], p.Command[1:]...)
		cmd.Dir, cmd.SysProcAttr = filepath.VolumeName(p.Command[0])+string(filepath.Separator), attributes
		output, pipeErr := cmd.StdoutPipe()
		cmd.Stderr = cmd.Stdout
		if err = cmp.Or(pipeErr, cmd.Start()); err != nil {
			continue
		}
		defer context.AfterFunc(ctx, func() { _ = output.Close() })()
		line, _ := bufio.NewReader(output).ReadString('\n')
		_ = output.Close()
		go func() { _ = cmd.Wait() }()
		if line = strings.TrimSpace(line); line != Ready {
			return fmt.Errorf("it did not start: %s", cmp.Or(line, "it said nothing"))
		}
		return nil
	}
	return err
}

// Retire implements [Source]. It starts no pool.
func (p *Process) Retire(origin, revision string) {
	ctx, cancel := context.WithTimeout(context.Background(), retirePatience)
	defer cancel()
	_, _ = exchange(ctx, p.State.Path(), socketName(p.Release), &frame{Retire: &Ticket{Origin: origin, Revision: revision}})
}

// List returns the servers of every release's pool. It starts nothing.
func List(ctx context.Context, stateDir string) ([]Running, error) {
	return askAll(ctx, stateDir, &frame{List: true})
}

// Stop ends the shared servers of that name, or all for "", and returns them.
func Stop(ctx context.Context, stateDir, name string) ([]Running, error) {
	return askAll(ctx, stateDir, &frame{Stop: &name})
}

func askAll(ctx context.Context, stateDir string, request *frame) ([]Running, error) {
	all := []Running{}
	var errs []error
	for _, name := range localsock.Names(stateDir, socketPrefix) {
		ctx, cancel := context.WithTimeout(ctx, startPatience)
		running, err := exchange(ctx, stateDir, name, request)
		cancel()
		all, errs = append(all, running...), append(errs, err)
	}
	slices.SortFunc(all, func(a, b Running) int { return cmp.Or(strings.Compare(a.Name, b.Name), a.Pid-b.Pid) })
	return all, errors.Join(errs...)
}

// exchange takes a pool that is gone, or going, for one that holds nothing.
func exchange(ctx context.Context, stateDir, name string, request *frame) ([]Running, error) {
	conn, err := localsock.Dial(ctx, stateDir, name)
	if err != nil {
		return nil, nil
	}
	w := newWire(conn)
	defer w.close()
	defer context.AfterFunc(ctx, w.close)()
	w.send(request)
	if reply, err := w.read(); err == nil {
		return reply.Running, nil
	} else if ctx.Err() != nil {
		return nil, fmt.Errorf("the pool at %s does not answer", localsock.Path(stateDir, name))
	}
	return nil, nil
}
