package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/patch"
	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// gatewayName is that of our entry in other clients' files.
const gatewayName = "roo"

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
	Diff   string `json:"diff"` // with keys masked; empty if nothing needs to change
	Backup string `json:"backup,omitempty"`
}

// ConnectableClients lists the clients that [Manager.Connect] and [Manager.Setup] know.
func ConnectableClients() []string { return clients.AgentIDs() }

func (m *Manager) journal() patch.Journal { return patch.Journal{State: m.State} }

// Connect keeps the rest of the client's files. The entry runs a copy of this program in the state folder.
func (m *Manager) Connect(ctx context.Context, req ConnectRequest) (result Connection, err error) {
	agent, err := clients.FindAgent(req.Client)
	if err == nil {
		result.Client = agent.Name
		result.Path, err = agent.File()
	}
	if err != nil {
		return result, err
	}
	unlock, err := m.State.LockBriefly(ctx, setupLock)
	if err != nil {
		return result, err
	}
	defer unlock()
	if req.Undo {
		result.Diff, err = m.disconnect(ctx, agent, req)
		return result, err
	}
	file, err := agent.Open(result.Path)
	if err != nil {
		return result, err
	}
	edits, err := file.Connect(m.gateway(file, req.Name, append([]string{}, req.Flags...), nil))
	if err == nil {
		result.Diff, err = diffOf(edits)
	}
	if err != nil || req.DryRun {
		return result, err
	}
	if err := m.keepProgram(); err != nil {
		return result, err
	}
	if err := m.applyEdits(ctx, agent.ID, result.Path, edits); err != nil {
		return result, err
	}
	if records, _ := m.journal().Records(); records[result.Path].Existed {
		result.Backup = m.journal().CopyOf(result.Path)
	}
	return result, nil
}

func (m *Manager) keepProgram() error {
	if err := clients.KeepProgram(m.State, m.Program, m.Version); err != nil {
		return fmt.Errorf("cannot copy the program to the state folder: %w", err)
	}
	return nil
}

// gateway returns the entry for one of an agent's files. With nil flags, it keeps
// those that the user gave it earlier. servers are the agent's own, by our names.
func (m *Manager) gateway(file clients.File, name string, flags, servers []string) clients.Gateway {
	agent := file.Agent
	existing, _ := file.Command(name)
	id, earlier := agent.ID, existing[slices.Index(existing, "gateway")+1:]
	if agent.ID == "vscode" && valueOf(earlier, "--agent") == "copilot" {
		id = "copilot" // they share the entry
	}
	if flags == nil {
		flags = withoutFlags(earlier, "--approval", "--agent", "--state-dir", "--config")
	}
	// The gateway must not let an agent bypass its own list of allowed servers.
	if allowed := file.AllowedServers(); len(allowed) > 0 {
		allowed = slices.DeleteFunc(allowed, func(name string) bool { return m.Snapshot().Named(name) == nil })
		given := strings.FieldsFunc(valueOf(flags, "--servers"), func(r rune) bool { return r == ',' })
		allowed = slices.Concat(allowed, servers, given)
		allowed = slices.Compact(slices.Sorted(slices.Values(allowed)))
		flags = append(withoutFlags(flags, "--servers"), "--servers="+strings.Join(allowed, ","))
	}
	id = cmp.Or(valueOf(flags, "--agent"), id)
	approval := cmp.Or(valueOf(flags, "--approval"), agent.Approval)
	command := []string{clients.ProgramPath(m.State), "gateway", "--agent", id, "--approval", approval}
	command = append(command, withoutFlags(flags, "--approval", "--agent")...)
	// Clients withhold the variables that say where the state folder is.
	command = append(command, "--state-dir", m.StateDir)
	if !m.HasUsualConfig() {
		command = append(command, "--config", m.GlobalConfigPath)
	}
	return clients.Gateway{
		Name:       name,
		Command:    command,
		Variables:  m.neededVariables(),
		OnlyPrompt: approval != "client",
	}
}

// valueOf returns the last value of a flag.
func valueOf(args []string, flag string) (value string) {
	for i, arg := range args {
		if joined, found := strings.CutPrefix(arg, flag+"="); found {
			value = joined
		} else if arg == flag && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

// withoutFlags drops flags that take a value.
func withoutFlags(args []string, flags ...string) (kept []string) {
	for i := 0; i < len(args); i++ {
		switch name, _, joined := strings.Cut(args[i], "="); {
		case !slices.Contains(flags, name):
			kept = append(kept, args[i])
		case !joined:
			i++
		}
	}
	return kept
}

// neededVariables names those that the gateway reads, that it passes on to servers, and that entries and rules read.
func (m *Manager) neededVariables() []string {
	names := slices.Concat(proc.NetworkVariables, []string{
		"http_proxy", "https_proxy", "no_proxy", workspace.PolicyVariable, "ROO_MCP_KEYCHAIN",
		"DBUS_SESSION_BUS_ADDRESS",
	})
	for _, pair := range proc.Inherited().Passed {
		name, _, _ := strings.Cut(pair, "=")
		if !slices.Contains([]string{"HOME", "PATH", "SHELL", "TERM", "USER", "LOGNAME"}, name) {
			names = append(names, name)
		}
	}
	for _, entry := range m.Snapshot().Entries {
		// A repository must not choose which of the user's variables leave the agent.
		if !entry.Consented {
			continue
		}
		for _, ref := range entry.References() {
			if ref.Kind == "env" {
				names = append(names, ref.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// fileEdits are the edits to several files, by path.
type fileEdits = map[string][]patch.Edit

// applyEdits changes the file with the gateway first, so that a kill leaves no permission without it.
func (m *Manager) applyEdits(ctx context.Context, owner, first string, edits fileEdits) error {
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(edits)), func(path string) bool { return path == first })
	for _, path := range slices.Insert(paths, 0, first) {
		if err := m.journal().Edit(ctx, path, owner, edits[path]); err != nil {
			return err
		}
	}
	return nil
}

// preview returns a file's text before and after edits, and those that change something.
func preview(path string, edits []patch.Edit) (before, after []byte, made []patch.Edit, err error) {
	before, err = jsonc.ReadText(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		after, made, err = patch.Apply(path, before, edits)
	}
	if err != nil {
		err = fmt.Errorf("%s cannot be changed: %w", path, err)
	}
	return before, after, made, err
}

func diffOf(edits fileEdits) (diff string, err error) {
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		before, after, _, err := preview(path, edits[path])
		if err != nil {
			return "", err
		}
		diff += diffText(path, before, after)
	}
	return diff, nil
}

// longestShownLine keeps a file that is one huge line from flooding the plan.
const longestShownLine = 64 << 10

func diffText(path string, before, after []byte) string {
	edits := udiff.Lines(string(before), string(after))
	diff, _ := udiff.ToUnified(path, path, string(before), edits, 1) // its own edits fit
	var shown strings.Builder
	for line := range strings.Lines(diff) {
		if len(line) > longestShownLine {
			line = fmt.Sprintf("%c(a line of %d bytes)\n", line[0], len(line)-1)
		}
		shown.WriteString(line)
	}
	return redact.MaskKeys(shown.String())
}
