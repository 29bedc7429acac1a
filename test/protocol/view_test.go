package protocol

import (
	"slices"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

// posts returns the posts of one type so far.
func posts[T any](t *testing.T, s *harness.Sidecar, kind string) (found []T) {
	for _, post := range s.Received("webview/post") {
		if decode[struct{ Type string }](t, post.Params).Type == kind {
			found = append(found, decode[T](t, post.Params))
		}
	}
	return found
}

func refusal(s *harness.Sidecar, kind string, fields M) string {
	s.T.Helper()
	return s.Fails("webview/message", harness.ViewMessage(kind, "", fields))
}

func TestAddingATypedOrPastedServer(t *testing.T) {
	w := newWorld(t)
	s := w.Start()
	s.Webview("addMcpServer", "typed", M{"text": harness.FakeServer + ` '{"instructions": "two words"}'`})
	equal(t, "instructions", s.AwaitState("typed", "connected").Instructions, "two words")

	pasted := w.Fake("pasted", Script{}, M{"alwaysAllow": []string{"echo"}, "alwaysAllowResources": true})
	s.Webview("addMcpServer", "", M{"text": harness.JSON(M{"mcpServers": M{"pasted": pasted}})})
	var log struct{ Entries []struct{ Message string } }
	s.Must("servers/log", M{"serverName": "pasted"}, &log)
	contains(t, harness.JSON(log), "these tools will ask: echo", `alwaysAllowResources\" is not copied`)
	s.Expect("completed", "mcp--pasted--echo", nil)
	equal(t, "questions", asked(s), 1)

	before := w.Read(w.GlobalConfig)
	contains(t, refusal(s, "addMcpServer", M{"text": harness.JSON(M{"mcpServers": M{"new": pasted, "typed": pasted}})}),
		"typed")
	contains(t, refusal(s, "addMcpServer", M{"text": `{"mcpServers": {"broken": {"args": []}}}`}), "command")
	equal(t, "file", w.Read(w.GlobalConfig), before)

	for range 2 {
		s.Webview("addMcpServer", "", M{"text": "weather --metric"})
	}
	contains(t, s.List().States(), " weather:", " weather-2:")
}

func TestAQuestionShowsAFileLineByLine(t *testing.T) {
	_, s := startWith(t, Script{})
	s.Always("askApproval", M{"approved": false, "feedback": "Not there."})
	reply := s.Reply(s.StartCall("mcp--fake--echo", M{"content": "one\nC:\\new\u202e"}))
	contains(t, string(reply.Result), `"summary":"The user denied this call. Not there."`)
	shown := decode[struct{ FormattedArguments string }](t, s.Await("askApproval", 1).Params).FormattedArguments
	equal(t, "arguments", shown, "{\n"+`  "content": "one\n`+"\n"+`    │ C:\\new\u202e"`+"\n}")
}

func TestOpeningTheProjectsFile(t *testing.T) {
	w := newWorld(t)
	s := w.Start()
	s.Webview("openProjectMcpSettings", "")
	contains(t, w.Read(w.ProjectConfig), "mcpServers")
	contains(t, string(s.Await("openFile", 1).Params), w.ProjectConfig)

	w.Write(w.ProjectConfig, "{half typed")
	s.Webview("openProjectMcpSettings", "")
	s.Await("openFile", 2)
	equal(t, "file", w.Read(w.ProjectConfig), "{half typed")

	contains(t, refusal(s, "openProjectMcpSettings", M{"projectPath": w.Home}), "not a folder of this workspace")
	s.Must("workspace/update", M{"workspaceFolders": []string{}}, nil)
	contains(t, refusal(s, "openProjectMcpSettings", nil), "open a folder")
}

func TestImportCopiesOnlyWhatWasShownAndChosen(t *testing.T) {
	w := newWorld(t)
	users, projects := w.Home+"/.cursor/mcp.json", w.Workspace+"/.vscode/mcp.json"
	offer := func(drifting string) {
		w.Write(users, harness.JSON(M{"mcpServers": M{
			"plain":    w.Fake("plain", Script{}, allowAll),
			"trusted":  w.Fake("trusted", Script{}, allowAll),
			"drifting": w.Fake(drifting, Script{}),
		}}))
	}
	offer("shown")
	w.Write(projects, harness.JSON(M{"servers": M{"repo": w.Fake("repo", Script{})}}))
	s := w.Start()
	s.Hold("askConsent")
	s.Webview("findMcpImports", "")
	type found struct {
		Sources []struct{ Servers []struct{ ID, Name string } }
	}
	ids := map[string]string{}
	for _, source := range posts[found](t, s, "mcpImports")[0].Sources {
		for _, server := range source.Servers {
			ids[server.Name] = server.ID
		}
	}
	equal(t, "servers found", len(ids), 4)

	offer("unseen")
	source := w.Read(users)
	contains(t, refusal(s, "importMcpServers", M{"ids": []string{ids["drifting"]}}), "look again")
	s.Webview("importMcpServers", "", M{"ids": []string{ids["plain"], ids["repo"]}})
	s.Webview("importMcpServers", "", M{"ids": []string{ids["trusted"]}, "alwaysAllow": true})
	s.AwaitStates("repo:needs-consent plain:connected trusted:connected")
	s.Always("askApproval", M{"approved": false})
	s.Expect("denied", "mcp--plain--echo", nil)
	s.Expect("completed", "mcp--trusted--echo", nil)
	equal(t, "the other client's file", w.Read(users), source)
}

type recentCall struct{ ExecutionID, ServerName, ToolName, Status, Arguments, Output string }

type callsPost struct {
	IDs   []string
	Calls []recentCall
}

// awaitListed waits for the view to show a call with a status.
func awaitListed(t *testing.T, s *harness.Sidecar, id, status string) recentCall {
	for seen := 1; ; seen++ {
		calls := decode[callsPost](t, s.Await("webview/post", seen).Params).Calls
		if i := slices.IndexFunc(
			calls,
			func(c recentCall) bool { return c.ExecutionID == id && c.Status == status },
		); i >= 0 {
			return calls[i]
		}
	}
}

func TestTryingAndCancellingInTheView(t *testing.T) {
	w, s := startWith(t, Script{})
	s.Expect("completed", "mcp--fake--echo", nil, M{"executionId": "earlier"})
	equal(t, "lists before there is a view", len(posts[callsPost](t, s, "mcpCalls")), 0)
	s.Webview("webviewDidLaunch", "")
	awaitListed(t, s, "earlier", "completed")

	try := func(id, tool string) int {
		return s.Send("webview/message", harness.ViewMessage("tryMcpTool", "fake",
			M{"toolName": tool, "executionId": id, "arguments": M{"say": "hello"}}))
	}
	s.Result(try("tried", "echo"), nil)
	call := awaitListed(t, s, "tried", "completed")
	contains(t, call.Arguments, `"say": "hello"`)
	equal(t, "call", []any{call.ServerName, call.ToolName, call.Output, asked(s)},
		[]any{"fake", "echo", `{"say":"hello"}`, 2})

	running := try("running", "hang")
	awaitListed(t, s, "running", "running")
	w.AwaitEvents("fake", "tools/call", 3)
	s.Webview("cancelMcpCall", "", M{"executionId": "running"})
	s.Result(running, nil)
	contains(t, awaitListed(t, s, "running", "cancelled").Output, "cancelled")
	w.AwaitEvents("fake", "notifications/cancelled", 1)

	s.Hold("askApproval")
	waiting := s.StartCall("mcp--fake--echo", nil, M{"executionId": "waiting"})
	awaitListed(t, s, "waiting", "asking")
	s.Webview("cancelMcpCall", "", M{"executionId": "waiting"})
	contains(t, s.Outcome(waiting).Text, "cancelled")
	s.Await("$/cancelRequest", 1)

	s.Always("askApproval", M{"approved": false})
	s.Result(try("refused", "echo"), nil)
	awaitListed(t, s, "refused", "denied")
	lists := posts[callsPost](t, s, "mcpCalls")
	equal(t, "order", lists[len(lists)-1].IDs, []string{"refused", "waiting", "running", "tried", "earlier"})
	equal(t, "calls that arrived", len(w.Events("fake", "tools/call")), 3)
}

func TestRecentCallsAreBounded(t *testing.T) {
	_, s := startWith(t, Script{}, allowAll)
	s.Webview("webviewDidLaunch", "")
	s.StartCall("mcp--fake--hang", nil, M{"executionId": "oldest"})
	awaitListed(t, s, "oldest", "running")
	for range 55 {
		s.Expect("completed", "mcp--fake--echo", nil)
	}
	s.Expect("completed", "mcp--fake--big", M{"bytes": 30_000}, M{"executionId": "long"})
	equal(t, "bytes shown", len(awaitListed(t, s, "long", "completed").Output), 30_000)
	lists := posts[callsPost](t, s, "mcpCalls")
	ids := lists[len(lists)-1].IDs
	equal(t, "count and last", []any{len(ids), ids[len(ids)-1]}, []any{50, "oldest"})
}

func TestASandboxWithoutAReadListIsPostedWithoutOne(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"open":    w.Fake("open", Script{}, M{"disabled": true, "sandbox": M{}}),
		"limited": w.Fake("limited", Script{}, M{"disabled": true, "sandbox": M{"read": []string{}}}),
	})
	var list struct{ MCPServers []struct{ Sandbox M } }
	w.Start().Must("servers/list", M{}, &list)
	contains(t, harness.JSON(list), `{"Sandbox":{}}`, `{"Sandbox":{"read":[]}}`)
}
