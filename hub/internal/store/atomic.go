package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	draftSuffix = ".tmp"
	// No live writer keeps a draft this long.
	abandonedAfter = time.Hour
)

// WriteFile replaces path so that a reader, or a crash, finds either the old
// content or the new. It replaces a symlink, so resolve one first.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	folder, draftPrefix := filepath.Dir(path), "."+filepath.Base(path)+".draft-"
	removeAbandoned(folder, draftPrefix)
	draft, err := os.CreateTemp(folder, draftPrefix+"*"+draftSuffix)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Chmod(perm), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

// removeAbandoned removes the drafts of killed writers, which may hold keys
// that the file itself no longer does.
func removeAbandoned(folder, prefix string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !strings.HasSuffix(entry.Name(), draftSuffix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
