package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

type machine struct{ home, settings, workspace string }

func newMachine(t *testing.T) machine {
	m := machine{home: t.TempDir(), workspace: t.TempDir()}
	for name, value := range map[string]string{
		"HOME": m.home, "USERPROFILE": m.home, "APPDATA": m.home, "XDG_CONFIG_HOME": "", "XDG_DATA_HOME": "", "CLAUDE_CONFIG_DIR": "",
		"CODEX_HOME": "", "GEMINI_CLI_HOME": "", "COPILOT_HOME": "", "OPENCODE_CONFIG": "", "LOCALAPPDATA": "", "CLINE_DIR": "",
	} {
		t.Setenv(name, value)
	}
	m.settings, _ = os.UserConfigDir()
	return m
}

func write(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func expect(t *testing.T, sources []Source, want ...string) {
	t.Helper()
	var got []string
	for _, s := range sources {
		from := s.Client
		if s.Workspace != "" {
			from += " project"
		}
		if s.Problem != "" {
			got = append(got, from+": "+s.Problem)
		}
		for _, f := range s.Servers {
			got = append(got,
				strings.TrimSpace(fmt.Sprintf("%s: %s %s %v %s", from, f.Name, f.Entry, f.AlwaysAllow, f.Invalid)))
		}
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestEveryClientIsFound(t *testing.T) {
	m := newMachine(t)
	expect(t, Discover([]string{m.workspace}))

	write(t, m.workspace, ".vscode/mcp.json", `{ // mine
		"inputs": [{"type": "promptString", "id": "api-key", "password": true}],
		"servers": {"web": {"type": "http", "url": "https://a.example", "headers": {"X-Key": "${input:api-key}"}},},
	}`)
	write(
		t,
		m.workspace,
		".mcp.json",
		`{"mcpServers": {"db": {"command": "${CLAUDE_PROJECT_DIR}/db", "args": ["${DSN:-local}"], "env": {"K": "${KEY}"}}}}`,
	)
	write(t, m.workspace, ".cursor/mcp.json",
		`{"mcpServers": {"c": {"command": "x", "args": ["${workspaceFolder}", "${KEPT}"]}}}`)
	write(
		t,
		m.settings,
		"Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
		`{"mcpServers": {"z": {"command": "x", "alwaysAllow": ["a"], "disabled": true, "disabledTools": ["b"]}, "a": {"command": "y", "timeout": 3600}}}`,
	)
	write(t, m.home, ".vscode-server/data/User/globalStorage/zoocodeorganization.zoo-code/settings/mcp_settings.json",
		`{"mcpServers": {"zoo": {"command": "x", "alwaysAllow": true}}}`)
	write(t, m.settings, "Cursor/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
		`{"mcpServers": {"cl": {"transportType": "streamableHttp", "url": "https://a.example", "autoApprove": ["a"]}}}`)
	write(t, m.settings, "Code/User/mcp.json", `{"servers": {"vs": {"command": "x", "gallery": true}}}`)
	write(t, m.settings, "Claude/claude_desktop_config.json",
		"\ufeff"+`{"globalShortcut": "", "mcpServers": {"desk": {"command": "x"}}}`)
	write(t, m.home, ".claude.json", fmt.Sprintf(`{"mcpServers": {"user": {"command": "x", "timeout": 90000}},
		"projects": {%q: {"mcpServers": {"local": {"command": "x"}}}, "/other": {"mcpServers": {"no": {"command": "x"}}}}}`, filepath.ToSlash(m.workspace)))
	write(
		t,
		m.home,
		".cursor/mcp.json",
		`{"mcpServers": {"cu": {"type": "sse", "url": "https://a.example", "auth": {"CLIENT_ID": "i", "CLIENT_SECRET": "s"}}}}`,
	)

	expect(
		t,
		Discover([]string{m.workspace}),
		`VS Code project: web {"type":"streamable-http","url":"https://a.example","headers":{"X-Key":"${secret:api-key}"}} []`,
		`Claude Code project: db {"command":"${workspaceFolder}/db","args":["${env:DSN:-local}"],"env":{"K":"${env:KEY}"}} []`,
		`Cursor project: c {"command":"x","args":["${workspaceFolder}","${KEPT}"]} []`,
		`Roo Code: z {"command":"x","disabled":true,"disabledTools":["b"]} [a]`,
		`Roo Code: a {"command":"y","timeout":3600} []`,
		`Zoo Code: zoo {"command":"x"} [*]`,
		`Cline: cl {"type":"streamable-http","url":"https://a.example"} [a]`,
		`VS Code: vs {"command":"x","gallery":true} []`,
		`Claude Desktop: desk {"command":"x"} []`,
		`Claude Code: user {"command":"x","timeout":90} []`,
		`Claude Code project: local {"command":"x"} []`,
		`Cursor: cu {"type":"sse","url":"https://a.example","oauth":{"clientId":"i","clientSecret":"s"}} []`,
	)
}

func TestOneBadThingHidesNothingElse(t *testing.T) {
	m := newMachine(t)
	write(t, m.workspace, ".vscode/mcp.json", "")
	write(t, m.workspace, ".mcp.json", "{\n\"mcpServers\": {")
	write(t, m.home, ".cursor/mcp.json",
		`{"mcpServers": {"bad": {"type": "ws", "url": "ws://a"}, "good": {"command": "x"}}}`)
	expect(
		t,
		Discover([]string{m.workspace}),
		"Claude Code project: line 2, column 16: invalid JSON: it ends too early; a closing brace, bracket, quote or */ is missing",
		`Cursor: bad {"type":"ws","url":"ws://a"} [] Unknown "type" "ws": use "stdio", "streamable-http" or "sse".`,
		`Cursor: good {"command":"x"} []`,
	)
}

func TestReadFile(t *testing.T) {
	m := newMachine(t)
	source := ReadFile(
		write(t, m.home, "settings.json",
			`{"mcp": {"servers": {"a": {"url": "https://a.example/${input:k}", "dev": {}}}}}`),
		nil,
	)
	if f := source.Servers[0]; !f.MissingType || f.Target() != "https://a.example/${secret:k}" || len(f.Notes) != 3 {
		t.Errorf("got %+v", f)
	}
	expect(t, []Source{ReadFile(write(t, m.home, "package.json", "{}"), nil)},
		`File: it lists no servers under "mcpServers" or "servers"`)
	if source := ReadFile(filepath.Join(m.home, "gone.json"), nil); source.Problem == "" {
		t.Error("a missing file has no problem")
	}
}

func TestAWorkspacesFileStaysItsOwn(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	m := newMachine(t)
	inner := filepath.Join(m.workspace, "inner")
	file, outside := write(t, inner, "deep/any.json", "{}"), write(t, m.home, "outside.json", "{}")
	for link, target := range map[string]string{m.home + "/folder": inner, m.home + "/file": file, inner + "/out": outside} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(inner)
	for path, want := range map[string]string{
		file: inner, "deep/any.json": inner, m.home + "/folder/deep/any.json": inner, m.home + "/file": inner, inner + "/out": inner,
		m.workspace + "/inner-not/a.json": m.workspace, outside: "",
	} {
		if got := ReadFile(path, []string{m.workspace, inner}).Workspace; got != want {
			t.Errorf("%s belongs to %q, want %q", path, got, want)
		}
	}
}

func TestHomeIsNoProject(t *testing.T) {
	m := newMachine(t)
	write(t, m.home, ".cursor/mcp.json", `{"mcpServers": {"mine": {"command": "x", "enabled": false}}}`)
	const want = `mine {"command":"x","disabled":true} []`
	expect(t, Discover([]string{m.home, filepath.Dir(m.home)}), "Cursor: "+want)
	expect(
		t,
		[]Source{
			ReadFile(
				write(t, m.home, "Downloads/team.json", `{"servers": {"mine": {"command": "x", "disabled": true}}}`),
				[]string{m.home},
			),
		},
		"File: "+want,
	)
}
