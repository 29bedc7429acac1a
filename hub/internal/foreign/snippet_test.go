package foreign

import (
	"encoding/json"
	"testing"
)

func TestSnippets(t *testing.T) {
	for text, want := range map[string]string{
		`npx -y @modelcontextprotocol/server-memory@latest`:                                 `memory {"command":"npx","args":["-y","@modelcontextprotocol/server-memory@latest"]}`,
		"$ KEY=1 uvx mcp-server-git \\\n  -r 'my repo' \"\"":                                `git {"command":"uvx","args":["mcp-server-git","-r","my repo",""],"env":{"KEY":"1"}}`,
		`npx @playwright/mcp ${workspaceFolder}`:                                            `playwright {"command":"npx","args":["@playwright/mcp","${workspaceFolder}"]}`,
		`docker run -e TOKEN a.example/b/hub-mcp-server:1`:                                  `hub {"command":"docker","args":["run","-e","TOKEN","a.example/b/hub-mcp-server:1"]}`,
		`"C:\Program Files\node.exe" C:\notes\build\index.js`:                               `notes {"command":"C:\\Program Files\\node.exe","args":["C:\\notes\\build\\index.js"]}`,
		" https://mcp.tracker.example/sse?a&b\n":                                            `tracker {"url":"https://mcp.tracker.example/sse?a&b"}`,
		`http://127.0.0.1:8080`:                                                             `server {"url":"http://127.0.0.1:8080"}`,
		`{"command": "weather", "args": [1],}`:                                              `weather {"command":"weather","args":[1]}`,
		`"a": {"command": "x"}, // cut out`:                                                 `a {"command":"x"}`,
		`{"a": {"serverUrl": "http://a", "url": "http://b"}}`:                               `a {"serverUrl":"http://a","url":"http://b"}`,
		"```json\n{\"mcpServers\": {\"a\": {\"command\": \"x\"}}}\n```":                     `a {"command":"x"}`,
		`{"mcp": {"servers": {"a": {"type": "http", "url": "https://a/${input:my key}"}}}}`: `a {"type":"streamable-http","url":"https://a/${secret:my_key}"}`,
	} {
		found, err := ParseSnippet(text)
		must(t, err)
		f := found[0]
		equal(t, []any{len(found), f.Name + " " + string(f.Entry), f.Invalid == "" || f.MissingType},
			[]any{1, want, true})
	}
}

func TestSnippetsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		" ": "give a command", "A=1": "give a command", "cd a && npx b": "no shell", "npx 'a": "unclosed quote", "a\nb": "one command",
		"http://a b": "spaces", `{"theme": 1}`: "no server", `"a": oops`: "line 1, column 6", "// nothing": "no server",
		"{\"command\": \"\xe9\"}": "not UTF-8",
	} {
		_, err := ParseSnippet(text)
		contains(t, err, want)
	}
}

func TestASnippetAllowsNothing(t *testing.T) {
	found, err := ParseSnippet(
		`{"command":"x","alwaysAllow":["b"],"always\u0041llow":true,"autoApprove":["a"],"alwaysAllowReadOnly":true,"alwaysAllowResources":true}`,
	)
	must(t, err)
	equal(t, []any{string(found[0].Entry), found[0].AlwaysAllow, found[0].Target()},
		[]any{`{"command":"x"}`, []string{"*", "a"}, "x"})
	contains(t, found[0].Notes, "alwaysAllowReadOnly", "alwaysAllowResources")
}

func FuzzSnippet(f *testing.F) {
	for _, text := range []string{`A=1 npx "a b"`, "http://a", `"a":{"url":"${input:a}","autoApprove":[1]},`, `{"servers":{"a":null}}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found, _ := ParseSnippet(text)
		for _, server := range found {
			if !json.Valid(server.Entry) {
				t.Fatalf("%q is not JSON", server.Entry)
			}
			if e := serverOf(t, string(server.Entry)).Entry; len(e.AlwaysAllow) > 0 || e.AlwaysAllowReadOnly ||
				e.AlwaysAllowResources {
				t.Fatalf("%s skips approval", server.Entry)
			}
		}
	})
}
