//go:build !linux && !darwin

package sandbox

import (
	"context"
	"errors"

	"roo-mcp-sidecar/hub/internal/proc"
)

// Available reports whether this system has a sandbox.
func Available(string) bool { return false }

// Start refuses, since nothing here could enforce the policy.
func Start(context.Context, Policy, proc.Program, Log) (*proc.Process, error) {
	return nil, errors.New(`the sandbox exists only on Linux and macOS, so the server was not started: ` +
		`install WSL and open the folder there, or remove "sandbox" to run it without one`)
}
