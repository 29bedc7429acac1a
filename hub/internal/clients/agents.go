package clients

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
)

// An Agent is a client that can be given the gateway, and its habits.
type Agent struct {
	ID, Name string
	// Approval is the gateway's --approval with which each call gets exactly one prompt.
	Approval   string
	GivesRoots bool
	NoProject  bool // it starts servers outside the folder that it works in

	program string
	section string
	fields  map[string]any // that the gateway's entry needs besides its command
	passes  passing
}

// passing says which of its own variables an agent gives to a server.
type passing int

const (
	passesAll    passing = iota
	passesListed         // a few, and those that the entry lists
	passesSet            // a few, and those that the entry sets from ${NAME}
	passesFew
)

// callTimeout, in seconds, is as long as our own can be.
const callTimeout = config.MaxTimeout

// Agents lists them in the order in which they keep a name that several use.
var Agents = []Agent{
	{ID: "claude-code", Name: claudeCode, program: "claude", Approval: "ask", GivesRoots: true,
		section: "mcpServers", fields: map[string]any{"type": "stdio"}},
	{ID: "claude-desktop", Name: claudeDesktop, Approval: "client", passes: passesFew, NoProject: true,
		section: "mcpServers"},
	// Its command line runs every tool without a prompt.
	{ID: "cline", Name: cline, program: "cline", Approval: "editor",
		section: "mcpServers", fields: map[string]any{"timeout": callTimeout}},
	{ID: "codex", Name: codex, program: "codex", Approval: "ask", passes: passesListed,
		section: "mcp_servers", fields: map[string]any{"tool_timeout_sec": callTimeout, "startup_timeout_sec": 60}},
	{ID: "copilot", Name: copilot, program: "copilot", Approval: "client", passes: passesSet, section: "mcpServers",
		fields: map[string]any{"type": "local", "tools": []string{"*"}, "timeout": 1000 * callTimeout}},
	{ID: "cursor", Name: cursor, program: "cursor", Approval: "client", GivesRoots: true, section: "mcpServers"},
	{ID: "gemini", Name: gemini, program: "gemini", Approval: "client", GivesRoots: true, passes: passesSet,
		section: "mcpServers", fields: map[string]any{"timeout": 1000 * callTimeout}},
	{ID: "kilo", Name: kiloCode, program: "kilo", Approval: "editor",
		section: "mcp", fields: map[string]any{"type": "local", "timeout": 1000 * callTimeout}},
	{ID: "opencode", Name: opencode, program: "opencode", Approval: "editor",
		section: "mcp", fields: map[string]any{"type": "local", "timeout": 1000 * callTimeout}},
	{ID: "vscode", Name: vsCode, Approval: "client", GivesRoots: true,
		section: "servers", fields: map[string]any{"type": "stdio"}},
	{ID: "windsurf", Name: windsurf, program: "windsurf", Approval: "client", section: "mcpServers"},
	{ID: "zed", Name: zed, program: "zed", Approval: "client",
		section: "context_servers", fields: map[string]any{"timeout": callTimeout}},
}

// AgentIDs lists the IDs of [Agents].
func AgentIDs() (ids []string) {
	for _, agent := range Agents {
		ids = append(ids, agent.ID)
	}
	return ids
}

// FindAgent returns the agent of an ID.
func FindAgent(id string) (Agent, error) {
	if i := slices.Index(AgentIDs(), id); i >= 0 {
		return Agents[i], nil
	}
	return Agent{}, fmt.Errorf("unknown client %q: use one of %s", id, strings.Join(AgentIDs(), ", "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Installed reports whether the agent's program or its config folder is on this machine.
func (a Agent) Installed() bool {
	home, _ := os.UserHomeDir()
	_, missing := exec.LookPath(a.program)
	return missing == nil || slices.ContainsFunc(userFiles(a.Name), func(file string) bool {
		return exists(file) || filepath.Dir(file) != home && config.HasContent(filepath.Dir(file))
	})
}

// File returns the agent's own file that gets the gateway. VS Code's chat reads that of Copilot CLI.
func (a Agent) File() (string, error) {
	files := userFiles(a.Name)
	if a.Name == vsCode {
		files = userFiles(copilot)
	}
	if len(files) == 0 {
		return "", fmt.Errorf("%s's config cannot be found without a home folder", a.Name)
	}
	i := slices.IndexFunc(files, exists)
	if i < 0 {
		i = slices.IndexFunc(files, func(file string) bool { return exists(filepath.Dir(file)) })
	}
	return files[max(i, 0)], nil
}

// Owns reports whether a file is among the agent's own, as opposed to a project's.
func (a Agent) Owns(path string) bool { return slices.Contains(userFiles(a.Name), path) }

// Environment returns the variables, as NAME=value, that the agent would give a gateway which asks for forwarded.
func (a Agent) Environment(forwarded []string) []string {
	few := strings.Fields(`HOME LOGNAME PATH SHELL TERM USER TMPDIR LANG APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA
		PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE`)
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		named := a.passes != passesFew && slices.Contains(forwarded, name)
		return a.passes != passesAll && !named && !slices.Contains(few, strings.ToUpper(name))
	})
}

// IsTracked reports whether git tracks a file, or may. inRepository is false if no repository holds it.
func IsTracked(ctx context.Context, path string) (tracked, inRepository bool) {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	folder := filepath.Dir(path)
	inRepository = config.HasContent(filepath.Join(repositoryRoot(folder), ".git"))
	if !inRepository || !exists(path) {
		return false, inRepository
	}
	// A repository's own config must start no program.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "-C", folder, "ls-files", "--", path)
	listed, err := git.Output()
	return err != nil || len(listed) > 0, true
}
