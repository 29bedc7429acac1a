package script

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"sync"
)

// The messages between the two processes, with their fields. prelude.js knows some by name.
const (
	tagStart = "start" // code, computing time, bytes of memory
	tagReply = "reply" // id, status, text, data

	tagRequest = "request" // id, method, server, target, arguments, stack
	tagLog     = "log"     // line

	// Each of these is the worker's last, and may have a text and a stack.
	tagReturned    = "returned"
	tagThrew       = "threw"
	tagUnparsed    = "unparsed"
	tagOutOfMemory = "memory"
	tagOutOfTime   = "time"
	tagStalled     = "stalled"
)

const (
	maxFields = 8
	maxField  = 1 << 30
)

// A message is written as a count and that many strings, each after its length,
// so that a text of many megabytes needs no escaping.
type message struct {
	tag    string
	fields []string
}

func (m message) field(i int) string {
	if i < len(m.fields) {
		return m.fields[i]
	}
	return ""
}

var errMalformed = errors.New("malformed message")

func readMessage(r *bufio.Reader) (message, error) {
	count, err := binary.ReadUvarint(r)
	if err != nil || count == 0 || count > maxFields {
		return message{}, errors.Join(errMalformed, err)
	}
	parts := make([]string, count)
	for i := range parts {
		size, err := binary.ReadUvarint(r)
		if err != nil || size > maxField {
			return message{}, errors.Join(errMalformed, err)
		}
		var part strings.Builder
		part.Grow(int(size))
		if _, err := io.CopyN(&part, r, int64(size)); err != nil {
			return message{}, err
		}
		parts[i] = part.String()
	}
	return message{parts[0], parts[1:]}, nil
}

// A sender ignores errors: the reader on its side finds that the other has gone.
type sender struct {
	mu  sync.Mutex
	out *bufio.Writer
}

func (s *sender) send(tag string, fields ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.out.Write(binary.AppendUvarint(s.out.AvailableBuffer(), uint64(1+len(fields))))
	for _, part := range append([]string{tag}, fields...) {
		_, _ = s.out.Write(binary.AppendUvarint(s.out.AvailableBuffer(), uint64(len(part))))
		_, _ = s.out.WriteString(part)
	}
	if tag != tagLog {
		_ = s.out.Flush()
	}
}
