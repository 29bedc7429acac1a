// Package jsonsplit finds the members and items of JSON without copying or
// validating them. Unlike a decoder it reads past a broken value, reads a text
// that is still being written, and takes any depth. It knows nothing of MCP.
package jsonsplit

import (
	"bytes"
	"iter"
)

// Members yields the keys and values of an object, and nothing for other JSON.
// A value that is cut short runs to the end of data.
func Members(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		rest, ok := cutDelimiter(data, '{')
		for ok {
			var literal, value []byte
			literal, rest = cutValue(rest)
			if rest, ok = cutDelimiter(rest, ':'); !ok {
				return
			}
			key, _ := String(literal)
			if value, rest = cutValue(rest); !yield(key, value) {
				return
			}
			rest, ok = cutDelimiter(rest, ',')
		}
	}
}

// Items yields the items of an array, and nothing for other JSON.
func Items(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest, ok := cutDelimiter(data, '[')
		for ok {
			var item []byte
			if item, rest = cutValue(rest); len(item) > 0 && !yield(item) {
				return
			}
			rest, ok = cutDelimiter(rest, ',')
		}
	}
}

// Opens reports whether data begins with the given character.
func Opens(data []byte, opening byte) bool {
	_, ok := cutDelimiter(data, opening)
	return ok
}

func skipSpace(data []byte) []byte {
	for len(data) > 0 && data[0] <= ' ' {
		data = data[1:]
	}
	return data
}

func cutDelimiter(data []byte, delimiter byte) (rest []byte, found bool) {
	if data = skipSpace(data); len(data) == 0 || data[0] != delimiter {
		return data, false
	}
	return data[1:], true
}

// cutValue splits data before the first delimiter that is not part of its first value.
func cutValue(data []byte) (value, rest []byte) {
	data = skipSpace(data)
	depth := 0
	for i := 0; i < len(data); i++ {
		switch c := data[i]; c {
		case '"':
			i = closingQuote(data, i)
		case '{', '[':
			depth++
		case '}', ']', ',', ':':
			if depth == 0 {
				return bytes.TrimSpace(data[:i]), data[i:]
			}
			if c == '}' || c == ']' {
				depth--
			}
		}
	}
	return data, nil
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
