package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

var readsFreely = M{"alwaysAllowResources": true}

func TestBytesAndBlocksPassThrough(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		const (
			ordered = `{"z":9007199254740993,"a":1.10}`
			schema  = `{"z":{"type":"integer","maximum":9007199254740993},"a":{"type":"number"}}`
			pixel   = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
			blocks  = `[{"type":"text","text":"one"},{"type":"image","mimeType":"image/png","data":"` + pixel + `"},` +
				`{"type":"audio","mimeType":"audio/wav","data":"AAAA"},{"type":"resource_link","uri":"https://a.example/y","name":"y"},` +
				`{"type":"resource","resource":{"uri":"x://z","text":"two"}}]`
		)
		echo := json.RawMessage(`{"name":"echo","inputSchema":{"type":"object","properties":` + schema + `}}`)
		w.Global(M{"fake": w.Fake("fake", Script{Tools: append(named("raw"), echo)}, allowAll)})
		c := w.connect()
		contains(t, c.must("tools/list", M{}), schema)
		equal(t, "arguments", c.call("fake__echo", json.RawMessage(ordered)), ordered)
		result := json.RawMessage(`{"content":` + blocks + `,"structuredContent":` + ordered + `}`)
		contains(t, c.must("tools/call", M{"name": "fake__raw", "arguments": M{"result": result}}), blocks,
			`"structuredContent":`+ordered)
		contains(
			t,
			c.refused("fake__raw",
				M{"result": M{"isError": true, "content": []M{{"type": "text", "text": "no luck"}}}}),
			"no luck",
		)
		contains(t, c.refused("fake__echo", M{"z": "many"}), "integer")
		contains(t, c.fails("tools/call", M{"name": "fake__absent"}), "unknown tool")
		contains(t, c.must("tools/call", M{"name": "fake__echo"}), `"{}"`)
	})
}

func TestShapesThatStrictClientsRefuseAreSpelledOut(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		raw := json.RawMessage(
			`{"name":"raw","inputSchema":{"type":"object","properties":{"result":true,"never":false,"n":{"const":true}}}}`,
		)
		w.Global(M{"fake": w.Fake("fake", Script{Tools: []json.RawMessage{raw}}, allowAll)})
		c := w.connect()
		contains(t, c.must("tools/list", M{}), `"properties":{"result":{},"never":{"not":{}},"n":{"const":true}}`)
		want := map[string]string{legacy: `{"result":[1]}`, script.Modern: `[1]`}[w.era]
		contains(t,
			c.must("tools/call", M{"name": "fake__raw", "arguments": M{"result": M{"structuredContent": []int{1}}}}),
			`"structuredContent":`+want)
	})
}

func TestNamesEndInTheToolsOwnAndLeaveRoom(t *testing.T) {
	w := newWorld(t, legacy)
	servers := M{}
	for i, name := range []string{"a b", "a.b", "日本語", strings.Repeat("long", 20)} {
		servers[name] = w.Fake(fmt.Sprint(i), Script{Tools: named("create_issue")}, allowAll)
	}
	w.Global(servers)
	c := w.connect()
	for _, name := range c.toolNames() {
		if regexp.MustCompile(`^[\w-]{1,34}__create_issue$`).MatchString(name) {
			c.call(name, M{})
		}
	}
	equal(t, "calls to each server", []int{w.calls("0"), w.calls("1"), w.calls("2"), w.calls("3")}, []int{1, 1, 1, 1})
}

func TestResourcesOfTwoServersStayApart(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{
			"a": w.Fake("a", Script{Resources: true}, readsFreely, allowAll),
			"b": w.Fake("b", Script{Resources: true}, readsFreely, allowAll),
		})
		c := w.connect()
		resources := decode[struct{ Resources []struct{ URI string } }](t,
			[]byte(c.must("resources/list", M{}))).Resources
		templates := decode[struct {
			ResourceTemplates []struct{ URITemplate string }
		}](t, []byte(c.must("resources/templates/list", M{}))).ResourceTemplates
		equal(t, "the first server's URI", resources[0].URI, "fake://readme")
		for i, server := range []string{"a", "b"} {
			uri, template := resources[i].URI, templates[i].URITemplate
			contains(t, c.must("resources/read", M{"uri": uri}), "contents of fake://readme", `"uri":"`+uri+`"`)
			contains(t, c.must("resources/read", M{"uri": strings.Replace(template, "{id}", "7", 1)}),
				"contents of fake://notes/7")
			equal(t, "reads of "+server, len(w.Events(server, "resources/read")), 2)

			contains(
				t,
				c.must("completion/complete",
					M{"ref": M{"type": "ref/resource", "uri": template}, "argument": M{"name": "id", "value": "w"}}),
				`"world"`,
			)
			contains(t, string(w.AwaitEvents(server, "completion/complete", 1)[0].Params), `"uri":"fake://notes/{id}"`)

			link := M{"content": []M{{"type": "resource_link", "uri": "fake://readme", "name": "readme"}}}
			result := decode[toolResult](t,
				[]byte(c.must("tools/call", M{"name": server + "__raw", "arguments": M{"result": link}})))
			equal(t, "the link from "+server, result.Content[0].URI, uri)
		}
		contains(t, c.fails("resources/read", M{"uri": "other://thing"}), "not found")
	})
}

func TestPromptsAndTheirCompletion(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{
			"a": w.Fake("a", Script{Resources: true}),
			"b": w.Fake("b", Script{Resources: true, Protocol: script.Modern}),
		})
		c := w.connect()
		contains(t, c.must("prompts/list", M{}), `"a__greet"`, `"b__greet"`, `"required":true`)
		contains(t, c.must("prompts/get", M{"name": "b__greet", "arguments": M{"who": "you"}}), "Hello, you")
		contains(
			t,
			c.must("completion/complete",
				M{"ref": M{"type": "ref/prompt", "name": "b__greet"}, "argument": M{"name": "who", "value": "w"}}),
			`"world"`,
		)
		contains(t, string(w.AwaitEvents("b", "completion/complete", 1)[0].Params), `"name":"greet"`)
		equal(t, "prompts got from a", len(w.Events("a", "prompts/get")), 0)
		contains(t, c.fails("prompts/get", M{"name": "greet"}), "unknown prompt")
	})
}

func TestListChangesAreAnnounced(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		file := filepath.Join(w.Dir, "tools.json")
		w.Write(file, harness.JSON(M{"tools": named("relist")}))
		first := w.Fake("a", Script{ToolsFile: file}, allowAll)
		w.Global(M{"a": first})
		c := w.connect()
		c.listen()
		lacks(t, c.must("tools/list", M{})+c.must("prompts/list", M{})+c.must("resources/list", M{}), "added", "greet",
			"readme")

		w.Write(file, harness.JSON(M{"tools": named("relist", "added")}))
		c.call("a__relist", M{})
		c.await("notifications/tools/list_changed")
		contains(t, c.must("tools/list", M{}), "a__added")
		equal(t, "changes of prompts", len(c.all("notifications/prompts/list_changed")), 0)

		w.Global(M{"a": first, "b": w.Fake("b", Script{Resources: true})})
		c.await("notifications/prompts/list_changed")
		c.await("notifications/resources/list_changed")
		lists := c.must("tools/list", M{}) + c.must("prompts/list", M{}) + c.must("resources/list", M{})
		contains(t, lists, "b__echo", "b__greet", "fake://readme")
		lacks(t, lists, `"changed`)
	})
}

func TestFirstListWaitsForServersWithoutACache(t *testing.T) {
	w := newWorld(t, legacy)
	gate := filepath.Join(w.Dir, "gate")
	w.Global(M{"slow": w.Fake("slow", Script{StartAfter: gate, Instructions: "Mind the gap."})})
	c := w.connect()
	lacks(t, c.instructions, "No server")
	list := c.send("tools/list", M{})
	c.must("ping", M{})
	w.Write(gate, "")
	contains(t, string(c.result(list)), "slow__echo")
	c.close()

	w.remove(gate)
	c = w.connect()
	contains(t, c.must("tools/list", M{}), "slow__echo")
	contains(t, c.instructions, "Mind the gap.")
}

func TestFirstListGivesUpOnAServerThatHangs(t *testing.T) {
	w := newWorld(t, legacy)
	gate := filepath.Join(w.Dir, "gate")
	w.Global(
		M{"quick": w.Fake("quick", Script{}), "stuck": w.Fake("stuck", Script{StartAfter: gate}, M{"timeout": 3600})})
	c := w.connect()
	list := c.must("tools/list", M{})
	contains(t, list, "quick__echo")
	lacks(t, list, "stuck__")
	w.Write(gate, "")
	c.await("notifications/tools/list_changed")
	contains(t, c.must("tools/list", M{}), "stuck__echo")
}

func TestDiscovery(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		fixed := []string{
			"search_mcp_tools", "use_mcp_tool", "access_mcp_resource", "read_mcp_output", "create_mcp_server",
		}
		names := []string{"send_invoice"}
		for i := range 60 {
			names = append(names, fmt.Sprint("filler", i))
		}
		w.Global(M{"shop": w.Fake("shop", Script{Tools: named(names...)}, allowAll)})
		equal(t, "auto, above 60 tools", w.connect("--discovery", "auto").toolNames(), fixed)

		c := w.connect("--discovery", "search")
		equal(t, "search", c.toolNames(), fixed)
		contains(t, c.instructions, `"shop": 61 tool`)
		contains(t, c.call("search_mcp_tools", M{"query": "sending invoices"}), "send_invoice", "input_schema")
		equal(t, "result",
			c.call("use_mcp_tool", M{"server_name": "shop", "tool_name": "send_invoice", "arguments": M{"n": 1}}),
			`{"n":1}`)

		w.Global(M{"shop": w.Fake("shop", Script{Tools: named(names[:60]...)})})
		if got := w.connect("--discovery", "auto").toolNames(); !slices.Contains(got, "shop__send_invoice") {
			t.Errorf("auto, with 60 tools, offers %v", got)
		}
	})
}

func TestUpdatesReachASubscriber(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		s, a := w.open(
			M{"a": w.Fake("a", Script{Resources: true}, allowAll), "b": w.Fake("b", Script{Resources: true}, allowAll)})
		s.Settled()
		stdio := &mcp.CommandTransport{Command: w.Command(append([]string{"gateway"}, w.Flags()...)...)}
		for i, transport := range []mcp.Transport{a.transport(), stdio} {
			updated := make(chan string, 16)
			session := w.dial(transport, &mcp.ClientOptions{
				ResourceUpdatedHandler: func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) {
					select {
					case updated <- req.Params.URI:
					default:
					}
				},
			})
			uri := fmt.Sprintf("mcp-server://%x/fake://readme", "b")
			equal(t, "error", session.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}), nil)
			// A stream opens some time after the client has asked for it.
			harness.Eventually(t, "an update", func() bool {
				callOver(t, session, "b__touch", M{"uri": "fake://readme"})
				return len(updated) > 0
			})
			equal(t, "the URI", <-updated, uri)
			equal(t, "error", session.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: uri}), nil)
			w.AwaitEvents("b", "resources/unsubscribe", i+1)
		}
		equal(t, "subscriptions to the other server", len(w.Events("a", "resources/subscribe")), 0)
	})
}

func TestWhatProvidersRefuseMovesIntoDescriptions(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		const schema = `{"type":"object","properties":{"a":{"type":"string","pattern":"^(?!x)"}},"required":["a","ghost"]}`
		tool := json.RawMessage(`{"name":"echo","inputSchema":` + schema + `}`)
		w.Global(M{"fake": w.Fake("fake", Script{Tools: []json.RawMessage{tool}})})
		list := w.connect().must("tools/list", M{})
		contains(t, list, `"required":["a"]`, "ghost", "(?!x)")
		lacks(t, list, `"pattern":`)
	})
}
