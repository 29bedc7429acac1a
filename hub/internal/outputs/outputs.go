// Package outputs keeps the results that are too long or too binary for a
// model, and lets it page through and search them. It reads no file outside its
// folder and knows nothing of MCP.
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
	"sync/atomic"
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
	path    string
	unswept atomic.Int64 // bytes saved since the last sweep
}

// Open touches the disk only on first use.
func Open(path string) *Folder { return &Folder{path: path} }

// Save writes content to a new file whose name cannot be guessed.
func (f *Folder) Save(ext string, content []byte) (string, error) {
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(f.path, strings.ToLower(rand.Text()[:16])+"."+filepath.Base(strings.TrimPrefix(ext, ".")))
	if err := os.WriteFile(path, content, 0o600); err != nil {
		_ = os.Remove(path) // a part of it may have been written
		return "", err
	}
	if f.unswept.Add(int64(len(content))) > sweepInterval {
		f.Sweep()
	}
	return path, nil
}

// open takes a path from Save, or its last element, and an offset within that file.
func (f *Folder) open(name string, offset int64) (file *os.File, size int64, err error) {
	if filepath.Dir(name) == f.path {
		name = filepath.Base(name)
	}
	if file, err = os.OpenInRoot(f.path, name); err != nil {
		return nil, 0, fmt.Errorf("%q is not a saved result, or has been cleaned up", name)
	}
	info, err := file.Stat()
	if err == nil && (offset < 0 || offset >= info.Size()) {
		err = fmt.Errorf("the offset must be below the result's size of %d bytes", info.Size())
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func pageSize(limit int) int {
	if limit <= 0 {
		return defaultPage
	}
	return min(limit, maxPage)
}

func checkText(name string, text []byte) error {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 && filepath.Ext(name) != ".txt" {
		return fmt.Errorf("%q is binary and cannot be read as text", filepath.Base(name))
	}
	return nil
}

// Page returns up to limit bytes of a saved text, in whole characters, and says
// where the next page starts.
func (f *Folder) Page(name string, offset int64, limit int) (string, error) {
	file, size, err := f.open(name, offset)
	if err != nil {
		return "", err
	}
	defer file.Close()
	limit = pageSize(limit)
	// Read on a little, to finish the character that the limit falls in.
	page := make([]byte, limit+2*utf8.UTFMax)
	n, err := file.ReadAt(page, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	start := nextCharacter(page[:n], 0)
	end := nextCharacter(page[:n], min(start+limit, n))
	page = page[start:end]
	if err := checkText(name, page); err != nil {
		return "", err
	}
	from, to := offset+int64(start), offset+int64(end)
	if to == size {
		return fmt.Sprintf("%s\n\n[Bytes %d to %d of %d. This is the end.]", page, from, to, size), nil
	}
	return fmt.Sprintf("%s\n\n[Bytes %d to %d of %d. For more, use offset %d.]", page, from, to, size, to), nil
}

func nextCharacter(text []byte, at int) int {
	for skipped := 0; at < len(text) && skipped < utf8.UTFMax-1 && !utf8.RuneStart(text[at]); skipped++ {
		at++
	}
	return at
}

// Sweep removes old results.
func (f *Folder) Sweep() {
	f.unswept.Store(0)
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
		total += file.Size()
		if total > maxBytes || time.Since(file.ModTime()) > age {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
