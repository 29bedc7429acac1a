package clients

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// A sample is a client's file below the home folder, and what it must become.
type sample struct {
	path, text string
	want       []string
	notes      []string
}

var samples = map[string]sample{
	codex: {
		".codex/config.toml",
		`model = "m"
[mcp_servers.notes]
command = "notes-server"
args = ['C:\notes', "$KEPT"]
env_vars = ["SSH_AUTH_SOCK"]
enabled_tools = ["read"]
startup_timeout_ms = 20000
tool_timeout_sec = 7200
[mcp_servers.notes.tools.read]
approval_mode = "approve"
[mcp_servers.web]
url = "https://a.example/mcp?a&b"
enabled = false
bearer_token_env_var = "T"
http_headers = { X-Region = "eu" }
scopes = ["read"]`,
		[]string{
			`notes {"args":["C:\\notes","$KEPT"],"command":"notes-server","enabledTools":["read"],"timeout":3600,"env":{"SSH_AUTH_SOCK":"${env:SSH_AUTH_SOCK:-}"},"startTimeout":20} [read]`,
			`web {"disabled":true,"headers":{"X-Region":"eu","Authorization":"Bearer ${env:T}"},"url":"https://a.example/mcp?a&b","type":"streamable-http","oauth":{"scopes":["read"]}} []`,
		},
		[]string{"cut to 3600"},
	},

	gemini: {
		".gemini/settings.json",
		`{"mcp": {"excluded": ["web"]}, "mcpServers": {
		"shelf": {"command": "x", "env": {"A": "${SHELF_KEY}", "B": "$B_2/pa$word"}, "excludeTools": ["burn"], "includeTools": ["read(a)"], "timeout": 3000, "trust": true},
		"web": {"httpUrl": "https://a.example", "oauth": {"enabled": true, "clientId": "i", "tokenUrl": "https://b.example"}}}}`,
		[]string{
			`shelf {"command":"x","env":{"A":"${env:SHELF_KEY}","B":"${env:B_2}/pa$word"},"disabledTools":["burn"],"enabledTools":["read"],"timeout":3} [*]`,
			`web {"oauth":{"clientId":"i"},"disabled":true,"url":"https://a.example","type":"streamable-http"} []`,
		},
		[]string{"oauth.tokenUrl"},
	},

	cline: {
		".cline/data/settings/cline_mcp_settings.json",
		`{"mcpServers": {"notes": {"transport": {"type": "stdio", "command": "notes-server"}},
		"web": {"transport": {"type": "streamableHttp", "url": "https://a.example"}, "oauthClient": {"clientId": "i"}, "oauth": {"tokens": {"access_token": "live"}}}}}`,
		[]string{
			`notes {"type":"stdio","command":"notes-server"} []`,
			`web {"oauth":{"clientId":"i"},"type":"streamable-http","url":"https://a.example"} []`,
		},
		[]string{"sign in anew"},
	},

	copilot: {
		".copilot/mcp-config.json",
		`{"mcpServers": {"all": {"type": "local", "command": "x", "tools": ["*"], "env": {"K": "$K"}},
		"none": {"type": "http", "url": "https://a.example", "tools": [], "timeout": 2000}}}`,
		[]string{
			`all {"type":"stdio","command":"x","env":{"K":"${env:K}"}} []`,
			`none {"type":"streamable-http","url":"https://a.example","enabledTools":[],"timeout":2} []`,
		},
		nil,
	},

	opencode: {
		".config/opencode/opencode.jsonc",
		`{"tools": {"notes_burn": false, "web*": false}, "mcp": { // mine
		"notes": {"type": "local", "command": ["notes-server", "-v"], "environment": {"A": "{env:A}", "B": "{file:~/.keys/b}"}},
		"web": {"type": "remote", "url": "https://a.example", "enabled": true, "oauth": false}}}`,
		[]string{
			`notes {"type":"stdio","command":"notes-server","env":{"A":"${env:A}","B":"${secret:notes_b}"},"args":["-v"]} [] [burn]`,
			`web {"url":"https://a.example","disabled":true} []`,
		},
		[]string{"~/.keys/b", "added disabled"},
	},

	kiloCode: {".config/kilo/kilo.json", `{"mcp": {"servers": {"type": "local", "command": ["x"], "timeout": 2000}}}`,
		[]string{`servers {"type":"stdio","command":"x","timeout":2} []`}, nil},

	zed: {
		".config/zed/settings.json",
		`{"context_servers": {"old": {"command": {"path": "x", "args": ["a"], "env": null}, "settings": {}},
		"new": {"source": "custom", "command": "x", "enabled": false}, "theirs": {"settings": {"key": "k"}}}}`,
		[]string{
			`old {"command":"x","args":["a"],"env":null} []`,
			`new {"command":"x","disabled":true} []`,
			`theirs {} [] A Zed extension runs it`,
		},
		nil,
	},

	windsurf: {
		".codeium/windsurf/mcp_config.json",
		`{"mcpServers": {"web": {"serverUrl": "https://a.example/${env:K}"}}}`,
		[]string{`web {"url":"https://a.example/${env:K}"} []`},
		nil,
	},

	continueDev: {
		".continue/config.yaml",
		`name: Mine
mcpServers:
  - name: My notes
    command: x
    args: [1.10, 007, "${{ secrets.KEY }}"]
    connectionTimeout: 5000
  - name: web
    type: sse
    url: https://a.example
    requestOptions: {headers: {A: b}}
  - uses: some/block`,
		[]string{
			`My notes {"command":"x","args":[1.10,"007","${secret:KEY}"],"startTimeout":5} []`,
			`web {"type":"sse","url":"https://a.example","headers":{"A":"b"}} []`,
			`some/block {"uses":"some/block"} [] It is a block`,
		},
		nil,
	},

	goose: {".config/goose/config.yaml", `base: &base {enabled: true, timeout: 300}
extensions:
  developer: {type: builtin}
  notes: {<<: *base, type: stdio, cmd: x, envs: {}, env_keys: [KEY], available_tools: [], bundled: null}
  web: {type: streamable_http, uri: "https://a.example", env_keys: [T], headers: {Authorization: "Bearer ${T}"}}`, []string{
		`developer {"type":"builtin"} [] It is part of Goose`,
		`notes {"disabled":false,"timeout":300,"type":"stdio","command":"x","env":{"KEY":"${secret:KEY}"}} []`,
		`web {"type":"streamable-http","url":"https://a.example","headers":{"Authorization":"Bearer ${secret:T}"}} []`,
	}, nil},

	vsCode: {
		".config/Code/User/profiles/1a/mcp.json",
		`{"sandbox": {"filesystem": {"allowWrite": ["/data"], "denyRead": ["/data/a"]}, "network": {"allowedDomains": ["*.a.example"]}},
		"servers": {"boxed": {"command": "x", "args": ["${config:a.b}"], "sandboxEnabled": true}}}`,
		[]string{
			`boxed {"command":"x","args":["${config:a.b}"],"sandbox":{"denyRead":["/data/a"],"network":["*.a.example"],"write":["/data"]}} []`,
		},
		[]string{"${config:a.b}"},
	},
}

func (s sample) check(t *testing.T, source Source) {
	t.Helper()
	if source.Problem != "" || len(source.Servers) != len(s.want) {
		t.Fatalf("got %d servers, and the problem %q", len(source.Servers), source.Problem)
	}
	var notes string
	for i, f := range source.Servers {
		got := strings.TrimSpace(fmt.Sprintf("%s %s %v %s", f.Name, f.Entry, f.AlwaysAllow, f.Problem()))
		if len(f.Denied) > 0 {
			got += fmt.Sprint(" ", f.Denied)
		}
		if got != s.want[i] && (strings.HasSuffix(s.want[i], "]") || !strings.HasPrefix(got, s.want[i])) {
			t.Errorf("got\n%s\nwant\n%s", got, s.want[i])
		}
		if f.Problem() == "" {
			notes += strings.Join(f.Notes, "\n")
		}
	}
	for _, note := range s.notes {
		if !strings.Contains(notes, note) {
			t.Errorf("no note on %s in:\n%s", note, notes)
		}
	}
	if strings.Contains(notes, "unknown field") {
		t.Errorf("a field was not translated:\n%s", notes)
	}
}

func TestEachClientsFileKeepsItsMeaning(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the samples' paths are those of Linux")
	}
	for client, s := range samples {
		t.Run(client, func(t *testing.T) {
			m := newMachine(t)
			write(t, m.home, s.path, "\ufeff"+strings.ReplaceAll(s.text, "\n", "\r\n"))
			sources := Discover(nil)
			if len(sources) != 1 || sources[0].Client != client {
				t.Fatalf("found %+v", sources)
			}
			s.check(t, sources[0])
			write(t, m.home, "copy"+filepath.Ext(s.path), s.text)
			s.check(t, ReadFile("~/copy"+filepath.Ext(s.path), nil))
		})
	}
}

func TestBrokenFilesSayWhere(t *testing.T) {
	m := newMachine(t)
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range [][3]string{
		{"a.toml", "[mcp_servers.a]\ncommand = \"C:\\Users\"", "line 2"}, {"a.yaml", "a: 1\n\tb: [", "invalid YAML"}, {"a.yaml", bomb, "alias"},
		{"a.yaml", "a: &a [*a]", "itself"}, {"a.toml", "a = " + strings.Repeat("[", 1<<20), "nested"}, {"a.yaml", "", "no servers"},
	} {
		if problem := ReadFile(write(t, m.home, c[0], c[1]), nil).Problem; !strings.Contains(problem, c[2]) {
			t.Errorf("%.30q gives %q", c[1], problem)
		}
	}
}

func TestClaudeCodeFilesAProjectUnderItsRepository(t *testing.T) {
	m := newMachine(t)
	inner := filepath.Dir(write(t, m.workspace, "inner/.mcp.json", `{"mcpServers": {"refused": {"command": "x"}}}`))
	write(t, m.workspace, ".git/HEAD", "")
	write(
		t,
		m.home,
		".claude.json",
		fmt.Sprintf(`{"projects": {%q: {"mcpServers": {"on": {"command": "x"}, "off": {"command": "x"}},
		"disabledMcpServers": ["off"], "disabledMcpjsonServers": ["refused"]}}}`, filepath.ToSlash(m.workspace)),
	)
	expect(t, Discover([]string{inner}),
		`Claude Code project: refused {"command":"x","disabled":true} []`,
		`Claude Code project: on {"command":"x"} []`, `Claude Code project: off {"command":"x","disabled":true} []`)
}

func TestMovedFoldersAreFollowed(t *testing.T) {
	m := newMachine(t)
	t.Setenv("CLINE_DIR", m.workspace)
	t.Setenv("LOCALAPPDATA", m.workspace)
	write(t, m.workspace, "data/settings/cline_mcp_settings.json", `{"mcpServers": {"a": {"command": "x"}}}`)
	write(t, m.workspace, "Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json",
		`{"mcpServers": {"b": {"command": "x"}}}`)
	expect(t, Discover(nil), `Cline: a {"command":"x"} []`, `Claude Desktop: b {"command":"x"} []`)
}
