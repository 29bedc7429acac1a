//go:build windows

package windows

import (
	"archive/tar"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	win "golang.org/x/sys/windows"

	"roo-mcp-sidecar/test/harness"
)

// awkward are the arguments that Wine's cmd.exe treats as that of Windows does.
// It expands percent signs once more, so those are left to a test of the quoting.
var awkward = []string{"{}", "two words", "", "https://h/?a=1&b=2", `C:\my files\`, "(x) ^ <y> | !z!", "é世界"}

// shim writes a script that passes its arguments on.
func shim(w *harness.World, path, program string) string {
	w.Write(path, "@ECHO off\r\n"+program+" %*\r\n")
	return path
}

func TestArgumentsSurviveAShim(t *testing.T) {
	w := newWorld(t)
	tools := filepath.Join(w.Dir, "My Tools (x86)")
	shim(w, filepath.Join(tools, "server.cmd"), `"`+harness.FakeServer+`"`)
	w.Env = append(w.Env, "Path="+tools+";"+os.Getenv("PATH"))
	w.Global(M{"s": M{"command": "server", "args": awkward}})
	equal(t, "arguments", launchOf(t, connected(w)).Args, awkward)
}

func TestNpxServerRunsWithoutCmd(t *testing.T) {
	w := newWorld(t)
	manifest := M{"name": "server", "version": "1.0.0", "bin": M{"server": "main.js"}}
	var tarball bytes.Buffer
	archive := tar.NewWriter(&tarball)
	must(t, archive.AddFS(fstest.MapFS{
		"package/package.json": {Data: []byte(harness.JSON(manifest))},
		"package/main.js": {
			Data: []byte(
				"#!/usr/bin/env node\nrequire('child_process').spawnSync(process.env.FAKE, process.argv.slice(2), {stdio: 'inherit'})",
			),
		},
	}))
	must(t, archive.Close())
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/server.tgz" {
			_, _ = w.Write(tarball.Bytes())
			return
		}
		manifest["dist"] = M{"tarball": "http://" + r.Host + "/server.tgz"}
		fmt.Fprint(w, harness.JSON(M{"name": "server", "versions": M{"1.0.0": manifest}}))
	}))
	defer registry.Close()
	args := slices.Concat(awkward, []string{`{"a":"b|c"}`, "100%", "p%40ss%21", "%USERNAME%", "two\nlines"})
	// Wine 8 lacks the socket option with which npm keeps connections alive.
	w.Write(filepath.Join(w.Workspace, "wine.js"),
		"require('net').Socket.prototype.setKeepAlive = function () { return this }")
	env := M{
		"npm_config_registry":      registry.URL,
		"npm_config_fetch_retries": "0",
		"NODE_OPTIONS":             "--require ./wine.js",
		"FAKE":                     harness.FakeServer,
	}
	w.Global(M{"s": M{"command": "npx", "args": append([]string{"-y", "server@1.0.0"}, args...), "env": env}})
	s := connected(w)
	equal(t, "arguments", launchOf(t, s).Args, args)
	s.Close()

	registry.Close()
	w.Write(filepath.Join(w.Workspace, "node.cmd"), "@ECHO the workspace's program ran 1>&2\r\n")
	connected(w)
}

func TestWorkspaceSuppliesNoProgram(t *testing.T) {
	w := newWorld(t)
	tools := filepath.Join(w.Dir, "tools")
	shim(w, filepath.Join(tools, "server.cmd"), `"`+harness.FakeServer+`"`)
	w.Write(filepath.Join(w.Workspace, "server.cmd"), "@ECHO the workspace's program ran 1>&2\r\n")
	w.Env = append(w.Env, "PATH=.;"+tools+";"+os.Getenv("PATH"))
	w.Global(M{"s": M{"command": "server"}})
	l := launchOf(t, connected(w))
	// Wine's cmd.exe does not heed it, so only what cmd.exe is told can be seen here.
	equal(t, "the variable", l.variable("NoDefaultCurrentDirectoryInExePath"), "1")
	lacks(t, l.variable("PATH"), ".;")
}

func TestProcessTreesEnd(t *testing.T) {
	w := newWorld(t)
	entry := w.Fake("s", Script{Stubborn: true, Grandchild: true})
	line := win.ComposeCommandLine(append([]string{harness.FakeServer}, entry["args"].([]string)...))
	w.Global(M{"s": M{"command": shim(w, filepath.Join(w.Dir, "server.cmd"), line)}})
	for i, end := range []func(*harness.Sidecar){
		(*harness.Sidecar).Close,
		func(s *harness.Sidecar) { must(t, s.Cmd.Process.Kill()); <-s.Exited(); s.Cmd = nil },
	} {
		s := connected(w)
		awaitServer, awaitChild := follow(t, w.Events("s", "start")[i].Pid), follow(t,
			w.Events("s", "grandchild")[i].Pid)
		end(s)
		awaitServer()
		awaitChild()
	}
}

func TestRealServerWithWindowsNode(t *testing.T) {
	w := newWorld(t)
	server := filepath.Join(harness.Root(), "node_modules", "@modelcontextprotocol", "server-filesystem", "dist",
		"index.js")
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

func TestScript(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"s": w.Fake("s", Script{})})
	contains(t, run(w, `return (await mcp.call("s", "echo", {n: 2n ** 53n + 1n})).text`, "run", "-", "--yes"),
		"9007199254740993")
	s := connected(w)
	contains(t, s.Expect("error", "run_mcp_script", M{"code": `const f = () => f() + 1; f()`}), "stack overflow")
	contains(t,
		s.Expect("error", "run_mcp_script", M{"code": `for (const all = []; ; ) all.push(new ArrayBuffer(1 << 24))`}),
		"memory")
}
