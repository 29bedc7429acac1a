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
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/npx"
	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/sandbox"
)

// CreatedFolder, in the state folder, holds the servers that a model wrote.
const CreatedFolder = "servers"

var notPlain = regexp.MustCompile(`[^\w-]`)

// ownFolder names a part of what a sandboxed server keeps. It follows the entry
// through edits, and is never shared with one of the same name in another project.
func (l launcher) ownFolder(part string) string {
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q", l.Project, l.Name))
	name := fmt.Sprintf("%.24s-%.6x", notPlain.ReplaceAllString(l.Name, "_"), id)
	return filepath.Join(l.StateDir, "sandbox", name, part)
}

// CanSandbox reports whether this system has a sandbox.
func CanSandbox() bool { return sandbox.Available(os.Getenv("PATH")) }

func (l launcher) sandboxServer(ctx context.Context, server npx.Resolved) (*proc.Process, error) {
	policy := sandbox.Policy{Sandbox: *l.Sandbox, GlobalConfig: l.GlobalConfig}
	if server.Folder != "" {
		policy.Own = append(policy.Own, server.Folder)
	}
	created := filepath.Join(l.StateDir, CreatedFolder, l.Name)
	if l.Project == "" && l.Cwd == created && filepath.Base(created) == l.Name {
		policy.Own = append(policy.Own, created)
	}
	l.useOwnCaches(server.Program)
	if err := l.installUvx(ctx, server.Program); err != nil {
		return nil, err
	}
	return l.startSandboxed(ctx, policy, server.Program)
}

// useOwnCaches replaces the user's caches, which the sandbox makes read-only.
func (l launcher) useOwnCaches(program proc.Program) {
	delete(program.Env, "NPM_CONFIG_CACHE")
	for name, part := range map[string]string{
		"npm_config_cache": "cache/npm", "UV_CACHE_DIR": "cache/uv", "UV_TOOL_DIR": "data/uv/tools",
		"UV_PYTHON_INSTALL_DIR": "data/uv/python", "BUN_INSTALL_CACHE_DIR": "cache/bun", "PNPM_HOME": "data/pnpm",
	} {
		if _, given := l.Env[name]; !given {
			program.Env[name] = l.ownFolder("files/" + part)
		}
	}
}

// startInstall runs a program that installs the server in a folder. In a sandbox it gets
// that folder, the network and the user's npm config, and none of the server's writes.
func (l launcher) startInstall(ctx context.Context, program proc.Program, folder string) (*proc.Process, error) {
	if l.Sandbox == nil {
		return program.Start()
	}
	policy := sandbox.Policy{Own: []string{folder}, NpmConfig: true}
	policy.DenyRead, policy.Network.Any = l.Sandbox.DenyRead, true
	if l.Sandbox.Read != nil {
		home := program.Env["HOME"]
		configs := []string{filepath.Join(home, ".npmrc"), filepath.Join(home, ".config", "uv")}
		policy.Read = slices.Concat(l.Sandbox.Read, configs)
	}
	return l.startSandboxed(ctx, policy, program)
}

var xdgFolders = map[string]string{"XDG_CACHE_HOME": "cache", "XDG_DATA_HOME": "data", "XDG_STATE_HOME": "state"}

func (l launcher) startSandboxed(ctx context.Context, policy sandbox.Policy, p proc.Program) (*proc.Process, error) {
	if l.StateDir == "" {
		return nil, errors.New("a sandbox needs a state folder")
	}
	policy.StateDir, policy.Own = l.StateDir, append([]string{l.ownFolder("files")}, policy.Own...)
	for _, pair := range l.Inherited.Passed {
		switch name, value, _ := strings.Cut(pair, "="); name {
		case "PATH":
			policy.SearchPath = value
		case "HOME":
			policy.Home = value
		}
	}
	p.Env = maps.Clone(p.Env)
	for name, part := range xdgFolders {
		if _, given := l.Env[name]; !given {
			p.Env[name] = l.ownFolder("files/" + part)
			if err := os.MkdirAll(p.Env[name], 0o700); err != nil {
				return nil, err
			}
		}
	}
	return sandbox.Start(ctx, policy, p, l.log)
}

var (
	writeRefused   = regexp.MustCompile(`EROFS|[Rr]ead-only file system|readonly database`)
	networkRefused = regexp.MustCompile(
		`EAI_AGAIN|ENETUNREACH|ECONNREFUSED|onnection refused|is unreachable|name resolution|net::ERR_`)
	readRefused = regexp.MustCompile(`ENOENT|EACCES|EPERM|o such file|ermission denied|not permitted`)
)

// SandboxAdvice says how its sandbox may have caused a server's error, and which key to change.
// It is empty if nothing points to that.
func SandboxAdvice(s config.Sandbox, failure string, refusedHosts []string) string {
	switch {
	case writeRefused.MatchString(failure):
		return `The sandbox refused a write. To allow it, add the folder to "sandbox.write".`
	case len(refusedHosts) > 0:
		return sandbox.Refusal(refusedHosts[len(refusedHosts)-1])
	case !s.Network.Any && networkRefused.MatchString(failure):
		return `In its sandbox this server reaches only the hosts in "sandbox.network", and only through HTTP_PROXY.`
	case readRefused.MatchString(failure):
		return `The sandbox may be the cause: it hides credentials, "sandbox.denyRead", and what "sandbox.read" leaves out.`
	}
	return ""
}

// Refusal says that the sandbox refused a host, and how to allow it.
func Refusal(host string) string { return sandbox.Refusal(host) }
