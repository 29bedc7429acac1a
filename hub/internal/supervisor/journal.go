package supervisor

import (
	"slices"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/server"
)

const (
	historyEntries = 100
	logEntries     = 500
	maxEntryBytes  = 1000
)

// A journal keeps a server's own output apart from what went wrong with it, so
// that a chatty server neither looks broken nor pushes a real error out.
type journal struct {
	mu              sync.Mutex
	lines, problems []api.LogEntry
}

func (j *journal) add(level, message string, isProblem bool) api.LogEntry {
	if len(message) > maxEntryBytes {
		message = strings.ToValidUTF8(message[:maxEntryBytes], "") + "… (cut)"
	}
	entry := api.LogEntry{Message: message, Timestamp: time.Now().UnixMilli(), Level: level}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = lastOf(append(j.lines, entry), logEntries)
	if isProblem {
		j.problems = lastOf(append(j.problems, entry), historyEntries)
	}
	return entry
}

func (j *journal) history() []api.LogEntry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.problems)
}

func lastOf[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// Log returns the server's latest output and events, oldest first.
func (v *Server) Log() []api.LogEntry {
	j := &v.supervisor.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	return append([]api.LogEntry{}, j.lines...)
}

// Note adds a warning to the server's log.
func (v *Server) Note(message string) { v.supervisor.log(api.LevelWarn, message) }

// Warn adds a warning to the server's log and error history.
func (v *Server) Warn(message string) { v.supervisor.warn(message) }

func (sup *supervisor) warn(message string) { sup.logProblem(api.LevelWarn, message) }

func (sup *supervisor) log(level, message string) { sup.report(sup.journal.add(level, message, false)) }

func (sup *supervisor) logProblem(level, message string) {
	sup.report(sup.journal.add(level, message, true))
	server.Signal(sup.refresh)
}

func (sup *supervisor) report(line api.LogEntry) {
	if onLog := sup.set.Host.OnLog; onLog != nil {
		onLog(sup.ref, line)
	}
}
