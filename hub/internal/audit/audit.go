// Package audit keeps the activity log: a bounded log of calls that several processes append to.
//
// The log is a series of numbered files. A writer that finds its file full moves
// on to the next number, so rotation needs no lock and renames no open file.
package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"roo-mcp-sidecar/hub/api"

	"github.com/segmentio/encoding/json"
)

const (
	formatVersion = 1
	fileBytes     = 2 << 20
	keptFiles     = 5
	maxNameBytes  = 200
	namePattern   = "%08d.jsonl"
)

// Folder is where the state folder keeps the log.
const Folder = "audit"

// Log is the activity log in one folder.
type Log struct {
	folder string

	mu     sync.Mutex
	file   *os.File
	opened fs.FileInfo // what file's name led to then
	end    int64       // where our last line ended
	closed bool
}

// Open touches the disk only on first use.
func Open(folder string) *Log { return &Log{folder: folder} }

// Write appends a record in a single write, so that writers do not interleave.
func (l *Log) Write(r api.Activity) error {
	r.Version = formatVersion
	r.Tool = strings.ToValidUTF8(r.Tool[:min(len(r.Tool), maxNameBytes)], "")
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	size, usable := l.size()
	if !usable {
		if err := l.advance(); err != nil {
			return err
		}
		size = l.opened.Size()
	}
	if l.closed {
		// The call was cut short by the shutdown. It is recorded all the same.
		defer l.closeFile()
	}
	if size != l.end && l.isTorn(size) {
		line = append([]byte{'\n'}, line...)
	}
	n, err := l.file.Write(append(line, '\n'))
	if err == nil {
		l.end = size + int64(n)
	}
	return err
}

// size goes by the file's name, since the user may have deleted it.
func (l *Log) size() (size int64, usable bool) {
	if l.file == nil {
		return 0, false
	}
	info, err := os.Stat(l.file.Name())
	if err != nil || !os.SameFile(info, l.opened) {
		return 0, false
	}
	return info.Size(), info.Size() < fileBytes
}

// isTorn reports whether a crash or a full disk has left half a line at the end.
func (l *Log) isTorn(size int64) bool {
	var last [1]byte
	_, err := l.file.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}

func isFull(info fs.FileInfo, err error) bool { return err == nil && info.Size() >= fileBytes }

func (l *Log) advance() (err error) {
	l.closeFile()
	if err := os.MkdirAll(l.folder, 0o700); err != nil {
		return err
	}
	numbers, err := l.numbers()
	if err != nil {
		return err
	}
	latest := slices.Max(append(numbers, 1))
	if isFull(os.Stat(l.path(latest))) {
		latest++
	}
	for _, n := range numbers {
		if n <= latest-keptFiles {
			_ = os.Remove(l.path(n)) // another writer may have been first
		}
	}
	if l.file, err = os.OpenFile(l.path(latest), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	l.end = 0
	if l.opened, err = l.file.Stat(); err != nil {
		l.closeFile()
	}
	return err
}

func (l *Log) path(n int) string { return filepath.Join(l.folder, fmt.Sprintf(namePattern, n)) }

func (l *Log) numbers() (numbers []int, err error) {
	entries, err := os.ReadDir(l.folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		var n int
		if _, err := fmt.Sscanf(entry.Name(), namePattern, &n); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// Close releases the file.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.closeFile()
}

func (l *Log) closeFile() {
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}
