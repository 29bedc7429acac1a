package transport

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"sync"
)

const (
	idleBuffer  = 2 << 10 // all that a quiet stream holds
	blockSize   = 128 << 10
	keptBlocks  = 128 // of one line, for reuse
	excerptSize = 256
)

type block = [blockSize]byte

var blockPool = sync.Pool{New: func() any { return new(block) }}

// A lineReader reads lines of any length up to a limit. It gathers a long one
// in blocks and copies it once, into a slice of the right size.
type lineReader struct {
	source io.Reader
	limit  int
	whole  bool // the source is one "line", whatever it contains

	idle     [idleBuffer]byte
	unread   []byte   // read but not yet returned; its spare capacity takes the next read
	blocks   []*block // in use; unread lies in the last
	skipping []byte   // the start of a line over the limit, while its rest is to come
	err      error
}

// next returns a line without its newline, in memory that is the caller's.
//
// A line over the limit gives errTooLarge twice: at once with its first bytes,
// and when it has ended with its first and last bytes, which is where a
// message's id is. Reading can go on after that.
func (r *lineReader) next() ([]byte, error) {
	if r.skipping != nil {
		return r.skipRest()
	}
	r.fill()
	if len(r.unread) == 0 && r.err != nil {
		r.release()
		return nil, r.err
	}
	var parts [][]byte
	size := 0
	for {
		part, ended := r.take()
		if last := len(parts) - 1; last >= 0 && cap(parts[last]) > len(parts[last]) {
			parts[last] = parts[last][:len(parts[last])+len(part)] // it continues in the same buffer
		} else {
			parts = append(parts, part)
		}
		size += len(part)
		switch {
		case size > r.limit:
			return r.refuse(parts, ended), errTooLarge
		case ended:
			return r.join(parts), nil
		}
	}
}

// take returns the next piece of the current line, and whether it is the last.
func (r *lineReader) take() (part []byte, ended bool) {
	r.fill()
	part = r.unread
	if !r.whole {
		if end := bytes.IndexByte(part, '\n'); end >= 0 {
			r.unread = part[end+1:]
			return part[:end], true
		}
	}
	r.unread = part[len(part):]
	return part, r.err != nil
}

// fill reads if nothing is left unread.
func (r *lineReader) fill() {
	if len(r.unread) > 0 || r.err != nil {
		return
	}
	if r.unread == nil {
		r.unread = r.idle[:0]
	} else if cap(r.unread) == 0 {
		r.blocks = append(r.blocks, blockPool.Get().(*block))
		r.unread = r.blocks[len(r.blocks)-1][:0]
	}
	n, err := r.source.Read(r.unread[:cap(r.unread)])
	r.unread, r.err = r.unread[:n], err
}

func (r *lineReader) join(parts [][]byte) []byte {
	if len(r.blocks) > keptBlocks/2 {
		runtime.GC() // so that the last long line's memory serves this one
	}
	line := bytes.Join(parts, nil)
	huge := len(r.blocks) > 2*keptBlocks
	r.release()
	if huge {
		// Left to itself, the collector would count the blocks as live and let
		// the heap grow to four times the line before it ran again.
		clear(parts)
		runtime.GC()
	}
	return line
}

// release gives back the blocks that hold nothing unread.
func (r *lineReader) release() {
	spent := len(r.blocks)
	if len(r.unread) == 0 {
		r.unread = nil
	} else if spent > 0 {
		spent--
	}
	for _, b := range r.blocks[:min(spent, keptBlocks)] {
		blockPool.Put(b)
	}
	r.blocks = slices.Delete(r.blocks, 0, spent)
}

func (r *lineReader) refuse(parts [][]byte, ended bool) []byte {
	head := bytes.Join(parts[:min(len(parts), 2)], nil)
	tail := bytes.Join(parts[max(len(parts)-2, 0):], nil)
	head = head[:min(len(head), excerptSize)]
	excerpt := slices.Concat(head, lastBytes(tail))
	r.release()
	if ended {
		return excerpt
	}
	r.skipping = excerpt
	return head
}

func (r *lineReader) skipRest() ([]byte, error) {
	head := r.skipping[:min(len(r.skipping), excerptSize)]
	tail := r.skipping[len(head):]
	r.skipping = nil
	for ended := false; !ended; {
		var part []byte
		part, ended = r.take()
		tail = lastBytes(slices.Concat(tail, lastBytes(part)))
		if cap(r.unread) == 0 {
			r.release()
		}
	}
	r.release()
	return slices.Concat(head, tail), errTooLarge
}

func lastBytes(data []byte) []byte { return data[max(len(data)-excerptSize, 0):] }
