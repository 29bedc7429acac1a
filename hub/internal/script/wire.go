package script

import (
	"bufio"
	"encoding/gob"
	"io"
	"sync"
	"time"
)

// The kinds of message between the two processes. prelude.js knows some by name.
const (
	// To the worker.
	kindStart = "start"
	kindReply = "reply"

	// From the worker.
	kindRequest = "request"
	kindLog     = "log"
	kindLate    = "late" // some calls ended after the script had returned

	// Each of these is the worker's last message.
	kindReturned    = "returned"
	kindFailed      = "failed"
	kindUnparsed    = "unparsed"
	kindOutOfMemory = "memory"
)

// A message is sent with gob, so that a text of many megabytes needs no escaping.
type message struct {
	Kind  string
	Text  string // the code, a line of the log, the returned value or an error
	Stack string

	ID      string // of a request and its reply
	Request Request
	Reply   Reply
	Limits  limits
}

// limits apply to one script.
type limits struct {
	CPU, Sleep time.Duration
	Memory     int // bytes
}

// A sender ignores errors, because the reader on its side notices when the other process has gone.
type sender struct {
	mu      sync.Mutex
	out     *bufio.Writer
	encoder *gob.Encoder
}

func newSender(w io.Writer) *sender {
	out := bufio.NewWriter(w)
	return &sender{out: out, encoder: gob.NewEncoder(out)}
}

func (s *sender) send(m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.encoder.Encode(m)
	if m.Kind != kindLog {
		_ = s.out.Flush()
	}
}

// receive passes on the messages from r until it ends.
func receive(r io.Reader, to chan<- message) {
	for decoder := gob.NewDecoder(r); ; {
		var m message
		if decoder.Decode(&m) != nil {
			return
		}
		to <- m
	}
}
