package foreign

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/jsonc"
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

func (d draft) has(name string) bool { return jsonc.Kind(jsonc.Field(d.Value, name)) != 'n' }

// within returns a member that is an object, which it creates if need be.
func (d draft) within(name string) hujson.Value {
	if jsonc.Kind(jsonc.Field(d.Value, name)) != '{' {
		jsonc.Put(d.Value, name, struct{}{})
	}
	return jsonc.Field(d.Value, name)
}

func (d draft) translate() {
	d.flatten()
	d.takeApprovals()
	if d.has("httpUrl") { // Gemini CLI prefers it to url, which there may mean SSE
		jsonc.Put(d.Value, "url", jsonc.Take(d.Value, "httpUrl"))
		jsonc.Put(d.Value, "type", config.StreamableHTTP)
	}
	renameFields(d.Value, config.Synonyms)
	if enabled := jsonc.Member(d.Value, "enabled"); enabled != nil && !d.has("disabled") {
		enabled.Name.Value = hujson.String("disabled")
		enabled.Value.Value = hujson.Bool(jsonc.Text(enabled.Value) == "false")
	}
	d.translateType()
	d.translateTools()
	d.translateVariables()
	d.translateSignIn()
	d.translateTimeouts()
	for _, field := range ignoredFields {
		jsonc.Take(d.Value, field)
	}
}

var ignoredFields = []string{
	"source", "bundled", "display_name", "faviconUrl", "metadata", "required", "supports_parallel_tool_calls",
}

// flatten lifts a launch out of Cline's transport, Zed's command and opencode's list.
func (d draft) flatten() {
	for _, holder := range []string{"transport", "command", "requestOptions"} {
		if jsonc.Kind(jsonc.Field(d.Value, holder)) == '{' {
			inner := jsonc.Take(d.Value, holder)
			renameFields(inner, map[string]string{"path": "command", "caBundlePath": "caFile"})
			for _, member := range jsonc.Members(inner) {
				jsonc.Put(d.Value, jsonc.Text(member.Name), member.Value)
			}
		}
	}
	if words := jsonc.Elements(jsonc.Field(d.Value, "command")); len(words) > 0 {
		if args := slices.Concat(words[1:], jsonc.Elements(jsonc.Field(d.Value, "args"))); len(args) > 0 {
			jsonc.Put(d.Value, "args", hujson.Value{Value: &hujson.Array{Elements: args}})
		}
		jsonc.Put(d.Value, "command", words[0])
	}
}

// takeApprovals sets aside whatever would let a tool run without approval.
func (d draft) takeApprovals() {
	allowed := slices.Concat(allowedTools(jsonc.Take(d.Value, "alwaysAllow")),
		allowedTools(jsonc.Take(d.Value, "autoApprove")))
	trusted := jsonc.Text(jsonc.Take(d.Value, "trust")) == "true"
	if jsonc.Kind(jsonc.Field(d.Value, "tools")) == '{' { // Codex has settings for each tool
		for _, tool := range jsonc.Members(jsonc.Take(d.Value, "tools")) {
			if mode := jsonc.Text(jsonc.Field(tool.Value, "approval_mode")); mode == "approve" {
				allowed = append(allowed, jsonc.Text(tool.Name))
			} else if mode != "" {
				d.found.Asked = append(d.found.Asked, jsonc.Text(tool.Name))
			}
		}
	}
	if jsonc.Text(jsonc.Take(d.Value, "default_tools_approval_mode")) == "approve" || trusted {
		allowed = append(allowed, config.EveryTool)
	}
	d.found.AlwaysAllow = slices.Compact(slices.Sorted(slices.Values(allowed)))
	for _, field := range []string{"alwaysAllowResources", "alwaysAllowReadOnly"} {
		if value := jsonc.Take(d.Value, field); value.Value != nil && jsonc.Text(value) != "false" {
			d.note("%q is not copied.", field)
		}
	}
}

// allowedTools reads an always-allow list, in which true stands for every tool.
func allowedTools(list hujson.Value) []string {
	if jsonc.Text(list) == "true" {
		return []string{config.EveryTool}
	}
	return jsonc.Texts(list)
}

func (d draft) translateType() {
	switch kind := strings.ToLower(jsonc.Text(jsonc.Field(d.Value, "type"))); {
	case kind == "local":
		jsonc.Put(d.Value, "type", config.Stdio)
	case kind == "remote": // opencode tries both
		jsonc.Take(d.Value, "type")
	case config.Transport(kind) != "":
		jsonc.Put(d.Value, "type", config.Transport(kind))
	}
}

func (d draft) translateTools() {
	if jsonc.Kind(jsonc.Field(d.Value, "tools")) == '[' {
		renameFields(d.Value, map[string]string{"tools": "enabledTools"})
	}
	available := jsonc.Take(d.Value, "available_tools")
	if len(jsonc.Elements(available)) > 0 { // to Goose, none means all
		jsonc.Put(d.Value, "enabledTools", available)
	}
	if slices.Contains(jsonc.Texts(jsonc.Field(d.Value, "enabledTools")), config.EveryTool) {
		jsonc.Take(d.Value, "enabledTools")
	}
	// Gemini CLI takes name(arguments) for the name.
	jsonc.ReplaceText(jsonc.Field(d.Value, "enabledTools"), func(tool string) string {
		return strings.SplitN(tool, "(", 2)[0]
	})
}

// translateVariables reads the fields in which Codex and Goose name values that they look up.
func (d draft) translateVariables() {
	for _, variable := range jsonc.Elements(jsonc.Take(d.Value, "env_vars")) {
		name := jsonc.Text(variable) + jsonc.Text(jsonc.Field(variable, "name"))
		if jsonc.Field(jsonc.Field(d.Value, "env"), name).Value == nil {
			jsonc.Put(d.within("env"), name, "${env:"+name+":-}")
		}
	}
	for _, header := range jsonc.Members(jsonc.Take(d.Value, "env_http_headers")) {
		jsonc.Put(d.within("headers"), jsonc.Text(header.Name), "${env:"+jsonc.Text(header.Value)+":-}")
	}
	if name := jsonc.Text(jsonc.Take(d.Value, "bearer_token_env_var")); name != "" {
		jsonc.Put(d.within("headers"), "Authorization", "Bearer ${env:"+name+"}")
	}
	for _, field := range []string{"bearer_token", "apiKey"} {
		if d.has("url") && d.has(field) {
			jsonc.Put(d.within("headers"), "Authorization", "Bearer "+jsonc.Text(jsonc.Take(d.Value, field)))
		}
	}
	for _, name := range jsonc.Texts(jsonc.Take(d.Value, "env_keys")) {
		jsonc.Put(d.within("env"), name, "${input:"+name+"}")
	}
	if d.has("url") {
		d.fillHeaders(jsonc.Members(jsonc.Take(d.Value, "env")))
	}
}

// fillHeaders does what Goose does with the variables of a remote server.
func (d draft) fillHeaders(env []hujson.ObjectMember) {
	if len(env) == 0 {
		return
	}
	var pairs []string
	for _, variable := range env {
		if name, value := jsonc.Text(variable.Name), jsonc.Text(variable.Value); len(value) <= maxHeaderBytes {
			pairs = append(pairs, "${"+name+"}", value, "$"+name, value)
		}
	}
	jsonc.ReplaceText(jsonc.Field(d.Value, "headers"), func(header string) string {
		if len(header) > maxHeaderBytes {
			return header
		}
		return strings.NewReplacer(pairs...).Replace(header)
	})
	d.note(`Its "env" is not copied, since a remote server has no environment.`)
}

func (d draft) translateSignIn() {
	if jsonc.Field(jsonc.Field(d.Value, "auth"), "CLIENT_ID").Value != nil {
		renameFields(d.Value, map[string]string{"auth": "oauth"})
	}
	for _, member := range jsonc.Members(jsonc.Take(d.Value, "oauthClient")) {
		jsonc.Put(d.within("oauth"), jsonc.Text(member.Name), member.Value)
	}
	for theirs, ours := range map[string]string{"scopes": "scopes", "oauthClientId": "clientId"} {
		if d.has(theirs) {
			jsonc.Put(d.within("oauth"), ours, jsonc.Take(d.Value, theirs))
		}
	}
	oauth := jsonc.Field(d.Value, "oauth")
	renameFields(oauth, signInSynonyms)
	jsonc.Take(oauth, "enabled")
	// What is left over may be live tokens, which belong in no config file.
	known, dropped := config.FieldsByName(reflect.TypeFor[config.OAuth]()), []string{}
	for _, member := range slices.Clone(jsonc.Members(oauth)) {
		if _, ok := known[jsonc.Text(member.Name)]; !ok {
			dropped = append(dropped, "oauth."+jsonc.Text(member.Name))
			jsonc.Take(oauth, jsonc.Text(member.Name))
		}
	}
	if len(dropped) > 0 {
		d.note("%.200s: not copied. You sign in anew, at the issuer that the server names.",
			strings.Join(dropped, ", "))
	}
	if len(jsonc.Members(oauth)) == 0 {
		jsonc.Take(d.Value, "oauth")
	}
}

func (d draft) translateTimeouts() {
	if jsonc.Kind(jsonc.Field(d.Value, "timeout")) == '{' { // opencode 2
		limits := jsonc.Take(d.Value, "timeout")
		for _, names := range [][2]string{{"startup", "startTimeout"}, {"request", "timeout"}, {"execution", "timeout"}} {
			if n := Number(jsonc.Field(limits, names[0])); !math.IsNaN(n) {
				jsonc.Put(d.Value, names[1], Seconds(n))
			}
		}
	}
	for _, field := range []string{"startup_timeout_ms", "connectionTimeout"} {
		if n := Number(jsonc.Take(d.Value, field)); !math.IsNaN(n) && !d.has("startTimeout") {
			jsonc.Put(d.Value, "startTimeout", Seconds(n))
		}
	}
	if Number(jsonc.Field(d.Value, "startTimeout")) > config.MaxTimeout {
		jsonc.Put(d.Value, "startTimeout", config.MaxTimeout)
		d.note("Its start timeout is cut to %d seconds.", config.MaxTimeout)
	}
	// No valid number of seconds is this large, so these are milliseconds.
	if n := Number(jsonc.Field(d.Value, "timeout")); n > config.MaxTimeout {
		jsonc.Put(d.Value, "timeout", Seconds(n))
		d.note("Its timeout of %.0f is taken for milliseconds, and becomes %g seconds.", n, Seconds(n))
	}
}

// Number is NaN for a value that is missing or no number.
func Number(v hujson.Value) float64 {
	if n, err := strconv.ParseFloat(jsonc.Text(v), 64); err == nil {
		return n
	}
	return math.NaN()
}

// Seconds is the valid timeout that is nearest to so many milliseconds.
func Seconds(milliseconds float64) float64 {
	return min(max(milliseconds/1000, config.MinTimeout), config.MaxTimeout)
}

var signInSynonyms = map[string]string{
	"CLIENT_ID": "clientId", "client_id": "clientId", "CLIENT_SECRET": "clientSecret", "client_secret": "clientSecret",
	"scope": "scopes", "authServerMetadataUrl": "metadataUrl", "callback_port": "callbackPort",
}

func renameFields(object hujson.Value, names map[string]string) {
	members := jsonc.Members(object)
	for i, member := range members {
		if ours := names[jsonc.Text(member.Name)]; ours != "" && jsonc.Member(object, ours) == nil {
			members[i].Name.Value = hujson.String(ours)
		}
	}
}
