package protocol

import (
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestOnlyTheListThatChangedIsFetched(t *testing.T) {
	w := newWorld(t)
	ignored := w.Dir + "/ignored"
	w.Global(M{
		"fake": w.Fake("fake", Script{Resources: true, IgnoreFile: ignored, Tools: named("announce", "echo")},
			allowAll, M{"timeout": 3600}),
	})
	s := w.Start()
	s.Settled()
	listings := func() (counts []int) {
		for _, method := range []string{"tools/list", "resources/list", "prompts/list"} {
			counts = append(counts, len(w.Events("fake", method)))
		}
		return counts
	}
	s.Expect("completed", "mcp--fake--announce", M{"path": "notifications/tools/list_changed"})
	s.Settled()
	equal(t, "listings", listings(), []int{2, 1, 1})

	w.Write(ignored, "resources/list")
	s.Expect("completed", "mcp--fake--announce", M{"path": "notifications/resources/list_changed"})
	w.AwaitEvents("fake", "resources/list", 2)
	s.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "listings", listings(), []int{2, 2, 1})
}

func TestAListThatFailsKeepsItsLastItems(t *testing.T) {
	w := newWorld(t)
	ignored := w.Dir + "/ignored"
	w.Global(M{
		"fake": w.Fake("fake", Script{Resources: true, IgnoreFile: ignored, Tools: named("announce")}, allowAll,
			M{"timeout": 3}),
	})
	s := w.Start()
	s.Settled()
	w.Write(ignored, "resources/list")
	s.Expect("completed", "mcp--fake--announce", M{"path": "notifications/resources/list_changed"})
	list := s.AwaitList("the failure", func(l harness.List) bool { return len(l.Find("fake").ErrorHistory) > 0 })
	contains(t, harness.JSON(list.Find("fake")), "Cannot list its resources", "fake://readme")
}

func TestEndlessAnnouncementsAreRateLimited(t *testing.T) {
	w := newWorld(t)
	list := w.Dir + "/tools.json"
	w.Write(list, harness.JSON(M{"tools": named("echo", "progress")}))
	w.Global(M{"fake": w.Fake("fake", Script{AnnounceOnList: true, ToolsFile: list}, allowAll)})
	s := w.Start(M{"executionStatus": false})
	s.Expect("completed", "mcp--fake--echo", M{}) // its pins are saved, which is a change too
	w.AwaitEvents("fake", "tools/list", 5)
	s.Webview("webviewDidLaunch", "")
	posts, listings := len(s.Received("webview/post")), len(w.Events("fake", "tools/list"))
	s.Expect("completed", "mcp--fake--progress", M{"count": 3, "everyMs": 1000})
	if more := len(w.Events("fake", "tools/list")) - listings; more > 12 {
		t.Errorf("it was listed %d more times during one call", more)
	}
	for _, post := range s.Received("webview/post")[posts:] {
		lacks(t, string(post.Params), `"mcpServers"`)
	}

	w.Write(list, harness.JSON(M{"tools": named("echo", "progress", "new")}))
	s.AwaitList("the real change", func(l harness.List) bool { return len(l.Find("fake").Tools) == 3 })
}

func TestAnAnnouncedToolIsInTheNextDefinitions(t *testing.T) {
	w := newWorld(t)
	list, names := w.Dir+"/tools.json", []string{"relist"}
	w.Write(list, harness.JSON(M{"tools": named(names...)}))
	w.Global(M{"fake": w.Fake("fake", Script{ToolsFile: list}, allowAll)})
	s := w.Start()
	s.Settled()
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		names = append(names, name)
		w.Write(list, harness.JSON(M{"tools": named(names...)}))
		s.Expect("completed", "mcp--fake--relist", nil)
		equal(t, "tools", s.Definitions().ToolCount, len(names))
	}
}

func TestAListIsFetchedAgainOnceItsTimeIsUp(t *testing.T) {
	w := newWorld(t)
	list := w.Dir + "/tools.json"
	w.Write(list, harness.JSON(M{"tools": named("a")}))
	w.Global(M{
		"brief":   w.Fake("brief", Script{ToolsFile: list, TTLMs: 1}),
		"lasting": w.Fake("lasting", Script{ToolsFile: list, TTLMs: 3_600_000}),
	})
	s := w.Start()
	s.Settled()
	w.Write(list, harness.JSON(M{"tools": named("a", "b")}))
	harness.Eventually(t, "the new tool", func() bool { return s.Definitions().ToolCount == 3 })
	equal(t, "listings of the other", len(w.Events("lasting", "tools/list")), 1)
}

func TestASubscriptionSurvivesUnsubscribingFirst(t *testing.T) {
	w, s := startWith(t, Script{Resources: true}, allowAll)
	resource := M{"serverName": "fake", "uri": "fake://readme"}
	s.Must("resources/subscribe", resource, nil)
	for range 30 {
		s.Must("resources/unsubscribe", resource, nil)
		s.Must("resources/subscribe", resource, nil)
	}
	s.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "subscriptions that stand",
		len(w.Events("fake", "resources/subscribe"))-len(w.Events("fake", "resources/unsubscribe")), 1)
}
