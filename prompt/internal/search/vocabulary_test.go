package search

import (
	"slices"
	"strings"
	"testing"
)

// An item that words would cut differently could never match.
func TestEveryVocabularyItemCanBeMatched(t *testing.T) {
	for line := range strings.Lines(vocabularyText) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			continue
		}
		for item := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(",=>", r) }) {
			parts, cut := strings.Fields(item), words(item)
			if len(parts) == 0 || len(parts) > 2 ||
				slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(cut, part) }) {
				t.Errorf("%q in %q is cut into %q", item, line, cut)
			}
		}
	}
}
