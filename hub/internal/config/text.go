package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 5 << 20
	maxNesting   = 256
)

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MB", maxFileBytes>>20)

// Problem is a fault of a file. Line and Column count from 1; 0 means unknown.
type Problem struct {
	Path         string
	Line, Column int
	Message      string
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.Message
	}
	return fmt.Sprintf("line %d, column %d: %s", p.Line, p.Column, p.Message)
}

func problemAt(text []byte, offset int, message string) *Problem {
	before := text[:min(offset, len(text))]
	return &Problem{
		Line:    1 + bytes.Count(before, []byte("\n")),
		Column:  1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
		Message: message,
	}
}

// readBytes leaves the path out of its errors, since every caller names it.
func readBytes(path string) (raw []byte, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
	}()
	// A repository can point a link at a device or a pipe, which would never end.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if raw, err = io.ReadAll(io.LimitReader(file, maxFileBytes+1)); len(raw) > maxFileBytes {
		return nil, errTooLarge
	}
	return raw, err
}

func decode(raw []byte) ([]byte, *Problem) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, &Problem{Message: err.Error()}
	}
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, problemAt(text, offset, "the text is not UTF-8, or UTF-16 with a byte order mark: save it as UTF-8")
		}
		offset += size
	}
	return text, nil
}

// encodeLike gives text the encoding and byte order mark of original.
func encodeLike(original, text []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(original, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	case bytes.HasPrefix(original, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	case bytes.HasPrefix(original, []byte("\ufeff")):
		return unicode.UTF8BOM.NewEncoder().Bytes(text)
	}
	return text, nil
}

// parseTree reads JSON with comments. The tree ends in one line feed more than
// text does, which closes a comment on the last line. Its Value is nil if text
// holds nothing but comments and space.
func parseTree(text []byte) (hujson.Value, *Problem) {
	if problem := checkNesting(text); problem != nil {
		return hujson.Value{}, problem
	}
	padded := slices.Concat(text, []byte("\n"))
	root, err := hujson.Parse(padded)
	if err == nil || root.StartOffset == len(padded) {
		return root, nil
	}
	// hujson gives the place only in words, and counts columns in bytes.
	line, column, offset := 1, 1, 0
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	for range line - 1 {
		offset += bytes.IndexByte(padded[offset:], '\n') + 1
	}
	return hujson.Value{}, problemAt(text, offset+column-1, "invalid JSON: "+explainSyntax(errors.Unwrap(err)))
}

// explainSyntax never quotes a value, which may be a key.
func explainSyntax(err error) string {
	message := err.Error()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "it ends too early; a closing brace, bracket, quote or */ is missing"
	case strings.HasPrefix(message, `invalid literal: "`):
		return `this string lacks its closing quote, or has a single backslash; in a path, write \\ or /`
	case strings.HasPrefix(message, "invalid literal"):
		return "names and text need double quotes; only numbers, true, false and null go without"
	case strings.Contains(message, "'`'"):
		return message + "; if the text came from Markdown, remove the ``` lines"
	case strings.ContainsAny(message, "“”‘’") || strings.Contains(message, `'\''`):
		return message + `; use straight double quotes (")`
	}
	return message
}

func checkNesting(text []byte) *Problem {
	if offset := tooDeepAt(text); offset >= 0 {
		return problemAt(text, offset, fmt.Sprintf("it is nested deeper than the limit of %d levels", maxNesting))
	}
	return nil
}

// tooDeepAt guards the parser, which recurses without a limit.
func tooDeepAt(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return i
			}
		case c == '}' || c == ']':
			depth--
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '/' && i+1 < len(text) && (text[i+1] == '/' || text[i+1] == '*'):
			end := "\n"
			if text[i+1] == '*' {
				end = "*/"
			}
			length := bytes.Index(text[i+2:], []byte(end))
			if length < 0 {
				return -1
			}
			i += 1 + length + len(end)
		}
	}
	return -1
}

// ReadText reads any file as leniently as [Load] reads ours, and under its limits.
func ReadText(path string) ([]byte, error) {
	raw, err := readBytes(path)
	if err != nil {
		return nil, err
	}
	text, problem := decode(raw)
	if problem == nil {
		problem = checkNesting(text)
	}
	if problem != nil {
		return nil, problem
	}
	return text, nil
}

// ParseTree reads JSON with comments.
func ParseTree(text []byte) (hujson.Value, error) {
	root, problem := parseTree(text)
	if problem != nil {
		return root, problem
	}
	return root, nil
}
