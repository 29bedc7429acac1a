package hub

import (
	"slices"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/server"
)

const (
	historyEntries = 100
	logEntries     = 500
	maxEntryBytes  = 1000
)

// LogEntry is one line of a server's log or error history.
type LogEntry struct {
	Message   string `json:"message"`
	Timestamp int64  `json:"timestamp"` // milliseconds since the epoch
	Level     string `json:"level" jsonschema:"enum=error,enum=warn,enum=info"`
}

// A journal keeps a server's own output apart from what went wrong with it, so
// that a chatty server neither looks broken nor pushes a real fault out.
type journal struct {
	mu            sync.Mutex
	lines, faults []LogEntry
}

func (j *journal) add(level, message string, fault bool) LogEntry {
	if len(message) > maxEntryBytes {
		message = strings.ToValidUTF8(message[:maxEntryBytes], "") + "… (cut)"
	}
	entry := LogEntry{Message: message, Timestamp: time.Now().UnixMilli(), Level: level}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = lastOf(append(j.lines, entry), logEntries)
	if fault {
		j.faults = lastOf(append(j.faults, entry), historyEntries)
	}
	return entry
}

func (j *journal) history() []LogEntry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.faults)
}

func lastOf(entries []LogEntry, n int) []LogEntry { return entries[max(0, len(entries)-n):] }

// Log returns a server's latest output and events, oldest first.
func (h *Hub) Log(ref ServerRef) ([]LogEntry, error) {
	server, err := h.Snapshot().Find(ref)
	if err != nil {
		return nil, err
	}
	j := &server.entry.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	return append([]LogEntry{}, j.lines...), nil
}

// log records a line. One that is a fault shows in the next view of the entry.
func (e *entry) log(line server.Line) {
	logged := e.journal.add(line.Level, line.Message, line.Fault)
	if onLog := e.hub.opts.Host.OnLog; onLog != nil {
		onLog(e.ref, logged)
	}
}

// note records a line that needs no one's attention.
func (e *entry) note(level, message string) { e.log(server.Line{Level: level, Message: message}) }
