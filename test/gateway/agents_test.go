package gateway

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestAVendorsMetaPassesBothWays(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		const value = `{"z":9007199254740993,"a":1}`
		const member = `"vendor/x":` + value
		raw := json.RawMessage(`{"name":"raw","icons":[{"src":"data:,"}],"_meta":{` + member + `}}`)
		w.Global(
			M{"fake": w.Fake("fake", Script{Tools: []json.RawMessage{raw}, Resources: true}, allowAll, readsFreely)})
		c := w.connect()
		contains(t, c.must("tools/list", M{}), member, `"icons":[{"src":"data:,"}]`)

		meta := M{"vendor/x": json.RawMessage(value), "progressToken": "mine"}
		result := M{
			"content": []M{},
			"_meta":   M{"vendor/x": json.RawMessage(value), "io.modelcontextprotocol/serverInfo": M{"name": "theirs"}},
		}
		reply := c.must("tools/call", M{"name": "fake__raw", "arguments": M{"result": result}, "_meta": meta})
		contains(t, reply, member)
		lacks(t, reply, "theirs")
		c.must("resources/read", M{"uri": "fake://readme", "_meta": meta})
		c.must("prompts/get", M{"name": "fake__greet", "_meta": meta})
		for _, method := range []string{"tools/call", "resources/read", "prompts/get"} {
			sent := string(decode[map[string]json.RawMessage](t, w.Events("fake", method)[0].Params)["_meta"])
			contains(t, sent, member)
			lacks(t, sent, "mine", "io.modelcontextprotocol")
		}
	})
}

func TestOnlyTheNamedServersStartOrAreReached(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{
		"fake":   w.Fake("fake", Script{Resources: true, Instructions: "Unwanted."}, allowAll, readsFreely),
		"wanted": w.Fake("wanted", Script{}, allowAll),
	})
	first := w.connect()
	first.tools()
	first.close()

	c := w.connect("--servers=wanted,typo")
	lacks(t, c.instructions+c.must("tools/list", M{})+c.must("resources/list", M{})+c.must("prompts/list", M{}), "fake",
		"Unwanted", "create_mcp_server")
	c.call("wanted__echo", M{})
	c.fails("tools/call", M{"name": "fake__echo"})
	c.refused("use_mcp_tool", useEcho)
	c.refused("create_mcp_server", creation)
	qualified := fmt.Sprintf("mcp-server://%x/fake://readme", "fake")
	c.fails("resources/read", M{"uri": qualified})
	c.fails("completion/complete",
		M{"ref": M{"type": "ref/resource", "uri": qualified}, "argument": M{"name": "id", "value": "w"}})
	c.close()
	equal(t, "starts of the other", len(w.Events("fake", "start")), 1)
	contains(t, c.stderr.String(), `no server named "typo"`)
}

func TestInstructionsFitAClientThatCutsThem(t *testing.T) {
	w := newWorld(t, legacy)
	servers := M{}
	for _, name := range []string{"a", "b", "c"} {
		servers[name] = w.Fake(name, Script{
			Resources:    true,
			Instructions: "Start of " + name + strings.Repeat(" and so on", 300) + ", end of " + name,
		})
	}
	w.Global(servers)
	w.connectMute().tools()
	contains(t, w.connectMute().instructions, "end of a", "end of b", "end of c")

	c := w.launch(M{})
	greeting := c.result(c.send("initialize",
		M{"protocolVersion": legacy, "capabilities": M{}, "clientInfo": M{"name": "claude-code", "version": "1"}}))
	short := decode[struct{ Instructions string }](t, greeting).Instructions
	equal(t, "it fits", len([]rune(short)) <= 4000, true)
	contains(t, short, "Start of a", "Start of b", "Start of c", "Creating a server")
	file := regexp.MustCompile(`read_mcp_output with file (.*)`).FindStringSubmatch(short)[1]
	contains(t, c.call("read_mcp_output", M{"file": file}), "end of a", "end of b", "end of c")
}

func TestBothEndsOfACutResultSayHowToReadOn(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"fake": w.Fake("fake", Script{}, allowAll)})
	text := w.connect().call("fake__big", M{"bytes": 200_000})
	for _, end := range []string{text[:500], text[len(text)-500:]} {
		contains(t, end, "read_mcp_output", w.State)
	}
}
