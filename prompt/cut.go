package prompt

import (
	"fmt"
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

// exceeds reports whether text has more than limit characters. It counts only a text that may not.
func exceeds[Text ~string | ~[]byte](text Text, limit int) bool {
	return len(text) > limit && (len(text)/utf8.UTFMax > limit || utf8.RuneCountInString(string(text)) > limit)
}

// cutAndSave saves the text, and returns its head and tail. The notice of how to read
// the rest comes last, since some clients cut the result again and keep only its ends.
func cutAndSave(whole string, limit int, saver Saver) (text, path string) {
	kept := max(limit-noticeRoom, limit/2)
	head, tail := headOf(whole, kept-kept/4), tailOf(whole, kept/4)
	notice := cutNoticeStart +
		fmt.Sprintf("%d bytes. Bytes %d to %d are left out above", len(whole), len(head), len(whole)-len(tail))
	path, err := saver.Save("txt", readOnlyBytes(whole))
	if err != nil {
		notice += fmt.Sprintf(", and saving them failed: %v", err)
	} else {
		const readOn = ". To search it or read on, call %s with offset %d and file %s"
		notice += fmt.Sprintf(readOn, ReadOutput, len(head), path)
	}
	return head + "\n\n[…]\n\n" + tail + "\n\n[" + notice + "]", path
}

func headOf(text string, characters int) string {
	for i := range text {
		if characters == 0 {
			return text[:i]
		}
		characters--
	}
	return text
}

func tailOf(text string, characters int) string {
	start := len(text)
	for range characters {
		_, width := utf8.DecodeLastRuneInString(text[:start])
		start -= width
	}
	return text[start:]
}

// readOnlyBytes spares a copy of a text that may take 100 MB.
func readOnlyBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// shorten cuts text to a number of characters, and marks the cut.
func shorten(text string, characters int) string {
	if head := headOf(text, characters); len(head) < len(text) {
		return head + "…"
	}
	return text
}

// oneLine shortens text and keeps it from starting a line of its own.
func oneLine(text string, characters int) string {
	text = strings.ToValidUTF8(shorten(text, characters), "\uFFFD")
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(text, isBlank), " ")
}

func inBrackets(label string) string {
	if label == "" {
		return ""
	}
	return " (" + oneLine(label, maxLabel) + ")"
}
