package search

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed vocabulary.txt
var vocabularyText string

// thesaurus is the vocabulary in terms of stems.
type thesaurus struct {
	// related gives, for a term of a request, the terms that may stand for it in a tool.
	related map[string]readings
	phrases map[[2]string]string
}

var vocabulary = sync.OnceValue(readVocabulary)

func readVocabulary() thesaurus {
	t := thesaurus{related: map[string]readings{}, phrases: map[[2]string]string{}}
	for line := range strings.Lines(vocabularyText) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		weight := synonymWeight
		if strings.Contains(line, "=") {
			weight, line = aliasWeight, strings.ReplaceAll(line, "=", ",")
		}
		from, to, oneWay := strings.Cut(line, ">")
		if !oneWay {
			to = from
		}
		targets := t.terms(to)
		for _, term := range t.terms(from) {
			if t.related[term] == nil {
				t.related[term] = readings{}
			}
			for _, target := range targets {
				t.related[term].add(target, weight)
			}
		}
	}
	return t
}

// terms reads a list of words and two-word phrases.
func (t thesaurus) terms(list string) []string {
	var terms []string
	stems := stemmer{}
	for item := range strings.SplitSeq(list, ",") {
		first, second, isPhrase := strings.Cut(strings.TrimSpace(item), " ")
		term := stems.stem(first)
		if isPhrase {
			pair := [2]string{term, stems.stem(second)}
			term = pair[0] + " " + pair[1]
			t.phrases[pair] = term
		}
		terms = append(terms, term)
	}
	return terms
}
