package hub

import (
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	historyEntries = 100
	logEntries     = 500
	maxEntryBytes  = 1000
)

// The levels of a LogEntry.
const (
	levelError = "error"
	levelWarn  = "warn"
	levelInfo  = "info"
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
	j := &server.slot.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	return append([]LogEntry{}, j.lines...), nil
}

// log records a line that needs no one's attention.
func (s *supervisor) log(level, message string) { s.record(level, message, false) }

// logOutput records what the server itself says. Only a level that it chose
// counts: a line on stderr is no sign of trouble.
func (s *supervisor) logOutput(level, message string) {
	switch level {
	case "error", "critical", "alert", "emergency":
		s.log(levelError, message)
	case "warning", levelWarn:
		s.log(levelWarn, message)
	default:
		s.log(levelInfo, message)
	}
}

// fault records a line for the error history. The next snapshot shows it.
func (s *supervisor) fault(level, message string) { s.record(level, message, true) }

func (s *supervisor) record(level, message string, fault bool) {
	s.hub.record(s.slot, level, s.mask(message), fault)
}

func (h *Hub) record(s *slot, level, message string, fault bool) {
	entry := s.journal.add(level, message, fault)
	if onLog := h.opts.Host.OnLog; onLog != nil {
		onLog(s.ref, entry)
	}
}

func (s *supervisor) mask(text string) string { return s.masker.Load().Mask(text) }
