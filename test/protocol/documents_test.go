package protocol

import (
	"testing"

	"roo-mcp-sidecar/test/harness"
)

type document struct{ DocumentID, URI, Text, Error string }

func shown(t *testing.T, s *harness.Sidecar, n int) document {
	t.Helper()
	return decode[document](t, s.Await("showDocument", n).Params)
}

func TestOpenedResourceStaysCurrentQuietly(t *testing.T) {
	w, s := startWith(t, Script{Resources: true}, M{"alwaysAllow": []string{"touch"}})
	const uri = "fake://notes/a%20b"
	current := document{DocumentID: "one", URI: uri, Text: "contents of " + uri}
	s.Webview("webviewDidLaunch", "")
	s.Webview("openMcpResource", "fake",
		M{"documentId": "one", "uri": "fake://notes/{id}", "variables": M{"id": "a b"}})
	equal(t, "at first", shown(t, s, 1), current)
	s.Expect("completed", "mcp--fake--touch", M{"uri": uri})
	equal(t, "after an update", shown(t, s, 2), current)

	s.Webview("toggleMcpServer", "fake", M{"disabled": true})
	contains(t, shown(t, s, 3).Error, "not running")
	s.Webview("toggleMcpServer", "fake", M{"disabled": false})
	equal(t, "once the server is back", shown(t, s, 4), current)

	equal(t, "questions", asked(s), 0)
	for _, post := range s.Received("webview/post") {
		lacks(t, string(post.Params), `"uri":"`+uri)
	}
	ended := len(w.Events("fake", "resources/unsubscribe"))
	s.Webview("closeMcpResource", "", M{"documentId": "one"})
	harness.Eventually(t, "the subscription to end", func() bool {
		return len(w.Events("fake", "resources/unsubscribe")) > ended
	})

	s.Always("askApproval", M{"approved": false})
	s.Expect("denied", "access_mcp_resource", M{"server_name": "fake", "uri": uri})
}

func TestOpenedResourceWaitsForItsServer(t *testing.T) {
	_, s := startWith(t, Script{Resources: true}, M{"disabled": true})
	s.Webview("openMcpResource", "fake", M{"documentId": "one", "uri": "fake://readme"})
	contains(t, shown(t, s, 1).Error, "disabled")
	s.Webview("toggleMcpServer", "fake", M{"disabled": false})
	equal(t, "text", shown(t, s, 2).Text, "contents of fake://readme")
}

func TestSubscriptionEndsAfterItHasBegun(t *testing.T) {
	w := newWorld(t)
	gate := w.Dir + "/gate"
	w.Global(M{"fake": w.Fake("fake", Script{Resources: true, StartAfter: gate})})
	s := w.Start()
	subscription := M{"serverName": "fake", "uri": "fake://readme"}
	s.Send("resources/subscribe", subscription)
	ended := s.Send("resources/unsubscribe", subscription)
	s.Webview("webviewDidLaunch", "") // it waits behind neither
	w.Write(gate, "")
	s.Result(ended, nil)
	harness.Eventually(t, "the subscription to end", func() bool {
		return len(w.Events("fake", "resources/unsubscribe")) == 1
	})
}
