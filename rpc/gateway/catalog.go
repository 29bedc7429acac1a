package gateway

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

type object = map[string]json.RawMessage

// appTools stands for the list of tools that a client gets if it draws apps.
const appTools = "appTools"

// A catalog is one snapshot as clients see it.
type catalog struct {
	snapshot *hub.Snapshot
	opts     Options
	search   bool
	lists    map[string]func() json.RawMessage // by the member that holds each in a result

	tools     map[string]tool
	byOwnName map[string][]tool // of the servers that have an app
	// rivals are the servers that have ever had each of those names, since an app stays open when its server has gone.
	rivals    map[string][]string
	hasApp    map[string]bool
	prompts   map[string]prompt.ToolID
	owners    map[string]string // the server of each URI and template
	templates []string
}

func newCatalog(s *hub.Snapshot, opts Options, previous *catalog) *catalog {
	c := &catalog{
		snapshot:  s,
		opts:      opts,
		tools:     map[string]tool{},
		byOwnName: map[string][]tool{},
		hasApp:    map[string]bool{},
		owners:    map[string]string{},
	}
	c.rivals = map[string][]string{}
	if previous != nil {
		maps.Copy(c.rivals, previous.rivals)
	}
	c.search, _ = s.UsesSearch(opts.Discovery, opts.Servers) // checked by newGateway
	resources, templates := []object{}, []object{}
	for _, server := range s.Listed(c.opts.Servers) {
		resources = append(resources, c.claim(server.Name, server.Lists.Resources, "uri")...)
		templates = append(templates, c.claim(server.Name, server.Lists.Templates, "uriTemplate")...)
	}
	for _, template := range templates {
		c.templates = append(c.templates, text(template["uriTemplate"]))
	}
	c.nameTools()
	prompts := c.listPrompts()
	c.lists = map[string]func() json.RawMessage{
		"tools":             sync.OnceValue(func() json.RawMessage { return toJSON(c.listTools(false)) }),
		appTools:            sync.OnceValue(func() json.RawMessage { return toJSON(c.listTools(true)) }),
		"prompts":           sync.OnceValue(func() json.RawMessage { return toJSON(prompts) }),
		"resources":         sync.OnceValue(func() json.RawMessage { return toJSON(resources) }),
		"resourceTemplates": sync.OnceValue(func() json.RawMessage { return toJSON(templates) }),
	}
	return c
}

func (c *catalog) listPrompts() []object {
	prompts := map[prompt.ToolID]object{}
	for _, server := range c.snapshot.Listed(c.opts.Servers) {
		for _, item := range wellFormed[mcp.Prompt](server.Lists.Prompts, "name") {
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
