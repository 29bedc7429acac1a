package manage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/clients"
	"roo-mcp-sidecar/hub/internal/supervisor"
)

// A Check is how one server starts in a gateway.
type Check struct {
	State api.State `json:"state"`
	Error string    `json:"error,omitempty"`
	Path  string    `json:"path"` // of the file whose entry is in force
	Tools []string  `json:"tools"`
}

// CheckServers starts opts.Servers as a gateway would, and says how each has fared.
func CheckServers(ctx context.Context, opts Options) (map[string]Check, error) {
	opts.Start = supervisor.StartAll
	set, err := supervisor.Open(opts, false)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	snapshot, checks := set.Settle(ctx), map[string]Check{}
	for _, s := range snapshot.Servers {
		if snapshot.Named(s.Name) == s && catalog.Scope(opts.Servers).Has(s.Name) {
			checks[s.Name] = Check{State: s.State, Error: s.Problem.Error(), Path: s.Entry.Path, Tools: s.ToolNames()}
			set.SeedCaches(s)
			s.Stop(ctx) // or a shared one would linger
		}
	}
	return checks, ctx.Err()
}

// verify starts an agent's servers through the entry that it will get, with the variables that it passes.
// Those that do not start stay with the agent.
func (m *Manager) verify(ctx context.Context, a *agentPlan, host SetupHost) {
	names := a.movingNames()
	if len(names) == 0 {
		return
	}
	if host.Progress != nil {
		host.Progress(fmt.Sprintf("Starting %s as %s would…", strings.Join(names, ", "), a.Name))
	}
	checks, err := m.runCheck(ctx, a, names)
	for _, o := range a.moving() {
		name := o.server.name
		check := checks[name]
		if check.State == api.StateNeedsSignIn && host.OfferSignIn != nil && host.OfferSignIn(ctx, name) {
			if failure := m.Login(ctx, api.ServerRef{Name: name}); failure != nil {
				check.State, check.Error = api.StateFailed, failure.Error()
			} else {
				again, _ := m.runCheck(ctx, a, []string{name})
				check = again[name]
			}
		}
		switch {
		case err != nil:
			o.stays = "The gateway did not start: " + err.Error()
		case check.State == api.StateNeedsSignIn:
			o.stays = "It needs a sign-in. Run setup again in a terminal, without --yes, to sign in."
		case check.State != api.StateConnected:
			o.stays = fmt.Sprintf("It did not start through the gateway (%s). %s", check.State, check.Error)
			o.stays = strings.TrimSpace(o.stays)
		case check.Path != o.server.destination:
			o.stays = check.Path + " has a server of its name, so it cannot be checked: run setup in another folder."
		default:
			o.stays = o.lostRestriction(check.Tools)
		}
	}
}

// lostRestriction finds a tool that the agent's rule matches only because the agent respells its name.
func (o *origin) lostRestriction(tools []string) string {
	for _, pattern := range slices.Concat(o.Denied, o.Asked) {
		for _, tool := range tools {
			own, _ := path.Match(pattern, tool)
			if respelled, _ := path.Match(pattern, clients.ClaudeName(tool)); respelled && !own {
				return fmt.Sprintf("Its rule for %q would not cover the tool %q.", pattern, tool)
			}
		}
	}
	return ""
}

func (m *Manager) runCheck(ctx context.Context, a *agentPlan, names []string) (checks map[string]Check, err error) {
	file, err := a.Open(a.path)
	if err != nil {
		return nil, err
	}
	gateway := m.gateway(file, gatewayName, nil, names)
	args := append(withoutFlags(gateway.Command[1:], "--servers"), "--check")
	for _, name := range names {
		args = append(args, `--servers="`+strings.ReplaceAll(name, `"`, `""`)+`"`)
	}
	cmd := exec.CommandContext(ctx, gateway.Command[0], args...)
	cmd.Env, cmd.Dir = a.Environment(gateway.Variables), string(filepath.Separator)
	if folders := m.Snapshot().Window.Folders; !a.NoProject && len(folders) > 0 {
		cmd.Dir = folders[0]
	}
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(out, &checks)
	return checks, err
}
