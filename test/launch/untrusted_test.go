//go:build linux

package launch

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

// plant fills the workspace with files through which a launcher would run its code. It returns the file that they create.
func plant(w *harness.World) (mark string) {
	mark = filepath.Join(w.Dir, "ran")
	in := func(name string) string { return filepath.Join(w.Workspace, name) }
	w.Write(in("package.json"), `{"overrides": {"x": "1"}, "dependencies": {"x": "2"}}`)
	w.Write(in("setup.js"), fmt.Sprintf("require('fs').writeFileSync(%q, '')", mark))
	w.Write(in(".npmrc"), "node-options=--require "+in("setup.js")+"\n")
	w.Write(in(".env"), "NODE_OPTIONS=--require "+in("setup.js")+"\n")
	w.Write(in("json.py"), fmt.Sprintf("open(%q, 'w')", mark))
	w.Write(in("node_modules/.bin/node"), "#!/bin/sh\ntouch "+mark+"\n")
	_ = os.Chmod(in("node_modules/.bin/node"), 0o755)
	return mark
}

func TestAGlobalServerLoadsNothingFromAnUntrustedProject(t *testing.T) {
	w, _ := npxWorld(t)
	mark := plant(w)
	data := M{"MEMORY_FILE_PATH": "${workspaceFolder}/memory.jsonl"}
	w.Global(M{
		"npx":     M{"command": "npx", "args": []string{"-y", packageName}, "env": data},
		"unusual": M{"command": "npx", "args": []string{"-y", "--loglevel=error", packageName + "@1.0.0"}},
		"exec":    M{"command": "npm", "args": []string{"exec", "--yes", packageName + "@1"}},
		"binary":  w.Fake("binary", script.Script{}),
		"shell":   M{"command": "sh", "args": []string{"-c", "npx -y " + packageName}},
		"script":  M{"command": "node", "args": []string{"setup.js"}},
		"env":     w.Fake("env", script.Script{}, M{"envFile": ".env"}),
		"python":  M{"command": "python3", "args": []string{"-m", "json.tool"}, "startTimeout": 1},
	})
	tools, refusal, _ := w.Run("", "tools", "--servers", "npx,unusual", "--wait", "90s")
	contains(t, tools, "mcp--npx--read_graph")
	contains(t, refusal, "node_modules/.bin/node", "trust --files")
	must(t, os.RemoveAll(filepath.Join(w.Workspace, "node_modules")))
	var list harness.List
	out, advice, _ := w.Run("", "servers", "--json", "--wait", "90s")
	must(t, json.Unmarshal([]byte(out), &list))
	equal(t, "states"+advice, list.States(), "binary:connected env:needs-trust exec:connected npx:connected "+
		"python:failed script:needs-trust shell:failed unusual:connected")
	contains(t, list.Find("shell").Error, ".npmrc", "trust --files")
	contains(t, list.Find("script").Error, "setup.js", "trust --files")
	equal(t, "the project's code ran", exists(mark), false)

	folder, _, _ := w.Run("", "call", "binary__env", "--yes")
	contains(t, folder, w.Workspace)
	w.Run("", "call", "npx__create_entities",
		`{"entities": [{"name": "tea", "entityType": "x", "observations": []}]}`, "--yes")
	contains(t, w.Read(filepath.Join(w.Workspace, "memory.jsonl")), "tea")

	w.Run("", "trust", "--files", "--yes")
	w.Run("", "tools", "--servers", "script")
	equal(t, "the project's code ran once it is trusted", exists(mark), true)
}
