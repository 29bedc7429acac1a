package manage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/clients"
)

// ConnectRequest puts the gateway into another client's config, or takes it out.
type ConnectRequest struct {
	Client string   // one of [ConnectableClients]
	Name   string   // of the entry there
	Flags  []string // of the gateway; without --approval it gets the one that suits the client
	Undo   bool
	DryRun bool
}

// Connection is a change to another client's config.
type Connection struct {
	Client string `json:"client"`
	Path   string `json:"path"`
	Diff   string `json:"diff"` // with keys masked; empty if the file is as wanted
	Backup string `json:"backup,omitempty"`
}

// ConnectableClients lists the clients that [Manager.Connect] knows.
func ConnectableClients() []string { return clients.Connectable() }

// Connect keeps the rest of the client's file, and a backup of it. The entry
// runs a copy of [Options.Program] in the state folder.
func (m *Manager) Connect(ctx context.Context, req ConnectRequest) (result Connection, err error) {
	var command []string
	if !req.Undo {
		if !slices.ContainsFunc(req.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--approval") }) {
			req.Flags = append([]string{"--approval", clients.UsualApproval(req.Client)}, req.Flags...)
		}
		// Clients withhold the variables that say where the state folder is.
		command = slices.Concat([]string{clients.ProgramPath(m.State), "gateway"}, req.Flags, []string{"--state-dir", m.StateDir})
		if !m.HasUsualConfig() {
			command = append(command, "--config", m.GlobalConfigPath)
		}
	}
	change, err := clients.NewConnection(m.State, req.Client, req.Name, command)
	if err != nil {
		return result, err
	}
	result.Client, result.Path = change.Client, change.Path
	if result.Diff, err = change.Diff(); err != nil || req.DryRun {
		return result, err
	}
	if !req.Undo {
		if err := clients.KeepProgram(m.State, m.Program, m.Version); err != nil {
			return result, fmt.Errorf("cannot copy the program to the state folder: %w", err)
		}
	}
	if result.Diff != "" {
		result.Backup, err = change.Apply(ctx)
	}
	return result, err
}
