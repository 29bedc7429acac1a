package config

import (
	"os"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/hub/internal/textfile"
)

func TestTheLastGoodContentOutlivesItsFile(t *testing.T) {
	const two, one = `{"mcpServers": {"a": {"command": "x"}, "b": {"command": "y"}}} // mine`, `{"mcpServers": {"a": {"command": "x"}}}`
	state, path := newState(t), filepath.Join(t.TempDir(), "mcp.json")
	LoadAndKeep(state, write(t, path, two))
	contains(t, LoadAndKeep(state, write(t, path, two[:20])).Problem, LastGood(state, path))
	for _, corrupted := range []string{"", "{}", `{"mcpServers": {"a": 1}}`} {
		LoadAndKeep(state, write(t, path, corrupted))
	}
	must(t, os.Remove(path))
	LoadAndKeep(state, path)
	equal(t, read(t, LastGood(state, path)), two)

	LoadAndKeep(state, write(t, path, one))
	dated, _ := filepath.Glob(state.Path(textfile.BackupFolder, "2*"))
	equal(t, []any{read(t, LastGood(state, path)), len(dated), read(t, dated[0])}, []any{one, 1, two})
}

func TestTheCopyCanBeRestoredWithItsKeys(t *testing.T) {
	state, path := newState(t), filepath.Join(t.TempDir(), "mcp.json")
	const whole = `{"mcpServers": {"a": {"command": "x", /* mine */ "args": ["--password", "pg"], "env": {"API_KEY": "hunter2"}}}}`
	LoadAndKeep(state, write(t, path, whole))
	LoadAndKeep(state, write(t, path, "{"))
	equal(t, read(t, LastGood(state, path)), whole)
}

func TestAMaskedKeyStartsNoServer(t *testing.T) {
	for _, entry := range []string{
		`{"command": "x", "env": {"API_KEY": "***"}}`, `{"command": "x", "args": ["--password", "***"]}`,
		`{"command": "x", "args": ["postgres://me:***@db/app"]}`, `{"type": "sse", "url": "https://a.example/s/***/mcp"}`,
		`{"type": "sse", "url": "https://a.example", "headers": {"Authorization": "Bearer ***"}}`,
	} {
		_, err := entryOf(t, entry).Resolve(Vars{})
		contains(t, err, "where a key was masked")
	}
	_, err := entryOf(t, `{"command": "x", "args": ["--replace-with", "***"], "env": {"STARS": "***"}}`).Resolve(Vars{})
	must(t, err)
}
