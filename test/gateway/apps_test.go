package gateway

import (
	"encoding/json"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

const page = "ui://fake/page.html"

var drawsApps = M{
	"elicitation": M{},
	"extensions":  M{"io.modelcontextprotocol/ui": M{"mimeTypes": []string{"text/html;profile=mcp-app"}}},
}

// withApp has a tool that shows its app, one for the model alone, and one for the app alone.
func withApp(shows, forApp string) Script {
	define := func(name string, ui M) json.RawMessage {
		return json.RawMessage(harness.JSON(M{
			"name":        name,
			"description": "The " + name + " tool.",
			"inputSchema": M{"type": "object"},
			"_meta":       M{"ui": ui},
		}))
	}
	return Script{Tools: []json.RawMessage{
		define(shows, M{"resourceUri": page}),
		define("plan", M{"visibility": []string{"model"}}),
		define(forApp, M{"visibility": []string{"app"}}),
	}}
}

type ui struct {
	ResourceURI string
	Visibility  []string
}

func (c *client) uiOfTools() map[string]ui {
	byName := map[string]ui{}
	for _, tool := range decode[struct {
		Tools []struct {
			Name string
			Meta struct{ UI ui } `json:"_meta"`
		}
	}](c.t, []byte(c.must("tools/list", M{}))).Tools {
		byName[tool.Name] = tool.Meta.UI
	}
	return byName
}

func TestAnAppReachesItsOwnServer(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"a": w.Fake("a", withApp("show", "poll")), "plain": w.Fake("plain", Script{Tools: named("poll")})})
		c := w.launch(drawsApps, "--no-create").greet()
		model, app := ui{Visibility: []string{"model"}}, ui{Visibility: []string{"app"}}
		equal(t, "tools", c.uiOfTools(), map[string]ui{
			"a__show": {ResourceURI: page}, "a__plan": model, "plain__poll": model, "read_mcp_output": model,
			"show": {page, app.Visibility}, "poll": app,
		})
		contains(t, string(w.Events("a", "initialize")[0].Params), "text/html;profile=mcp-app")
		contains(t, c.must("resources/read", M{"uri": page}), "contents of "+page)
		c.answers = []M{decline}
		contains(t, c.fails("resources/read", M{"uri": "ui://fake/other"}), "denied")

		c.refused("poll", M{}, decline)
		long := M{"text": strings.Repeat("x", 100_000)}
		equal(t, "the length of an app's result", len(c.call("poll", long, accept)), len(harness.JSON(long)))
		contains(t, c.fails("tools/call", M{"name": "plan"}), "unknown tool")
		equal(t, "calls", []int{w.calls("a"), w.calls("plain")}, []int{1, 0})
	})
}

func TestTwoAppsStayApart(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"a": w.Fake("a", withApp("raw", "poll"), allowAll), "b": w.Fake("b", withApp("show", "poll"), allowAll)})
	c := w.launch(drawsApps, "--discovery=search").greet()
	tools := c.uiOfTools()
	contains(t, c.fails("tools/call", M{"name": "poll"}), "ambiguous", `"a"`, `"b"`)
	lacks(t, harness.JSON(tools), "poll")
	equal(t, "calls", w.calls("a")+w.calls("b"), 0)
	for server, tool := range map[string]string{"a": "a__raw", "b": "b__show"} {
		uri := tools[tool].ResourceURI
		contains(t, c.must("resources/read", M{"uri": uri}), `"uri":"ui://`, uri)
		equal(t, "reads of "+server, len(w.Events(server, "resources/read")), 1)
	}
	data := M{"rows": strings.Repeat("x", 100_000)}
	contains(t, c.must("tools/call", M{"name": "a__raw", "arguments": M{"result": M{"structuredContent": data}}}),
		`"structuredContent":`+harness.JSON(data))

	w.Global(M{"a": w.Fake("a", withApp("raw", "poll"), allowAll)})
	harness.Eventually(t, "b to go", func() bool { return !strings.Contains(c.must("tools/list", M{}), "b__show") })
	contains(t, c.fails("tools/call", M{"name": "poll"}), "ambiguous")
}

func TestNoModelIsOfferedAToolThatIsOnlyForAnApp(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"a": w.Fake("a", withApp("show", "poll"), allowAll)})
	c := w.connect()
	lacks(t, c.must("tools/list", M{})+c.call("search_mcp_tools", M{"query": "poll tool"}), "poll")
	lacks(t, string(w.Events("a", "initialize")[0].Params), "mcp-app")
	c.fails("tools/call", M{"name": "poll"})
	contains(t, c.refused("a__poll", M{}), "only for that server's app")
	c.refused("use_mcp_tool", M{"server_name": "a", "tool_name": "poll"})

	s := w.Start()
	s.Settled()
	var system, list json.RawMessage
	s.Must("prompt/system", M{"textTools": true}, &system)
	terminal, _, _ := w.Run("", "tools")
	offered := harness.JSON(s.Definitions()) + string(system) + terminal
	contains(t, offered, "show")
	lacks(t, offered, "poll")
	s.Expect("invalid", "mcp--a--poll", nil)
	equal(t, "calls", w.calls("a"), 0)

	var result struct{ Text, AppNote string }
	s.Result(s.StartCall("mcp--a--show", nil), &result)
	equal(t, "the text", result.Text, "{}")
	contains(t, result.AppNote, "agent mode")
	s.Must("servers/list", M{}, &list)
	contains(t, string(list), `"appOnly":true`, `"appNote":"`)
}
