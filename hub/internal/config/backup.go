package config

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/store"
)

const (
	backupFolder   = "backups"
	maxBackups     = 50
	lastGoodPrefix = "last-good-"
)

// LoadAndKeep is [Load], and keeps a copy of the last content that had a valid
// server, for when another program spoils, empties or deletes the file. The copy
// has its keys only once they are lost, and then from earlier, the last reading.
func LoadAndKeep(state *store.Dir, path string, earlier File) File {
	file, doc := load(path)
	kept := lastGoodPath(state, path)
	// A full disk must not stop the servers.
	if file.hasValidServer() {
		file.goodContent = doc.original
		_ = keep(state, kept, file, doc, earlier)
	} else if earlier.goodContent != nil {
		_ = store.WriteFile(kept, earlier.goodContent, 0o600)
	}
	if file.Problem != nil && LastGood(state, path) != "" {
		file.Problem.Message += ". Its last good content is in " + kept
	}
	return file
}

// LastGood is the copy that [LoadAndKeep] made of path, or empty.
func LastGood(state *store.Dir, path string) string {
	kept := lastGoodPath(state, path)
	if _, err := os.Stat(kept); err != nil {
		return ""
	}
	return kept
}

func lastGoodPath(state *store.Dir, path string) string {
	sum := sha256.Sum256([]byte(path))
	return state.Path(backupFolder, fmt.Sprintf("%s%x-%s", lastGoodPrefix, sum[:6], filepath.Base(path)))
}

func (f File) hasValidServer() bool {
	return slices.ContainsFunc(f.Servers, func(s Server) bool { return s.Invalid == "" })
}

func keep(state *store.Dir, kept string, file File, doc *Document, earlier File) error {
	if bytes.Equal(earlier.goodContent, file.goodContent) && LastGood(state, file.Path) != "" {
		return nil
	}
	for _, server := range file.Servers {
		if entry, err := doc.entry(server.Name); err == nil {
			replaceKeysIn(entry.Value, func(string, string, string) string { return masked })
		}
	}
	content := doc.Bytes()
	previous, _ := readBytes(kept)
	if bytes.Equal(previous, content) {
		return nil
	} else if earlier.goodContent != nil {
		previous = earlier.goodContent
	}
	// A file can be spoilt and still parse, so a copy with more servers is not just dropped.
	valid := map[string]bool{}
	for _, server := range file.Servers {
		valid[server.Name] = server.Invalid == ""
	}
	old, _ := parse(kept, previous)
	if slices.ContainsFunc(old.Servers, func(s Server) bool { return s.Invalid == "" && !valid[s.Name] }) {
		if _, err := backUp(state, file.Path, previous); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	return store.WriteFile(kept, content, 0o600)
}

// backUp adds content to the dated backups, unless it is the newest of them.
func backUp(state *store.Dir, path string, content []byte) (backup string, err error) {
	folder := state.Path(backupFolder)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	older, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	older = slices.DeleteFunc(older, func(entry os.DirEntry) bool { return strings.Contains(entry.Name(), lastGoodPrefix) })
	if len(older) > 0 {
		backup = filepath.Join(folder, older[len(older)-1].Name())
		if newest, err := readBytes(backup); err == nil && bytes.Equal(newest, content) {
			return backup, nil
		}
	}
	// Older ones go first, so that a clock set back cannot cost the new one.
	for _, entry := range older[:max(0, len(older)+1-maxBackups)] {
		_ = os.Remove(filepath.Join(folder, entry.Name())) // another process may have been first
	}
	backup = filepath.Join(folder, time.Now().UTC().Format("2006-01-02T150405.000000000Z-")+filepath.Base(path))
	return backup, store.WriteFile(backup, content, 0o600)
}
