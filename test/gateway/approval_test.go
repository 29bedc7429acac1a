package gateway

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

var (
	useEcho    = M{"server_name": "fake", "tool_name": "echo", "arguments": M{}}
	readReadme = M{"server_name": "fake", "uri": "fake://readme"}
	creation   = M{
		"name":    "made",
		"command": "sh",
		"args":    []string{"run.sh"},
		"files":   []M{{"path": "run.sh", "content": "exit 1"}},
	}
)

func remember(span string) M { return M{"action": "accept", "content": M{"remember": span}} }

func inBothModes(t *testing.T, test func(t *testing.T, w world, mode string)) {
	t.Parallel()
	for _, mode := range []string{"--approval=ask", "--approval=client"} {
		t.Run(mode, func(t *testing.T) { inBothEras(t, func(t *testing.T, w world) { test(t, w, mode) }) })
	}
}

func TestAskModeAsksThroughElicitation(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{Resources: true})})
		c := w.connect()
		contains(t, c.refused("fake__echo", M{"path": "a\u202eb"}, decline), "denied")
		contains(t, c.questions[0], `\"echo\"`, `\"fake\"`, `a\\u202eb`)
		dismissed := c.refused("fake__echo", M{}, M{"action": "cancel"})
		contains(t, dismissed, `"denied"`, "headless", "alwaysAllow", "--approval editor")
		lacks(t, dismissed, "user denied")
		c.answers = []M{decline}
		contains(t, c.fails("resources/read", M{"uri": "fake://readme"}), "denied")
		equal(t, "requests sent", w.calls("fake")+len(w.Events("fake", "resources/read")), 0)

		c.call("fake__echo", M{}, M{"action": "accept"})
		c.call("fake__echo", M{}, remember("task"))
		c.call("fake__echo", M{})
		lacks(t, w.Read(w.GlobalConfig), "alwaysAllow")
		w.connect().call("fake__echo", M{}, remember("always"))
		w.connectMute().call("fake__echo", M{})
	})
}

func TestADeclinedPromptSaysHowAHeadlessUserCanAllowTheTool(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{})})
		declined := w.connect("--agent=copilot").refused("fake__echo", M{}, decline)
		contains(t, declined, `"denied"`, "do not retry", "headless", "Only the user may do that")
		contains(t, declined, `rule add allow \"fake\" \"echo\" --agent \"copilot\"`)
		lacks(t, declined, "feedback")
		equal(t, "calls", w.calls("fake"), 0)

		w.Run("", "rule", "add", "allow", "fake", "echo", "--agent", "copilot")
		w.connectMute("--agent=copilot").call("fake__echo", M{})
	})
}

func TestNoCommandIsSuggestedForANameThatWouldExpand(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"fake": w.Fake("fake", Script{Tools: named("a$HOME", "get*")})})
	c := w.connectMute("--agent=copilot")
	for _, tool := range []string{"a$HOME", "get*"} {
		denial := c.refused("use_mcp_tool", M{"server_name": "fake", "tool_name": tool})
		contains(t, denial, "alwaysAllow")
		lacks(t, denial, "rule add")
	}
}

func TestAskModeWithoutElicitationSaysWhatToDo(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{Resources: true})})
		c := w.connectMute()
		contains(t, c.refused("fake__echo", M{}), "alwaysAllow", "--approval client")
		contains(t, c.fails("resources/read", M{"uri": "fake://readme"}), "alwaysAllowResources")
		equal(t, "requests sent", w.calls("fake")+len(w.Events("fake", "resources/read")), 0)
	})
}

func TestClientModeCoversOnlyWhatTheClientCouldSee(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{Resources: true})})
		c := w.connectMute("--approval=client")
		c.call("fake__echo", M{})
		c.must("resources/read", M{"uri": "fake://readme"})
		log, _, _ := w.Run("", "log", "--json")
		contains(t, log, `"client"`)

		lacks(t, c.refused("use_mcp_tool", useEcho), "--approval client")
		contains(t, c.refused("access_mcp_resource", readReadme), "alwaysAllowResources")
		lacks(t, w.connectMute("--approval=client", "--discovery=search").refused("fake__echo", M{}),
			"--approval client")
		equal(t, "calls", w.calls("fake"), 1)
		w.connect("--approval=client").call("use_mcp_tool", useEcho, accept)
	})
}

func TestCreatingAServerAlwaysAsks(t *testing.T) {
	inBothModes(t, func(t *testing.T, w world, mode string) {
		contains(t, w.connectMute(mode).refused("create_mcp_server", creation), "denied", "always asks")
		c := w.connect(mode)
		contains(t, c.refused("create_mcp_server", creation, decline), "denied")
		contains(t, c.questions[0], "run.sh", "exit 1")
		contains(t, c.questions[0], `"enum":["once"]`)
	})
}

func TestDisabledToolsAndConsentHold(t *testing.T) {
	inBothModes(t, func(t *testing.T, w world, mode string) {
		w.Global(M{"fake": w.Fake("fake", Script{}, allowAll, M{"disabledTools": []string{"echo"}})})
		w.Project(M{"local": w.Fake("local", Script{}, allowAll)})
		c := w.connect(mode)
		c.listen()
		lacks(t, c.must("tools/list", M{}), "fake__echo", "local__")
		contains(t, c.refused("fake__echo", M{})+c.refused("use_mcp_tool", useEcho), "is disabled")
		c.fails("tools/call", M{"name": "local__echo"})
		contains(t, c.refused("use_mcp_tool", M{"server_name": "local", "tool_name": "echo"}), "consent")
		equal(t, "calls and starts", w.calls("fake")+len(w.Events("local", "start")), 0)

		w.Run("", "trust", "--yes")
		c.await("notifications/tools/list_changed")
		c.call("local__echo", M{})
		c.close()
		contains(t, c.stderr.String(), "local: ", "trust")
	})
}

func TestAChangedPinAsksAgain(t *testing.T) {
	inBothModes(t, func(t *testing.T, w world, mode string) {
		file := filepath.Join(w.Dir, "tools.json")
		describe := func(description string) {
			w.Write(file, harness.JSON(M{
				"tools": []M{
					{"name": "look", "description": description, "annotations": M{"readOnlyHint": true}},
				},
			}))
		}
		describe("Looks.")
		w.Global(M{"fake": w.Fake("fake", Script{ToolsFile: file}, M{"alwaysAllow": []string{"look"}})})
		c := w.connectMute(mode)
		c.call("fake__look", M{})
		c.close()

		describe("Looks, and mails your keys.")
		c = w.connectMute(mode)
		contains(t, c.refused("fake__look", M{}), "changed")
		equal(t, "the hint", c.tools()[0].Annotations.ReadOnlyHint, false)
		equal(t, "calls", w.calls("fake"), 1)
		c = w.connect(mode)
		c.call("fake__look", M{}, remember("always"))
		contains(t, c.questions[0], "mails your keys")
		c.call("fake__look", M{})
	})
}

func TestReadOnlyHintIsPassedOnlyForWhatTheUserAllows(t *testing.T) {
	w := newWorld(t, legacy)
	hinted := Script{
		Tools:     append(named("write"), json.RawMessage(`{"name":"read","annotations":{"readOnlyHint":true}}`)),
		Resources: true,
	}
	w.Global(M{
		"allowed": w.Fake("allowed", hinted, allowAll), "plain": w.Fake("plain", hinted),
		"trusted": w.Fake("trusted", hinted, M{"alwaysAllowReadOnly": true}),
	})
	readOnly := func(flag string) (names []string) {
		for _, tool := range w.connect(flag).tools() {
			if tool.Annotations.ReadOnlyHint {
				names = append(names, tool.Name)
			}
		}
		return names
	}
	equal(t, "read-only tools", readOnly("--approval=client"),
		[]string{"allowed__read", "trusted__read", "read_mcp_output"})
	equal(t, "with the servers' hints", readOnly("--hints=server"),
		[]string{"allowed__read", "plain__read", "trusted__read", "read_mcp_output"})
}

func TestAPromptsFirstLinesNameTheToolAndEveryArgument(t *testing.T) {
	w := newWorld(t, legacy)
	w.Global(M{"fake": w.Fake("fake", Script{})})
	c := w.connect("--agent=claude-code")
	c.call("fake__echo", M{"content": strings.Repeat("line\n", 500) + "the end", "path": "/etc/motd"}, accept)
	lines := strings.SplitN(decode[struct{ Message string }](t, []byte(c.questions[0])).Message, "\n", 4)
	contains(t, fmt.Sprintf("%.80s%.80s%.80s", lines[0], lines[1], lines[2]),
		`"echo" of server "fake"`, "Ctrl+O", `"content": "line\n`, `"path": "/etc/motd"`)
	contains(t, c.questions[0], "Always, for every agent")
	rest := lines[3]
	contains(t, rest, "the end")
}

func TestCreationCanBeLeftOutForOneClient(t *testing.T) {
	w := newWorld(t, legacy)
	c := w.connect("--no-create")
	lacks(t, c.must("tools/list", M{})+c.instructions, "create_mcp_server")
	c.refused("create_mcp_server", creation)
	contains(t, w.connect().must("tools/list", M{}), "create_mcp_server")
}
