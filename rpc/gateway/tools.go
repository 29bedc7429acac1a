package gateway

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

// A tool is one server's, whether or not it is listed.
type tool struct {
	*hub.Tool
	server string
}

func (t tool) usable() bool { return t.Enabled && t.Problem() == "" }

// addTools names disabled tools too, so that switching one off renames no other.
func (c *catalog) addTools(servers []*hub.Server) {
	tools := map[prompt.ToolID]tool{}
	for _, server := range servers {
		var own []tool
		for i := range server.Tools {
			t := tool{&server.Tools[i], server.Name}
			tools[prompt.ToolID{Server: server.Name, Tool: t.Name}] = t
			own = append(own, t)
		}
		c.noteApps(own)
	}
	for name, id := range byName(tools) {
		c.tools[name] = tools[id]
	}
}

// shows reports whether a model finds a tool in the list. A search would keep
// the client from knowing that a tool has an app.
func (c *catalog) shows(t tool, drawsApps bool) bool {
	return t.usable() && t.App.ForModel && (!c.search || drawsApps && t.App.URI != "")
}

func (c *catalog) listTools(drawsApps bool) []object {
	list := []object{}
	for _, name := range slices.Sorted(maps.Keys(c.tools)) {
		if t := c.tools[name]; c.shows(t, drawsApps) {
			definition := c.describe(name, t)
			if drawsApps && !c.hasApp[t.server] {
				setVisibility(definition, "model")
			}
			list = append(list, definition)
		}
	}
	builtins := c.snapshot.Builtins(c.search || c.opts.OffersSearch, c.opts.Servers)
	if c.opts.Scripts && c.snapshot.Settings.MCPEnabled {
		builtins = append(builtins, prompt.RunScript)
	}
	for _, name := range builtins {
		definition := define(name, prompt.Builtin(name))
		if name == prompt.SearchTools || name == prompt.ReadOutput {
			definition["annotations"] = json.RawMessage(`{"readOnlyHint":true}`)
		}
		if drawsApps {
			setVisibility(definition, "model")
		}
		list = append(list, definition)
	}
	if waiting := describeWaiting(c.snapshot, c.opts.Servers); waiting != "" {
		definition := define(waitingTool, prompt.NewSpec(strings.TrimSpace(waiting), nil))
		definition["annotations"] = json.RawMessage(`{"readOnlyHint":true}`)
		list = append(list, definition)
	}
	if drawsApps {
		list = append(list, c.listForApps()...)
	}
	return list
}

// define leaves out outputSchema, which a result that was cut would not meet.
func define(name string, spec *prompt.Spec) object {
	schema, _ := spec.PortableSchema()
	return object{
		"name":        toJSON(name),
		"description": toJSON(spec.Description()),
		"inputSchema": withObjectProperties(schema),
	}
}

// describe copies what is well-formed, since a client may refuse a whole list
// over one field.
func (c *catalog) describe(name string, t tool) object {
	definition := define(name, t.Spec())
	for key, shape := range map[string]any{"title": new(string), "icons": new([]mcp.Icon), "_meta": new(object)} {
		if value := rawjson.Member(t.Raw, key); string(value) != "null" && json.Unmarshal(value, shape) == nil {
			definition[key] = value
		}
	}
	var hints struct {
		Title           string `json:"title,omitempty"`
		ReadOnlyHint    bool   `json:"readOnlyHint,omitempty"`
		DestructiveHint *bool  `json:"destructiveHint,omitempty"`
		IdempotentHint  *bool  `json:"idempotentHint,omitempty"`
		OpenWorldHint   *bool  `json:"openWorldHint,omitempty"`
	}
	if json.Unmarshal(rawjson.Member(t.Raw, "annotations"), &hints) == nil {
		// Clients skip their own prompt on this hint.
		hints.ReadOnlyHint = t.ReadOnly && (t.AutoApproved || c.opts.ServerHints)
		definition["annotations"] = toJSON(hints)
	}
	c.relinkApp(definition, t)
	return definition
}

// withObjectProperties spells out a parameter's schema that is true or false,
// over which the TypeScript SDK refuses a whole list.
func withObjectProperties(schema json.RawMessage) json.RawMessage {
	spelled := map[string][]byte{"true": []byte(`{}`), "false": []byte(`{"not":{}}`)}
	return mapMembers(schema, func(key string, value []byte) []byte {
		if key != "properties" || value[0] != '{' {
			return value
		}
		return mapMembers(value, func(_ string, property []byte) []byte {
			if object := spelled[string(property)]; object != nil {
				return object
			}
			return property
		})
	})
}
