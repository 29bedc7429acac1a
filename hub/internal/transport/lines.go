package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
)

const (
	blockSize   = 32 << 10
	largeLine   = 8 << 20
	hugeLine    = 32 << 20
	excerptSize = 256
)

// A block holds one part of a long line. Blocks are reused, which saves a large
// result a tenth of its time and a third of its memory.
type block = [blockSize]byte

var blocks = sync.Pool{New: func() any { return new(block) }}

// A lineReader reads lines of any length up to a limit.
type lineReader struct {
	source   *bufio.Reader
	limit    int
	skipping []byte // the excerpt of a line over the limit, while its rest is to come
	err      error
}

func newLineReader(source io.Reader, limit int) *lineReader {
	size := min(limit/16, blockSize) // so a line over the limit has several parts
	return &lineReader{source: bufio.NewReaderSize(source, size), limit: limit}
}

// next returns a line without its newline, in memory that is the caller's.
//
// A line over the limit gives errTooLarge twice: at once with its first bytes,
// and when it has ended with its first and last bytes, which is where a
// message's id is. Reading can go on after that.
func (r *lineReader) next() ([]byte, error) {
	if r.skipping != nil {
		return r.skipRest(), errTooLarge
	}
	var parts [][]byte
	for size := 0; ; {
		part, ended := r.readPart()
		size += len(part)
		switch {
		case size > r.limit:
			return r.refuse(append(parts, part), ended), errTooLarge
		case size == 0 && r.err != nil:
			return nil, r.err
		case ended:
			return join(parts, part, size), nil
		}
		parts = append(parts, append(blocks.Get().(*block)[:0], part...))
	}
}

// readPart returns the next piece of the line, valid until the next read, and whether it is the last.
func (r *lineReader) readPart() (part []byte, ended bool) {
	if r.err != nil {
		return nil, true
	}
	part, err := r.source.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return part, false
	}
	r.err = err
	return bytes.TrimSuffix(part, []byte("\n")), true
}

// join returns a line of the given size, and gives up the blocks that hold its first parts.
func join(parts [][]byte, last []byte, size int) []byte {
	if size > largeLine {
		runtime.GC() // so that the previous large line's memory serves this one
	}
	parts = append(parts, last)
	line := bytes.Join(parts, nil)
	if size > hugeLine {
		// Left to itself, the collector would count the blocks as live and let
		// the heap grow to four times the line before it ran again.
		clear(parts)
		runtime.GC()
		return line
	}
	for _, part := range parts[:len(parts)-1] {
		blocks.Put((*block)(part[:blockSize]))
	}
	return line
}

func (r *lineReader) refuse(parts [][]byte, ended bool) []byte {
	excerpt := excerptOf(slices.Concat(parts[0], parts[len(parts)-2], parts[len(parts)-1]))
	if ended {
		return excerpt
	}
	r.skipping = excerpt
	return excerpt[:excerptSize]
}

func (r *lineReader) skipRest() []byte {
	excerpt := r.skipping
	r.skipping = nil
	for {
		part, ended := r.readPart()
		excerpt = excerptOf(append(excerpt, part...))
		if ended {
			return excerpt
		}
	}
}

// excerptOf returns the first and last bytes of a long text.
func excerptOf(text []byte) []byte {
	if len(text) <= 2*excerptSize {
		return text
	}
	return slices.Concat(text[:excerptSize], text[len(text)-excerptSize:])
}
