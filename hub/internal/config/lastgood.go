package config

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/textfile"
)

// LoadAndKeep is [Load], and keeps a private copy of the last content that had a
// valid server, for when another program corrupts, empties or deletes the file.
func LoadAndKeep(state *store.Dir, path string) File {
	file, doc := load(path)
	kept := lastGoodPath(state, path)
	if file.hasValidServer() {
		_ = keep(state, kept, file, doc.original) // a full disk must not stop the servers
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
	name := fmt.Sprintf("%s%x-%s", textfile.LastGoodPrefix, sum[:6], filepath.Base(path))
	return state.Path(textfile.BackupFolder, name)
}

func (f File) hasValidServer() bool {
	isValid := func(s Server) bool { return s.Invalid == "" || s.OnlyRestricts }
	return len(f.Rules) > 0 || f.AllowedServers != nil || slices.ContainsFunc(f.Servers, isValid)
}

func keep(state *store.Dir, kept string, file File, content []byte) error {
	previous, _ := textfile.ReadBytes(kept)
	if bytes.Equal(previous, content) {
		return nil
	}
	// A corrupted file can still parse, so a copy with more servers is not just dropped.
	valid := map[string]bool{}
	for _, server := range file.Servers {
		valid[server.Name] = server.Invalid == ""
	}
	old := Parse(kept, previous)
	if slices.ContainsFunc(old.Servers, func(s Server) bool { return s.Invalid == "" && !valid[s.Name] }) {
		if _, err := textfile.BackUp(state, file.Path, previous); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	return store.WriteFile(kept, content, 0o600)
}
