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

// appTools stands for the list of tools that a client gets if it draws apps.
const appTools = "appTools"

// A catalog is one snapshot as clients see it.
type catalog struct {
	snapshot *hub.Snapshot
	opts     Options
	search   bool
	lists    map[string]func() json.RawMessage // by the member that holds each in a result

	tools     map[string]tool // by the name that clients call
	byOwnName map[string]tool // of the servers that have an app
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
		byOwnName: map[string]tool{},
		rivals:    map[string][]string{},
		hasApp:    map[string]bool{},
		owners:    map[string]string{},
	}
	if previous != nil {
		maps.Copy(c.rivals, previous.rivals)
	}
	c.search, _ = s.UsesSearch(opts.Discovery, opts.Servers) // checked by newGateway
	servers := s.Listed(opts.Servers)
	resources, templates := []object{}, []object{}
	for _, server := range servers {
		resources = append(resources, c.claim(server.Name, server.Lists.Resources, "uri")...)
		templates = append(templates, c.claim(server.Name, server.Lists.Templates, "uriTemplate")...)
	}
	for _, template := range templates {
		c.templates = append(c.templates, rawjson.Text(template["uriTemplate"]))
	}
	c.addTools(servers)
	prompts := c.addPrompts(servers)
	c.lists = map[string]func() json.RawMessage{
		"tools":             sync.OnceValue(func() json.RawMessage { return toJSON(c.listTools(false)) }),
		appTools:            sync.OnceValue(func() json.RawMessage { return toJSON(c.listTools(true)) }),
		"prompts":           sync.OnceValue(func() json.RawMessage { return toJSON(prompts) }),
		"resources":         sync.OnceValue(func() json.RawMessage { return toJSON(resources) }),
		"resourceTemplates": sync.OnceValue(func() json.RawMessage { return toJSON(templates) }),
	}
	return c
}

func (c *catalog) addPrompts(servers []*hub.Server) []object {
	prompts := map[prompt.ToolID]object{}
	for _, server := range servers {
		for _, item := range wellFormed[mcp.Prompt](server.Lists.Prompts, "name") {
			prompts[prompt.ToolID{Server: server.Name, Tool: rawjson.Text(item["name"])}] = item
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

// byName gives each item the name that clients know it by.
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
		if json.Unmarshal(raw, new(Shape)) == nil && json.Unmarshal(raw, &item) == nil &&
			rawjson.Text(item[key]) != "" {
			items = append(items, item)
		}
	}
	return items
}
