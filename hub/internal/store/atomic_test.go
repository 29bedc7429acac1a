package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestWriteRemovesOnlyItsOwnAbandonedDrafts(t *testing.T) {
	folder := t.TempDir()
	files := []struct {
		name string
		age  time.Duration
		kept bool
	}{
		{".mcp.json.draft-1.tmp", 2 * abandonedAfter, false},
		{".mcp.json.draft-2.tmp", 0, true},
		{".mcp.json.mine.tmp", 2 * abandonedAfter, true},
		{".other.json.draft-3.tmp", 2 * abandonedAfter, true},
	}
	for _, f := range files {
		path, written := filepath.Join(folder, f.name), time.Now().Add(-f.age)
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, written, written)); err != nil {
			t.Fatal(err)
		}
	}
	if err := WriteFile(filepath.Join(folder, "mcp.json"), []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		if _, err := os.Stat(filepath.Join(folder, f.name)); (err == nil) != f.kept {
			t.Errorf("%s: kept is %v, want %v", f.name, err == nil, f.kept)
		}
	}
}

// Only Windows refuses a rename over a file that is open.
func TestWriteOutlastsAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mcp.json")
	if err := WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	refusals := 0
	err = replace(path, []byte("new"), 0o600, func(draft string) error {
		refusals++
		if refusals == 3 {
			reader.Close()
		}
		return os.Rename(draft, path)
	})
	reader.Close()
	if content, _ := ReadFile(path); err != nil || string(content) != "new" {
		t.Errorf("read %q, %v", content, err)
	}
}
