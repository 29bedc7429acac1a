package share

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
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/localsock"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	socketPrefix = "daemon-"
	// Ready is the line that the daemon prints once it can be reached.
	Ready = "ready"

	startTimeout  = 20 * time.Second
	retireTimeout = 5 * time.Second
	maxAttaches   = 3
)

// socketName keeps releases apart: one could ignore what another asks for, such
// as a new limit of the sandbox.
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

// A Dialer reaches the daemon of a state folder.
type Dialer struct {
	State   *store.Dir
	Release string
	Command []string // runs [Serve] for that folder and release
}

// Attach starts the daemon and the session, unless they run.
func (d Dialer) Attach(ctx context.Context, req Attach, listener server.Listener) (*Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("it does not answer"))
	defer cancel()
	// A daemon may be exiting as we connect.
	for range maxAttaches {
		socket, err := d.connect(ctx)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		c := newClient(socket, listener)
		if c.call(ctx, methodAttach, req, nil) == nil {
			return c, nil
		}
		_ = socket.Close()
	}
	return nil, cmp.Or(context.Cause(ctx), errors.New("it closes each connection"))
}

func (d Dialer) connect(ctx context.Context) (net.Conn, error) {
	name := socketName(d.Release)
	dial := func() (net.Conn, error) { return localsock.Dial(ctx, d.State.Path(), name) }
	if socket, err := dial(); err == nil {
		return socket, nil
	}
	unlock, err := d.State.Lock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if socket, err := dial(); err == nil {
		return socket, nil
	}
	if err := d.start(ctx); err != nil {
		return nil, err
	}
	return dial()
}

// start leaves the process none of our descriptors, or whoever waits for the end
// of our output would wait for the daemon.
func (d Dialer) start(ctx context.Context) error {
	if len(d.Command) == 0 {
		return errors.New("this program cannot start one")
	}
	var err error
	for _, attributes := range detached {
		cmd := exec.Command(d.Command[0], d.Command[1:]...)
		cmd.Dir, cmd.SysProcAttr = filepath.VolumeName(d.Command[0])+string(filepath.Separator), attributes
		output, pipeErr := cmd.StdoutPipe()
		cmd.Stderr = cmd.Stdout
		err = cmp.Or(pipeErr, cmd.Start())
		if err != nil {
			continue
		}
		defer context.AfterFunc(ctx, func() { _ = output.Close() })()
		line, _ := bufio.NewReader(output).ReadString('\n')
		_ = output.Close()
		go func() { _ = cmd.Wait() }()
		line = strings.TrimSpace(line)
		if line != Ready {
			return fmt.Errorf("it did not start: %s", cmp.Or(line, "it said nothing"))
		}
		return nil
	}
	return err
}

// Retire stops the sessions of an entry that are only lingering. It starts no daemon.
func (d Dialer) Retire(entry string) {
	ctx, cancel := context.WithTimeout(context.Background(), retireTimeout)
	defer cancel()
	_, _ = ask(ctx, d.State.Path(), socketName(d.Release), methodStop, Selector{Entry: entry})
}

// List returns the servers of every release's daemon. It starts nothing.
func (d Dialer) List(ctx context.Context) ([]Running, error) {
	return d.askAll(ctx, methodList, Selector{})
}

// Stop ends the chosen servers of every release's daemon, and returns them.
func (d Dialer) Stop(ctx context.Context, chosen Selector) ([]Running, error) {
	return d.askAll(ctx, methodStop, chosen)
}

func (d Dialer) askAll(ctx context.Context, method string, chosen Selector) ([]Running, error) {
	all := []Running{}
	var errs []error
	for _, name := range localsock.Names(d.State.Path(), socketPrefix) {
		ctx, cancel := context.WithTimeout(ctx, startTimeout)
		running, err := ask(ctx, d.State.Path(), name, method, chosen)
		cancel()
		all, errs = append(all, running...), append(errs, err)
	}
	slices.SortFunc(all, func(a, b Running) int { return cmp.Or(strings.Compare(a.Name, b.Name), a.Pid-b.Pid) })
	return all, errors.Join(errs...)
}

// ask treats a daemon that has gone, or is going, as one that holds nothing.
func ask(ctx context.Context, stateDir, name, method string, chosen Selector) (running []Running, err error) {
	socket, err := localsock.Dial(ctx, stateDir, name)
	if err != nil {
		return nil, nil
	}
	defer socket.Close()
	var p peer
	p.start(socket, map[string]handler{})
	if p.call(ctx, method, chosen, &running) != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("the daemon at %s does not answer", localsock.Path(stateDir, name))
	}
	return running, nil
}

var shellVariables = []string{"PATH", "SHELL", "LANG", "LANGUAGE"}

// Key is equal for launches whose processes would be the same, whatever their entries
// are called. With a workspace, that covers the whole environment. Without, it leaves out
// the variables that differ between shells and cannot point a server at other data.
func Key(spec server.Spec, executable, workspace string) string {
	same := spec.Launch
	passed := slices.DeleteFunc(slices.Clone(same.Inherited.Passed), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		ofShell := slices.Contains(shellVariables, name) || strings.HasPrefix(name, "LC_")
		return name == "TERM" || ofShell && workspace == ""
	})
	slices.Sort(passed)
	same.Command, same.Inherited, same.Secrets, same.Keys = executable, nil, nil, nil
	same.Untrusted = same.Untrusted[:min(len(same.Untrusted), 1)]
	if same.Sandbox == nil { // a sandboxed server's own folder goes by its entry
		same.Name, same.Project, same.GlobalConfig = "", "", ""
	}
	return digest.Of(string(rawjson.MustMarshal([]any{same, passed, spec.Roots, workspace})))
}
