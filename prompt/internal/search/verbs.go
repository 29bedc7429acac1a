package search

import (
	"strings"
	"sync"
)

const (
	// lightWeight is how much a verb counts that could open any request.
	lightWeight = 0.5
	// unrequestedWeight lowers a tool that changes something in a way that the request
	// does not mention, so that "upcoming events" lists them rather than deletes one.
	unrequestedWeight = 0.85
)

var (
	lightVerbs = stemSet("show view see display find check look fetch retrieve get list search " +
		"give take make tell pull read open new")
	changingVerbs = stemSet("create add insert update edit modify set delete remove drop cancel stop kill " +
		"start run send upload write move publish restart")
)

// stemSet stems the words on first use, not at start-up.
func stemSet(list string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set, stems := map[string]bool{}, stemmer{}
		for word := range strings.FieldsSeq(list) {
			set[stems.stem(word)] = true
		}
		return set
	})
}

// changeIn returns the verb by which a tool's name says that it changes
// something, or "". In "get_job_run", the run is a thing.
func changeIn(name string, stems stemmer) string {
	for _, word := range words(name[:min(len(name), maxFieldBytes)]) {
		switch term := stems.stem(word); {
		case term == "get" || term == "list":
			return ""
		case changingVerbs()[term]:
			return term
		}
	}
	return ""
}

// emphasis is how much a word of a request counts, with all its readings.
func (r readings) emphasis() float64 {
	for term, weight := range r {
		if weight == 1 && lightVerbs()[term] {
			return lightWeight
		}
	}
	return 1
}
