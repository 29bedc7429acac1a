package protocol

import (
	"os"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func creation(source string, fields ...M) M {
	args := M{
		"name": "made", "command": "sh", "args": []string{"built.sh"},
		"files":   []M{{"path": "src/server.sh", "content": source}},
		"install": []string{"cp", "src/server.sh", "built.sh"},
	}
	for _, more := range fields {
		for key, value := range more {
			args[key] = value
		}
	}
	return args
}

func TestModelCreatesAndFixesAServer(t *testing.T) {
	w := newWorld(t)
	s := w.Start(M{"capabilities": M{"secrets": true}})
	s.Always("askApproval", M{"approved": true, "remember": "always"})
	contains(
		t,
		s.Expect("error", "create_mcp_server",
			creation("", M{"install": []string{"sh", "-c", "echo no such package >&2; exit 4"}})),
		"code 4",
		"no such package",
	)
	contains(t, s.Expect("error", "create_mcp_server", creation("echo SyntaxError >&2; exit 1")), "SyntaxError")
	working := "exec " + harness.FakeServer
	contains(t, s.Expect("completed", "create_mcp_server", creation(working)), "mcp--made--echo")
	q := decode[question](t, s.Await("askApproval", 3).Params)
	contains(t, q.Details, "src/server.sh", working, "cp src/server.sh built.sh", "sh built.sh")
	equal(t, "ways to remember", len(q.CanRemember), 0)

	s.Always("askApproval", M{"approved": true})
	s.Hold("askSecret")
	contains(t, s.Expect("completed", "create_mcp_server", creation(working, M{"secrets": []string{"API_KEY"}})),
		"API_KEY")
	s.Answer(s.Await("askSecret", 1), M{"value": "typed-by-the-user"})
	s.AwaitState("made", "connected")
	contains(t, s.Expect("completed", "mcp--made--env", nil), "API_KEY=typed-by-the-user")
	equal(t, "questions", asked(s), 5)
	contains(t, w.Read(w.GlobalConfig), "${secret:API_KEY}")
}

func TestFixedServerKeepsNoApproval(t *testing.T) {
	w := newWorld(t)
	s := w.Start()
	working, inTask := "exec "+harness.FakeServer, M{"taskId": "one"}
	s.Expect("completed", "create_mcp_server", creation(working))
	s.Webview("toggleToolAlwaysAllow", "made", M{"toolName": "env", "alwaysAllow": true})
	s.Always("askApproval", M{"approved": true, "remember": "task"})
	s.Expect("completed", "mcp--made--echo", nil, inTask)
	s.Expect("invalid", "create_mcp_server", creation(working, M{"name": "MADE"}))

	s.Expect("completed", "create_mcp_server", creation(working))
	lacks(t, w.Read(w.GlobalConfig), `"env"`)
	s.Always("askApproval", M{"approved": false})
	s.Expect("denied", "mcp--made--echo", nil, inTask)
	s.Expect("denied", "mcp--made--env", nil, inTask)
}

func TestFailedReplacementLeavesTheEarlierServer(t *testing.T) {
	w := newWorld(t)
	s := w.Start()
	working, folder := "exec "+harness.FakeServer, w.State+"/servers/made"
	s.Expect("completed", "create_mcp_server", creation(working))
	lacks(t, string(s.Await("askApproval", 1).Params), "eplaces")
	w.Write(folder+"/data", "the user's notes")
	saved := strings.Replace(w.Read(w.GlobalConfig), `"command"`, `"alwaysAllow": ["echo"], /* mine */ "command"`, 1)
	w.Write(w.GlobalConfig, saved)
	isAsBefore := func() {
		t.Helper()
		equal(t, "config", w.Read(w.GlobalConfig), saved)
		equal(t, "source", w.Read(folder+"/src/server.sh"), working)
		equal(t, "data", w.Read(folder+"/data"), "the user's notes")
		questions := asked(s)
		s.Expect("completed", "mcp--made--echo", nil)
		equal(t, "questions", asked(s), questions)
	}

	contains(t,
		s.Expect("error", "create_mcp_server", creation("new", M{"install": []string{"sh", "-c", "rm data; exit 4"}})),
		"code 4", "back in place")
	contains(t, string(s.Await("askApproval", 2).Params), "replaces the server", "Replaces: made")
	isAsBefore()
	contains(t, s.Expect("error", "create_mcp_server", creation("echo SyntaxError >&2; exit 1")), "SyntaxError",
		"back in place")
	isAsBefore()

	call := s.StartCall("create_mcp_server",
		creation("new", M{"install": []string{"sh", "-c", "touch begun; sleep 600"}}))
	harness.Eventually(t, "the install to begin", func() bool {
		_, err := os.Stat(folder + "/begun")
		return err == nil
	})
	lacks(t, w.Read(w.GlobalConfig), "alwaysAllow")
	s.Cancel(call)
	equal(t, "status", s.Outcome(call).Status, "error")
	isAsBefore()

	s.Expect("completed", "create_mcp_server", creation(working+" {}"))
	equal(t, "data", w.Read(folder+"/data"), "the user's notes")
	left, _ := os.ReadDir(w.State + "/servers")
	equal(t, "folders", len(left), 1)
}

func TestCreationSwitchedOffDuringItsPrompt(t *testing.T) {
	s := newWorld(t).Start()
	s.Hold("askApproval")
	call := s.StartCall("create_mcp_server", creation(""))
	q := s.Await("askApproval", 1)
	s.Webview("enableMcpServerCreation", "", M{"bool": false})
	s.Answer(q, M{"approved": true})
	equal(t, "status", s.Outcome(call).Status, "denied")
}

func TestCreationIsGuarded(t *testing.T) {
	w, s := startWith(t, Script{})
	for _, fields := range []M{
		{"name": "../up"}, {"name": "fake"}, {"secrets": []string{"KEY=value"}},
		{"files": []M{{"path": "../../outside", "content": ""}}}, {"files": []M{{"path": w.Dir + "/outside", "content": ""}}},
	} {
		s.Expect("invalid", "create_mcp_server", creation("", fields))
	}
	s.Always("askApproval", M{"approved": false})
	s.Expect("denied", "create_mcp_server", creation(""))
	if _, err := os.Stat(w.State + "/servers"); err == nil {
		t.Error("something was written without approval")
	}

	s.Always("askApproval", M{"approved": true})
	s.Expect("error", "create_mcp_server", creation("", M{"install": []string{"ln", "-s", w.Home, "link"}}))
	s.Expect("error", "create_mcp_server", creation("", M{"files": []M{{"path": "link/escaped", "content": ""}}}))
	if _, err := os.Stat(w.Home + "/escaped"); err == nil {
		t.Error("a link led out of the server's folder")
	}

	s.Webview("enableMcpServerCreation", "", M{"bool": false})
	var system struct{ Text string }
	s.Must("prompt/system", M{}, &system)
	lacks(t, system.Text+harness.JSON(s.Definitions().Names()), "create_mcp_server")
	s.Expect("invalid", "create_mcp_server", creation(""))
}
