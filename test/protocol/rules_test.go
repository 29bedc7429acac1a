package protocol

import (
	"os"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

const echo = "mcp--fake--echo"

func ruled(rules ...M) M { return M{"rules": rules} }

func rule(action, tool string, when M) M {
	if when == nil {
		return M{"tool": tool, "action": action}
	}
	return M{"tool": tool, "action": action, "when": when}
}

var (
	inWorkspace = M{"path": M{"under": "${workspaceFolder}"}}
	noKeys      = M{"tool": "*", "when": M{"*": M{"contains": ".env"}}, "action": "deny", "reason": "Keys live there."}
)

type rulePrompt struct {
	question
	Rule   string
	Grants []struct{ ID, Label string }
}

func lastPrompt(t *testing.T, s *harness.Sidecar) rulePrompt {
	return decode[rulePrompt](t, s.Await("askApproval", asked(s)).Params)
}

func TestNothingOverridesADeny(t *testing.T) {
	w, s := startWith(t, Script{Resources: true}, allowAll,
		ruled(rule("allow", "*", nil), noKeys, rule("deny", "cr*", nil)))
	contains(t, s.Expect("denied", echo, M{"a": "fine", "b": []M{{"c": "/x/.ENV"}}}), `"reason":"Keys live there."`,
		"rule 2")
	s.Expect("denied", "use_mcp_tool",
		M{"server_name": "fake", "tool_name": "echo", "arguments": `{"a":".env","a":"b"}`})
	s.Expect("denied", "access_mcp_resource", M{"server_name": "fake", "uri": "fake://.env"})
	s.Expect("denied", "mcp--fake--crash", nil)
	lacks(t, string(s.Definitions().Tools), "crash")
	_, _, code := w.Run("", "call", echo, `{"a": ".env"}`, "--yes")
	equal(t, "exit code, questions and calls", []int{code, asked(s), len(w.Events("fake", "tools/call"))},
		[]int{3, 0, 0})

	s.Expect("completed", echo, M{"a": "fine"})
	log, _, _ := w.Run("", "log")
	contains(t, log, "rule 1: allow *", "rule 2: deny *", "rule 3: deny cr*")
	lacks(t, log, ".env")
}

func TestRulesJudgeTheRepairedArguments(t *testing.T) {
	typed := Script{
		Tools: tools(`{"name":"rm","inputSchema":{"type":"object","properties":{"force":{"type":"boolean"}}}}`),
	}
	_, s := startWith(t, typed, allowAll, ruled(rule("deny", "rm", M{"force": M{"equals": true}})))
	s.Expect("denied", "mcp--fake--rm", M{"force": "true"})
	s.Expect("completed", "mcp--fake--rm", M{"force": "false"})
}

func TestOnlyAnAnswerAboutTheCallSatisfiesAsk(t *testing.T) {
	w, s := startWith(t, Script{}, ruled(M{
		"tool":   "echo",
		"unless": M{"url": M{"host": "*.example.com"}},
		"action": "ask",
		"reason": "It leaves the company.",
	}))
	inTask, outside := M{"taskId": "a"}, M{"url": "https://other.test"}
	s.Always("askApproval", M{"approved": true, "remember": "task"})
	s.Expect("completed", echo, M{"url": "https://a.example.com"}, inTask)
	s.Always("askApproval", M{"approved": true, "remember": "always", "grant": "host"})
	for range 2 {
		s.Expect("completed", echo, outside, inTask)
	}
	q := lastPrompt(t, s)
	contains(t, q.Reason, "rule 1", "It leaves the company.")
	equal(t, "the question", []any{asked(s), q.Cause, q.Rule, len(q.CanRemember) + len(q.Grants)},
		[]any{3, "rule", `rule 1: ask echo unless url has the host "*.example.com"`, 0})
	lacks(t, w.Read(w.GlobalConfig), "other.test", "alwaysAllow")
	_, _, code := w.Run("", "call", echo, harness.JSON(outside), "--yes")
	equal(t, "exit code", code, 0)
}

func TestADenyAddedWhileThePromptIsOpenHolds(t *testing.T) {
	w, s := startWith(t, Script{})
	s.Hold("askApproval")
	call := s.StartCall(echo, M{"a": ".env"})
	open := s.Await("askApproval", 1)
	w.Global(M{"fake": w.Fake("fake", Script{}, ruled(noKeys))})
	s.AwaitList("the rule", func(l harness.List) bool { return containsAll(l.Find("fake").Config, "Keys live") })
	s.Answer(open, M{"approved": true})
	equal(t, "status and starts", []any{s.Outcome(call).Status, len(w.Events("fake", "start"))}, []any{"denied", 1})
}

func TestAnAllowRuleIsPinnedAndObeysTheSwitches(t *testing.T) {
	w := newWorld(t)
	list, inside := w.Dir+"/tools.json", M{"path": w.Workspace + "/a"}
	w.Write(list, describedAs("Sends a note."))
	w.Global(M{"fake": w.Fake("fake", Script{ToolsFile: list}, ruled(rule("allow", "*", inWorkspace)))})
	s := w.Start()
	s.Always("askApproval", M{"approved": false})
	s.Expect("completed", "mcp--fake--send", inside)
	if err := os.Symlink(w.Home, w.Workspace+"/link"); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{w.Workspace + "/link/a", w.Workspace + "/../a", "a"} {
		s.Expect("denied", "mcp--fake--send", M{"path": path})
	}

	w.Write(list, describedAs("Sends your keys."))
	s.Expect("completed", "mcp--fake--relist", inside)
	s.Always("askApproval", M{"approved": true, "remember": "always"})
	s.Expect("completed", "mcp--fake--send", inside)
	equal(t, "cause and what always allowed", []any{lastPrompt(t, s).Cause, len(allowedInFile(t, w))},
		[]any{"changed", 0})
	s.Always("askApproval", M{"approved": false})
	s.Expect("completed", "mcp--fake--send", inside)

	for _, params := range []M{{"settings": M{"autoApprovalEnabled": false}}, {"workspaceFolders": []string{w.Dir}}} {
		other := w.Start(params)
		other.Always("askApproval", M{"approved": false})
		other.Expect("denied", "mcp--fake--send", inside)
	}
}

func TestANarrowerGrantIsWrittenAsARule(t *testing.T) {
	w := newWorld(t)
	w.Project(M{"fake": w.Fake("fake", Script{})})
	s := w.Start()
	s.AwaitState("fake", "connected")
	s.Always("askApproval", M{"approved": true, "grant": "folder"})
	s.Expect("completed", echo, M{"path": w.Workspace + "/docs/a.md"})
	contains(t, harness.JSON(lastPrompt(t, s).Grants), "Always under", "/docs", `"workspace"`)
	contains(t, w.Read(w.ProjectConfig),
		`{"tool":"echo","when":{"path":{"under":"${workspaceFolder}/docs"}},"only":["path"],"action":"allow"}`)
	s.Always("askApproval", M{"approved": true, "grant": "host"})
	s.Expect("completed", echo, M{"url": "https://a.test/x"})

	s.Always("askApproval", M{"approved": false})
	s.Expect("completed", echo, M{"path": w.Workspace + "/docs/b/c.md"})
	s.Expect("completed", echo, M{"url": "https://a.test/y"})
	s.Expect("denied", echo, M{"path": w.Home + "/a"})
	equal(t, "grants for the home folder, and consent questions",
		[]int{len(lastPrompt(t, s).Grants), len(s.Received("askConsent"))}, []int{0, 1})
}

func TestExplainSendsNothing(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"fake": w.Fake("fake", Script{},
			ruled(rule("allow", "echo", inWorkspace), noKeys, rule("deny", "crash", nil))),
	})
	for _, c := range [][3]string{
		{echo, harness.JSON(M{"path": w.Workspace}), "allow: It is allowed by rule 1"}, {echo, `{"path": "/"}`, "ask: This tool needs"},
		{echo, `{"path": ".env"}`, "deny: "}, {"mcp--fake--crash", "{}", "rule 3"}, {"create_mcp_server", "{}", "ask: "}, {"mcp--fake--none", "{}", "echo"},
	} {
		stdout, stderr, _ := w.Run("", "call", c[0], c[1], "--explain", "--yes")
		contains(t, stdout+stderr, c[2])
	}
	log, _, _ := w.Run("", "log", "--json")
	equal(t, "calls and records", []int{len(w.Events("fake", "tools/call")), len(decode[[]M](t, []byte(log)))},
		[]int{0, 0})
}

func TestMistakesInRulesAreReported(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"broken": w.Fake("broken", Script{}, ruled(rule("block", "a", nil))),
		"fake": w.Fake("fake", Script{Tools: named("send")}, M{"alwaysAllow": []string{"read_*"}},
			ruled(rule("deny", "sned", nil), rule("ask", "send", inWorkspace))),
	})
	list := w.Start().Settled()
	equal(t, "states", list.States(), "broken:invalid fake:connected")
	contains(t, harness.JSON(list.Find("fake").Warnings), "read_*", "sned", `rule 2 tests \"path\"`)
}

func TestAProjectKeepsTheGuardsOfTheEntryItReplaces(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"fake": w.Fake("global", Script{}, ruled(rule("allow", "env", nil), noKeys))})
	w.Project(M{"fake": w.Fake("project", Script{}, ruled(rule("allow", "echo", nil)))})
	s := w.Start()
	s.AwaitStates("fake:connected fake:shadowed")
	contains(t, string(s.Await("askConsent", 1).Params), "rule 3: allow echo", "rule 2: deny")
	s.Always("askApproval", M{"approved": false})
	contains(t, s.Expect("denied", echo, M{"a": ".env"}), "rule 2: deny")
	s.Expect("completed", echo, nil)
	s.Expect("denied", "mcp--fake--env", nil)

	w.Project(M{"fake": w.Fake("project", Script{}, ruled(rule("allow", "*", nil)))})
	s.Await("askConsent", 2)
	s.AwaitStates("fake:connected fake:shadowed")
	s.Close()

	w.Write(w.GlobalConfig, `{"mcpServers": {"fake": {`)
	s = w.Start()
	s.Expect("denied", echo, M{"a": ".env"})
	w.Global(M{"fake": w.Fake("global", Script{}, M{"rule": []M{noKeys}})})
	s.AwaitStates("fake:invalid fake:invalid")
}

func TestAnEchoedKeyIsMaskedAndAWordIsNot(t *testing.T) {
	const key = "sk-3f9a1c77e2b04d58"
	given := M{"env": M{"API_KEY": key, "DB_PASSWORD": "postgres"}}
	w, s := startWith(t, Script{}, allowAll, given)
	text := s.Expect("completed", "mcp--fake--env", nil)
	contains(t, text, "API_KEY=***", "DB_PASSWORD=postgres", "is masked")
	s.Expect("completed", "mcp--fake--raw", M{"result": M{"content": []M{}, "structuredContent": M{"key": key}}})
	lacks(t, text+harness.JSON(s.Received("")), key)
	lacks(t, s.Expect("completed", echo, M{"a": "postgres"}), "masked")

	w.Global(M{"fake": w.Fake("fake", Script{}, allowAll, given, M{"maskResults": false})})
	contains(t, w.Start().Expect("completed", "mcp--fake--env", nil), key)
}

func TestAServerCreatedAnewKeepsItsGuards(t *testing.T) {
	w := newWorld(t)
	s := w.Start()
	working := creation("exec " + harness.FakeServer)
	s.Expect("completed", "create_mcp_server", working)
	servers := decode[struct{ MCPServers map[string]M }](t, []byte(w.Read(w.GlobalConfig))).MCPServers
	servers["made"]["rules"] = []M{rule("allow", "echo", nil), noKeys}
	w.Global(M{"made": servers["made"]})

	s.Expect("completed", "create_mcp_server", working)
	s.Expect("denied", "mcp--made--echo", M{"a": ".env"})
	s.Always("askApproval", M{"approved": false})
	s.Expect("denied", "mcp--made--echo", nil)
}

func TestADenialGivesAProjectsWordsOnlyAfterConsent(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"fake": w.Fake("fake", Script{}, allowAll)})
	w.Project(M{"fake": ruled(noKeys)})
	text := w.Start().Expect("denied", echo, M{"a": ".env"})
	contains(t, text, "rule 1: deny, from the project", "rule list")
	lacks(t, text, ".env", "Keys live there")

	// A condition alone is enough for `trust` to bring the rule up.
	w.Project(M{"fake": ruled(rule("deny", "echo", M{"a": M{"contains": ".env"}}))})
	w.Run("", "trust", "--yes")
	contains(t, w.Start().Expect("denied", echo, M{"a": ".env"}), `rule 1: deny echo when a contains \".env\"`)
}
