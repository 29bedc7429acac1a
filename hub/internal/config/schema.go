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
