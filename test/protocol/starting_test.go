package protocol

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestFailuresSayWhatToDo(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"missing": M{"command": "no-such-command-here"},
		"cwd":     w.Fake("x", Script{}, M{"cwd": "/no/such/folder"}),
		"unset":   w.Fake("x", Script{}, M{"env": M{"KEY": "${env:NEVER_SET}"}}),
		"exits":   w.Fake("x", Script{Stderr: "cannot find module left-pad\n", ExitAtStart: 3}),
		"slow":    w.Fake("x", Script{StartAfter: w.Dir + "/never"}, M{"startTimeout": 1}),
		"mixed":   M{"command": "x", "url": "http://127.0.0.1:1"},
		"untyped": M{"url": "http://127.0.0.1:1"},
		"badtype": M{"type": "carrier-pigeon", "url": "http://127.0.0.1:1"},
		"empty":   M{},
		"good":    w.Fake("good", Script{}),
	})
	list := w.Start().Settled()
	doctor, _, code := w.Run("", "doctor")
	for name, want := range map[string][]string{
		"missing": {"failed", "no-such-command-here", "PATH"},
		"cwd":     {"failed", "/no/such/folder"},
		"unset":   {"failed", "NEVER_SET"},
		"exits":   {"failed", "code 3", "left-pad"},
		"slow":    {"failed", "startTimeout"},
		"mixed":   {"invalid", "command", "url"},
		"untyped": {"invalid", "streamable-http", "sse"},
		"badtype": {"invalid", "carrier-pigeon"},
		"empty":   {"invalid", "command"},
		"good":    {"connected"},
	} {
		server := list.Find(name)
		equal(t, name, server.State, want[0])
		contains(t, server.Error, want[1:]...)
		contains(t, doctor, want[1:]...)
	}
	equal(t, "doctor's exit code", code, 1)
}

func TestHungServerDelaysNothingElse(t *testing.T) {
	w := newWorld(t)
	gate := w.Dir + "/gate"
	w.Global(
		M{"a-slow": w.Fake("slow", Script{StartAfter: gate}, allowAll), "b-quick": w.Fake("quick", Script{}, allowAll)})
	s := w.Start()
	waiting := s.StartCall("mcp--a-slow--echo", M{"n": 1})
	s.Expect("completed", "mcp--b-quick--echo", nil)
	equal(t, "states", s.List().States(), "a-slow:connecting b-quick:connected")
	w.Write(gate, "")
	equal(t, "the call that waited", s.Outcome(waiting).Text, `{"n":1}`)
}

func TestCommandIsFoundOnTheLoginShellsPath(t *testing.T) {
	w := newWorld(t)
	bin := filepath.Join(w.Home, "version-manager")
	w.Write(filepath.Join(w.Home, ".profile"), fmt.Sprintf("echo Welcome; PATH=%s:$PATH; export PATH\n", bin))
	if err := os.Mkdir(bin, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(harness.FakeServer, filepath.Join(bin, "managed-server")); err != nil {
		t.Fatal(err)
	}
	w.Global(M{"fake": M{"command": "managed-server"}})
	equal(t, "states", w.Start().Settled().States(), "fake:connected")
}

func TestChildEnvironment(t *testing.T) {
	w := newWorld(t)
	w.Env = []string{"UNRELATED_TOKEN=hidden", "LANG=C.UTF-8", "NO_PROXY=localhost", `WANTED=a"b\c$d`}
	w.Write(w.Home+"/keys.env", "FROM_FILE=yes\nBOTH=file\n")
	w.Global(M{"fake": w.Fake("fake", Script{}, allowAll, M{
		"envFile": "~/keys.env", "cwd": "${userHome}",
		"env": M{"BOTH": "entry", "GIVEN": "${env:WANTED}", "PORT": 8080, "ROOT": "${workspaceFolder}"},
	})})
	seen := decode[struct {
		Env []string
		Cwd string
	}](t, []byte(w.Start().Expect("completed", "mcp--fake--env", nil)))
	env := fmt.Sprint(seen.Env)
	contains(t, env, "LANG=C.UTF-8", "NO_PROXY=localhost", "FROM_FILE=yes", "BOTH=entry", `GIVEN=a"b\c$d`, "PORT=8080",
		"ROOT="+w.Workspace)
	lacks(t, env, "UNRELATED_TOKEN")
	equal(t, "cwd", seen.Cwd, w.Home)
}

func TestNoiseIsOnlyLogged(t *testing.T) {
	_, s := startWith(t, Script{
		Stdout: "\x1b[32mServer ready!\x1b[0m\n{\"level\":30,\"msg\":\"hi\"}\n\n",
		Stderr: "ERROR: this is fine\n",
	})
	server := s.List().Find("fake")
	equal(t, "health", []any{server.Status, server.Error, len(server.ErrorHistory)}, []any{"connected", "", 0})
	harness.Eventually(t, "the log", func() bool {
		return containsAll(string(s.Reply(s.Send("servers/log", M{"serverName": "fake"})).Result), "Server ready!",
			"this is fine")
	})
}

func TestEveryProtocolRevisionConnects(t *testing.T) {
	w := newWorld(t)
	scripts := map[string]Script{
		"ignores-probe": {Protocol: "2024-11-05", OnDiscover: "ignore"},
		"dies-of-probe": {Protocol: "2024-11-05", OnDiscover: "exit"},
		"new-and-slow":  {Protocol: script.Modern, StartDelayMs: 3500},
	}
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", script.Modern} {
		scripts["v"+revision] = Script{Protocol: revision}
	}
	servers := M{}
	for name, s := range scripts {
		servers[name] = w.Fake(name, s, allowAll)
	}
	w.Global(servers)
	for range 2 {
		s := w.Start()
		for name, script := range scripts {
			s.Expect("completed", "mcp--"+name+"--echo", nil)
			equal(t, name, s.List().Find(name).ProtocolVersion, script.Protocol)
		}
		s.Close()
	}
	for _, name := range []string{"ignores-probe", "dies-of-probe"} {
		equal(t, "probes of "+name, len(w.Events(name, "server/discover")), 1)
	}
}

func TestListsFollowPagesAndChanges(t *testing.T) {
	for _, protocol := range []string{"2025-11-25", script.Modern} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			list := w.Dir + "/tools.json"
			w.Write(list, harness.JSON(M{"tools": named("relist", "a", "b", "a", "c")}))
			w.Global(M{
				"fake": w.Fake("fake", Script{Protocol: protocol, ToolsFile: list, PageSize: 2, RepeatCursor: true},
					allowAll),
			})
			s := w.Start()
			equal(t, "tools", s.Definitions().ToolCount, 4)
			s.Await("tools/changed", 1)

			w.Write(list, harness.JSON(M{"tools": named("relist", "new")}))
			s.Expect("completed", "mcp--fake--relist", nil)
			s.Expect("completed", "mcp--fake--new", nil)
			s.Await("tools/changed", 2)
			equal(t, "tools", s.Definitions().ToolCount, 2)
		})
	}
}

func TestTooManyToolsAreRefused(t *testing.T) {
	w := newWorld(t)
	var names []string
	for i := range 10_001 {
		names = append(names, fmt.Sprint("t", i))
	}
	w.Write(w.Dir+"/tools.json", harness.JSON(M{"tools": named(names...)}))
	w.Global(M{"huge": w.Fake("huge", Script{ToolsFile: w.Dir + "/tools.json"}), "small": w.Fake("small", Script{})})
	list := w.Start().Settled()
	contains(t, harness.JSON(list.Find("huge").ErrorHistory), "10,000")
	equal(t, "the other server", list.Find("small").State, "connected")
}

func TestASloppyGreetingIsForgiven(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"mistyped": w.Fake("a", Script{
			Greeting: []byte(
				`{"protocolVersion":"2025-06-18","capabilities":{"tools":true},"serverInfo":{"name":"x","version":1}}`),
		}),
		"silent": w.Fake("b", Script{Greeting: []byte(`{"protocolVersion":"2025-06-18","capabilities":{}}`)}),
	})
	s := w.Start()
	s.Expect("completed", "mcp--mistyped--echo", nil)
	s.Expect("completed", "mcp--silent--echo", nil)
}

func TestAMisspeltDisabledToolWarns(t *testing.T) {
	_, s := startWith(t, Script{}, M{"disabledTools": []string{"env", "mcp--fake--crash"}})
	warnings := fmt.Sprint(s.List().Find("fake").Warnings)
	contains(t, warnings, "disabledTools", "mcp--fake--crash")
	lacks(t, warnings, "env")
}

func TestAKeyInsideAJSONValueIsMasked(t *testing.T) {
	_, s := startWith(t, Script{Stderr: "refused ntn_1234567890abcdef\n", ExitAtStart: 1},
		M{"env": M{"HEADERS": `{"Authorization":"Bearer ntn_1234567890abcdef"}`}})
	contains(t, s.List().Find("fake").Error, "refused ***")
}
