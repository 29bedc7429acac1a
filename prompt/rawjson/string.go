package rawjson

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// String decodes a string literal. If that is unfinished or has a wrong escape,
// it returns what comes before, and false. The text may share the literal's memory.
//
// Results of many megabytes pass through here. The JSON libraries decode text
// with escapes a character at a time and copy it twice; this copies whole runs, once.
func String(literal []byte) (text string, whole bool) {
	if len(literal) == 0 || literal[0] != '"' {
		return "", false
	}
	body, closed := bytes.CutSuffix(literal[1:], []byte(`"`))
	if backslashes := len(body) - len(bytes.TrimRight(body, `\`)); backslashes%2 == 1 {
		body, closed = literal[1:], false
	}
	text, whole = unescape(body)
	return text, whole && closed
}

// unescape stops at the first escape that is wrong or unfinished.
func unescape(body []byte) (text string, ok bool) {
	rest := unsafe.String(unsafe.SliceData(body), len(body))
	if !utf8.ValidString(rest) {
		rest = strings.ToValidUTF8(rest, "\uFFFD")
	}
	i := strings.IndexByte(rest, '\\')
	if i < 0 {
		return rest, true
	}
	var out strings.Builder
	out.Grow(len(rest))
	for ; i >= 0; i = strings.IndexByte(rest, '\\') {
		out.WriteString(rest[:i])
		r, width := escape(rest[i:])
		if width == 0 {
			return out.String(), false
		}
		out.WriteRune(r)
		rest = rest[i+width:]
	}
	out.WriteString(rest)
	return out.String(), true
}

// WellFormed replaces the lone surrogates and broken UTF-8 in a JSON text with
// U+FFFD, because providers refuse a request that holds one. It copies only then.
func WellFormed(data []byte) []byte {
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	text, copied := unsafe.String(unsafe.SliceData(data), len(data)), false
	for at := 0; ; {
		next := strings.IndexByte(text[at:], '\\')
		if next < 0 {
			return data
		}
		at += next
		r, width := escape(text[at:])
		if r == utf8.RuneError && width == unitWidth {
			if !copied {
				data, copied = bytes.Clone(data), true
			}
			copy(data[at:], `\ufffd`)
		}
		at += max(width, 1)
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unitWidth = len(`\u0000`)

// escape reads the escape that s begins with. Its width is 0 if there is none.
func escape(s string) (r rune, width int) {
	if len(s) > 1 && shortEscapes[s[1]] != 0 {
		return rune(shortEscapes[s[1]]), 2
	}
	r, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(s[unitWidth:])
		r = utf16.DecodeRune(r, low)
		if r != utf8.RuneError {
			return r, 2 * unitWidth
		}
	}
	return r, unitWidth
}

func codeUnit(s string) (rune, bool) {
	if len(s) < unitWidth || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	var unit [2]byte
	_, err := hex.Decode(unit[:], []byte(s[2:unitWidth]))
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}
