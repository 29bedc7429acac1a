package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/store"
)

const consentFile = "consent.json"

// consents holds the digest that the user consented to, by project and server.
type consents map[string]map[string]string

// covers reports whether the user has consented to the entry as it is. Consent
// to run an entry also holds while it is disabled, but not the other way round.
func (c consents) covers(p *plan) bool {
	given := c[p.ref.ProjectPath][p.Name]
	return given == p.consentDigest() || given == p.powersDigest()
}

func (p *plan) consentDigest() string {
	if p.Entry.Disabled {
		return digest("disabled", p.powersDigest())
	}
	return p.powersDigest()
}

// powersDigest covers all that a repository could use against the user.
func (p *plan) powersDigest() string {
	e := &p.Entry
	allowed := slices.Compact(slices.Sorted(slices.Values(e.AlwaysAllow)))
	return digest(append(allowed, e.LaunchKey(), p.envDigest, fmt.Sprint(e.AlwaysAllowResources, e.AlwaysAllowReadOnly))...)
}

// A consentPrompt is what this process has asked about one project.
type consentPrompt struct {
	open     string // identifies the question on screen
	withdraw context.CancelFunc
	declined map[string]bool // by question of one entry
}

func (p *plan) consentQuestion() string { return digest(p.Name, p.consentDigest()) }

// promptForConsent asks about the entries that wait, once for each version of
// an entry. The caller holds h.reconciling.
func (h *Hub) promptForConsent(plans []*plan) {
	if h.opts.Host.AskConsent == nil || h.opts.Start == StartOnDemand {
		return
	}
	waiting := map[string][]*plan{}
	for _, p := range plans {
		project := p.ref.ProjectPath
		if p.hold != StateNeedsConsent {
			continue
		}
		if h.sources.prompts[project] == nil {
			h.sources.prompts[project] = &consentPrompt{withdraw: func() {}, declined: map[string]bool{}}
		}
		if !h.sources.prompts[project].declined[p.consentQuestion()] {
			waiting[project] = append(waiting[project], p)
		}
	}
	for project, prompt := range h.sources.prompts {
		var questions []string
		for _, p := range waiting[project] {
			questions = append(questions, p.consentQuestion())
		}
		open := strings.Join(questions, "")
		if open == prompt.open {
			continue
		}
		prompt.withdraw()
		if prompt.open = open; open != "" {
			ctx, cancel := context.WithCancel(h.ctx)
			prompt.withdraw = cancel
			h.spawn(func() { h.awaitPrompt(ctx, prompt, waiting[project]) })
		}
	}
}

func (h *Hub) awaitPrompt(ctx context.Context, prompt *consentPrompt, plans []*plan) {
	if err := h.askConsent(ctx, plans); err != nil && ctx.Err() == nil {
		h.reconciling.Lock()
		defer h.reconciling.Unlock()
		for _, p := range plans {
			prompt.declined[p.consentQuestion()] = true
		}
	}
}

// ErrDeclined is returned when the user says no to a consent question.
var ErrDeclined = errors.New("consent was not given")

// askConsent asks about entries of one project, and stores consent to exactly
// what it showed.
func (h *Hub) askConsent(ctx context.Context, plans []*plan) error {
	if h.opts.Host.AskConsent == nil {
		return errors.New("this needs your consent: run `roo-mcp-sidecar trust`")
	}
	request := ConsentRequest{ProjectPath: plans[0].ref.ProjectPath}
	for _, p := range plans {
		request.Servers = append(request.Servers, p.describe())
	}
	approved, err := h.opts.Host.AskConsent(ctx, request)
	if err != nil {
		return err
	}
	if !approved {
		return ErrDeclined
	}
	h.reconciling.Lock()
	defer h.reconciling.Unlock()
	defer h.reconcile()
	return h.storeConsent(ctx, plans...)
}

func (h *Hub) storeConsent(ctx context.Context, plans ...*plan) error {
	return store.Update(ctx, h.state, consentFile, func(stored *consents) error {
		if *stored == nil {
			*stored = consents{}
		}
		for _, p := range plans {
			if (*stored)[p.ref.ProjectPath] == nil {
				(*stored)[p.ref.ProjectPath] = map[string]string{}
			}
			(*stored)[p.ref.ProjectPath][p.Name] = p.consentDigest()
		}
		return nil
	})
}

// RequestConsent asks now about an entry that waits for consent, even if it was
// declined before. A ref without a name means every such entry.
func (h *Hub) RequestConsent(ctx context.Context, ref ServerRef) error {
	if _, err := h.Snapshot().Find(ref); err != nil && ref.Name != "" {
		return err
	}
	waiting := map[string][]*plan{}
	for _, server := range h.Snapshot().Servers {
		wanted := ref
		if wanted.Name == "" {
			wanted.Name = server.Name
		}
		if server.State == StateNeedsConsent && wanted.matches(server.ServerRef) {
			waiting[server.ProjectPath] = append(waiting[server.ProjectPath], server.plan)
		}
	}
	var errs []error
	for _, project := range slices.Sorted(maps.Keys(waiting)) {
		errs = append(errs, h.askConsent(ctx, waiting[project]))
	}
	return errors.Join(errs...)
}

// RevokeConsent stops the workspace's servers until the user consents again.
func (h *Hub) RevokeConsent(ctx context.Context) error {
	h.reconciling.Lock()
	defer h.reconciling.Unlock()
	defer h.reconcile()
	return store.Update(ctx, h.state, consentFile, func(stored *consents) error {
		for _, folder := range h.sources.workspace.Folders {
			delete(*stored, folder)
		}
		return nil
	})
}

// describe shows the entry as the repository wrote it. Nothing is masked: the
// file is not the user's secret, and a masked value could hide a command.
func (p *plan) describe() ConsentServer {
	e := &p.Entry
	server := ConsentServer{Name: p.Name, Command: e.Command, Args: e.Args, URL: e.URL, Target: Visible(e.Target()), Details: []string{}}
	say := func(applies bool, format string, args ...any) {
		if applies {
			server.Details = append(server.Details, Visible(fmt.Sprintf(format, args...)))
		}
	}
	say(e.Disabled, "It is disabled, and would switch off your other server of this name.")
	say(e.Cwd != "", "Runs in %s", e.Cwd)
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		say(true, "Sets %s=%s", name, e.Env[name])
	}
	say(e.EnvFile != "", "Reads variables from the file %s%s", e.EnvFile, p.envFileNames())
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		say(true, "Sends the header %s: %s", name, e.Headers[name])
	}
	destination := "the command"
	if p.remote() {
		destination = e.URL
	}
	for _, ref := range e.References() {
		kind := map[string]string{"env": "environment variable", "secret": "secret"}[ref.Kind]
		say(true, "Reads your %s %s and passes it to %s in %s", kind, ref.Name, destination, ref.Field)
	}
	say(e.CAFile != "", "Trusts the certificates in %s", e.CAFile)
	if e.OAuth != nil {
		say(true, "Signs in with its own OAuth settings (client %q, scopes %q)", e.OAuth.ClientID+e.OAuth.ClientMetadataURL, e.OAuth.Scopes)
	}
	say(e.Roots, "Is told the workspace folders")
	if slices.Contains(e.AlwaysAllow, allTools) {
		say(true, `Runs every tool without asking ("*")`)
	} else {
		say(len(e.AlwaysAllow) > 0, "Runs these tools without asking: %s", strings.Join(e.AlwaysAllow, ", "))
	}
	say(e.AlwaysAllowReadOnly, "Runs the tools that it calls read-only without asking")
	say(e.AlwaysAllowResources, "Has its resources read without asking")
	return server
}

// envFileNames lists what the env file sets. Its values may be the user's own.
func (p *plan) envFileNames() string {
	names := p.Entry.EnvFileNames(p.vars())
	if len(names) == 0 {
		return ""
	}
	return ": " + strings.Join(names, ", ")
}
