// Package rawjson handles JSON as bytes, so that key order and digits survive.
// It finds values without copying or validating them. Unlike a decoder it
// reads past a broken value, reads a text that is still being written, and
// takes any depth. It knows nothing of MCP.
package rawjson

import (
	"bytes"
	"iter"
	"strings"
)

// Members yields the keys and values of an object, and nothing for other JSON.
// A value that is cut short runs to the end of data.
func Members(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		s := Scanner{Rest: data}
		for key := range s.Members() {
			if !yield(key, s.Value()) {
				return
			}
		}
	}
}

// Member returns the value at a path of keys, or nil. Of two members with one
// key the last counts, as for a decoder.
func Member(data []byte, path ...string) []byte {
	for _, key := range path {
		object := data
		data = nil
		for name, value := range Members(object) {
			if name == key {
				data = value
			}
		}
	}
	return data
}

// Text returns a copy of the string at a path of keys, or "" for anything else.
func Text(data []byte, path ...string) string {
	if text, whole := String(Member(data, path...)); whole {
		return strings.Clone(text)
	}
	return ""
}

// Items yields the items of an array, and nothing for other JSON.
func Items(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s := Scanner{Rest: data}
		for range s.Items() {
			if item := s.Value(); len(item) > 0 && !yield(item) {
				return
			}
		}
	}
}

// A Scanner walks nested JSON in one pass.
type Scanner struct {
	Rest   []byte // what has not been read
	Depth  int    // the deepest nesting inside anything that Value has returned
	Broken bool   // a delimiter or a value was missing, or the text ended too soon
}

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; len(s.Rest) > 0; s.Rest = s.Rest[1:] {
		if s.Rest[0] > ' ' {
			return s.Rest[0]
		}
	}
	return 0
}

// Value reads up to the first delimiter that is not part of the next value.
func (s *Scanner) Value() []byte {
	s.Peek()
	data, depth, end := s.Rest, 0, 0
scan:
	for ; end < len(data); end++ {
		switch c := data[end]; c {
		case '"':
			end = closingQuote(data, end)
			if end == len(data) {
				s.Rest, s.Broken = nil, true
				return data[:end:end]
			}
		case '{', '[':
			depth++
			s.Depth = max(s.Depth, depth)
		case '}', ']', ',', ':':
			if depth == 0 {
				break scan
			}
			if c == '}' || c == ']' {
				depth--
			}
		}
	}
	s.Rest, s.Broken = data[end:], s.Broken || depth > 0 || end == 0
	end = len(bytes.TrimRight(data[:end], " \t\r\n"))
	return data[:end:end]
}

// Members stops before each value of an object. The loop must read the value.
func (s *Scanner) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := s.open('{', '}'); more; more = s.next('}') {
			key, ok := String(s.Value())
			s.Broken = s.Broken || !ok
			if !s.require(':') || !yield(key) {
				return
			}
		}
	}
}

// Items stops before each item of an array. The loop must read the item.
func (s *Scanner) Items() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, s.open('[', ']'); more && yield(i); i++ {
			more = s.next(']')
		}
	}
}

func (s *Scanner) open(opening, closing byte) (more bool) {
	return s.require(opening) && !s.accept(closing)
}

func (s *Scanner) next(closing byte) (more bool) {
	more = s.accept(',')
	if !more {
		s.require(closing)
	}
	return more
}

func (s *Scanner) accept(c byte) (found bool) {
	found = s.Peek() == c
	if found {
		s.Rest = s.Rest[1:]
	}
	return found
}

func (s *Scanner) require(c byte) bool {
	found := s.accept(c)
	s.Broken = s.Broken || !found
	return found
}

// closingQuote returns len(data) if the string that opens at i does not end.
func closingQuote(data []byte, i int) int {
	for {
		next := bytes.IndexByte(data[i+1:], '"')
		if next < 0 {
			return len(data)
		}
		i += 1 + next
		backslashes := 0
		for data[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}
