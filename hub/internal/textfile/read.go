// Package textfile reads the text files that people edit, in the encodings that they
// save, and replaces them under a lock and after a backup.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 5 << 20

// ErrTooLarge is the error for a file of more than [MaxBytes].
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MB", MaxBytes>>20)

// Problem is an error in a file. Line and Column count from 1; 0 means unknown.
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

// ProblemAt places a message at a byte offset of text.
func ProblemAt(text []byte, offset int, message string) *Problem {
	before := text[:min(offset, len(text))]
	return &Problem{
		Line:    1 + bytes.Count(before, []byte("\n")),
		Column:  1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
		Message: message,
	}
}

// ReadBytes leaves the path out of its errors, since every caller names it.
func ReadBytes(path string) ([]byte, error) { return read(path, MaxBytes) }

// ReadForeign returns the bytes and the text of another program's file, which may hold its whole history.
func ReadForeign(path string) (raw, text []byte, err error) {
	const limit = 100 << 20
	raw, err = read(path, limit)
	if err != nil {
		return nil, nil, err
	}
	text, problem := Decode(raw)
	if problem != nil {
		return raw, nil, problem
	}
	return raw, append([]byte{}, text...), nil
}

func read(path string, limit int64) (raw []byte, err error) {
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
	raw, err = io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MB", limit>>20)
	}
	return raw, err
}

// Decode returns the UTF-8 text of a file, without its byte order mark.
func Decode(raw []byte) ([]byte, *Problem) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, &Problem{Message: err.Error()}
	}
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			const message = "the text is not UTF-8, or UTF-16 with a byte order mark: save it as UTF-8"
			return nil, ProblemAt(text, offset, message)
		}
		offset += size
	}
	return text, nil
}

// EncodeLike gives text the encoding and byte order mark of original.
func EncodeLike(original, text []byte) ([]byte, error) {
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
