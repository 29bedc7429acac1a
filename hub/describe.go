package hub

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt/rawjson"
)

// describe shows the entry as the repository wrote it. Nothing is masked: the
// file is not the user's secret, and a masked value could hide a command.
func describe(e *workspace.Entry) api.ConsentServer {
	server := api.ConsentServer{
		Name:    e.Ref.Name,
		Command: e.Command,
		Args:    e.Args,
		URL:     e.URL,
		Target:  api.Visible(e.Target()),
		Details: []string{},
	}
	say := func(applies bool, format string, args ...any) {
		if applies {
			server.Details = append(server.Details, api.Visible(fmt.Sprintf(format, args...)))
		}
	}
	if now := e.Masked().Target(); e.EarlierTarget != "" && e.EarlierTarget != now {
		server.Change = api.Visible("- " + e.EarlierTarget + "\n+ " + now)
	}
	if e.Ref.Name == "" {
		server.Name, server.Target = "Rules", "The project's rules for your servers"
	}
	say(e.Disabled, "It is disabled, and would switch off your other server of this name.")
	if e.Command != "" {
		server.Sandboxed = new(e.Sandbox != nil)
		say(e.Sandbox == nil, "Is not sandboxed: it can do whatever you can")
	}
	if e.Sandbox != nil {
		say(true, "Is sandboxed: it %s", e.Sandbox.Reach())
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
	if o := e.OAuth; o != nil {
		client := o.ClientID + o.ClientMetadataURL
		say(true, "Signs in with its own OAuth settings (client %q, scopes %q)", client, o.Scopes)
		say(o.MetadataURL != "", "Trusts the issuer that %s describes, unchecked", o.MetadataURL)
		say(o.Resource != nil && !*o.Resource, "Asks for a token that is not bound to this server")
		say(len(o.AuthorizationParams) > 0, "Adds to the sign-in: %s", rawjson.MustMarshal(o.AuthorizationParams))
		say(o.PrivateKeyFile != "", "Signs with the private key in %s", o.PrivateKeyFile)
		say(o.Grant == "client_credentials", "Signs in by itself, with no browser")
	}
	keyFile := cmp.Or(e.ClientKeyFile, e.ClientCertFile)
	say(e.ClientCertFile != "", "Shows the certificate in %s, with the key in %s", e.ClientCertFile, keyFile)
	switch e.Shared {
	case config.SharedInWorkspace:
		say(true, "Is shared with your other agents in this workspace")
	case config.SharedEverywhere:
		say(true, "Is shared with your other windows and agents, and stays for a while after the last has gone")
	}
	say(e.Roots, "Is told the workspace folders")
	if slices.Contains(e.AlwaysAllow, config.EveryTool) {
		say(true, `Runs every tool without asking ("*")`)
	} else {
		say(len(e.AlwaysAllow) > 0, "Runs these tools without asking: %s", strings.Join(e.AlwaysAllow, ", "))
	}
	say(e.AlwaysAllowReadOnly, "Runs the tools that it calls read-only without asking")
	say(e.AlwaysAllowResources, "Has its resources read without asking")
	for _, rule := range e.AllRules {
		// Consent lets a model read the reason.
		say(rule.Reason == "", "Has %s", rule.String())
		say(rule.Reason != "", "Has %s, with the reason %q", rule.String(), rule.Reason)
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
