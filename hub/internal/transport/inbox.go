package transport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// receive acts on one frame from the server, and reports whether it was
// JSON-RPC. The frame came in answer to owner, if the wire can tell.
//
// Everything is done before the next frame is read. So progress precedes its
// result, and a flood waits in the server's buffers rather than in ours.
func (s *Session) receive(frame []byte, owner *exchange) bool {
	messages := splitMessages(frame)
	for _, m := range messages {
		s.heard.Store(new(time.Now()))
		var method string
		switch {
		case !present(m.method):
			s.receiveResponse(m, owner)
		case json.Unmarshal(m.method, &method) != nil:
			return false
		case present(m.id):
			s.receiveRequest(method, m)
		case !m.tooDeep:
			s.receiveNotification(method, m.params)
		}
	}
	return messages != nil
}

func (s *Session) receiveResponse(m message, owner *exchange) {
	r := reply{result: m.result, needsInput: m.needsInput, tooDeep: m.tooDeep}
	switch {
	case present(m.failure):
		r.err = newServerError(m.failure, s.opts.Launch.Secrets)
	case m.result == nil:
		r.err = errMalformed
	}
	e := s.awaiting(m.id)
	if _, ours := number(m.id); !ours && r.err != nil {
		// A server that could not read a request cannot name it either.
		if e = cmp.Or(owner, s.openingExchange()); e == nil {
			s.log("error", r.err.Error())
		}
	}
	if e != nil {
		s.settle(e, r)
	}
}

// number reads one of our ids or tokens, which some servers echo as a string.
func number(id []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(bytes.Trim(id, `"`)), 10, 64)
	return n, err == nil
}

func (s *Session) awaiting(id []byte) *exchange {
	n, _ := number(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending[n]
}

// openingExchange returns the oldest unanswered request of the handshake.
func (s *Session) openingExchange() (oldest *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.pending {
		if e.opensSession() && (oldest == nil || e.id < oldest.id) {
			oldest = e
		}
	}
	return oldest
}

const version = `(?:"jsonrpc"\s*:\s*"2\.0"[\s,]*)?`

// A response has its id either before its result or after it.
var (
	idAtStart = regexp.MustCompile(`^\s*\{\s*` + version + `"id"\s*:\s*"?(\d+)"?\s*,\s*` + version + `"(?:result|error)"`)
	idAtEnd   = regexp.MustCompile(`(?s)^\s*\{\s*` + version + `"(?:result|error)".*"id"\s*:\s*"?(\d+)"?[\s,]*` + version + `\}\s*$`)
)

// reject fails the request that an unreadable frame answers, if the ends of
// the frame tell which, so that it need not wait for its timeout.
func (s *Session) reject(frame []byte, why error) {
	if len(frame) > 2*excerptSize {
		frame = slices.Concat(frame[:excerptSize], lastBytes(frame))
	}
	for _, pattern := range []*regexp.Regexp{idAtStart, idAtEnd} {
		if match := pattern.FindSubmatch(frame); match != nil && bytes.Contains(frame, []byte(`"jsonrpc"`)) {
			if e := s.awaiting(match[1]); e != nil {
				s.settle(e, reply{err: why})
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
	Level, Logger   string
	Data            json.RawMessage
}

func (s *Session) receiveNotification(method string, raw json.RawMessage) {
	var n notice
	_ = json.Unmarshal(raw, &n) // a missing or mistyped field stays empty; the others still count
	switch method {
	case "notifications/progress":
		s.reportProgress(n)
	case "notifications/tools/list_changed":
		s.changed(Tools)
	case "notifications/resources/list_changed":
		s.changed(Resources, Templates)
	case "notifications/prompts/list_changed":
		s.changed(Prompts)
	case "notifications/resources/updated":
		s.resourceUpdated(n.URI)
	case methodCancelled:
		s.stopServing(n.RequestID)
		if e := s.awaiting(n.RequestID); e != nil && e.method == methodListen {
			s.settle(e, reply{err: errClosed}) // how a server ends one on stdio
		}
	case "notifications/subscriptions/acknowledged":
		if e := s.awaiting(n.Meta[mcp.MetaKeySubscriptionID]); e != nil && e.acknowledged != nil {
			e.acknowledged()
		}
	case "notifications/message":
		s.logNotice(n)
	}
}

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

func (s *Session) logNotice(n notice) {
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
	s.log(n.Level, logLine([]byte(text), s.opts.Launch.Secrets))
}
