package gateway

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

var askName = M{
	"params": M{
		"message":         "Your name?",
		"requestedSchema": M{"type": "object", "properties": M{"name": M{"type": "string"}}},
	},
}

func (w world) remove(path string) {
	if err := os.Remove(path); err != nil {
		w.t.Fatal(err)
	}
}

func TestProgressAndCancellation(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{}, allowAll)})
		c := w.connect()
		c.call("fake__progress", M{"count": 2})
		c.must("tools/call",
			M{"name": "fake__progress", "arguments": M{"count": 3}, "_meta": M{"progressToken": "mine"}})
		reports := c.all("notifications/progress")
		equal(t, "reports", len(reports), 3)
		for i, report := range reports {
			contains(t, string(report.Params), `"progressToken":"mine"`, `"progress":`+strconv.Itoa(i+1), "working")
		}

		id := c.send("tools/call", M{"name": "fake__hang"})
		w.AwaitEvents("fake", "tools/call", 3)
		c.notify("notifications/cancelled", M{"requestId": id})
		w.AwaitEvents("fake", "notifications/cancelled", 1)
		c.call("fake__echo", M{})
		c.close()
		equal(t, "replies to the cancelled call", len(c.replies(strconv.Itoa(id))), 0)
	})
}

func TestAServersPromptReachesTheClient(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"old": w.Fake("old", Script{}), "new": w.Fake("new", Script{Protocol: script.Modern})})
		c := w.connect()
		name := M{"action": "accept", "content": M{"name": "Ada"}}
		contains(t, c.call("old__elicit", askName, accept, name), `"Ada"`)
		contains(t, c.questions[1], `Server \"old\" asks: Your name?`, `"name":{"type":"string"}`)
		equal(t, "calls after two questions", w.calls("old"), 1)
		equal(t, "a refusal", c.call("old__elicit", askName, accept, decline), `{"action":"decline"}`)

		contains(t, c.call("new__elicit", askName, accept, name), `"Ada"`)
		equal(t, "rounds with a server that asked for a second", w.calls("new"), 2)
	})
}

func TestServersAreToldWhetherTheyMayAsk(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"fake": w.Fake("fake", Script{})})
	w.connectMute()
	lacks(t, string(w.AwaitEvents("fake", "initialize", 1)[0].Params), "elicitation")
	w.connect()
	contains(t, string(w.AwaitEvents("fake", "initialize", 2)[1].Params), "elicitation")
}

func TestAnApprovalCannotBeReplayedOrSwapped(t *testing.T) {
	w := newWorld(t, script.Modern)
	w.Global(M{"fake": w.Fake("fake", Script{})})
	c := w.connect()
	round := decode[inputRequired](t, c.result(c.send("tools/call", M{"name": "fake__echo", "arguments": M{"n": 1}})))
	retry := M{"name": "fake__echo", "arguments": M{"n": 2}, "inputResponses": M{"elicitation": accept}}
	equal(t, "an answer to no question", decode[inputRequired](t, c.result(c.send("tools/call", retry))).ResultType,
		"input_required")
	retry["requestState"] = round.RequestState
	contains(t, c.must("tools/call", retry), `{\"n\":1}`)
	contains(t, c.fails("tools/call", retry), "expired or been used")
	equal(t, "calls", w.calls("fake"), 1)
}

func TestPipedRequestsAreAnswered(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{}, allowAll)})
		c := w.launch(M{})
		greeting, list := c.sendGreeting(), c.send("tools/list", M{})
		call := c.send("tools/call", M{"name": "fake__echo", "arguments": M{"n": 1}})
		c.close()
		// Whether the server starts in time decides what they say, but none is dropped.
		for _, id := range []int{greeting, list, call} {
			c.reply(id)
		}
	})
}

func TestNothingOutlivesTheClient(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{Stubborn: true, Grandchild: true}, allowAll)})
		c := w.connect()
		c.listen()
		id := c.send("tools/call", M{"name": "fake__hang"})
		w.AwaitEvents("fake", "tools/call", 1)
		c.close()
		w.awaitGone("fake")
		contains(t, string(c.result(id)), "cancelled")
	})
}

func TestASignalStopsTheServers(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"fake": w.Fake("fake", Script{Grandchild: true})})
	c := w.connect()
	c.send("tools/call", M{"name": "fake__echo"})
	c.await("elicitation/create")
	if err := c.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the gateway's exit", c.gone)
	w.awaitGone("fake")
	equal(t, "calls", w.calls("fake"), 0)
}

func TestABadLineHarmsOnlyItself(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{}, allowAll)})
		c := w.launch(M{})
		_, _ = c.stdin.Write([]byte("\ufeff"))
		c.greet()
		open := c.send("tools/call", M{"name": "fake__wait", "arguments": M{"path": w.Dir + "/gate"}})
		for _, line := range []string{
			`{"jsonrpc":"2.0","id":`, "\r", "hello", "[]", `{"id":"bare","method":"ping"}`,
			`{"jsonrpc":"2.0","id":` + strconv.Itoa(open) + `,"method":"tools/list"}`,
		} {
			c.writeLine(line)
		}
		for _, method := range []string{"tools/call", "resources/read", "prompts/get", "completion/complete", "no/such"} {
			c.fails(method, M{})
			c.lastID++
			c.writeLine(harness.JSON(M{"jsonrpc": "2.0", "id": c.lastID, "method": method}))
			equal(t, method+" without params fails", c.reply(c.lastID).Error != nil, true)
		}
		var codes []int
		for _, refusal := range slices.Concat(c.replies("null"), c.replies(`"bare"`)) {
			codes = append(codes, refusal.Error.Code)
		}
		equal(t, "codes", codes, []int{-32700, -32700, -32600, -32600, -32600})
		w.Write(w.Dir+"/gate", "")
		contains(t, string(c.result(open)), "gate")
	})
}

func TestALineOverTheLimitIsSkipped(t *testing.T) {
	c := newWorld(t, legacy).connect()
	for megabyte, i := []byte(strings.Repeat("x", 1<<20)), 0; i < 129; i++ {
		_, _ = c.stdin.Write(megabyte)
	}
	c.writeLine("")
	c.must("ping", M{})
	contains(t, harness.JSON(c.replies("null")), "128 MiB")
}

func TestAGatewayInItsOwnConfigDoesNotRecurse(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{
		"fake": w.Fake("fake", Script{}),
		"self": M{"command": harness.Binary, "args": append([]string{"gateway"}, w.Flags()...)},
	})
	list := w.connect().must("tools/list", M{})
	contains(t, list, "fake__echo")
	lacks(t, list, "self__")
	equal(t, "starts", len(w.Events("fake", "start")), 1)
	report, _, _ := w.Run("", "doctor")
	contains(t, report, "remove it from this config file")
}
