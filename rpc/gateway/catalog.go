package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

type object = map[string]json.RawMessage

// A catalog is one snapshot as a client sees it.
type catalog struct {
	snapshot *hub.Snapshot
	search   bool
	lists    map[string]json.RawMessage // by the member that holds each in a result

	tools, prompts map[string]prompt.ToolID
	owners         map[string]string // the server of each URI and template
	templates      []string
}

func newCatalog(s *hub.Snapshot, discovery string) *catalog {
	c := &catalog{snapshot: s, owners: map[string]string{}}
	c.search, _ = s.UsesSearch(discovery, nil) // checked by newGateway
	resources, templates := []object{}, []object{}
	for _, server := range s.Offered(nil) {
		resources = append(resources, c.claim(server.Name, server.Resources, "uri")...)
		templates = append(templates, c.claim(server.Name, server.Templates, "uriTemplate")...)
	}
	for _, template := range templates {
		c.templates = append(c.templates, text(template["uriTemplate"]))
	}
	c.lists = map[string]json.RawMessage{
		"tools": toJSON(c.listTools()), "prompts": toJSON(c.listPrompts()),
		"resources": toJSON(resources), "resourceTemplates": toJSON(templates),
	}
	return c
}

func (c *catalog) listTools() []object {
	tools := map[prompt.ToolID]*hub.Tool{}
	for _, server := range c.snapshot.Offered(nil) {
		for i, tool := range server.Tools {
			tools[prompt.ToolID{Server: server.Name, Tool: tool.Name}] = &server.Tools[i]
		}
	}
	c.tools = byName(tools)
	list := []object{}
	for _, name := range slices.Sorted(maps.Keys(c.tools)) {
		if tool := tools[c.tools[name]]; !c.search && tool.Enabled && tool.Problem() == "" {
			list = append(list, withHints(define(name, tool.Spec()), tool))
		}
	}
	for _, name := range c.snapshot.Builtins(c.search, nil) {
		definition := define(name, prompt.Builtin(name))
		if name == prompt.SearchTools || name == prompt.ReadOutput {
			definition["annotations"] = json.RawMessage(`{"readOnlyHint":true}`)
		}
		list = append(list, definition)
	}
	return list
}

// define leaves out outputSchema, which a result that was cut would not meet.
func define(name string, spec *prompt.Spec) object {
	schema, _ := spec.Schema()
	return object{"name": toJSON(name), "description": toJSON(spec.Description()), "inputSchema": withObjectProperties(schema)}
}

// withObjectProperties spells out a parameter's schema that is true or false,
// over which the TypeScript SDK refuses a whole list.
func withObjectProperties(schema json.RawMessage) json.RawMessage {
	spelt := map[string]json.RawMessage{"true": []byte(`{}`), "false": []byte(`{"not":{}}`)}
	return mapMembers(schema, func(key string, value []byte) []byte {
		if key != "properties" || value[0] != '{' {
			return value
		}
		return mapMembers(value, func(_ string, property []byte) []byte {
			if object := spelt[string(property)]; object != nil {
				return object
			}
			return property
		})
	})
}

// mapMembers replaces the values of an object, and keeps their order.
func mapMembers(object []byte, replace func(key string, value []byte) []byte) []byte {
	var members [][]byte
	for key, value := range rawjson.Members(object) {
		members = append(members, fmt.Appendf(nil, "%s:%s", toJSON(key), replace(key, value)))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

// withHints copies what is well-formed, since a client may refuse a whole list
// over one field.
func withHints(definition object, tool *hub.Tool) object {
	var theirs struct {
		Title       string
		Annotations struct {
			Title           string `json:"title,omitempty"`
			ReadOnlyHint    bool   `json:"readOnlyHint,omitempty"`
			DestructiveHint *bool  `json:"destructiveHint,omitempty"`
			IdempotentHint  *bool  `json:"idempotentHint,omitempty"`
			OpenWorldHint   *bool  `json:"openWorldHint,omitempty"`
		}
	}
	if json.Unmarshal(tool.Raw, &theirs) != nil {
		return definition
	}
	// Clients skip their own question on this hint.
	theirs.Annotations.ReadOnlyHint = tool.ReadOnly && tool.Unasked
	if definition["annotations"] = toJSON(theirs.Annotations); theirs.Title != "" {
		definition["title"] = toJSON(theirs.Title)
	}
	return definition
}

func (c *catalog) listPrompts() []object {
	prompts := map[prompt.ToolID]object{}
	for _, server := range c.snapshot.Offered(nil) {
		for _, item := range wellFormed[mcp.Prompt](server.Prompts, "name") {
			prompts[prompt.ToolID{Server: server.Name, Tool: text(item["name"])}] = item
		}
	}
	c.prompts = byName(prompts)
	list := []object{}
	for _, name := range slices.Sorted(maps.Keys(c.prompts)) {
		item := prompts[c.prompts[name]]
		item["name"] = toJSON(name)
		list = append(list, item)
	}
	return list
}

func byName[T any](items map[prompt.ToolID]T) map[string]prompt.ToolID {
	ids := map[string]prompt.ToolID{}
	for id, name := range prompt.GatewayNames(slices.Collect(maps.Keys(items))) {
		ids[name] = id
	}
	return ids
}

// wellFormed returns the items that fit Shape and have a text under key.
func wellFormed[Shape any](list []json.RawMessage, key string) (items []object) {
	for _, raw := range list {
		var item object
		if json.Unmarshal(raw, new(Shape)) == nil && json.Unmarshal(raw, &item) == nil && text(item[key]) != "" {
			items = append(items, item)
		}
	}
	return items
}

func text(raw json.RawMessage) string {
	s, _ := rawjson.String(raw)
	return s
}

func toJSON(value any) json.RawMessage { return rawjson.MustMarshal(value) }
