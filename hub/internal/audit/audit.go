// Package audit keeps a bounded log of calls that several processes append to.
// It is never given arguments or results.
//
// The log is a series of numbered files. A writer that finds its file full moves
// on to the next number, so rotation needs no lock and renames no open file.
package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/segmentio/encoding/json"
)

const (
	formatVersion = 1
	fileBytes     = 2 << 20
	checkBytes    = 4 << 10
	checkInterval = 10 * time.Millisecond
	keptFiles     = 5
	maxNameBytes  = 200
	namePattern   = "%08d.jsonl"
)

// Record is one call.
type Record struct {
	Version     int       `json:"version"`
	Time        time.Time `json:"time"`
	Server      string    `json:"server"`
	Tool        string    `json:"tool"`
	ApprovedBy  string    `json:"approvedBy,omitempty"`
	Outcome     string    `json:"outcome"`
	DurationMs  int64     `json:"durationMs"`
	ResultBytes int       `json:"resultBytes"`
}

// Log is the audit log in one folder.
type Log struct {
	folder string

	mu     sync.Mutex
	file   *os.File
	closed bool

	unchecked int // bytes written since checkedAt
	checkedAt time.Time
}

// Open touches the disk only on first use.
func Open(folder string) *Log { return &Log{folder: folder} }

// Write appends a record in a single write, so that writers do not interleave.
func (l *Log) Write(r Record) error {
	r.Version = formatVersion
	r.Tool = strings.ToValidUTF8(r.Tool[:min(len(r.Tool), maxNameBytes)], "")
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil || l.mayBeFull(len(line)) && isFull(l.file.Stat()) {
		if err := l.advance(); err != nil {
			return err
		}
	}
	if l.closed {
		// The call was cut short by the shutdown. It is recorded all the same.
		defer l.closeFile()
	}
	_, err = l.file.Write(append(line, '\n'))
	return err
}

// mayBeFull spares most records of a burst a second system call.
func (l *Log) mayBeFull(adding int) bool {
	if l.unchecked += adding; l.unchecked < checkBytes && time.Since(l.checkedAt) < checkInterval {
		return false
	}
	l.unchecked, l.checkedAt = 0, time.Now()
	return true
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
	l.file, err = os.OpenFile(l.path(latest), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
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

// Read returns the latest records, oldest first. A limit of 0 means all.
// A line cut short by a crash is skipped.
func (l *Log) Read(limit int) ([]Record, error) {
	numbers, err := l.numbers()
	if err != nil {
		return nil, err
	}
	records := []Record{}
	for _, n := range numbers {
		content, err := os.ReadFile(l.path(n))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range bytes.Lines(content) {
			var r Record
			if json.Unmarshal(line, &r) == nil {
				records = append(records, r)
			}
		}
	}
	if limit > 0 {
		records = records[max(0, len(records)-limit):]
	}
	return records, nil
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
