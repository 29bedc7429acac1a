package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"roo-mcp-sidecar/hub/internal/pool"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/prompt"
)

// sharedExtensions are offered to every shared server, whoever starts it.
var sharedExtensions = map[string]json.RawMessage{prompt.AppsExtension: json.RawMessage(prompt.AppsSettings)}

// SharedServer is a server in a pool process: its name, process and number of callers.
type SharedServer = pool.Running

func poolProcess(opts Options, state *store.Dir) pool.Source {
	process := &pool.Process{State: state, Release: opts.Version}
	if len(opts.PoolCommand) > 0 {
		process.Command = append(slices.Clone(opts.PoolCommand), opts.StateDir)
	}
	return process
}

// ServePool runs the shared servers of a state folder, until it holds none or
// ctx ends. starter must be the standard output of [Options.PoolCommand].
func ServePool(ctx context.Context, opts Options, starter io.Writer) error {
	if err := opts.fillPaths(); err != nil {
		return err
	}
	return pool.Serve(ctx, opts.StateDir, opts.Version, func() { fmt.Fprintln(starter, pool.Ready) })
}

// SharedServers lists the shared servers of a state folder. It starts nothing.
func SharedServers(ctx context.Context, opts Options) ([]SharedServer, error) {
	if err := opts.fillPaths(); err != nil {
		return nil, err
	}
	return pool.List(ctx, opts.StateDir)
}

// StopShared ends the shared servers of that name, or all for "", and returns
// them. Their callers start them again when they next need them.
func StopShared(ctx context.Context, opts Options, name string) ([]SharedServer, error) {
	if err := opts.fillPaths(); err != nil {
		return nil, err
	}
	return pool.Stop(ctx, opts.StateDir, name)
}
