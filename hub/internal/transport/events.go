package transport

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// An eventReader reads server-sent events. Its position outlives a connection.
type eventReader struct {
	lines  *lineReader
	lastID string
	retry  time.Duration // the pause that the server wants before a reconnection
}

func (r *eventReader) attach(body io.Reader) {
	r.lines = newLineReader(body, maxMessage+len("data: \r"))
}

// next returns the next event that has data. After errTooLarge, which comes
// with an excerpt as lineReader's does, reading can go on.
func (r *eventReader) next() (name string, data []byte, err error) {
	var parts [][]byte
	id, size := r.lastID, 0
	for {
		line, err := r.lines.next()
		field, value, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\r")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		// A stream that ends cleanly ends its last event too.
		lastEvent := errors.Is(err, io.EOF) && len(parts) > 0 && splitMessages(joinData(parts)) != nil
		if err != nil && !lastEvent {
			return "", value, err
		}
		switch string(bytes.TrimPrefix(field, []byte("\ufeff"))) {
		case "data":
			const overhead = 24 // of keeping a line, so that endless empty ones count too
			size += len(value) + min(len(parts), 1)*overhead
			if size > maxMessage {
				return "", append(parts, value)[0], errTooLarge
			}
			parts = append(parts, value)
		case "event":
			name = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.retry = time.Duration(ms) * time.Millisecond
			}
		case "":
			if bytes.HasPrefix(line, []byte(":")) {
				continue // a comment
			}
			r.lastID = id
			if data := joinData(parts); len(data) > 0 {
				return name, data, nil
			}
			name, parts, size = "", nil, 0
		}
	}
}

func joinData(parts [][]byte) []byte {
	if len(parts) == 1 {
		return parts[0]
	}
	return bytes.Join(parts, []byte("\n"))
}

// receiveEvents passes on a stream's messages, and returns why it ended. owner
// is the request that the stream answers, or nil if the stream is shared.
func (l *link) receiveEvents(events *eventReader, owner *exchange) error {
	for {
		name, data, err := events.next()
		switch {
		case errors.Is(err, errTooLarge) && owner == nil:
			l.reject(data, err)
		case err != nil:
			return err
		case name != "" && name != "message":
		case !l.receive(data, owner):
			l.reject(data, errMalformed)
			l.opts.Log("warning", "skipped an event that is not JSON-RPC: "+logLine(data, l.opts.Launch.Secrets))
		}
	}
}
