package patch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/textfile"
)

const codexFile = `# mine
model = "m"

[mcp_servers.a]
command = "x" # why
args = [
  "[not.a.table]",
]

[mcp_servers.a.env]
NOTE = """
[projects.fake]
"""

# about the project
[projects."/home/me/Acme, Inc/app"]
trust_level = "trusted"
`

func TestATableIsFoundByTheParser(t *testing.T) {
	key := []string{"mcp_servers", "a"}
	for _, eol := range []string{"\n", "\r\n"} {
		before := []byte(strings.ReplaceAll(codexFile, "\n", eol))
		after, made, err := Apply("c.toml", before, []Edit{{Key: key, Remove: true}})
		want := "# mine\nmodel = \"m\"\n\n# about the project\n[projects.\"/home/me/Acme, Inc/app\"]\ntrust_level = \"trusted\"\n"
		if err != nil || string(after) != strings.ReplaceAll(want, "\n", eol) {
			t.Fatalf("%v:\n%s", err, after)
		}
		restored, err := revert("c.toml", after, made)
		was, _ := Parse("c.toml", before)
		is, _ := Parse("c.toml", restored)
		if err != nil || !Equal(was.Get(key...), is.Get(key...)) || !bytes.Contains(restored, []byte("# why")) {
			t.Errorf("%v:\n%s", err, restored)
		}
	}
}

func TestALayoutThatCannotBeEditedIsRefused(t *testing.T) {
	for _, text := range []string{`mcp_servers = { a = { command = "x" } }`, "[mcp_servers]\na = { command = \"x\" }\n"} {
		after, _, err := Apply("c.toml", []byte(text), []Edit{{Key: []string{"mcp_servers", "a"}, Remove: true}})
		if err == nil {
			t.Errorf("%q became %q", text, after)
		}
	}
}

func TestNoWriteOfAnotherProgramIsLost(t *testing.T) {
	state, _ := store.Open(t.TempDir())
	path := filepath.Join(t.TempDir(), "client.json")
	write := func(n int) {
		if err := store.WriteFile(path, fmt.Appendf(nil, `{"n": %d}`, n), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(0)
	attempts := 0
	err := textfile.Rewrite(t.Context(), state, path, func(text []byte) ([]byte, error) {
		attempts++
		if attempts < 3 {
			write(attempts)
		}
		after, _, err := Apply(path, text, []Edit{{Key: []string{"ours"}, Value: []byte("true")}})
		return after, err
	})
	if after, _ := os.ReadFile(path); err != nil || !Equal(after, []byte(`{"n": 2, "ours": true}`)) {
		t.Errorf("%v: %s", err, after)
	}
}
