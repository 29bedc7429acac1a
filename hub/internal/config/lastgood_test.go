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
	LoadAndKeep(state, write(t, path, two), File{})
	contains(t, LoadAndKeep(state, write(t, path, two[:20]), File{}).Problem, LastGood(state, path))
	for _, spoilt := range []string{"", "{}", `{"mcpServers": {"a": 1}}`} {
		LoadAndKeep(state, write(t, path, spoilt), File{})
	}
	must(t, os.Remove(path))
	LoadAndKeep(state, path, File{})
	equal(t, read(t, LastGood(state, path)), two)

	LoadAndKeep(state, write(t, path, one), File{})
	dated, _ := filepath.Glob(state.Path(textfile.BackupFolder, "2*"))
	equal(t, []any{read(t, LastGood(state, path)), len(dated), read(t, dated[0])}, []any{one, 1, two})
}

func TestTheCopyHasKeysOnlyOnceTheFileHasLostThem(t *testing.T) {
	state := newState(t)
	path := filepath.Join(t.TempDir(), "mcp.json")
	const whole = `{"mcpServers": {"postgres": {"command": "x", /* mine */ "args": ["--password", "postgres"], "env": {"API_KEY": "hunter2"}}}}`
	good := LoadAndKeep(state, write(t, path, whole), File{})
	equal(t, read(t, LastGood(state, path)), `{"mcpServers": {"postgres": {"command": "x", /* mine */ "args": ["--password", "***"], "env": {"API_KEY": "***"}}}}`)
	equal(t, good.Servers[0].Entry.Env["API_KEY"], "hunter2")
	spoilt := LoadAndKeep(state, write(t, path, "{"), good)
	must(t, os.Remove(path))
	LoadAndKeep(state, path, spoilt)
	equal(t, read(t, LastGood(state, path)), whole)
}
