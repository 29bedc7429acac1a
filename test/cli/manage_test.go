package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

// launching runs a command whose own words end with some after --.
func (w world) launching(code int, words []string, after ...string) output {
	w.T.Helper()
	cmd := w.Command(append(append(append(words, w.Flags()...), "--"), after...)...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		w.T.Errorf("%q exited with %d, want %d:\n%s", words, cmd.ProcessState.ExitCode(), code, out)
	}
	return output{stdout: string(out)}
}

func TestAddAllowDisableRemove(t *testing.T) {
	w := newWorld(t)
	w.Write(w.GlobalConfig, "{\n  // mine\n  \"mcpServers\": {}\n}\n")
	add := []string{"add", "fake", "--env", `LIST=a,"b"=c`}
	w.launching(done, add, harness.FakeServer, "{}", "--json", "two words", "$HOME")
	contains(t, w.launching(failed, add, "other").stdout, "fake")
	w.run(denied, "call", "fake__env")

	contains(t, w.run(failed, "allow", "fake", "env", "ecko").stderr, `no tool "ecko"`)
	lacks(t, w.Read(w.GlobalConfig), "alwaysAllow")
	w.run(done, "allow", "fake", "env", "echo")
	contains(t, w.run(done, "call", "fake__env").stdout, `"--json","two words","$HOME"`, `LIST=a,\"b\"=c`)
	w.run(done, "allow", "fake", "env", "--revoke")
	w.run(denied, "call", "fake__env")

	w.run(failed, "allow", "fake", "ecko", "--revoke")
	w.run(done, "allow", "fake", "*", "--revoke")
	w.run(denied, "call", echo)
	w.run(done, "allow", "fake", "*")

	w.run(done, "disable", "fake")
	w.run(invalid, "call", echo)
	w.run(done, "enable", "fake")
	w.run(done, "call", echo)
	w.run(done, "remove", "fake")
	contains(t, w.run(failed, "remove", "fake").stderr, `no server named "fake"`)
	contains(t, w.Read(w.GlobalConfig), "// mine")
	lacks(t, w.Read(w.GlobalConfig), "fake")
}

func TestAddRefusesWhatItCannotRead(t *testing.T) {
	w := newWorld(t)
	for _, words := range [][]string{{"one"}, {"one", "npx", "server"}, {"one", "server"}, {"one", "http://127.0.0.1", "--env", "A=b"}, {"one", "http://127.0.0.1", "--header", "A"}} {
		w.run(usage, append([]string{"add"}, words...)...)
	}
	equal(t, "a config file", exists(w.GlobalConfig), false)
}

func TestAProjectsFileGetsNoKey(t *testing.T) {
	w := withFake(t, Script{})
	const key = "sk-live-4f9a8b7c6d5e4f3a2b1c"
	w.launching(done, []string{"add", "fake", "--project", "--env", "API_KEY=" + key}, harness.FakeServer, "{}")
	source := filepath.Join(w.Workspace, ".mcp.json")
	w.Write(source,
		harness.JSON(M{"mcpServers": M{"theirs": M{"command": "server", "args": []string{"--api-key", key}}}}))
	out := w.typing("y\ny\n", done, "import", source)
	contains(t, out.stdout, "goes to the secret store")
	lacks(t, out.stdout+out.stderr+w.Read(w.ProjectConfig), key)
	contains(t, w.Read(w.ProjectConfig), "${secret:fake_API_KEY}", "${secret:theirs_api-key}")

	w.Write(source, harness.JSON(M{"mcpServers": M{"plain": M{"command": "other", "env": M{"API_KEY": "on-request"}}}}))
	w.run(done, "import", source, "--yes", "--move-keys=false")
	contains(t, w.Read(w.ProjectConfig), "on-request")

	w.run(done, "disable", "fake", "--global")
	contains(t, w.Read(w.GlobalConfig), "disabled")
	lacks(t, w.Read(w.ProjectConfig), "disabled")
	w.run(done, "remove", "fake")
	contains(t, w.Read(w.GlobalConfig), `"fake"`)
	lacks(t, w.Read(w.ProjectConfig), `"fake"`)
}

func TestAllowSaysWhenARuleHasTheLastWord(t *testing.T) {
	w := withFake(t, Script{}, M{"rules": []M{{"tool": "echo", "action": "allow"}}})
	contains(t, w.run(done, "allow", "fake", "echo", "--revoke").stderr, "echo: a rule")
	equal(t, "stderr", w.run(done, "allow", "fake", "env").stderr, "")
}

func TestImportTakesEntriesWithNoSection(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Dir+"/bare.json", `{"notes": {"transport": {"type": "stdio", "command": "notes-server"}}}`)
	contains(t, w.run(done, "import", "bare.json", "--dry-run").stdout, "+ notes: notes-server")
}

func TestOnlyNamedServersStartAndCompletionStartsNone(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"fake": w.Fake("fake", Script{}), "other": w.Fake("other", Script{})})
	contains(t, w.run(done, "tools", "--servers", "fake").stdout, echo)
	for words, want := range map[string]string{"remove": "fake\nother\n", "allow fake": "echo\n", "call": echo + "\n", "connect": "codex\n", "tools --servers": "other\n"} {
		out, _ := w.Command(append(append(append([]string{"__complete"}, w.Flags()...), strings.Fields(words)...), "")...).
			Output()
		contains(t, string(out), want)
	}
	equal(t, "starts", []int{len(w.Events("fake", "start")), len(w.Events("other", "start"))}, []int{1, 0})
}

func TestConnectShowsKeepsAndUndoes(t *testing.T) {
	const key = "sk-live-4f9a8b7c6d5e4f3a2b1c"
	for client, file := range map[string][2]string{
		"claude-code": {".claude.json", `{"big": 9007199254740993, "mcpServers": {"mine": {"command": "x", "env": {"API_KEY": "` + key + `"}}}}`},
		"codex":       {".codex/config.toml", "# mine\r\nmodel = \"m\"\r\n\r\n[mcp_servers.mine]\r\ncommand = \"x\"\r\n"},
		"gemini":      {".gemini/settings.json", "\ufeff{\n\t// mine\n\t\"theme\": \"dark\",\n}\n"},
		"opencode":    {".config/opencode/opencode.json", ""},
	} {
		t.Run(client, func(t *testing.T) {
			w := newWorld(t)
			path, before := filepath.Join(w.Home, file[0]), file[1]
			if before != "" {
				w.Write(path, before)
			}
			shown := w.typing("n\n", denied, "connect", client).stderr
			contains(t, shown, path, "gateway", "--approval")
			lacks(t, shown, key)
			w.run(done, "connect", client, "--dry-run", "--yes")
			equal(t, "a copy of the program", exists(filepath.Join(w.State, "bin")), false)

			w.typing("y\n", done, "connect", client)
			w.launching(done, []string{"connect", client, "--yes"}, "--scripts")
			w.launching(usage, []string{"connect", client, "--yes"}, "--script")
			contains(t, w.Read(path), filepath.Join(w.State, "bin", "roo-mcp-sidecar"), "--scripts", "--approval")
			contains(t, w.run(done, "import", path, "--dry-run").stdout, "roo is skipped: It is the gateway")
			if before != "" {
				contains(t, w.Read(path), "mine")
			}
			if client == "codex" {
				contains(t, w.run(failed, "connect", client, "--yes", "--name", "mine").stderr, "another server")
			}

			w.run(done, "connect", client, "--undo", "--yes")
			after, _ := os.ReadFile(path)
			equal(t, "the file", string(after), before)
		})
	}
}

func TestConnectedProgramFollowsNewerReleasesOnly(t *testing.T) {
	w := newWorld(t)
	releases := map[string]string{}
	for _, version := range []string{"1.9.0", "1.10.0"} {
		releases[version] = filepath.Join(w.Dir, version, "roo-mcp-sidecar")
		build := exec.Command("go", "build", "-o", releases[version], "-ldflags", "-X main.version="+version,
			"./cmd/roo-mcp-sidecar")
		build.Dir = harness.Root()
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	run := func(program string, args ...string) string {
		cmd := w.Command(append(args, w.Flags()...)...)
		cmd.Path = program
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	kept := filepath.Join(w.State, "bin", "roo-mcp-sidecar")
	run(releases["1.9.0"], "connect", "cursor", "--yes")
	contains(t, run(kept, "--version"), "1.9.0")
	run(releases["1.10.0"], "servers")
	run(releases["1.9.0"], "servers")
	run(releases["1.9.0"], "connect", "cline", "--yes")
	contains(t, run(kept, "--version"), "1.10.0")
}
