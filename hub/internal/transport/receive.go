package transport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// receive acts on one frame from the server, and reports whether it was
// JSON-RPC. The frame came in answer to owner, if the wire can tell.
//
// Everything is done before the next frame is read. So progress precedes its
// result, and a flood waits in the server's buffers rather than in ours.
func (l *link) receive(frame []byte, owner *exchange) bool {
	l.trace("← ", frame)
	messages := splitMessages(frame)
	for _, m := range messages {
		l.heard.Store(new(time.Now()))
		var method string
		switch {
		case !present(m.method):
			l.receiveResponse(m, owner)
		case json.Unmarshal(m.method, &method) != nil:
			return false
		case present(m.id):
			l.responder.receive(method, m)
		case !m.tooDeep:
			l.receiveNotification(method, m.params)
		}
	}
	return messages != nil
}

func (l *link) receiveResponse(m message, owner *exchange) {
	r := reply{result: m.result, resultType: m.resultType, tooDeep: m.tooDeep}
	switch {
	case present(m.failure):
		r.err = newServerError(m.failure, l.opts.Launch.Secrets)
	case m.result == nil:
		r.err = errMalformed
	}
	e := l.awaiting(m.id)
	if _, ours := number(m.id); !ours && r.err != nil {
		// A server that could not read a request cannot name it either.
		e = cmp.Or(owner, l.openingExchange())
		if e == nil {
			l.opts.Log("error", r.err.Error())
		}
	}
	if e == nil || !e.settle(r) {
		l.cancelAbandonedTask(r)
	}
}

func (l *link) awaiting(id []byte) *exchange {
	n, _ := number(id)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pending[n]
}

// openingExchange returns the oldest unanswered request of the handshake.
func (l *link) openingExchange() (oldest *exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.pending {
		opens := e.method == methodDiscover || e.method == methodInitialize
		if opens && !e.isSettled() && (oldest == nil || e.id < oldest.id) {
			oldest = e
		}
	}
	return oldest
}

// A response has its id either before its result or after it.
const (
	versionPattern = `(?:"jsonrpc"\s*:\s*"2\.0"[\s,]*)?`
	startPattern   = `^\s*\{\s*` + versionPattern
	idPattern      = `"id"\s*:\s*"?(\d+)"?[\s,]*` + versionPattern
)

var (
	idAtStart = regexp.MustCompile(startPattern + idPattern + `"(?:result|error)"`)
	idAtEnd   = regexp.MustCompile(`(?s)` + startPattern + `"(?:result|error)".*` + idPattern + `\}\s*$`)
)

// reject fails the request that an unreadable frame answers, if the ends of
// the frame tell which, so that it need not wait for its timeout.
func (l *link) reject(frame []byte, why error) {
	frame = excerptOf(frame)
	for _, pattern := range []*regexp.Regexp{idAtStart, idAtEnd} {
		if match := pattern.FindSubmatch(frame); match != nil && bytes.Contains(frame, []byte(`"jsonrpc"`)) {
			if e := l.awaiting(match[1]); e != nil {
				e.settle(reply{err: why})
			}
			return
		}
	}
}

// notice has the fields of every notification that we act on.
type notice struct {
	Meta            map[string]json.RawMessage `json:"_meta"`
	ProgressToken   json.RawMessage            `json:"progressToken"`
	Progress, Total float64
	Message         string
	URI             string
	RequestID       json.RawMessage
	TaskID, Status  string
	Level, Logger   string
	Data            json.RawMessage
}

func (l *link) receiveNotification(method string, raw json.RawMessage) {
	var n notice
	_ = json.Unmarshal(raw, &n) // a missing or mistyped field stays empty; the others still count
	switch method {
	case "notifications/progress":
		token, _ := number(n.ProgressToken)
		if w, ok := l.watchers.find(token); ok {
			w.progressed(n.Progress, n.Total, clip(n.Message, maxLogLine, l.opts.Launch.Secrets))
		}
	case "notifications/tasks/status", "notifications/tasks":
		if w, ok := l.watchers.find(n.TaskID); ok && n.Status != "working" {
			trySend(w.changed, struct{}{})
		}
	case "notifications/tools/list_changed":
		l.opts.OnListChanged(Tools)
	case "notifications/resources/list_changed":
		l.opts.OnListChanged(Resources, Templates)
	case "notifications/prompts/list_changed":
		l.opts.OnListChanged(Prompts)
	case "notifications/resources/updated":
		l.opts.ResourceUpdated(n.URI)
	case methodCancelled:
		l.responder.withdraw(n.RequestID)
		if e := l.awaiting(n.RequestID); e != nil && e.method == methodListen {
			e.settle(reply{err: errClosed}) // how a server ends one on stdio
		}
	case "notifications/subscriptions/acknowledged":
		if e := l.awaiting(n.Meta[mcp.MetaKeySubscriptionID]); e != nil && e.acknowledged != nil {
			e.acknowledged()
		}
	case "notifications/message":
		l.logNotice(n)
	}
}

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

func (l *link) logNotice(n notice) {
	var text string
	if json.Unmarshal(n.Data, &text) != nil {
		text = string(n.Data)
	}
	if n.Logger != "" {
		text = n.Logger + ": " + text
	}
	if !slices.Contains(logLevels, n.Level) {
		n.Level = "info"
	}
	l.opts.Log(n.Level, logLine([]byte(text), l.opts.Launch.Secrets))
}
