// Package outputs keeps the results that are too long or too binary for a
// model, and lets it page through them. It reads no file outside its folder and
// knows nothing of MCP.
package outputs

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	keptFor       = 7 * 24 * time.Hour
	keptBytes     = 1 << 30
	sweepInterval = 64 << 20 // bytes saved between sweeps

	defaultPage = 20_000
	maxPage     = 50_000
)

// Folder is a private folder of saved results.
type Folder struct {
	path string

	mu      sync.Mutex
	unswept int
}

// Open touches the disk only on first use.
func Open(path string) *Folder { return &Folder{path: path} }

// Save writes parts to a new file whose name cannot be guessed.
func (f *Folder) Save(ext string, parts ...[]byte) (string, error) {
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(f.path, strings.ToLower(rand.Text()[:16])+"."+filepath.Base(strings.TrimPrefix(ext, ".")))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	size := 0
	for _, part := range parts {
		if _, err = file.Write(part); err != nil {
			break
		}
		size += len(part)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	f.mu.Lock()
	f.unswept += size
	due := f.unswept > sweepInterval
	f.mu.Unlock()
	if due {
		f.Sweep()
	}
	return path, nil
}

// Page returns up to limit bytes of a saved text, in whole characters, and says
// where the next page starts. name is a path from Save, or its last element.
func (f *Folder) Page(name string, offset int64, limit int) (string, error) {
	if filepath.Dir(name) == f.path {
		name = filepath.Base(name)
	}
	file, err := os.OpenInRoot(f.path, name)
	if err != nil {
		return "", fmt.Errorf("%q is not a saved result, or has been cleaned up", name)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if offset < 0 || offset >= info.Size() {
		return "", fmt.Errorf("the offset must be below the result's size of %d bytes", info.Size())
	}
	if limit <= 0 {
		limit = defaultPage
	}
	limit = min(limit, maxPage)
	// Read on a little, to finish the character that the limit falls in.
	page := make([]byte, limit+2*utf8.UTFMax)
	n, err := file.ReadAt(page, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	start := nextCharacter(page[:n], 0)
	end := nextCharacter(page[:n], min(start+limit, n))
	if page = page[start:end]; !utf8.Valid(page) || bytes.IndexByte(page, 0) >= 0 && filepath.Ext(name) != ".txt" {
		return "", fmt.Errorf("%q is binary and cannot be read as text", name)
	}
	from, to := offset+int64(start), offset+int64(end)
	if to == info.Size() {
		return fmt.Sprintf("%s\n\n[Bytes %d to %d of %d. This is the end.]", page, from, to, info.Size()), nil
	}
	return fmt.Sprintf("%s\n\n[Bytes %d to %d of %d. For more, use offset %d.]", page, from, to, info.Size(), to), nil
}

func nextCharacter(text []byte, at int) int {
	for skipped := 0; at < len(text) && skipped < utf8.UTFMax-1 && !utf8.RuneStart(text[at]); skipped++ {
		at++
	}
	return at
}

// Sweep removes old results.
func (f *Folder) Sweep() {
	f.mu.Lock()
	f.unswept = 0
	f.mu.Unlock()
	RemoveOld(f.path, keptFor, keptBytes)
}

// RemoveOld removes a folder's files that are older than age, and the oldest of
// the rest beyond maxBytes in all. What cannot be removed is left for next time.
func RemoveOld(folder string, age time.Duration, maxBytes int64) {
	entries, _ := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		if total += file.Size(); total > maxBytes || time.Since(file.ModTime()) > age {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
