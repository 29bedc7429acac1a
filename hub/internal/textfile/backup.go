package textfile

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/store"
)

const (
	// BackupFolder is where the state folder has its backups.
	BackupFolder = "backups"
	// MaxBackups is how many dated backups are kept.
	MaxBackups = 50
	// LastGoodPrefix marks the copies that are not dated, and never expire.
	LastGoodPrefix = "last-good-"
)

// BackUp adds content to the dated backups, unless it is the newest of them.
func BackUp(state *store.Dir, path string, content []byte) (backup string, err error) {
	folder := state.Path(BackupFolder)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	older, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	isUndated := func(entry os.DirEntry) bool { return strings.Contains(entry.Name(), LastGoodPrefix) }
	older = slices.DeleteFunc(older, isUndated)
	if len(older) > 0 {
		backup = filepath.Join(folder, older[len(older)-1].Name())
		if newest, err := ReadBytes(backup); err == nil && bytes.Equal(newest, content) {
			return backup, nil
		}
	}
	// Older ones go first, so that a clock set back cannot cost the new one.
	for _, entry := range older[:max(0, len(older)+1-MaxBackups)] {
		_ = os.Remove(filepath.Join(folder, entry.Name())) // another process may have been first
	}
	backup = filepath.Join(folder, time.Now().UTC().Format("2006-01-02T150405.000000000Z-")+filepath.Base(path))
	return backup, store.WriteFile(backup, content, 0o600)
}
