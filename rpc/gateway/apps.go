package gateway

import (
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

// An MCP App calls its server's tools by their own names, and its host lets it
// call what the list marks as visible to apps. To that host the gateway is one
// server. So those names are listed too, for apps alone, and the tools that
// belong to no app are marked as the model's alone.

func drawsApps(can *mcp.ClientCapabilities) bool {
	return can != nil && can.Extensions[prompt.AppsExtension] != nil
}

// noteApps takes the tools of one server.
func (c *catalog) noteApps(tools []tool) {
	if !slices.ContainsFunc(tools, func(t tool) bool { return t.App.URI != "" || !t.App.ForModel }) {
		return
	}
	for _, t := range tools {
		c.hasApp[t.server] = true
		c.byOwnName[t.Name] = t
		if rivals := c.rivals[t.Name]; !slices.Contains(rivals, t.server) {
			c.rivals[t.Name] = append(slices.Clip(rivals), t.server)
		}
		// An app's page need not be in the list of resources.
		if t.App.URI != "" && c.owners[t.App.URI] == "" {
			c.owners[t.App.URI] = t.server
		}
	}
}

// forApp finds a tool by its server's own name. One that apps may not call still
// makes a name ambiguous, or its app's call would go to the other server.
func (c *catalog) forApp(name string) (tool, error) {
	if rivals := c.rivals[name]; len(rivals) > 1 {
		const ambiguous = "the tool %.200q is ambiguous, so nothing was run: servers %q and %q both have it, " +
			"and an app. Give each a gateway of its own with --servers"
		return tool{}, invalidParams(ambiguous, name, rivals[0], rivals[1])
	}
	t, found := c.byOwnName[name]
	if _, taken := c.tools[name]; taken || prompt.Builtin(name) != nil || !found || !t.App.ForApp {
		return tool{}, unknown("tool", name)
	}
	return t, nil
}

func (c *catalog) listForApps() (list []object) {
	for _, name := range slices.Sorted(maps.Keys(c.byOwnName)) {
		if t, err := c.forApp(name); err == nil && t.usable() {
			definition := c.describe(name, t)
			setVisibility(definition, "app")
			list = append(list, definition)
		}
	}
	return list
}

// isPage reports whether one of a server's tools names uri as its app.
func (c *catalog) isPage(server, uri string) bool {
	for _, t := range c.tools {
		if t.server == server && t.App.URI == uri && t.usable() {
			return true
		}
	}
	return false
}

func setVisibility(definition object, to string) { setUI(definition, "visibility", []string{to}) }

// relinkApp keeps a tool from showing another server's page of the same URI.
func (c *catalog) relinkApp(definition object, t tool) {
	if t.App.URI == "" || c.owners[t.App.URI] == t.server {
		return
	}
	const olderKey = "ui/resourceUri"
	uri := qualify(t.server, t.App.URI)
	setUI(definition, "resourceUri", uri)
	if rawjson.Member(definition["_meta"], olderKey) != nil {
		definition["_meta"] = with(definition["_meta"], olderKey, uri)
	}
}

func setUI(definition object, key string, value any) {
	meta := definition["_meta"]
	definition["_meta"] = with(meta, "ui", with(rawjson.Member(meta, "ui"), key, value))
}
