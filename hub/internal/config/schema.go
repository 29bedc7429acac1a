package config

import (
	"encoding/json"

	"github.com/invopop/jsonschema"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

type fileShape struct {
	MCPServers map[string]Entry `json:"mcpServers,omitempty" jsonschema_description:"The servers, by name."`
	Servers    map[string]Entry `json:"servers,omitempty" jsonschema_description:"The same as mcpServers, as VS Code spells it."`

	Rules          json.RawMessage `json:"rules,omitempty" jsonschema_description:"Allow, ask about or deny calls of any server."`
	AllowedServers []string        `json:"allowedServers,omitempty" jsonschema_description:"Only servers whose URL or command line matches one of these may start. * matches anything."`
}

// Schema describes a config file, for completion in an editor.
func Schema() json.RawMessage {
	reflector := jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, AllowAdditionalProperties: true}
	schema := reflector.Reflect(fileShape{})
	schema.Version = "http://json-schema.org/draft-07/schema#" // the latest that VS Code supports in full
	schema.Title = "MCP servers"
	schema.Extras = map[string]any{"allowComments": true, "allowTrailingCommas": true}

	// The editor should not underline the common forms that the reader accepts.
	fields := schema.Definitions["Entry"].Properties
	scalar := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}}
	fields.Value("args").Items = scalar
	fields.Value("env").AdditionalProperties = scalar
	fields.Value("headers").AdditionalProperties = scalar
	kind := fields.Value("type")
	kind.Enum, kind.AnyOf = nil, []*jsonschema.Schema{{Enum: kind.Enum}, {Pattern: "^(http|streamableHttp)$"}}
	allow := fields.Value("alwaysAllow")
	allow.Type, allow.AnyOf = "", []*jsonschema.Schema{{Type: "array"}, {Type: "boolean"}}
	sandbox := fields.Value("sandbox")
	sandbox.Ref, sandbox.AnyOf = "", []*jsonschema.Schema{{Type: "boolean"}, {Ref: sandbox.Ref}}
	describeRules(fields.Value("rules"))
	describeRules(schema.Properties.Value("rules"))
	return jsonc.Compact(schema)
}

// ruleShape and testsShape describe a rule to an editor.
type ruleShape struct {
	Server string                `json:"server,omitempty" jsonschema_description:"In a top-level rule, a server's name or a pattern such as db*. The default is *."`
	Agent  string                `json:"agent,omitempty" jsonschema_description:"The rule applies only to the gateway with this --agent name."`
	Tool   string                `json:"tool" jsonschema_description:"A tool's name, or a pattern such as read_* or *."`
	When   map[string]testsShape `json:"when,omitempty" jsonschema_description:"Tests that must all pass, by argument. Dots lead to nested ones, and * is every string."`
	Unless map[string]testsShape `json:"unless,omitempty" jsonschema_description:"The rule does not apply if all of these pass."`
	Only   []string              `json:"only,omitempty" jsonschema_description:"An allow rule applies only if the call has no arguments but these."`
	Action string                `json:"action" jsonschema:"enum=allow,enum=ask,enum=deny" jsonschema_description:"deny beats ask, and ask beats allow, whatever their order."`
	Reason string                `json:"reason,omitempty" jsonschema_description:"Shown in the prompt, and told to the model with a denial."`
}

type testsShape struct {
	Equals   any    `json:"equals,omitempty" jsonschema_description:"This JSON value."`
	Matches  string `json:"matches,omitempty" jsonschema_description:"A regular expression (RE2) for the whole text."`
	Contains string `json:"contains,omitempty" jsonschema_description:"This text, in any letter case."`
	Under    string `json:"under,omitempty" jsonschema_description:"A path in this folder, after .. and symbolic links."`
	Host     string `json:"host,omitempty" jsonschema_description:"A URL with this host, or with one below *.example.com."`
}

func describeRules(field *jsonschema.Schema) {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true}
	field.Type, field.Items = "array", reflector.Reflect(ruleShape{})
	field.Items.Version = ""
}
