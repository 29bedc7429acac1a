package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func (w world) source(servers M) string {
	path := filepath.Join(w.Dir, "source.json")
	w.Write(path, harness.JSON(M{"mcpServers": servers}))
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestImportShowsAsksAndOverwritesNothing(t *testing.T) {
	w := newWorld(t)
	const mine = "{\n  // mine\n  \"mcpServers\": {\"taken\": {\"command\": \"mine\"}}\n}\n"
	w.Write(w.GlobalConfig, mine)
	source := w.source(M{
		"taken": M{"command": "theirs"},
		"one":   M{"command": "first"},
		"two":   M{"command": "second"},
		"bad":   M{"command": "x", "type": "pigeon"},
	})
	before := w.Read(source)

	contains(t, w.run(done, "import", source, "--dry-run", "--yes").stdout, "+ one: first", "+ taken-file: theirs",
		"- bad is skipped", "to add: 3")
	w.typing("n\n", denied, "import", source)
	contains(t, w.run(denied, "import", source).stderr, "--yes")
	contains(t, w.run(failed, "import", source, "--yes", "--only", "one,three").stderr, `"three"`)
	contains(t, w.run(failed, "import", "absent.json").stderr, "absent.json")
	equal(t, "the config", w.Read(w.GlobalConfig), mine)

	contains(t, w.typing("y\n", done, "import", source, "--only", "one").stdout, "Added one.")
	equal(t, "added", decode[M](t, w.run(done, "import", source, "--yes", "--json"))["added"],
		[]string{"taken-file", "two"})
	contains(t, w.run(done, "import", source).stdout, "Nothing was changed")
	contains(t, w.Read(w.GlobalConfig), "// mine", `"mine"`, "first", "second", `"taken": {"command": "mine"}`,
		"theirs")
	lacks(t, w.Read(w.GlobalConfig), "bad")
	equal(t, "the source", w.Read(source), before)
}

func TestImportCopiesAlwaysAllowOnlyWhenConfirmed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		typed  string
		flags  []string
		copied bool
	}{
		"yes flag": {"y\ny\n", []string{"--yes"}, false}, "no": {"y\nn\n", nil, false}, "silence": {"y\n", nil, false},
		"yes": {"y\ny\n", nil, true}, "both flags": {"", []string{"--yes", "--always-allow"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			source := w.source(
				M{"fake": w.Fake("fake", Script{}, M{"autoApprove": []string{"echo"}, "alwaysAllowResources": true})})
			contains(t, w.typing(c.typed, done, append([]string{"import", source}, c.flags...)...).stdout,
				"Always allowed there")
			lacks(t, w.Read(w.GlobalConfig), "autoApprove", "alwaysAllowResources")
			w.run(map[bool]int{true: done, false: denied}[c.copied], "call", echo)
		})
	}
}

func TestImportDoesNotBypassConsent(t *testing.T) {
	w := newWorld(t)
	w.Write(filepath.Join(w.Workspace, ".mcp.json"),
		harness.JSON(M{"mcpServers": M{"found": w.Fake("fake", Script{})}}))
	given := filepath.Join(w.Workspace, "docs", "team.json")
	w.Write(given, harness.JSON(M{"mcpServers": M{"given": w.Fake("fake", Script{})}}))
	contains(t, w.run(done, "import", "--yes").stdout, "roo-mcp-sidecar trust")
	w.run(done, "import", given, "--yes", "--always-allow")
	contains(t, words(w.run(done, "servers").stdout), "found project needs-consent", "given project needs-consent")
	equal(t, "starts", len(w.Events("fake", "start")), 0)
	equal(t, "a global config was written", exists(w.GlobalConfig), false)
}

func TestImportFindsEachClient(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the paths below are those of Linux")
	}
	w := newWorld(t)
	contains(t, w.run(done, "import").stdout, "No other client")
	const storage = ".config/Code/User/globalStorage/"
	for name, path := range map[string]string{
		"roo": storage + "rooveterinaryinc.roo-cline/settings/mcp_settings.json", "cursor": ".cursor/mcp.json",
		"zoo": storage + "zoocodeorganization.zoo-code/settings/mcp_settings.json", "code": ".claude.json",
		"cline": storage + "saoudrizwan.claude-dev/settings/cline_mcp_settings.json", "desktop": ".config/Claude/claude_desktop_config.json",
	} {
		w.Write(filepath.Join(w.Home, path), harness.JSON(M{"mcpServers": M{name: M{"command": name}}}))
	}
	w.Write(filepath.Join(w.Workspace, ".vscode", "mcp.json"), `{
		// As VS Code saves it.
		"inputs": [{"id": "key", "type": "promptString", "password": true}],
		"servers": {"vs": {"command": "vs", "env": {"KEY": "${input:key}"}},},
	}`)
	equal(t, "added", decode[M](t, w.run(done, "import", "--yes", "--json"))["added"],
		[]string{"vs", "roo", "zoo", "cline", "desktop", "code", "cursor"})
	contains(t, w.Read(w.ProjectConfig), "${secret:key}")
}
