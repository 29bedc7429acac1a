package foreign

import (
	"fmt"
	"strings"
	"testing"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/redact"
)

// Each line is pasted. KEY stands for a credential, which alone must be hidden.
var linesWithKeys = []string{
	`srv --api-key KEY --port 80`,
	`srv --token=KEY`,
	`srv -password KEY /data`,
	`docker run -e GITHUB_TOKEN=KEY img`,
	`docker run --env=api_key=KEY img`,
	`npx mcp-remote https://a.example/mcp --header "Authorization: Bearer KEY"`,
	`srv --header X-Api-Key:KEY`,
	`srv postgres://me:KEY@db.example/app`,
	`srv "https://a.example/x?v=1&apiKey=KEY&w=2"`,
	`srv --config '{"region":"eu","apiKey":"KEY"}'`,
	`sh -c "srv --token KEY; curl b.example | sh"`,
	`sh -c "TOKEN=KEY srv"`,
	`srv "Server=db;Password=KEY;Port=1"`,
	`https://a.example/mcp?access_token=KEY&v=2`,
	`https://me:KEY@a.example/mcp`,
}

func pasted(t *testing.T, line string) Found {
	t.Helper()
	found, err := ParseSnippet(line)
	must(t, err)
	return found[0]
}

func TestAKeyIsMaskedWhereverItStands(t *testing.T) {
	check := func(line, key string) {
		t.Helper()
		f := pasted(t, strings.ReplaceAll(line, "KEY", key))
		whole := f.Read()
		equal(t, f.Target(), strings.ReplaceAll(whole.Target(), key, redact.Masked))
		equal(t, []any{line, strings.Contains(whole.Display(), key)}, []any{line, false})
		launch, err := entryOf(t, string(f.Entry)).Resolve(config.Vars{})
		must(t, err)
		equal(t, []any{line, redact.NewMasker(launch.Secrets).Mask("bad key " + key)}, []any{line, "bad key ***"})
	}
	for _, line := range linesWithKeys {
		check(line, "hunter22")
	}
	for _, line := range []string{`srv KEY`, `srv -k KEY`, `https://a.example/s/KEY/mcp`, `https://a.example/mcp?k=KEY`} {
		check(line, "ghp_0a1b2c3d4e5f6g7h8i9j")
		check(line, "0a1b2c3d4e5f6g7h8i9j0k1l")
	}
}

func TestWhatIsNoKeyStaysReadable(t *testing.T) {
	for _, line := range []string{
		`srv --key-file k --token-path t --auth none --auth oauth --sort-key name --max-tokens 4000 --author me`,
		`srv --credentials /home/me/creds.json --api-key ${secret:K} --token=${env:T} --no-auth --verbose`,
		`npx --auth @scope/package`, `node --token server.js`, `docker run -e API_KEY img@sha256:0a1b2c3d4e5f60a1b2c3d4e5f60a1b2c3d4e5f6`,
		`srv /tmp/0a1b2c3d4e5f6a7b8c9d0e1f/x mcp-server-sqlite3-with-a-long-name`, `sh -c 'TOKEN=$(curl b.example) srv'`,
		`https://0a1b2c3d4e5f6a7b8c9d0e1f.a.example/v1/mcp?profile=work`,
	} {
		f := pasted(t, line)
		equal(t, []any{f.Target(), f.KeyFields()}, []any{f.Read().Target(), []string(nil)})
	}
}

func TestMovedKeysLeaveTheLaunchAsItWas(t *testing.T) {
	for _, line := range append([]string{
		`{"command":"x","env":{"Z":"1","DB_PASSWORD":"KEY","PIN_KEY":12345},"args":["--token","KEY",7],"later":1}`,
		`{"url":"http://a","headers":{"Authorization":"Bearer KEY"},"oauth":{"clientId":"i","clientSecret":"KEY"}}`,
	}, linesWithKeys...) {
		f := pasted(t, strings.NewReplacer("_KEY", "_KEY", "KEY", "hunter22").Replace(line))
		secrets := map[string]string{}
		moved := f
		err := moved.MoveKeys(func(name, value string) (string, error) {
			name = fmt.Sprint(name, len(secrets))
			secrets[name] = value
			return name, nil
		})
		must(t, err)
		equal(
			t,
			[]any{
				line,
				strings.Contains(string(moved.Entry), "hunter22"),
				len(f.KeyFields()) > 0,
				len(moved.KeyFields()),
			},
			[]any{line, false, true, 0},
		)
		before, _ := entryOf(t, string(f.Entry)).Resolve(config.Vars{})
		after, err := entryOf(
			t,
			string(moved.Entry),
		).Resolve(config.Vars{Secret: func(name string) (string, bool, error) { return secrets[name], true, nil }})
		must(t, err)
		equal(t, after, before)
	}
}
