package prompt

import (
	"cmp"
	"encoding/json"
	"strings"

	"roo-mcp-sidecar/prompt/rawjson"
)

// AppsExtension is the name under which a client declares that it draws MCP Apps.
const AppsExtension = "io.modelcontextprotocol/ui"

// AppsSettings are what a host that draws the usual kind of app declares with it.
const AppsSettings = `{"mimeTypes":["text/html;profile=mcp-app"]}`

// App is what a tool's definition says about MCP Apps.
type App struct {
	URI      string // of the page that shows its results, if any
	ForModel bool
	ForApp   bool
}

// Note tells a person where the app can be seen. It is empty if there is none.
func (a App) Note() string {
	if a.URI == "" {
		return ""
	}
	return "This tool has an interactive app. To see it, call the tool from VS Code's agent mode " +
		"(switch on rooMcp.agentMode.enabled), or through the gateway from another client that draws MCP Apps."
}

// AppOf reads a tool's definition. A visibility that is malformed names nobody.
func AppOf(tool json.RawMessage) App {
	meta := rawjson.Member(tool, "_meta")
	ui := rawjson.Member(meta, "ui")
	app := App{ForModel: true, ForApp: true}
	uri := cmp.Or(rawjson.Text(ui, "resourceUri"), rawjson.Text(meta, "ui/resourceUri"))
	if strings.HasPrefix(uri, "ui://") {
		app.URI = uri
	}
	if visibility := rawjson.Member(ui, "visibility"); visibility != nil && string(visibility) != "null" {
		app.ForModel, app.ForApp = false, false
		for who := range rawjson.Items(visibility) {
			app.ForModel = app.ForModel || stringOf(who) == "model"
			app.ForApp = app.ForApp || stringOf(who) == "app"
		}
	}
	return app
}
