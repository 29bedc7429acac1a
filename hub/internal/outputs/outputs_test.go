package outputs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestOldAndSurplusFilesAreRemoved(t *testing.T) {
	folder := t.TempDir()
	for name, age := range map[string]time.Duration{"new": 0, "recent": time.Hour, "surplus": 2 * time.Hour, "expired": 48 * time.Hour} {
		path, content := filepath.Join(folder, name), []byte("ten bytes.")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []struct {
		maxBytes int64
		want     []string
	}{{100, []string{"new", "recent", "surplus"}}, {25, []string{"new", "recent"}}} {
		RemoveOld(folder, 24*time.Hour, step.maxBytes)
		entries, _ := os.ReadDir(folder)
		if !slices.EqualFunc(entries, step.want, func(entry os.DirEntry, name string) bool { return entry.Name() == name }) {
			t.Errorf("within %d bytes %v are left, want %v", step.maxBytes, entries, step.want)
		}
	}
}
