package protocol

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"roo-mcp-sidecar/test/harness"
)

func TestFilesAreFollowedFromCreationToDeletion(t *testing.T) {
	w := newWorld(t)
	s := w.Start()
	entry := harness.JSON(w.Fake("all", Script{}))
	w.Write(w.GlobalConfig, fmt.Sprintf(`{"mcpServers":{"z":%s,"a":%s}}`, entry, entry))
	s.AwaitStates("z:connected a:connected")
	w.Project(M{"p": w.Fake("project", Script{})})
	s.AwaitStates("p:connected z:connected a:connected")
	if err := os.RemoveAll(filepath.Dir(w.ProjectConfig)); err != nil {
		t.Fatal(err)
	}
	s.AwaitStates("z:connected a:connected")
	awaitGone(t, w.Events("project", "start")...)
	w.Project(M{"q": w.Fake("project", Script{})})
	s.AwaitStates("q:connected z:connected a:connected")
	equal(t, "starts of the others", len(w.Events("all", "start")), 2)
}

func TestOnlyALaunchChangeRestarts(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"a": w.Fake("a", Script{}, allowAll), "b": w.Fake("b", Script{})})
	s := w.Start()
	s.Settled()
	inFlight := s.StartCall("mcp--a--wait", M{"path": w.Dir + "/go"})
	w.AwaitEvents("a", "tools/call", 1)
	w.Global(M{
		"a": w.Fake("a", Script{}, M{"timeout": 99, "disabledTools": []string{"env"}}),
		"b": w.Fake("b", Script{}, M{"env": M{"NEW": "1"}}),
	})
	awaitGone(t, w.AwaitEvents("b", "start", 2)[0])
	lacks(t, harness.JSON(s.Definitions().Names()), "mcp--a--env")
	w.Write(w.Dir+"/go", "")
	equal(t, "the call in flight", s.Outcome(inFlight).Status, "completed")
	equal(t, "starts", len(w.Events("a", "start")), 1)
}

func TestWatchPathsRestarts(t *testing.T) {
	w := newWorld(t)
	source := w.Dir + "/src/server.js"
	w.Write(source, "one")
	w.Global(M{"fake": w.Fake("fake", Script{}, M{"watchPaths": []string{source}})})
	w.Start().Settled()
	w.Write(source, "two")
	w.AwaitEvents("fake", "start", 2)
}

func TestBrokenFileKeepsServersAndIsNeverOverwritten(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll)
	const broken = "{\n  \"mcpServers\": {\n    \"fake\": {oops\n"
	w.Write(w.GlobalConfig, broken)
	list := s.AwaitList("a problem", func(l harness.List) bool { return len(l.Problems) > 0 })
	equal(t, "problem", []any{list.Problems[0].Path, list.Problems[0].Line}, []any{w.GlobalConfig, 3})
	s.Expect("completed", "mcp--fake--echo", nil)
	s.Fails("webview/message", harness.ViewMessage("toggleMcpServer", "fake", M{"disabled": true}))
	equal(t, "file", w.Read(w.GlobalConfig), broken)

	w.Write(w.GlobalConfig, strings.Repeat(" ", 6<<20)+"{}")
	s.AwaitList("the size limit", func(l harness.List) bool { return containsAll(harness.JSON(l.Problems), "5 MB") })
	equal(t, "starts", len(w.Events("fake", "start")), 1)
}

func TestFileAsPowerShellSavesIt(t *testing.T) {
	w := newWorld(t)
	encode := func(disabled string) string {
		text := fmt.Sprintf(
			"{\r\n  // mine\r\n  \"servers\": {\r\n    \"fake\": {\r\n      \"type\": \"STDIO\", \"command\": %q,\r\n      \"timeout\": \"30\", \"alwaysAlow\": [],\r\n      \"disabled\": %s, /* why */\r\n    },\r\n  },\r\n}\r\n",
			harness.FakeServer,
			disabled,
		)
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	real := w.Dir + "/dotfiles/mcp.json"
	w.Write(real, encode("false"))
	for _, err := range []error{os.Chmod(real, 0o640), os.Mkdir(filepath.Dir(w.GlobalConfig), 0o755), os.Symlink(real, w.GlobalConfig)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	s := w.Start()
	server := s.Settled().Find("fake")
	equal(t, "state", server.State, "connected")
	contains(t, harness.JSON(server.Warnings), "alwaysAlow", "alwaysAllow")

	s.Webview("toggleMcpServer", "fake", M{"disabled": true})
	equal(t, "state", s.List().Find("fake").State, "disabled")
	if info, err := os.Stat(real); err != nil || info.Mode().Perm() != 0o640 || w.Read(real) != encode("true") {
		t.Errorf("the edit changed more than its own bytes: %v %v %q", info.Mode(), err, w.Read(real))
	}
}

func TestViewControls(t *testing.T) {
	w, s := startWith(t, Script{Tools: named("a", "b", "c")}, allowAll)
	s.Webview("webviewDidLaunch", "")
	contains(t, s.Transcript(), `"type":"mcpServers"`, `"type":"state"`)

	s.Webview("toggleToolAlwaysAllow", "fake", M{"toolName": "b", "alwaysAllow": false})
	s.Expect("completed", "mcp--fake--a", nil)
	s.Expect("completed", "mcp--fake--b", nil)
	equal(t, "questions", asked(s), 1)
	equal(t, "starts", len(w.Events("fake", "start")), 1)

	s.Webview("refreshAllMcpServers", "")
	w.AwaitEvents("fake", "start", 2)

	before := w.Read(w.GlobalConfig)
	s.Webview("deleteMcpServer", "fake")
	equal(t, "servers", s.List().States(), "")
	awaitGone(t, w.Events("fake", "start")...)
	contains(t, allFiles(t, w.State), before)
}

func allFiles(t *testing.T, folder string) string {
	var all strings.Builder
	err := filepath.WalkDir(folder, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // a temporary file may be gone by now
			all.Write(content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func TestEightSidecarsLoseNoEdit(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"fake": M{"command": "unused", "disabled": true}})
	pending := map[*harness.Sidecar][]int{}
	for range 8 {
		pending[w.Start()] = nil
	}
	for range 50 {
		for s, ids := range pending {
			tool := fmt.Sprint(s.Cmd.Process.Pid, "-", len(ids))
			pending[s] = append(ids, s.Send("webview/message",
				harness.ViewMessage("toggleToolAlwaysAllow", "fake", M{"toolName": tool, "alwaysAllow": true})))
		}
	}
	for s, ids := range pending {
		for _, id := range ids {
			s.Result(id, nil)
		}
	}
	equal(t, "edits kept", len(allowedInFile(t, w)), 400)
}

func allowedInFile(t *testing.T, w *harness.World) []string {
	type file struct {
		MCPServers map[string]struct{ AlwaysAllow []string }
	}
	return decode[file](t, []byte(w.Read(w.GlobalConfig))).MCPServers["fake"].AlwaysAllow
}

func TestKillMidWriteLeavesAValidFile(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"fake": M{"command": "unused", "disabled": true, "padding": strings.Repeat("x", 100_000)}})
	for round := range 8 {
		s := w.Start()
		var ids []int
		for i := range 40 {
			ids = append(ids, s.Send("webview/message", harness.ViewMessage("toggleToolAlwaysAllow", "fake",
				M{"toolName": fmt.Sprint(round, "-", i), "alwaysAllow": true})))
		}
		s.Result(ids[round], nil)
		if err := s.Cmd.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		<-s.Exited()
		contains(t, harness.JSON(allowedInFile(t, w)), fmt.Sprintf(`"%d-%d"`, round, round))
	}
}
