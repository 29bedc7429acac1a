package search

import (
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

// maxWordBytes is the length beyond which a run of letters is data, not a word.
const maxWordBytes = 40

// words cuts text into lower-case words. It splits identifiers at underscores,
// hyphens and changes of case, and keeps "GitHub" whole as well as in parts.
func words(text string) []string {
	var found []string
	for run := range strings.FieldsFuncSeq(norm.NFKC.String(text), isSeparator) {
		for rest := []rune(run); len(rest) > 0; {
			n := 1
			for n < len(rest) && isUnspaced(rest[n]) == isUnspaced(rest[0]) {
				n++
			}
			if isUnspaced(rest[0]) {
				found = appendGrams(found, rest[:n])
			} else {
				found = appendParts(found, rest[:n])
			}
			rest = rest[n:]
		}
	}
	return found
}

func isSeparator(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
}

// isUnspaced reports whether r belongs to a script in which spaces do not mark off words.
func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 &&
		(r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

// appendGrams adds each pair of neighbouring characters, which finds words
// without a dictionary, and each Han character, which can be a word alone.
func appendGrams(found []string, run []rune) []string {
	for i, r := range run {
		if len(run) == 1 || unicode.Is(unicode.Han, r) {
			found = append(found, string(r))
		}
		if i > 0 {
			found = append(found, string(run[i-1:i+1]))
		}
	}
	return found
}

func appendParts(found []string, run []rune) []string {
	add := func(word []rune) {
		if text := strings.ToLower(string(word)); len(text) <= maxWordBytes {
			found = append(found, text)
		}
	}
	start := 0
	for i := 1; i < len(run); i++ {
		if startsPart(run, i) {
			add(run[start:i])
			start = i
		}
	}
	if start > 0 {
		add(run[start:])
	}
	add(run)
	return found
}

// startsPart finds the U of "getUser" and the S of "HTTPServer", but nothing in "URLs".
func startsPart(run []rune, i int) bool {
	if !unicode.IsUpper(run[i]) {
		return false
	}
	return unicode.IsLower(run[i-1]) || i+2 < len(run) && unicode.IsLower(run[i+1]) && unicode.IsLower(run[i+2])
}

// stemmer remembers stems, since a server's tools repeat their words.
type stemmer map[string]string

func (s stemmer) stem(word string) string {
	stem, ok := s[word]
	if !ok {
		stem = word
		if len(word) > 2 && !strings.ContainsAny(word, "aeiouy") {
			stem = strings.TrimSuffix(word, "s") // the stemmer sees no plural in "PRs" or "PDFs"
		}
		stem = english.Stem(stem, true)
		if strings.HasPrefix(word, "setting") {
			stem = "setting" // a thing, which the stemmer takes for the verb
		}
		s[word] = stem
	}
	return stem
}

// phrase returns the term for two stems that the vocabulary lists together, or "".
func phrase(first, second string) string {
	return vocabulary().phrases[[2]string{first, second}]
}

// isFiller reports whether a word says nothing about which tool is meant.
func isFiller(word string) bool {
	switch word {
	case "up", "down", "off", "out":
		return false
	case "please", "want", "need", "would", "could", "m", "d", "ll", "ve", "re":
		return true
	}
	return english.IsStopWord(word)
}

// squash keeps only the letters and digits of a name, in lower case.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if isSeparator(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
