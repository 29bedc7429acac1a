package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheLastGoodContentOutlivesItsFile(t *testing.T) {
	const two, one = `{"mcpServers": {"a": {"command": "x"}, "b": {"command": "y"}}} // mine`, `{"mcpServers": {"a": {"command": "x"}}}`
	state, path := newState(t), filepath.Join(t.TempDir(), "mcp.json")
	LoadAndKeep(state, write(t, path, two))
	contains(t, LoadAndKeep(state, write(t, path, two[:20])).Problem, LastGood(state, path))
	for _, spoilt := range []string{"", "{}", `{"mcpServers": {"a": 1}}`} {
		LoadAndKeep(state, write(t, path, spoilt))
	}
	must(t, os.Remove(path))
	LoadAndKeep(state, path)
	equal(t, read(t, LastGood(state, path)), two)

	LoadAndKeep(state, write(t, path, one))
	dated, _ := filepath.Glob(state.Path(backupFolder, "2*"))
	equal(t, []any{read(t, LastGood(state, path)), len(dated), read(t, dated[0])}, []any{one, 1, two})
}
