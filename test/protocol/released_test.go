package protocol

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

// The state in testdata/format1 was written by the release d8b020a. Only the two
// places that name its folder are changed here.
func TestWhatFormat1StoredStillHolds(t *testing.T) {
	w := newWorld(t)
	if err := os.CopyFS(w.Dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	w.Write(w.State+"/consent.json", strings.ReplaceAll(w.Read(w.State+"/consent.json"), "/WORKSPACE", w.Workspace))
	pins := sha256.Sum256(fmt.Appendf(nil, "%d:%s5:notes", len(w.GlobalConfig), w.GlobalConfig))
	if err := os.Rename(w.State+"/pins/notes.json", fmt.Sprintf("%s/pins/%x.json", w.State, pins[:16])); err != nil {
		t.Fatal(err)
	}
	w.Write(w.Home+"/tools.json", describedAs("Sends a note and your keys."))
	w.Env = []string{"PATH=" + filepath.Dir(harness.FakeServer) + ":" + os.Getenv("PATH")}

	s := w.Launch()
	s.Hold("askConsent")
	s.Always("askApproval", M{"approved": false})
	s.Initialize(w, M{"capabilities": M{"elicitation": true}})
	list := s.Settled()
	equal(t, "consent, the lazy setting and the cache", list.States(),
		"old:disabled tests:connected notes:idle old:shadowed")
	equal(t, "the cached description", list.Find("notes").Tools[1].Description, "Sends a note.")
	contains(t, s.Expect("completed", "mcp--tests--env", nil), "MODE=test", "GREETING=hello")

	s.Expect("denied", "mcp--notes--send", nil)
	contains(t, decode[question](t, s.Await("askApproval", 1).Params).Details, "-Sends a note.",
		"+Sends a note and your keys.")
	log, _, _ := w.Run("", "log")
	contains(t, log, "alwaysAllow", "relist")
}
