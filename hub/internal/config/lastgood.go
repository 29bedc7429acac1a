package config

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/textfile"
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
	return state.Path(textfile.BackupFolder, fmt.Sprintf("%s%x-%s", textfile.LastGoodPrefix, sum[:6], filepath.Base(path)))
}

func (f File) hasValidServer() bool {
	isValid := func(s Server) bool { return s.Invalid == "" || s.OnlyRestricts }
	return len(f.Rules) > 0 || f.AllowedServers != nil || slices.ContainsFunc(f.Servers, isValid)
}

func keep(state *store.Dir, kept string, file File, doc *Document, earlier File) error {
	if bytes.Equal(earlier.goodContent, file.goodContent) && LastGood(state, file.Path) != "" {
		return nil
	}
	for _, server := range file.Servers {
		if entry, err := doc.entry(server.Name); err == nil {
			ReplaceKeysIn(entry.Value, func(string, string, string) string { return redact.Masked })
		}
	}
	content := doc.Bytes()
	previous, _ := textfile.ReadBytes(kept)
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
		if _, err := textfile.BackUp(state, file.Path, previous); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	return store.WriteFile(kept, content, 0o600)
}
