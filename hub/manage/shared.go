package manage

import (
	"context"
	"fmt"
	"io"

	"roo-mcp-sidecar/hub/internal/share"
)

// SharedServer is a server in a daemon.
type SharedServer = share.Running

// ServeDaemon runs the shared servers of a state folder, until it holds none or ctx ends.
// starter must be the standard output of the command "daemon".
func ServeDaemon(ctx context.Context, opts Options, starter io.Writer) error {
	state, err := opts.OpenState()
	if err != nil {
		return err
	}
	return share.Serve(ctx, state, opts.Version, func() { fmt.Fprintln(starter, share.Ready) })
}

// SharedServers lists the running shared servers. It starts nothing.
func (m *Manager) SharedServers(ctx context.Context) ([]SharedServer, error) {
	return m.Daemon(m.State).List(ctx)
}

// StopShared ends the shared servers of that name, or all for "", and returns
// them. Their clients start them again when they next need them.
func (m *Manager) StopShared(ctx context.Context, name string) ([]SharedServer, error) {
	return m.Daemon(m.State).Stop(ctx, share.Selector{Name: name})
}
