package launcher

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/sandbox"
)

// CreatedFolder, in the state folder, holds the servers that a model wrote.
const CreatedFolder = "servers"

var notPlain = regexp.MustCompile(`[^\w-]`)

// ownFolder names a part of what a sandboxed server keeps. It follows the entry
// through edits, and is never shared with one of the same name in another project.
func ownFolder(l config.Launch, part string) string {
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q", l.Project, l.Name))
	return filepath.Join(l.StateDir, "sandbox", fmt.Sprintf("%.24s-%.6x", notPlain.ReplaceAllString(l.Name, "_"), id), part)
}

// CanSandbox reports whether this system has a sandbox.
func CanSandbox() bool { return sandbox.Available(os.Getenv("PATH")) }

func sandboxServer(ctx context.Context, l config.Launch, program proc.Program, packageFolder string, log func(level, line string)) (*proc.Process, error) {
	policy := sandbox.Policy{Sandbox: *l.Sandbox, GlobalConfig: l.GlobalConfig}
	if packageFolder != "" {
		policy.Own = append(policy.Own, packageFolder)
	}
	if created := filepath.Join(l.StateDir, CreatedFolder, l.Name); l.Project == "" && l.Cwd == created && filepath.Base(created) == l.Name {
		policy.Own = append(policy.Own, created)
	}
	useOwnNpmCache(l, program)
	return startSandboxed(ctx, l, policy, program, log)
}

func useOwnNpmCache(l config.Launch, program proc.Program) {
	if _, given := l.Env["npm_config_cache"]; !given {
		program.Env["npm_config_cache"] = ownFolder(l, "files/cache/npm")
	}
}

// StartInstall runs a launch whose command installs a created server in its
// working folder.
func StartInstall(ctx context.Context, l config.Launch) (*proc.Process, error) {
	l.Inherited = proc.Inherited()
	program, err := proc.Find(ctx, proc.SpecOf(l))
	if err != nil {
		return nil, err
	}
	if l.Sandbox == nil {
		return program.Start()
	}
	useOwnNpmCache(l, program)
	return sandboxInstall(ctx, l, program, l.Cwd)
}

// sandboxInstall gives a program folder, the network and the user's npm config,
// and none of the server's writes.
func sandboxInstall(ctx context.Context, l config.Launch, program proc.Program, folder string) (*proc.Process, error) {
	policy := sandbox.Policy{Own: []string{folder}, NpmConfig: true}
	policy.DenyRead, policy.Network.Any = l.Sandbox.DenyRead, true
	return startSandboxed(ctx, l, policy, program, func(string, string) {})
}

func startSandboxed(ctx context.Context, l config.Launch, policy sandbox.Policy, program proc.Program, log func(level, line string)) (*proc.Process, error) {
	if l.StateDir == "" {
		return nil, errors.New("a sandbox needs a state folder")
	}
	policy.StateDir, policy.Own = l.StateDir, append([]string{ownFolder(l, "files")}, policy.Own...)
	for _, pair := range l.Inherited.Passed {
		switch name, value, _ := strings.Cut(pair, "="); name {
		case "PATH":
			policy.SearchPath = value
		case "HOME":
			policy.Home = value
		}
	}
	program.Env = maps.Clone(program.Env)
	for name, part := range map[string]string{"XDG_CACHE_HOME": "cache", "XDG_DATA_HOME": "data", "XDG_STATE_HOME": "state"} {
		if _, given := l.Env[name]; !given {
			program.Env[name] = ownFolder(l, filepath.Join("files", part))
			if err := os.MkdirAll(program.Env[name], 0o700); err != nil {
				return nil, err
			}
		}
	}
	return sandbox.Start(ctx, policy, program, log)
}
