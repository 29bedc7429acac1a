package search

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// What is read of a request. The limits keep a search linear in the number of tools.
const (
	maxQueryBytes = 2 << 10
	maxConcepts   = 64
)

// How much a term counts when it is not the very word that was asked for.
const (
	aliasWeight   = 0.95
	typoWeight    = 0.8
	synonymWeight = 0.5
	partWeight    = 0.4
)

const (
	// minPart is the length below which part of a word says too little.
	minPart = 4
	// minRoot is how many letters two words must begin with to count as related.
	minRoot = 6
	// A request of more than shortRequest words has enough of its own, so
	// guesses at synonyms and typos count less and less.
	shortRequest = 3
)

// readings holds the terms that may stand for one word of a request, each with its weight.
type readings map[string]float64

func (r readings) add(term string, weight float64) { r[term] = max(r[term], weight) }

func (r readings) addWithRelated(term string, weight, guesses float64) {
	r.add(term, weight)
	r.addRelated(term, weight, guesses)
}

// addRelated adds what the vocabulary relates to the term.
func (r readings) addRelated(term string, weight, guesses float64) {
	for other, closeness := range vocabulary().related[term] {
		if closeness < aliasWeight {
			closeness *= guesses
		}
		r.add(other, weight*closeness)
	}
}

// concepts returns the readings of each word of a query that carries meaning.
func (c collection) concepts(query string) []readings {
	stems := stemmer{}
	list := c.splitCompounds(words(query), stems)
	guesses := shortRequest / float64(max(shortRequest, len(slices.DeleteFunc(slices.Clone(list), isFiller))))
	var concepts []readings
	seen := map[string]bool{}
	for i, word := range list {
		r := readings{}
		term := stems.stem(word)
		if !isFiller(word) && !seen[term] {
			seen[term] = true
			r.addWithRelated(term, 1, guesses)
			c.addNearSpellings(r, word, c.knows(term), guesses)
		}
		if i == 0 && isFiller(word) {
			// A question's first word says what kind of answer it wants.
			r.addRelated(term, 1, guesses)
		}
		// Two words may be one to a tool: "check out", "pull request".
		for j := max(i, 1); j <= i+1 && j < len(list); j++ {
			if pair := phrase(stems.stem(list[j-1]), stems.stem(list[j])); pair != "" {
				r.addWithRelated(pair, 1, guesses)
			}
			if !isFiller(word) && !isFiller(list[j-1]) {
				if joined := stems.stem(list[j-1] + list[j]); c.having(joined) > 0 {
					r.add(joined, aliasWeight)
				}
			}
		}
		if len(r) > 0 {
			concepts = append(concepts, r)
			if len(concepts) == maxConcepts {
				break
			}
		}
	}
	return concepts
}

func (c collection) knows(term string) bool {
	return vocabulary().related[term] != nil || c.having(term) > 0
}

// splitCompounds adds the halves of each unknown word, such as "wordcloud", that is two known ones.
func (c collection) splitCompounds(list []string, stems stemmer) []string {
	var split []string
	for _, word := range list {
		split = append(split, word)
		if isFiller(word) || c.knows(stems.stem(word)) {
			continue
		}
		for cut := len(word) - 3; cut >= 3; cut-- {
			if c.having(stems.stem(word[:cut])) > 0 && c.having(stems.stem(word[cut:])) > 0 {
				split = append(split, word[:cut], word[cut:])
				break
			}
		}
	}
	return split
}

// addNearSpellings adds the words that overlap word and, unless it is
// known, those of which it may be a misspelling.
func (c collection) addNearSpellings(r readings, word string, known bool, guesses float64) {
	if len(word) < minPart || isUnspaced([]rune(word)[0]) {
		return
	}
	for _, x := range c.indexes {
		for _, s := range x.spellings {
			switch {
			case strings.HasPrefix(s.word, word) && x.namesServer(s.term):
				// People shorten the names of products: "mongo", "elastic".
				r.add(s.term, aliasWeight)
			case !known && isTypo(word, s.word):
				r.addWithRelated(s.term, typoWeight*guesses, guesses)
			case overlaps(word, s.word):
				r.add(s.term, partWeight)
			}
		}
	}
}

// overlaps reports whether a word was cut short, stands inside a compound, or
// has a root that the stemmer misses, as "analysis" and "analyst" do.
func overlaps(typed, written string) bool {
	shared := 0
	for shared < min(len(typed), len(written)) && typed[shared] == written[shared] {
		shared++
	}
	return shared == len(typed) || shared >= minRoot ||
		len(written) >= len(typed)+minPart && strings.Contains(written[minPart-1:], typed)
}

// isTypo allows one mistake, two in a long word, and none in the first letter.
func isTypo(typed, meant string) bool {
	if typed[0] != meant[0] || len(meant) < minPart || len(typed) > len(meant)+2 || len(meant) > len(typed)+2 {
		return false
	}
	switch levenshtein.ComputeDistance(typed, meant) {
	case 1:
		return true
	case 2:
		// Two swapped letters are one mistake.
		letters := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
		return len(typed) >= 9 || slices.Equal(letters(typed), letters(meant))
	}
	return false
}
