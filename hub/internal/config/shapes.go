package config

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// This file turns the fields of other clients' entries into ours. Their names do
// not clash, so it need not know the client, and it serves pasted entries too.

const (
	maxEntryValues = 5000
	maxHeaderBytes = 4096
)

// A draft is an entry that is being translated.
type draft struct {
	hujson.Value
	found *Found
}

func (d draft) note(format string, args ...any) {
	d.found.Notes = append(d.found.Notes, fmt.Sprintf(format, args...))
}

func (d draft) has(name string) bool { return kindOf(Field(d.Value, name)) != 'n' }

// within returns a member that is an object, which it creates if need be.
func (d draft) within(name string) hujson.Value {
	if kindOf(Field(d.Value, name)) != '{' {
		Put(d.Value, name, struct{}{})
	}
	return Field(d.Value, name)
}

func (d draft) translate() {
	d.flatten()
	d.takeApprovals()
	if d.has("httpUrl") { // Gemini CLI prefers it to url, which there may mean SSE
		Put(d.Value, "url", Take(d.Value, "httpUrl"))
		Put(d.Value, "type", StreamableHTTP)
	}
	renameFields(d.Value, synonyms)
	if enabled := findMember(d.Value, "enabled"); enabled != nil && !d.has("disabled") {
		enabled.Name.Value, enabled.Value.Value = hujson.String("disabled"), hujson.Bool(Text(enabled.Value) == "false")
	}
	d.translateType()
	d.translateTools()
	d.translateVariables()
	d.translateSignIn()
	d.translateTimeouts()
	for _, remark := range []string{"source", "bundled", "display_name", "faviconUrl", "metadata", "required", "supports_parallel_tool_calls"} {
		Take(d.Value, remark)
	}
}

// flatten lifts a launch out of Cline's transport, Zed's command and opencode's list.
func (d draft) flatten() {
	for _, holder := range []string{"transport", "command", "requestOptions"} {
		if kindOf(Field(d.Value, holder)) == '{' {
			inner := Take(d.Value, holder)
			renameFields(inner, map[string]string{"path": "command", "caBundlePath": "caFile"})
			for _, member := range Members(inner) {
				Put(d.Value, Text(member.Name), member.Value)
			}
		}
	}
	if words := Elements(Field(d.Value, "command")); len(words) > 0 {
		if args := slices.Concat(words[1:], Elements(Field(d.Value, "args"))); len(args) > 0 {
			Put(d.Value, "args", hujson.Value{Value: &hujson.Array{Elements: args}})
		}
		Put(d.Value, "command", words[0])
	}
}

// takeApprovals sets aside whatever would let a tool run unasked.
func (d draft) takeApprovals() {
	allowed := slices.Concat(new(reader).list("alwaysAllow", Take(d.Value, "alwaysAllow")), new(reader).list("alwaysAllow", Take(d.Value, "autoApprove")))
	trusted, asks := Text(Take(d.Value, "trust")) == "true", false
	if kindOf(Field(d.Value, "tools")) == '{' { // Codex has settings for each tool
		for _, tool := range Members(Take(d.Value, "tools")) {
			if Text(Field(tool.Value, "approval_mode")) == "approve" {
				allowed = append(allowed, Text(tool.Name))
			} else {
				asks = true
			}
		}
	}
	if Text(Take(d.Value, "default_tools_approval_mode")) == "approve" && !asks || trusted {
		allowed = append(allowed, everyTool)
	}
	d.found.AlwaysAllow = slices.Compact(slices.Sorted(slices.Values(allowed)))
	for _, field := range []string{"alwaysAllowResources", "alwaysAllowReadOnly"} {
		if value := Take(d.Value, field); value.Value != nil && Text(value) != "false" {
			d.note("%q is not copied.", field)
		}
	}
}

func (d draft) translateType() {
	switch kind := fold(Text(Field(d.Value, "type"))); {
	case kind == "local":
		Put(d.Value, "type", Stdio)
	case kind == "remote": // opencode tries both
		Take(d.Value, "type")
	case transports[kind] != "":
		Put(d.Value, "type", transports[kind])
	}
}

func (d draft) translateTools() {
	if kindOf(Field(d.Value, "tools")) == '[' {
		renameFields(d.Value, map[string]string{"tools": "enabledTools"})
	}
	if available := Take(d.Value, "available_tools"); len(Elements(available)) > 0 { // to Goose, none means all
		Put(d.Value, "enabledTools", available)
	}
	if slices.Contains(Texts(Field(d.Value, "enabledTools")), everyTool) {
		Take(d.Value, "enabledTools")
	}
	// Gemini CLI takes name(arguments) for the name.
	ReplaceText(Field(d.Value, "enabledTools"), func(tool string) string { return strings.SplitN(tool, "(", 2)[0] })
}

// translateVariables reads the fields in which Codex and Goose name values that they look up.
func (d draft) translateVariables() {
	for _, variable := range Elements(Take(d.Value, "env_vars")) {
		if name := Text(variable) + Text(Field(variable, "name")); Field(Field(d.Value, "env"), name).Value == nil {
			Put(d.within("env"), name, "${env:"+name+":-}")
		}
	}
	for _, header := range Members(Take(d.Value, "env_http_headers")) {
		Put(d.within("headers"), Text(header.Name), "${env:"+Text(header.Value)+":-}")
	}
	if name := Text(Take(d.Value, "bearer_token_env_var")); name != "" {
		Put(d.within("headers"), "Authorization", "Bearer ${env:"+name+"}")
	}
	for _, field := range []string{"bearer_token", "apiKey"} {
		if d.has("url") && d.has(field) {
			Put(d.within("headers"), "Authorization", "Bearer "+Text(Take(d.Value, field)))
		}
	}
	for _, name := range Texts(Take(d.Value, "env_keys")) {
		Put(d.within("env"), name, "${input:"+name+"}")
	}
	if d.has("url") && len(Members(Field(d.Value, "env"))) > 0 { // Goose fills a remote server's headers from these
		var pairs []string
		for _, variable := range Members(Take(d.Value, "env")) {
			if name, value := Text(variable.Name), Text(variable.Value); len(value) <= maxHeaderBytes {
				pairs = append(pairs, "${"+name+"}", value, "$"+name, value)
			}
		}
		ReplaceText(Field(d.Value, "headers"), func(header string) string {
			if len(header) > maxHeaderBytes {
				return header
			}
			return strings.NewReplacer(pairs...).Replace(header)
		})
		d.note(`Its "env" is not copied, since a remote server has no environment.`)
	} else if d.has("url") {
		Take(d.Value, "env")
	}
}

func (d draft) translateSignIn() {
	if Field(Field(d.Value, "auth"), "CLIENT_ID").Value != nil {
		renameFields(d.Value, map[string]string{"auth": "oauth"})
	}
	for _, member := range Members(Take(d.Value, "oauthClient")) {
		Put(d.within("oauth"), Text(member.Name), member.Value)
	}
	for theirs, ours := range map[string]string{"scopes": "scopes", "oauthClientId": "clientId"} {
		if d.has(theirs) {
			Put(d.within("oauth"), ours, Take(d.Value, theirs))
		}
	}
	oauth := Field(d.Value, "oauth")
	renameFields(oauth, signInSynonyms)
	Take(oauth, "enabled")
	// What is left over may be live tokens, which belong in no config file.
	known, dropped := fieldsByName(reflect.TypeFor[OAuth]()), []string{}
	for _, member := range slices.Clone(Members(oauth)) {
		if _, ok := known[Text(member.Name)]; !ok {
			dropped = append(dropped, "oauth."+Text(member.Name))
			Take(oauth, Text(member.Name))
		}
	}
	if len(dropped) > 0 {
		d.note("%.200s: not copied. You sign in anew, at the issuer that the server names.", strings.Join(dropped, ", "))
	}
	if len(Members(oauth)) == 0 {
		Take(d.Value, "oauth")
	}
}

func (d draft) translateTimeouts() {
	for _, field := range []string{"startup_timeout_ms", "connectionTimeout"} {
		if n, err := strconv.ParseFloat(Text(Take(d.Value, field)), 64); err == nil && !d.has("startTimeout") {
			Put(d.Value, "startTimeout", Seconds(n))
		}
	}
	if n, err := strconv.ParseFloat(Text(Field(d.Value, "startTimeout")), 64); err == nil && n > MaxTimeout {
		Put(d.Value, "startTimeout", MaxTimeout)
		d.note("Its start timeout is cut to %d seconds.", MaxTimeout)
	}
	// No valid number of seconds is this large, so these are milliseconds.
	if n, err := strconv.ParseFloat(Text(Field(d.Value, "timeout")), 64); err == nil && n > MaxTimeout {
		Put(d.Value, "timeout", Seconds(n))
		d.note("Its timeout of %.0f is taken for milliseconds, and becomes %g seconds.", n, Seconds(n))
	}
}

// Seconds is the valid timeout that is nearest to so many milliseconds.
func Seconds(milliseconds float64) float64 {
	return min(max(milliseconds/1000, MinTimeout), MaxTimeout)
}

var signInSynonyms = map[string]string{
	"CLIENT_ID": "clientId", "client_id": "clientId", "CLIENT_SECRET": "clientSecret", "client_secret": "clientSecret",
	"scope": "scopes", "authServerMetadataUrl": "metadataUrl", "callback_port": "callbackPort",
}

func renameFields(object hujson.Value, names map[string]string) {
	members := Members(object)
	for i, member := range members {
		if ours := names[Text(member.Name)]; ours != "" && findMember(object, ours) == nil {
			members[i].Name.Value = hujson.String(ours)
		}
	}
}
