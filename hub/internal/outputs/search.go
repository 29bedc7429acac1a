package outputs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxSought = 1000
	// around is how many bytes of its line are shown on each side of a match.
	around = 200
	// chunk is how much of a file is in memory at once.
	chunk = 1 << 20
)

// Search returns the places from offset on that hold a text in any letter case,
// each with the offset to read it from, in about limit bytes.
func (f *Folder) Search(name, text string, offset int64, limit int) (string, error) {
	if len(text) > maxSought {
		return "", fmt.Errorf("the text to search for may have at most %d bytes", maxSought)
	}
	file, size, err := f.open(name, offset)
	if err != nil {
		return "", err
	}
	defer file.Close()

	var found strings.Builder
	sought, places := lowered([]byte(text)), 0
	buffer := make([]byte, around+chunk+maxSought+around+utf8.UTFMax)
	for next := offset; next < size; {
		base := max(0, next-around)
		n, err := file.ReadAt(buffer, base)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		window, lower := buffer[:n], lowered(buffer[:n])
		// A match that starts within the chunk has all its surroundings in the window.
		at, end := min(int(next-base), n), int(next-base)+chunk
		for {
			i := bytes.Index(lower[at:], sought)
			if i < 0 || at+i >= end {
				break
			}
			if found.Len() >= pageSize(limit) {
				const more = "%s\n[%d place(s) in %d bytes so far. For more, use offset %d.]"
				return fmt.Sprintf(more, &found, places, size, base+int64(at+i)), nil
			}
			from, to := surroundings(window, at+i, at+i+len(sought))
			if err := checkText(name, window[from:to]); err != nil {
				return "", err
			}
			fmt.Fprintf(&found, "%d: %s\n", base+int64(from), window[from:to])
			// A match that the excerpt cuts short gets one of its own.
			places, at = places+1, max(at+i+1, to-len(sought)+1)
		}
		next = base + int64(max(at, end))
	}
	if places == 0 {
		const none = "[Bytes %d to %d do not hold that text. It is matched as written, not as a pattern.]"
		return fmt.Sprintf(none, offset, size), nil
	}
	const all = "%s\n[%d place(s) in %d bytes, each after its offset. There are no more.]"
	return fmt.Sprintf(all, &found, places, size), nil
}

// surroundings widens a match to its line, or to as much of it as is shown.
func surroundings(text []byte, start, end int) (from, to int) {
	from = min(start, nextCharacter(text, max(0, start-around)))
	from += bytes.LastIndexByte(text[from:start], '\n') + 1
	to = nextCharacter(text, min(len(text), end+around))
	if i := bytes.IndexAny(text[end:to], "\r\n"); i >= 0 {
		to = end + i
	}
	return from, to
}

// lowered keeps every offset, so it leaves the few letters whose lower case has another length.
func lowered(text []byte) []byte {
	lower := bytes.Clone(text)
	for i := 0; i < len(text); {
		r, width := utf8.DecodeRune(text[i:])
		if small := unicode.ToLower(r); small != r && utf8.RuneLen(small) == width {
			utf8.EncodeRune(lower[i:], small)
		}
		i += width
	}
	return lower
}
