package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// saturation is BM25's k1: how soon repeating a term stops adding to a score.
const saturation = 1.2

var weights = [fields]float64{nameField: 3, serverField: 1, descriptionField: 1, parameterField: 0.3}

// Hit is a tool's place: in which index, and where among its tools.
type Hit struct{ Index, Tool int }

// Rank returns at most limit tools that fit a query, best first.
func Rank(indexes []*Index, query string, limit int) []Hit {
	var tools float64
	var lengths [fields]float64
	for _, x := range indexes {
		for _, e := range x.tools {
			tools++
			for f, n := range e.lengths {
				lengths[f] += float64(n)
			}
		}
	}
	scores := map[Hit]float64{}
	terms := stemmer{}.terms(query)
	slices.Sort(terms)
	for _, term := range slices.Compact(terms) {
		var having float64
		for _, x := range indexes {
			having += float64(len(x.postings[term]))
		}
		rarity := math.Log(1 + (tools-having+0.5)/(having+0.5))
		for i, x := range indexes {
			for _, p := range x.postings[term] {
				var frequency float64
				for f, count := range p.counts {
					if count > 0 {
						frequency += weights[f] * float64(count) / (0.25 + 0.75*float64(x.tools[p.tool].lengths[f])*tools/lengths[f])
					}
				}
				scores[Hit{i, int(p.tool)}] += rarity * frequency / (saturation + frequency)
			}
		}
	}
	name := squash(query)
	var hits []Hit
	for i, x := range indexes {
		for j, e := range x.tools {
			hit := Hit{i, j}
			if name != "" && squash(e.name) == name {
				scores[hit] += 1e6
			}
			if scores[hit] > 0 {
				hits = append(hits, hit)
			}
		}
	}
	slices.SortFunc(hits, func(a, b Hit) int {
		x, y := &indexes[a.Index].tools[a.Tool], &indexes[b.Index].tools[b.Tool]
		return cmp.Or(cmp.Compare(scores[b], scores[a]), strings.Compare(x.server, y.server), strings.Compare(x.name, y.name))
	})
	return hits[:min(len(hits), max(limit, 0))]
}
