package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/textfile"
)

const maxNesting = 256

// Parse reads JSON with comments. The tree ends in one line feed more than
// text does, which closes a comment on the last line. Its Value is nil if text
// holds nothing but comments and space.
func Parse(text []byte) (hujson.Value, *textfile.Problem) {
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
	return hujson.Value{}, textfile.ProblemAt(text, offset+column-1, "invalid JSON: "+explainSyntax(errors.Unwrap(err)))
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

// checkNesting guards the parser, which recurses without a limit.
func checkNesting(text []byte) *textfile.Problem {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '{' || c == '[':
			depth++
			if depth > maxNesting {
				message := fmt.Sprintf("it is nested deeper than the limit of %d levels", maxNesting)
				return textfile.ProblemAt(text, i, message)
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
				return nil
			}
			i += 1 + length + len(end)
		}
	}
	return nil
}

// ParseTree is [Parse] for a caller that needs only an error.
func ParseTree(text []byte) (hujson.Value, error) {
	root, problem := Parse(text)
	if problem != nil {
		return root, problem
	}
	return root, nil
}

// ReadText reads another program's text file, if it is safe to hand to a recursive parser.
func ReadText(path string) ([]byte, error) {
	_, text, err := textfile.ReadForeign(path)
	if problem := checkNesting(text); problem != nil {
		return nil, problem
	}
	return text, err
}

// Marshal leaves <, > and & as they are, since people read the result. Stored
// digests depend on its exact bytes.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// Compact is for types that always encode.
func Compact(value any) []byte {
	text, _ := Marshal(value)
	return text
}
