// Package sandbox runs a program under a policy that the system enforces:
// bubblewrap on Linux, and sandbox-exec on macOS. It knows nothing of servers.
//
// The first program inside is this binary again. It tests the sandbox, and only
// then becomes the program that was asked for.
package sandbox

import (
	"fmt"

	"roo-mcp-sidecar/hub/internal/config"
)

// Policy is what a sandboxed program may reach.
type Policy struct {
	config.Sandbox

	StateDir     string   // hidden, but for Own
	Own          []string // writable folders in StateDir; a scratch folder is made beside the first
	GlobalConfig string   // never writable
	NpmConfig    bool     // leaves ~/.npmrc readable

	// The user's HOME, and the PATH on which to find bubblewrap. They are not the
	// program's own, which its entry can set.
	Home, SearchPath string
}

// A Log takes a line and its level.
type Log = func(level, line string)

// LevelRefused is the level of a log line that is only the name of a refused host.
const LevelRefused = "refused-by-sandbox"

// Refusal says that a host was refused, and how to allow it.
func Refusal(host string) string {
	const text = `The sandbox refused a connection to %.253q. To allow it, add that host to "sandbox.network".`
	return fmt.Sprintf(text, host)
}
