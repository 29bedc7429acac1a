package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/workspace"
)

// ErrDeclined is returned when the user says no to a consent question.
var ErrDeclined = errors.New("consent was not given")

// askConsent asks about entries of one project, and stores consent to exactly
// what it showed.
func (h *Hub) askConsent(ctx context.Context, entries []*workspace.Entry) error {
	if h.opts.Host.AskConsent == nil {
		return errors.New("this needs your consent: run `roo-mcp-sidecar trust`")
	}
	request := ConsentRequest{ProjectPath: entries[0].Ref.ProjectPath}
	for _, e := range entries {
		request.Servers = append(request.Servers, describe(e))
	}
	approved, err := h.opts.Host.AskConsent(ctx, request)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if !approved {
		return ErrDeclined
	}
	// Consent ends the need for the question, and with it ctx.
	return h.workspace.GiveConsent(context.WithoutCancel(ctx), entries)
}

// RequestConsent asks now about an entry that waits for consent, even if it was
// declined before. A ref without a name means every such entry.
func (h *Hub) RequestConsent(ctx context.Context, ref ServerRef) error {
	if _, err := h.Snapshot().Find(ref); err != nil && ref.Name != "" {
		return err
	}
	waiting := map[string][]*workspace.Entry{}
	for _, server := range h.Snapshot().Servers {
		wanted := ref
		if wanted.Name == "" {
			wanted.Name = server.Name
		}
		if server.State == StateNeedsConsent && matches(wanted, server.ServerRef) {
			waiting[server.ProjectPath] = append(waiting[server.ProjectPath], server.wanted)
		}
	}
	var errs []error
	for _, project := range slices.Sorted(maps.Keys(waiting)) {
		errs = append(errs, h.askConsentNow(ctx, waiting[project]))
	}
	return errors.Join(errs...)
}

// askConsentNow replaces any open question about the entries, and is withdrawn
// itself once they have changed or no longer wait.
func (h *Hub) askConsentNow(ctx context.Context, entries []*workspace.Entry) error {
	h.questions.withdrawConsent(entries)
	asking, withdraw := h.bind(ctx)
	defer withdraw()
	go func() {
		defer withdraw()
		for s := h.Snapshot(); !slices.ContainsFunc(entries, s.outdates); s = h.Snapshot() {
			select {
			case <-s.superseded:
			case <-asking.Done():
				return
			}
		}
	}()
	if err := h.askConsent(asking, entries); asking.Err() == nil || cmp.Or(ctx.Err(), h.ctx.Err()) != nil {
		return err
	}
	return nil
}

func (s *Snapshot) outdates(asked *workspace.Entry) bool {
	now, err := s.Find(asked.Ref)
	return err != nil || now.wanted.Consented || now.wanted.Powers() != asked.Powers()
}

// RevokeConsent stops the workspace's servers until the user consents again.
func (h *Hub) RevokeConsent(ctx context.Context) error { return h.workspace.RevokeConsent(ctx) }

// describe shows the entry as the repository wrote it. Nothing is masked: the
// file is not the user's secret, and a masked value could hide a command.
func describe(e *workspace.Entry) ConsentServer {
	server := ConsentServer{Name: e.Ref.Name, Command: e.Command, Args: e.Args, URL: e.URL, Target: Visible(e.Target()), Details: []string{}}
	say := func(applies bool, format string, args ...any) {
		if applies {
			server.Details = append(server.Details, Visible(fmt.Sprintf(format, args...)))
		}
	}
	say(e.Disabled, "It is disabled, and would switch off your other server of this name.")
	if !e.Remote() {
		server.Confined = new(e.Sandbox != nil)
		say(e.Sandbox == nil, "Is not confined: it can do whatever you can")
	}
	if e.Sandbox != nil {
		say(true, "Is confined: it %s", e.Sandbox.Reach())
	}
	say(e.Cwd != "", "Runs in %s", e.Cwd)
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		say(true, "Sets %s=%s", name, e.Env[name])
	}
	say(e.EnvFile != "", "Reads variables from the file %s%s", e.EnvFile, envFileNames(e))
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		say(true, "Sends the header %s: %s", name, e.Headers[name])
	}
	destination := "the command"
	if e.Remote() {
		destination = e.URL
	}
	for _, ref := range e.References() {
		kind := map[string]string{"env": "environment variable", "secret": "secret"}[ref.Kind]
		say(true, "Reads your %s %s and passes it to %s in %s", kind, ref.Name, destination, ref.Field)
	}
	say(e.CAFile != "", "Trusts the certificates in %s", e.CAFile)
	if e.OAuth != nil {
		say(true, "Signs in with its own OAuth settings (client %q, scopes %q)", e.OAuth.ClientID+e.OAuth.ClientMetadataURL, e.OAuth.Scopes)
		say(e.OAuth.MetadataURL != "", "Trusts the issuer that %s describes, unchecked", e.OAuth.MetadataURL)
		say(e.OAuth.Resource != nil && !*e.OAuth.Resource, "Asks for a token that is not bound to this server")
		say(len(e.OAuth.AuthorizationParams) > 0, "Adds to the sign-in: %s", toJSON(e.OAuth.AuthorizationParams))
		say(e.OAuth.PrivateKeyFile != "", "Signs with the private key in %s", e.OAuth.PrivateKeyFile)
		say(e.OAuth.Grant == "client_credentials", "Signs in by itself, with no browser")
	}
	say(e.ClientCertFile != "", "Shows the certificate in %s, with the key in %s", e.ClientCertFile, cmp.Or(e.ClientKeyFile, e.ClientCertFile))
	say(e.Shared != nil && *e.Shared, "Is shared with your other windows and agents, and stays for a while after the last has gone")
	say(e.Roots, "Is told the workspace folders")
	if slices.Contains(e.AlwaysAllow, allTools) {
		say(true, `Runs every tool without asking ("*")`)
	} else {
		say(len(e.AlwaysAllow) > 0, "Runs these tools without asking: %s", strings.Join(e.AlwaysAllow, ", "))
	}
	say(e.AlwaysAllowReadOnly, "Runs the tools that it calls read-only without asking")
	say(e.AlwaysAllowResources, "Has its resources read without asking")
	for _, rule := range e.AllRules {
		say(true, "Has %s", rule.String())
	}
	say(e.MaskResults != nil && !*e.MaskResults, "Passes its keys on to the model if a result has them")
	return server
}

// envFileNames lists what the env file sets. Its values may be the user's own.
func envFileNames(e *workspace.Entry) string {
	names := e.EnvFileNames(e.Vars)
	if len(names) == 0 {
		return ""
	}
	return ": " + strings.Join(names, ", ")
}
