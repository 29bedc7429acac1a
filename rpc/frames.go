package rpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"

	"roo-mcp-sidecar/rpc/internal/guard"
)

const bufferBytes = 64 << 10

var lengthHeader = []byte("content-length:")

// After these errors the input has been skipped, and the next frame can be read.
var (
	errNoHeader = errors.New(`a message must follow a "Content-Length: N" header and an empty line, as in LSP`)
	errTooLarge = errors.New("the message is over the limit of 128 MiB")
)

// A frameReader splits a stream into the bodies of Content-Length frames.
type frameReader struct {
	in   *bufio.Reader
	skip int64 // the body of a refused frame, dropped once the refusal is out
}

func newFrameReader(in io.Reader) *frameReader {
	return &frameReader{in: bufio.NewReaderSize(in, bufferBytes)}
}

// next returns a body, errNoHeader, errTooLarge, or the error that ended the stream.
func (r *frameReader) next() ([]byte, error) {
	if r.skip > 0 {
		if _, err := io.CopyN(io.Discard, r.in, r.skip); err != nil {
			return nil, err
		}
		r.skip = 0
	}
	length, err := r.header()
	if err != nil {
		return nil, err
	}
	if length > guard.MaxMessageBytes {
		r.skip = length
		return nil, errTooLarge
	}
	body := make([]byte, length)
	_, err = io.ReadFull(r.in, body)
	return body, err
}

func (r *frameReader) header() (length int64, err error) {
	length, lines := -1, 0
	for {
		line, err := r.in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
		line = bytes.ToLower(bytes.TrimSpace(line))
		// After a bad header, its body runs into the next frame's first line.
		switch at := bytes.LastIndex(line, lengthHeader); {
		case at >= 0:
			length, err = strconv.ParseInt(string(bytes.TrimSpace(line[at+len(lengthHeader):])), 10, 64)
			if err != nil {
				length = -1
			}
		case len(line) == 0 && length >= 0:
			return length, nil
		case len(line) == 0 && lines == 0:
			continue
		case len(line) == 0 || line[0] == '{' && length < 0:
			return 0, errNoHeader
		}
		lines++
	}
}
