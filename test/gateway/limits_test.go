package gateway

import (
	"strconv"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestClientsOfOneListenerShareNoGrant(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		s, a := w.open(M{"fake": w.Fake("fake", Script{})})
		s.Always("askApproval", M{"approved": true, "remember": "task"})
		first, second := w.dial(a.transport(), nil), w.dial(a.transport(), nil)
		callOver(t, first, "use_mcp_tool", useEcho)
		callOver(t, second, "use_mcp_tool", useEcho)
		equal(t, "questions for two clients", len(s.Received("askApproval")), 2)

		callOver(t, first, "use_mcp_tool", useEcho)
		questions := s.Received("askApproval")
		if w.era == legacy {
			equal(t, "questions after the first calls again", len(questions), 2)
		} else {
			lacks(t, harness.JSON(questions), `"task"`)
		}
	})
}

func TestOpenRequestsAreLimited(t *testing.T) {
	const limit = 10_000
	w := newWorld(t, script.Modern)
	w.Global(M{"fake": w.Fake("fake", Script{})})
	c := w.connect()
	call := M{"name": "fake__echo", "arguments": M{}}
	round := decode[inputRequired](t, c.result(c.send("tools/call", call)))
	for range limit - 1 {
		c.send("subscriptions/listen", M{"notifications": M{"toolsListChanged": true}})
	}
	harness.Eventually(t, "the subscriptions", func() bool {
		return len(c.all("notifications/subscriptions/acknowledged")) == limit-1
	})
	contains(t, c.fails("tools/list", M{}), strconv.Itoa(limit)+" requests are open")

	call["requestState"], call["inputResponses"] = round.RequestState, M{"elicitation": accept}
	contains(t, c.must("tools/call", call), `"{}"`)
	contains(t, c.must("tools/list", M{}), "fake__echo")
}
