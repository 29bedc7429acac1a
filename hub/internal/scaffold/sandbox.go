package scaffold

import (
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/launcher"
)

func (p *Project) offered() *config.Sandbox {
	return &config.Sandbox{Network: config.Network{Hosts: p.Hosts}}
}

// Offer says what the server could reach after [Project.Sandbox]. It is empty
// where there is no sandbox.
func (p *Project) Offer() string {
	if !launcher.CanSandbox() {
		return ""
	}
	offer := "In a sandbox, it " + p.offered().Reach() + "."
	if len(p.Install) > 0 {
		offer += " Its install command writes only in its own folders, and gets the network and your npm config."
	}
	return offer
}

// Sandbox puts the install and the entry in the sandbox that was offered.
func (p *Project) Sandbox() { p.sandbox = p.offered() }

// KeepSandbox sandboxes the install as an earlier version's entry, which keeps
// its sandbox, says. It does nothing if that has none.
func (p *Project) KeepSandbox(earlier *config.Sandbox, vars config.Vars) error {
	if earlier == nil {
		return nil
	}
	launch, err := config.Entry{Type: config.Stdio, Sandbox: earlier}.Resolve(vars)
	p.sandbox = launch.Sandbox
	return err
}
