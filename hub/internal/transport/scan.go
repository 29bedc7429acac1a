package transport

import (
	"bytes"
	"encoding/json"
	"iter"
)

// A scanner finds where JSON values begin and end, in one pass and without
// copying. Unlike a decoder it does not recurse, so any nesting is safe, and
// it leaves checking the inside of a value to whoever decodes that value.
type scanner struct {
	data    []byte
	pos     int
	deepest int // the greatest nesting of a value skipped so far
	broken  bool
}

// peek returns the next byte that is not white space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.broken || s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) require(c byte) bool {
	s.broken = !s.accept(c)
	return !s.broken
}

// elements stops at each element of an array. The loop must consume it.
func (s *scanner) elements() iter.Seq[int] { return s.sequence('[', ']') }

// members stops at each value of an object. The loop must consume it.
func (s *scanner) members() iter.Seq[[]byte] {
	return func(yield func(key []byte) bool) {
		for range s.sequence('{', '}') {
			key := s.value()
			if !s.require(':') || !yield(bytes.Trim(key, `"`)) {
				return
			}
		}
	}
}

func (s *scanner) sequence(opening, closing byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		if !s.require(opening) || s.accept(closing) {
			return
		}
		for i := 0; yield(i); i++ {
			if !s.accept(',') {
				s.require(closing)
				return
			}
		}
	}
}

// value consumes one value and returns its bytes.
func (s *scanner) value() json.RawMessage {
	first := s.peek()
	start := s.pos
	switch first {
	case '"':
		s.skipString()
	case '{', '[':
		s.skipNested()
	default:
		length := bytes.IndexAny(s.data[start:], ",:]} \t\r\n")
		s.pos += max(length, 0)
		s.broken = s.broken || length <= 0
	}
	return s.data[start:s.pos:s.pos]
}

func (s *scanner) skipNested() {
	for depth := 0; s.pos < len(s.data); {
		switch s.data[s.pos] {
		case '"':
			s.skipString()
			continue
		case '{', '[':
			depth++
			s.deepest = max(s.deepest, depth)
		case '}', ']':
			depth--
		}
		s.pos++
		if depth == 0 {
			return
		}
	}
	s.broken = true
}

func (s *scanner) skipString() {
	for s.pos++; ; {
		length := bytes.IndexByte(s.data[s.pos:], '"')
		if length < 0 {
			s.pos, s.broken = len(s.data), true
			return
		}
		quote := s.pos + length
		s.pos = quote + 1
		backslashes := 0
		for s.data[quote-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return
		}
	}
}

// A message is a JSON-RPC envelope. Its fields point into the bytes read.
type message struct {
	id, method, params, result, failure json.RawMessage

	needsInput bool // the result's type is input_required
	tooDeep    bool
}

// splitMessages returns the messages in data, which may be a batch or several
// in a row, or nil if data is anything else.
func splitMessages(data []byte) (messages []message) {
	s := &scanner{data: data}
	add := func() {
		messages = append(messages, s.message())
		s.broken = s.broken || len(messages) > maxItems
	}
	for !s.broken && s.peek() != 0 {
		if s.peek() != '[' {
			add()
			continue
		}
		for range s.elements() {
			add()
		}
	}
	if s.broken {
		return nil
	}
	return messages
}

func (s *scanner) message() (m message) {
	versioned := false
	s.deepest = 0
	for key := range s.members() {
		switch string(key) {
		case "jsonrpc":
			versioned = len(s.value()) > 0
		case "id":
			m.id = s.value()
		case "method":
			m.method = s.value()
		case "params":
			m.params = s.value()
		case "error":
			m.failure = s.value()
		case "result":
			m.result, m.needsInput = s.result()
		default:
			s.value()
		}
	}
	m.tooDeep = s.deepest > maxNesting
	// Without these it is a log line that happens to be JSON.
	s.broken = s.broken || !versioned || m.id == nil && m.method == nil && m.failure == nil
	return m
}

func (s *scanner) result() (result json.RawMessage, needsInput bool) {
	if s.peek() != '{' {
		return s.value(), false
	}
	start := s.pos
	for key := range s.members() {
		if value := s.value(); string(key) == "resultType" {
			needsInput = string(value) == `"input_required"`
		}
	}
	return s.data[start:s.pos:s.pos], needsInput
}

func present(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }
