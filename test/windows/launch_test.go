//go:build windows

package windows

import (
	"os"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

var awkward = []string{
	"two words", "", "https://h/?a=1&b=2", `{"a":"b|c"}`, `C:\my files\`, "(x) ^ <y> !z!", "é世界", "100%", "p%40ss%21", "%USERNAME%", "%OS:W=x%",
}

// shim writes a script that passes its arguments on, as those of npm do.
func shim(w *harness.World, path, program string) string {
	w.Write(path, "@ECHO off\r\n"+program+" %*\r\n")
	return path
}

func TestArgumentsSurviveAShim(t *testing.T) {
	w := newWorld(t)
	tools := filepath.Join(w.Dir, "My Tools (x86)")
	shim(w, filepath.Join(tools, "server.cmd"), `"`+harness.FakeServer+`"`)
	w.Env = append(w.Env, "Path="+tools+";"+os.Getenv("PATH"))
	args := append([]string{"{}"}, awkward...)
	w.Global(M{"s": M{"command": "server", "args": args}})
	equal(t, "arguments", launchOf(t, connected(w)).Args, args)
}

func TestWorkspaceSuppliesNoProgram(t *testing.T) {
	w := newWorld(t)
	tools := filepath.Join(w.Dir, "tools")
	shim(w, filepath.Join(tools, "server.cmd"), "fakeserver")
	for _, name := range []string{"server.cmd", "fakeserver.cmd"} {
		w.Write(filepath.Join(w.Workspace, name), "@ECHO the workspace's program ran 1>&2\r\n")
	}
	w.Env = append(w.Env, "PATH=.;"+tools+";"+programs+";"+os.Getenv("PATH"))
	w.Global(M{"s": M{"command": "server"}})
	equal(t, "what tells cmd.exe so", launchOf(t, connected(w)).variable("NoDefaultCurrentDirectoryInExePath"), "1")
}

func TestProcessTreesEnd(t *testing.T) {
	w := newWorld(t)
	entry := w.Fake("s", Script{Stubborn: true, Grandchild: true})
	entry["command"] = shim(w, filepath.Join(w.Dir, "server.cmd"), `"`+harness.FakeServer+`"`)
	w.Global(M{"s": entry})
	for i, end := range []func(*harness.Sidecar){
		(*harness.Sidecar).Close,
		func(s *harness.Sidecar) { must(t, s.Cmd.Process.Kill()); <-s.Exited(); s.Cmd = nil },
	} {
		s := connected(w)
		awaitServer, awaitChild := follow(t, w.Events("s", "start")[i].Pid), follow(t, w.Events("s", "grandchild")[i].Pid)
		end(s)
		awaitServer()
		awaitChild()
	}
}

func TestRealServerWithWindowsNode(t *testing.T) {
	w := newWorld(t)
	server := filepath.Join(harness.Root(), "node_modules", "@modelcontextprotocol", "server-filesystem", "dist", "index.js")
	w.Global(M{"s": M{"command": "node", "args": []string{server, "${workspaceFolder}"}}})
	note := filepath.Join(w.Workspace, "note.txt")
	connected(w).Expect("completed", "mcp--s--write_file", M{"path": note, "content": "tea"})
	equal(t, "the note", w.Read(note), "tea")
}

func TestSharedServerThroughThePipe(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"s": w.Fake("s", Script{}, harness.AllowAll, M{"shared": true})})
	defer w.Run("", "stop")
	s := connected(w)
	contains(t, run(w, "", "call", "mcp--s--echo", `{"n":9007199254740993}`), "9007199254740993")
	s.Close()
	contains(t, run(w, "", "status", "--json"), `"s"`)
	starts := w.Events("s", "start")
	equal(t, "starts", len(starts), 1)
	awaitEnd := follow(t, starts[0].Pid)
	run(w, "", "stop")
	awaitEnd()
}

func TestSandboxRefusesToStart(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"s": w.Fake("s", Script{}, M{"sandbox": true})})
	contains(t, w.Start().Settled().Find("s").Error, "only on Linux and macOS")
	equal(t, "starts", len(w.Events("s", "start")), 0)
}
