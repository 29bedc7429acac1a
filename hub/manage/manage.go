// Package manage changes and checks the user's setup: it adds, imports, edits and
// updates servers, moves other agents over, signs in and diagnoses. It starts a
// server only when it has to, and makes no call.
package manage

import "roo-mcp-sidecar/hub/internal/supervisor"

type (
	// Options say whose servers are managed.
	Options = supervisor.Options
	// Snapshot is all servers at one moment.
	Snapshot = supervisor.Snapshot
	// Server is one entry at one moment.
	Server = supervisor.Server
)

// A Manager is safe for concurrent use.
type Manager struct{ *supervisor.Set }

// Open reads the files once, for a command that needs no running hub. It follows no file and starts no server.
func Open(opts Options) (*Manager, error) {
	opts.Start = supervisor.StartOnDemand
	set, err := supervisor.Open(opts, false)
	return &Manager{set}, err
}
