package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"

	fastjson "github.com/segmentio/encoding/json"

	"roo-mcp-sidecar/hub/api"
)

// A Cursor is a place in the log. The zero value is its start.
type Cursor struct {
	file   int
	offset int64
}

// Read returns the matching records after a cursor, oldest first, and the cursor
// at their end. A line that was cut short by a crash is skipped.
func (l *Log) Read(from Cursor, filter api.ActivityFilter) ([]api.Activity, Cursor, error) {
	numbers, err := l.numbers()
	records := []api.Activity{}
	for _, n := range numbers {
		if n < from.file {
			continue
		} else if n > from.file {
			from = Cursor{file: n}
		}
		content, err := readFrom(l.path(n), from.offset)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, from, err
		}
		for line := range bytes.Lines(content) {
			// A last line that is still being written is read next time.
			if line[len(line)-1] == '\n' || json.Valid(line) {
				records = appendLine(records, line, filter)
				from.offset += int64(len(line))
			}
		}
	}
	return records, from, err
}

func readFrom(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
}

// appendLine also finds the records that were written straight after a torn
// one. A record's first bytes cannot occur in a JSON string.
func appendLine(records []api.Activity, line []byte, filter api.ActivityFilter) []api.Activity {
	if start := bytes.LastIndex(line, []byte(`{"version":`)); start > 0 {
		records, line = appendLine(records, line[:start], filter), line[start:]
	}
	var r api.Activity
	if fastjson.Unmarshal(line, &r) != nil || r.Time.Before(filter.Since) ||
		filter.Agent != "" && r.Agent != filter.Agent || filter.Server != "" && r.Server != filter.Server {
		return records
	}
	return append(records, r)
}
