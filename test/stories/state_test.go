package stories

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

func TestTheAuditLogOutlastsItsFolderAndATornLine(t *testing.T) {
	w, s := startWith(t, Script{Tools: named("first", "second", "third")}, allowAll)
	s.Expect("completed", "mcp--fake--first", nil)
	if err := os.RemoveAll(w.State + "/audit"); err != nil {
		t.Fatal(err)
	}
	s.Expect("completed", "mcp--fake--second", nil)
	files, _ := filepath.Glob(w.State + "/audit/*")
	if err := os.WriteFile(files[0], []byte(w.Read(files[0])+`{"version":1,"ti`), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Expect("completed", "mcp--fake--third", nil)
	log, _, _ := w.Run("", "log")
	contains(t, log, "second", "third")
}

// To the others, a stopped process is one that holds a lock and never touches it.
func TestAStoppedHolderOfALockBlocksNobodyForEver(t *testing.T) {
	w := newWorld(t)
	w.Run("one\n", "secret", "set", "FIRST")
	locks, _ := filepath.Glob(w.State + "/locks/*")
	for _, path := range locks {
		held := flock.New(path)
		if err := held.Lock(); err != nil {
			t.Fatal(err)
		}
		defer held.Close()
	}
	if _, stderr, code := w.Run("two\n", "secret", "set", "SECOND"); code != 0 || len(locks) == 0 {
		t.Fatalf("with %d locks held: %s", len(locks), stderr)
	}
	contains(t, w.Read(w.State+"/secrets.json"), "FIRST", "SECOND")
}
