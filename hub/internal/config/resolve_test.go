package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/hub/internal/redact"
)

func entryOf(t *testing.T, text string) Entry { return serverOf(t, text).Entry }

func testVars(t *testing.T) (v Vars, home string) {
	home, workspace := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	return Vars{WorkspaceFolder: workspace, DefaultCwd: workspace, Secret: func(name string) (string, bool, error) {
		if name == "LOCKED" {
			return "", false, errors.New("the keychain is locked")
		}
		return "plain", name == "KNOWN", nil
	}}, home
}

func TestVariablesAreExpandedOnce(t *testing.T) {
	v, home := testVars(t)
	const odd = `a"b\c$1 ${secret:KNOWN}`
	t.Setenv("ODD", odd)
	t.Setenv("EMPTY", "")
	e := entryOf(t, `{"command":"~/bin/x","cwd":"sub","env":{"A":"${env:ODD}"},"args":[
		"${workspaceFolder}","${workspaceFolderBasename}${/}","${userHome}","~","~user","${env:EMPTY}",
		"${env:NEVER_SET:-else}","${secret:KNOWN}","${SHELL_VAR}"]}`)
	key := e.LaunchKey()
	l, err := e.Resolve(v)
	must(t, err)
	equal(t, l.Args, []string{
		v.WorkspaceFolder,
		filepath.Base(v.WorkspaceFolder) + string(filepath.Separator),
		home,
		home,
		"~user",
		"",
		"else",
		"plain",
		"${SHELL_VAR}",
	})
	equal(t, []any{l.Command, l.Cwd, l.Env["A"], l.Secrets},
		[]any{home + "/bin/x", filepath.Join(v.DefaultCwd, "sub"), odd, []string{odd, "plain"}})
	equal(t, e.LaunchKey(), key)
}

func TestResolveSaysWhatIsMissing(t *testing.T) {
	v, _ := testVars(t)
	v.WorkspaceFolder = ""
	t.Setenv("NOT_A_URL", "hunter2")
	for entry, want := range map[string][]string{
		`{"command":"x","env":{"KEY":"${env:NEVER_SET}"}}`: {`"env.KEY"`, "NEVER_SET is not set"},
		`{"command":"x","args":["${workspaceFolder}/a"]}`:  {`"args"`, "no folder is open"},
		`{"command":"x","envFile":"gone.env"}`:             {`"envFile"`, "gone.env"},
		`{"command":"${secret:LOCKED}"}`:                   {"keychain is locked"},
		`{"url":"${env:NOT_A_URL}"}`:                       {"expanded", "https://"},
	} {
		_, err := entryOf(t, entry).Resolve(v)
		contains(t, err, want...)
	}
	_, err := entryOf(t, `{"url":"http://a","oauth":{"clientSecret":"${secret:my-key}"}}`).Resolve(v)
	missing, _ := errors.AsType[*MissingSecretError](err)
	equal(t, missing, &MissingSecretError{"my-key"})
}

func TestEnvFile(t *testing.T) {
	v, _ := testVars(t)
	e := entryOf(t, `{"command":"x","envFile":".env","env":{"BOTH":"entry"}}`)
	for _, encode := range encodings {
		path := write(t, filepath.Join(v.DefaultCwd, ".env"),
			encode("# mine\nexport A='two words'\nBOTH=file # why\nDB_PASSWORD=pa$WORD${A}"))
		l, err := e.Resolve(v)
		must(t, err)
		equal(t, l.Env, map[string]string{"A": "two words", "BOTH": "entry", "DB_PASSWORD": "pa$WORD${A}"})
		equal(t, []any{l.Secrets, e.EnvFilePath(v), e.EnvFileNames(v)},
			[]any{[]string{"pa$WORD${A}"}, path, []string{"A", "BOTH", "DB_PASSWORD"}})
	}
	for text, want := range map[string]string{"A=1\noops\nKEY=hunter2": "line 2 is not NAME=value", "A=1\n\nKEY=\"hunter2": "line 3 lacks a closing quote"} {
		write(t, e.EnvFilePath(v), text)
		_, err := e.Resolve(v)
		contains(t, err, want)
		equal(t, strings.Contains(fmt.Sprint(err), "hunter2"), false)
	}
}

func TestLaunchKeyFollowsOnlyTheLaunch(t *testing.T) {
	equal(t, entryOf(t, `{"command":"x"}`).LaunchKey(), entryOf(t, `{"type":"STDIO","command":"x","args":[],"env":{},
		"timeout":5,"startTimeout":5,"idleTimeout":5,"lazy":true,"disabled":true,"alwaysAllow":true,"disabledTools":["a"],"watchPaths":["a"]}`).LaunchKey())
	seen := map[string]string{}
	for _, fields := range []string{
		`"command":"x"`, `"command":"x a"`, `"command":"x","args":["a"]`, `"command":"x","args":["a",""]`, `"command":"x","env":{"a":""}`,
		`"command":"x","envFile":"a"`, `"command":"x","cwd":"a"`, `"command":"x","roots":true`, `"url":"http://a"`, `"url":"http://b"`,
		`"url":"http://a","type":"sse"`, `"url":"http://a","headers":{"a":""}`, `"url":"http://a","caFile":"a"`,
		`"url":"http://a","oauth":{}`, `"url":"http://a","oauth":{"scopes":["a"]}`,
	} {
		key := entryOf(t, "{"+fields+"}").LaunchKey()
		equal(t, seen[key], "")
		seen[key] = fields
	}
}

func TestWhatAnEntryRefersTo(t *testing.T) {
	e := entryOf(
		t,
		`{"url":"https://${env:HOST}/${env:HOST}","headers":{"X-Key":"${secret:K}"},"oauth":{"scopes":["${env:S:-a}"]}}`,
	)
	equal(t, e.References(),
		[]Reference{{"env", "HOST", "url"}, {"secret", "K", "headers.X-Key"}, {"env", "S", "oauth.scopes"}})
	for field, want := range map[string]bool{
		`"env":{"A":"${workspaceFolder}"}`: true, `"cwd":"."`: true, `"envFile":".env"`: true,
		`"cwd":"~/a"`: false, `"cwd":"${userHome}"`: false, `"watchPaths":["${workspaceFolder}"]`: false,
	} {
		equal(t, []any{field, entryOf(t, `{"command":"x",`+field+`}`).UsesWorkspace()}, []any{field, want})
	}
	v, home := testVars(t)
	equal(
		t,
		entryOf(
			t,
			`{"command":"node","cwd":"~","args":["build/index.js"],"watchPaths":["src","","${env:NEVER_SET}/a"]}`,
		).WatchedPaths(v),
		[]string{filepath.Join(v.DefaultCwd, "src"), filepath.Join(home, "build", "index.js")},
	)
}

func TestDisplayMasksOnlyWhatMayBeSecret(t *testing.T) {
	equal(
		t,
		entryOf(t, `{"url":"http://a?b&c","type":"http","oauth":{"clientSecret":"abc"}}`).Display(),
		`{"type":"streamable-http","url":"http://a?b&c","oauth":{"clientSecret":"***"},"timeout":60,"startTimeout":120,"maxOutputChars":50000,"alwaysAllow":[],"disabledTools":[]}`,
	)
	for pair, hidden := range map[string]bool{
		"API_KEY=abc": true, "X=ghp_0123456789abcdef": true, "DB=postgres://me:pw@${env:HOST}/db": true, "TOKEN=${env:A:-hunter}": true,
		"HOOK=https://chat.example/services/T0/XXXXXXXXXXXXXXXXXXXXXXXX": true,

		"NODE_ENV=production": false, "PORT=8080": false, "USE_AUTH=true": false, "ROOT=${workspaceFolder}/data/2": false,
		"Authorization=Bearer ${secret:K}": false, "Accept=application/json": false, "API=https://example.com/v1": false,
	} {
		name, value, _ := strings.Cut(pair, "=")
		e := Entry{Env: map[string]string{name: value}}
		equal(t, []any{pair, !strings.Contains(e.Display(), value), e.Env[name]}, []any{pair, hidden, value})
	}
}

func TestTargetShowsEachWord(t *testing.T) {
	e := Entry{Command: "npx", Args: []string{"-y", "@a/b", "two words", "", "\x1b[2J\u202e", "${env:A}"}}
	equal(t, e.Target(), `npx -y @a/b "two words" "" "\x1b[2J\u202e" ${env:A}`)
	equal(t, Entry{URL: "http://a/\n"}.Target(), `"http://a/\n"`)
}

func TestMaskerKnowsHowValuesArePrinted(t *testing.T) {
	l, err := entryOf(
		t,
		`{"url":"http://me:pass1@a/?api_key=query1&v=2024","headers":{"Authorization":"Bearer token1"}}`,
	).Resolve(Vars{})
	must(t, err)
	m := redact.NewMasker(
		append(l.Secrets, "", "on", "token1-longer", `a"b c`, "line one\r\nline two", "db://me:pass2@host"))
	equal(t, m.Mask(`pass1 query1 2024 token1 token1-longer on a\"b c a%22b+c line two pass2`),
		"*** *** 2024 *** *** on *** *** *** ***")
	equal(t, (*redact.Masker)(nil).Mask("text"), "text")
}

func TestAnEnvFileKeepsBackslashes(t *testing.T) {
	env, err := readEnvFile(write(t, filepath.Join(t.TempDir(), ".env"), strings.Join([]string{
		`A=C:\new\dir`, `B="C:\new\rust\"`, `C='D:\'`, `D="C:\\new\\dir"`, `E="\d+\n\"x\""`, `F="\\host\new" # share`,
		`G="me\admin"`,
	}, "\r\n")))
	must(t, err)
	equal(t, env, map[string]string{
		"A": `C:\new\dir`,
		"B": `C:\new\rust\`,
		"C": `D:\`,
		"D": `C:\new\dir`,
		"E": "\\d+\n\"x\"",
		"F": `\\host\new`,
		"G": `me\admin`,
	})
}
