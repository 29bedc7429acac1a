package prompt

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

const (
	paragraphBreak = "\n\n"
	cutNoticeStart = "This result has "
	// noticeRoom is kept out of the limit for the notice and the mark of the gap.
	noticeRoom = 500
)

// exceeds reports whether the paragraphs, once joined, have more than limit characters.
func exceeds(paragraphs []string, limit int) bool {
	breaks := len(paragraphBreak) * (len(paragraphs) - 1)
	size := breaks
	for _, p := range paragraphs {
		size += len(p)
	}
	if size <= limit || size/utf8.UTFMax > limit {
		return size > limit
	}
	size = breaks
	for _, p := range paragraphs {
		size += utf8.RuneCountInString(p)
	}
	return size > limit
}

// cutAndSave saves the paragraphs without joining them, and returns their head
// and tail. The notice of how to read the rest comes last, since some clients
// cut the result again and keep only its ends.
func cutAndSave(paragraphs []string, limit int, saver Saver) (text, path string) {
	parts := make([][]byte, 0, 2*len(paragraphs))
	size := -len(paragraphBreak)
	for _, p := range paragraphs {
		parts = append(parts, readOnlyBytes(paragraphBreak), readOnlyBytes(p))
		size += len(paragraphBreak) + len(p)
	}
	parts = parts[1:]

	kept := max(limit-noticeRoom, limit/2)
	head, tail := headOf(parts, kept-kept/4), tailOf(parts, kept/4)
	notice := fmt.Sprintf(
		cutNoticeStart+"%d bytes. Bytes %d to %d are left out above",
		size,
		len(head),
		size-len(tail),
	)
	path, err := saver.Save("txt", parts...)
	if err != nil {
		notice += fmt.Sprintf(", and saving them failed: %v", err)
	} else {
		notice += fmt.Sprintf(
			". To search it or read on, call %s with offset %d and file %s",
			ReadOutput,
			len(head),
			path,
		)
	}
	return head + "\n\n[…]\n\n" + tail + "\n\n[" + notice + "]", path
}

func headOf(parts [][]byte, characters int) string {
	var head strings.Builder
	for _, part := range parts {
		end := 0
		for ; end < len(part) && characters > 0; characters-- {
			_, width := utf8.DecodeRune(part[end:])
			end += width
		}
		head.Write(part[:end])
	}
	return head.String()
}

func tailOf(parts [][]byte, characters int) string {
	var tail []string
	for i := len(parts) - 1; i >= 0 && characters > 0; i-- {
		start := len(parts[i])
		for ; start > 0 && characters > 0; characters-- {
			_, width := utf8.DecodeLastRune(parts[i][:start])
			start -= width
		}
		tail = append(tail, string(parts[i][start:]))
	}
	slices.Reverse(tail)
	return strings.Join(tail, "")
}

// readOnlyBytes spares a copy of a text that may take 100 MB.
func readOnlyBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// shorten cuts text to a number of characters, and marks the cut.
func shorten(text string, characters int) string {
	for i := range text {
		characters--
		if characters < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// oneLine shortens text and keeps it from starting a line of its own.
func oneLine(text string, characters int) string {
	text = strings.ToValidUTF8(shorten(text, characters), "\uFFFD")
	return strings.Join(
		strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }),
		" ",
	)
}

func inBrackets(label string) string {
	if label == "" {
		return ""
	}
	return " (" + oneLine(label, maxLabel) + ")"
}
