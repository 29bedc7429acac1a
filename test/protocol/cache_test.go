package protocol

import (
	"os"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestCacheAnswersBeforeTheServer(t *testing.T) {
	w := newWorld(t)
	gate, list := w.Dir+"/gate", w.Dir+"/tools.json"
	w.Write(list, harness.JSON(M{"tools": named("a")}))
	w.Global(M{"fake": w.Fake("fake", Script{StartAfter: gate, ToolsFile: list})})
	// start gives the tools before the server answers, and the changes after.
	start := func() (cachedTools, changes int) {
		os.Remove(gate)
		s := w.Start()
		cachedTools = s.Definitions(M{"waitMs": 0}).ToolCount
		w.Write(gate, "")
		s.Settled()
		s.Webview("webviewDidLaunch", "") // its pushes queue behind any change
		s.Close()
		return cachedTools, len(s.Received("tools/changed"))
	}
	expect := func(what string, wantTools, wantChanges int) {
		t.Helper()
		tools, changes := start()
		equal(t, what, []int{tools, changes}, []int{wantTools, wantChanges})
	}
	expect("cold", 0, 1)
	expect("warm", 1, 0)
	w.Write(list, harness.JSON(M{"tools": named("a", "b")}))
	expect("out of date", 1, 1)
	caches, _ := filepath.Glob(w.State + "/cache/*.json")
	w.Write(caches[0], `{"version":1,"data":{"tools":[{"na`)
	expect("damaged", 0, 1)
	expect("rebuilt", 2, 0)
}

func TestLazyServerStartsOnFirstUse(t *testing.T) {
	w, first := startWith(t, Script{}, allowAll, M{"disabledTools": []string{"env"}})
	first.Webview("updateSettings", "", M{"updatedSettings": M{"lazy": true}})
	first.Close()

	s := w.Start()
	contains(t, harness.JSON(s.Definitions().Names()), "mcp--fake--echo")
	s.Expect("invalid", "mcp--fake--env", nil)
	equal(t, "before use", []any{s.Settled().States(), len(w.Events("fake", "start"))}, []any{"fake:idle", 1})
	s.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "after use", s.List().States(), "fake:connected")
}

func TestIdleServerStopsButNeverDuringACall(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll, M{"idleTimeout": 1})
	s.Expect("completed", "mcp--fake--progress", M{"count": 4, "everyMs": 600})
	s.AwaitState("fake", "idle")
	awaitGone(t, w.Events("fake", "start")...)
	contains(t, harness.JSON(s.Definitions().Names()), "mcp--fake--echo")
	s.Expect("completed", "mcp--fake--echo", nil)
}

func TestSearchAndScope(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"git": w.Fake("git", Script{Resources: true, Instructions: "Mind the branch.", Tools: tools(
			`{"name":"show_log","description":"Lists past commits.","inputSchema":{"type":"object","properties":{"depth":{"type":"integer"}}}}`,
			`{"name":"push","description":"Uploads commits."}`,
		)}, allowAll),
		"weather": w.Fake("weather", Script{Tools: tools(`{"name":"forecast","description":"查询城市的天气预报"}`)}, allowAll),
	})
	s := w.Start()
	fixed := s.Definitions(M{"discovery": "search"})
	equal(t, "the fixed set", fixed.Names(),
		[]string{"search_mcp_tools", "use_mcp_tool", "access_mcp_resource", "read_mcp_output", "create_mcp_server"})
	contains(t, s.Expect("completed", "search_mcp_tools", M{"query": "list the commit log", "limit": 1}),
		`"tool_name":"show_log"`, `"depth"`)
	search := func(params M) string { return string(s.Reply(s.Send("tools/search", params)).Result) }
	contains(t, search(M{"query": "明天的天气"}), "mcp--weather--forecast")
	if server := s.List().
		Find("git"); server.Tools[0].EstimatedTokens == 0 ||
		server.EstimatedTokens <= server.Tools[0].EstimatedTokens {
		t.Errorf("token costs: %+v", server)
	}

	scope := M{"servers": []string{"weather"}}
	var system struct{ Text string }
	s.Must("prompt/system", scope, &system)
	lacks(
		t,
		system.Text+harness.JSON(s.Definitions(scope).Names())+search(
			M{"query": "commits", "servers": scope["servers"]}),
		"Mind the branch",
		"mcp--git",
		"access_mcp_resource",
	)
	s.Expect("invalid", "mcp--git--push", nil, scope)
	s.Expect("invalid", "use_mcp_tool", M{"server_name": "git", "tool_name": "push"}, scope)
	s.Expect("invalid", "access_mcp_resource", M{"server_name": "git", "uri": "fake://readme"}, scope)
	lacks(t, s.Expect("completed", "search_mcp_tools", M{"query": "commits"}, scope), "push")

	s.Webview("toggleMcpServer", "git", M{"disabled": true})
	equal(t, "the set after a change", s.Definitions(M{"discovery": "search"}).Tools, fixed.Tools)
}
