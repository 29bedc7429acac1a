package outputs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
		if !slices.EqualFunc(
			entries,
			step.want,
			func(entry os.DirEntry, name string) bool { return entry.Name() == name },
		) {
			t.Errorf("within %d bytes %v are left, want %v", step.maxBytes, entries, step.want)
		}
	}
}

func TestSearchFindsEveryPlaceOnce(t *testing.T) {
	folder := Open(t.TempDir())
	// The second lies across two chunks, in a line without end.
	text := "one\r\nÉcole 1\r\n" + strings.Repeat("漢", chunk/3-5) + "éCOLE 2" + strings.Repeat("İ", chunk) + "\nécole 3"
	path, err := folder.Save("txt", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	second := strings.Index(text, "éCOLE")
	for _, c := range []struct {
		sought string
		offset int64
		limit  int
		want   []string
	}{
		{"école", 0, 0, []string{"5: École 1\n", "漢éCOLE 2İ", fmt.Sprint(strings.Index(text, "école 3"), ": école 3\n"), "3 place(s)", "no more"}},
		{"école", 0, 1, []string{"1 place(s)", fmt.Sprint("use offset ", second)}},
		{"école", int64(second), 0, []string{"2 place(s)"}},
		{"é.ole", 0, 0, []string{"do not hold"}},
	} {
		got, err := folder.Search(path, c.sought, c.offset, c.limit)
		for _, part := range c.want {
			if !strings.Contains(got, part) || len(got) > 1000 {
				t.Errorf("%+v: got %.1000q, %v", c, got, err)
			}
		}
	}
}
