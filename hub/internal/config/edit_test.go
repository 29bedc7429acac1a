package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/textfile"
)

func newState(t *testing.T) *store.Dir {
	state, err := store.Open(t.TempDir())
	must(t, err)
	return state
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func disable(d *Document) error { return d.Set("a", "disabled", true) }
func remove(d *Document) error  { return d.Remove("a") }
func add(d *Document) error     { return d.Add("n", []byte(`{"command":"x"}`)) }
func listed(item string, present bool) Change {
	return func(d *Document) error { return d.SetListed("a", "alwaysAllow", item, present) }
}

func TestAnEditChangesOnlyItsOwnBytes(t *testing.T) {
	wrap := func(servers string) string {
		return "// top\n{\n\t\"mcpServers\": {" + servers + "}, \"é\": 1.0\n} // end"
	}
	for _, c := range []struct {
		change        Change
		before, after string
	}{
		{disable, `"a": {"disabled" : /*1*/ false /*2*/ }`, `"a": {"disabled" : /*1*/ true /*2*/ }`},
		{disable, `"a": { "x": 1 }`, `"a": { "x": 1, "disabled": true }`},
		{disable, "\"a\": {\n\t\t\"x\": 1 // why\n\t}", "\"a\": {\n\t\t\"x\": 1, // why\n\t\t\"disabled\": true\n\t}"},
		{disable, "\"a\": {\n\t\t\"x\": 1,\n\t}", "\"a\": {\n\t\t\"x\": 1,\n\t\t\"disabled\": true,\n\t}"},
		{disable, "\"a\": {\"x\": 1 // why\n}", "\"a\": {\"x\": 1, // why\n\"disabled\": true\n}"},
		{disable, `"a": {"x": 1}, "a": {"x": 2}`, `"a": {"x": 1}, "a": {"x": 2, "disabled": true}`},
		{listed("t", true), `"a": {"alwaysAllow": []}`, `"a": {"alwaysAllow": ["t"]}`},
		{listed("t", true), `"a": {"alwaysAllow": true}`, `"a": {"alwaysAllow": ["*", "t"]}`},
		{listed("t", true), "\"a\": {\"alwaysAllow\": [\n  \"s\"\n]}", "\"a\": {\"alwaysAllow\": [\n  \"s\",\n  \"t\"\n]}"},
		{listed("*", false), `"a": {"alwaysAllow": true}`, `"a": {"alwaysAllow": []}`},
		{listed("t", false), `"a": {"alwaysAllow": ["t", "s", "t"]}`, `"a": {"alwaysAllow": ["s"]}`},
		{listed("t", false), `"a": {}`, `"a": {}`},
		{remove, "\n\t\t\"a\": {},\n\t\t\"b\": {}\n\t", "\n\t\t\"b\": {}\n\t"},
		{remove, "\n\t\t\"b\": {}, // of b\n\t\t\"a\": {}\n\t", "\n\t\t\"b\": {} // of b\n\t"},
		{remove, "\n\t\t\"a\": {}, \"a\": {}\n\t", ""},
		{add, "", "\n\t\t\"n\": {\n\t\t\t\"command\": \"x\"\n\t\t}\n\t"},
		{add, `"a": {}`, `"a": {}, "n": {"command":"x"}`},
	} {
		for name, encode := range encodings {
			original := []byte(encode(wrap(c.before)))
			_, doc := parse("", original)
			must(t, c.change(doc))
			got, err := textfile.EncodeLike(original, doc.Bytes())
			must(t, err)
			equal(t, name+string(got), name+encode(wrap(c.after)))
		}
	}
}

func TestEditCreatesWhatIsMissing(t *testing.T) {
	const added = "{\n  \"mcpServers\": {\n    \"n\": {\n      \"command\": \"x\"\n    }\n  }\n}"
	state, path := newState(t), filepath.Join(t.TempDir(), ".roo", "mcp.json")
	before, after, err := Edit(t.Context(), state, path, func(*Document) error { return nil })
	must(t, err)
	equal(t, []any{before.Exists, after.Exists, read(t, path)}, []any{false, true, "{\n  \"mcpServers\": {}\n}\n"})
	for text, want := range map[string]string{"": added + "\n", "// mine": "// mine\n" + added + "\n", "{}": added, "{\n  \"mcpServers\": null\n}": added} {
		_, after, err := Edit(t.Context(), state, write(t, path, text), add)
		must(t, err)
		equal(t, []any{read(t, path), after}, []any{want, Load(path)})
	}
}

func TestAFailedEditWritesNothing(t *testing.T) {
	state, path := newState(t), filepath.Join(t.TempDir(), "mcp.json")
	for _, c := range []struct {
		text   string
		change Change
		want   string
	}{
		{"{\n\"mcpServers\": {oops", add, "line 2"},
		{`{"servers": {"n": {}}}`, add, "already"},
		{`{}`, remove, `no server named "a"`},
		{`{"servers": {"a": 5}}`, disable, "not an object"},
		{`{"servers": {"a": {"alwaysAllow": "s"}}}`, listed("t", true), "must be a list"},
		{`{}`, func(d *Document) error { return errors.Join(add(d), errors.New("second thoughts")) }, "second thoughts"},
		{`{"servers": {"a": {}}}`, func(d *Document) error { return d.Set("a", "cwd", strings.Repeat("x", textfile.MaxBytes)) }, "5 MB"},
	} {
		_, _, err := Edit(t.Context(), state, write(t, path, c.text), c.change)
		contains(t, err, c.want)
		equal(t, read(t, path), c.text)
	}
	must(t, os.Chmod(path, 0o444))
	_, _, err := Edit(t.Context(), state, path, add)
	contains(t, err, "read-only")
}

func TestLinksAndModeSurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege, and modes do not apply")
	}
	state, folder := newState(t), t.TempDir()
	link, target := folder+"/link", folder+"/dotfiles/mcp.json"
	must(t, os.Symlink("dotfiles/mcp.json", link))
	_, _, err := Edit(t.Context(), state, link, add)
	contains(t, err, "does not exist")

	must(t, os.Chmod(write(t, target, "{}"), 0o640))
	_, _, err = Edit(t.Context(), state, link, add)
	must(t, err)
	info, err := os.Stat(target)
	must(t, err)
	equal(t, []any{info.Mode().Perm(), len(Load(target).Servers)}, []any{os.FileMode(0o640), 1})
}

func TestARemovalIsBackedUp(t *testing.T) {
	state, path := newState(t), filepath.Join(t.TempDir(), "mcp.json")
	for i := range textfile.MaxBackups {
		write(t, state.Path(textfile.BackupFolder, fmt.Sprintf("2000-%02d", i)), "")
	}
	const text = "\ufeff" + `{"servers": {"a": {}}}`
	_, _, err := Edit(t.Context(), state, write(t, path, text), remove)
	must(t, err)
	backups, err := os.ReadDir(state.Path(textfile.BackupFolder))
	must(t, err)
	equal(
		t,
		[]any{
			len(backups),
			backups[0].Name(),
			read(t, state.Path(textfile.BackupFolder, backups[textfile.MaxBackups-1].Name())),
		},
		[]any{textfile.MaxBackups, "2000-01", text},
	)
}

func TestParallelEditsAreAllKept(t *testing.T) {
	state := newState(t)
	path := write(t, filepath.Join(t.TempDir(), "mcp.json"), `{"servers": {"a": {"command": "x"}}}`)
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() {
			if _, _, err := Edit(t.Context(), state, path, listed(fmt.Sprint(i), true)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	equal(t, len(Load(path).Servers[0].Entry.AlwaysAllow), 20)
}

func TestRemovingAPathThatIsNotThereRemovesNothingElse(t *testing.T) {
	const text = `{"servers": {"a": {"command": "x", "sandbox": true, "args": []}}}`
	_, doc := parse("", []byte(text))
	for _, path := range [][]string{{"env", "sandbox"}, {"headers", "command"}, {"sandbox", "args"}} {
		must(t, doc.SetPath("a", path, nil))
	}
	equal(t, string(doc.Bytes()), text)
}
