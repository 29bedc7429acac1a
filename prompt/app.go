package prompt

import (
	"cmp"
	"encoding/json"
	"strings"

	"roo-mcp-sidecar/prompt/rawjson"
)

// AppsExtension is the name under which a client declares that it draws MCP Apps.
const AppsExtension = "io.modelcontextprotocol/ui"

// App is what a tool's definition says about MCP Apps.
type App struct {
	URI      string // of the page that shows its results, if any
	ForModel bool
	ForApp   bool
}

// AppOf reads a tool's definition. A visibility that is malformed names nobody.
func AppOf(tool json.RawMessage) App {
	meta := rawjson.Member(tool, "_meta")
	ui := rawjson.Member(meta, "ui")
	app := App{ForModel: true, ForApp: true}
	if uri := cmp.Or(stringOf(rawjson.Member(ui, "resourceUri")), stringOf(rawjson.Member(meta, "ui/resourceUri"))); strings.HasPrefix(uri, "ui://") {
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
