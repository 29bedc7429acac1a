package protocol

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"roo-mcp-sidecar/test/harness"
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
func TestASuspendedHolderOfALockIsReportedAndNotOverridden(t *testing.T) {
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
	if _, stderr, code := w.Run("two\n", "secret", "set", "SECOND"); code != 1 ||
		!strings.Contains(stderr, "suspended") {
		t.Fatalf("with %d locks held: %s", len(locks), stderr)
	}
	lacks(t, w.Read(w.State+"/secrets.json"), "SECOND")
}

func TestAConfigThatIsCorruptedAndDeletedCanBeHadBack(t *testing.T) {
	w := newWorld(t)
	w.Global(M{})
	w.Project(M{"fake": w.Fake("fake", Script{}, M{"env": M{"API_KEY": "sk-literal-0123456789abcdef"}})})
	whole := w.Read(w.ProjectConfig)
	s := w.Start()
	w.Write(w.ProjectConfig, whole[:20])
	harness.Eventually(t, "the fault to show", func() bool { return len(s.List().Problems) > 0 })
	if err := os.Remove(w.ProjectConfig); err != nil {
		t.Fatal(err)
	}
	doctor, _, _ := w.Run("", "doctor")
	_, after, _ := strings.Cut(doctor, "last good content is in ")
	kept, _, _ := strings.Cut(after, "\n")
	equal(t, "the copy", w.Read(kept), whole)
}
