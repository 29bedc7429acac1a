package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// saturation is BM25's k1: how soon repeating a term stops adding to a score.
	saturation = 1.2
	// lengthPenalty is BM25's b: how much less a term counts in a long field.
	lengthPenalty = 0.6
	// nameBonus is added to a tool whose whole name the request accounts for.
	nameBonus = 1.0
	// breadth is the power of the number of words matched by which a score grows.
	breadth = 0.2
)

var fieldWeights = [fields]float64{
	nameField: 3, serverField: 3, summaryField: 1.2, detailField: 1, parameterField: 0.4, helpField: 0.25,
}

// collection is several indexes seen as one, so that their scores can be compared.
type collection struct {
	indexes []*Index
	// starts holds the number, within the collection, of each index's first tool.
	starts  []int
	tools   int
	lengths [fields]int
}

func collect(indexes []*Index) collection {
	c := collection{indexes: indexes}
	for _, x := range indexes {
		c.starts = append(c.starts, c.tools)
		c.tools += len(x.tools)
		for field, length := range x.lengths {
			c.lengths[field] += length
		}
	}
	return c
}

// having returns the number of tools that have a term.
func (c collection) having(term string) int {
	n := 0
	for _, x := range c.indexes {
		n += len(x.postings[term])
	}
	return n
}

func (c collection) rarity(having int) float64 {
	return math.Log(1 + (float64(c.tools-having)+0.5)/(float64(having)+0.5))
}

// strength says, from 0 to 1, how much a tool is about a term.
func (c collection) strength(tool *entry, p posting) float64 {
	var frequency float64
	for field, count := range p.counts {
		if count > 0 {
			relativeLength := float64(tool.lengths[field]*c.tools) / float64(max(c.lengths[field], 1))
			frequency += fieldWeights[field] * float64(count) / (1 - lengthPenalty + lengthPenalty*relativeLength)
		}
	}
	return frequency / (saturation + frequency)
}

// fit is how well a tool answers a request, or one concept of it.
type fit struct {
	score float64
	// inName is how many words of the tool's name are accounted for.
	inName float64
	// matched is how many words of the request are.
	matched float64
}

// match sets each tool's fit to that of its best reading of a concept.
func (c collection) match(concept readings, fits []fit) {
	clear(fits)
	// A rare synonym of a common word says no more than that word does.
	commonest := 0
	for term, weight := range concept {
		if weight >= aliasWeight && !strings.Contains(term, " ") {
			commonest = max(commonest, c.having(term))
		}
	}
	emphasis := concept.emphasis()
	for term, weight := range concept {
		worth := emphasis * weight * c.rarity(max(c.having(term), commonest))
		for i, x := range c.indexes {
			for _, p := range x.postings[term] {
				f := &fits[c.starts[i]+int(p.tool)]
				f.score = max(f.score, worth*c.strength(&x.tools[p.tool], p))
				if p.counts[nameField] > 0 {
					f.inName = max(f.inName, weight*float64(1+strings.Count(term, " ")))
				}
				f.matched = max(f.matched, weight)
			}
		}
	}
}

// How plainly a query names a tool.
const (
	unnamed = iota
	namedLoosely
	namedExactly
)

// naming also takes the name in another style of case, or after its server's.
func (e *entry) naming(query, bareQuery string) int {
	if query == e.id.Tool {
		return namedExactly
	}
	prefix, ok := strings.CutSuffix(bareQuery, e.bareName)
	if ok && e.bareName != "" && (prefix == "" || prefix == e.bareServer || prefix == "mcp"+e.bareServer) {
		return namedLoosely
	}
	return unnamed
}

// Rank returns at most limit tools that fit a query, best first.
func Rank(indexes []*Index, query string, limit int) []ToolID {
	query = strings.TrimSpace(query[:min(len(query), maxQueryBytes)])
	c := collect(indexes)
	totals, fits := make([]fit, c.tools), make([]fit, c.tools)
	asked := readings{}
	for _, concept := range c.concepts(query) {
		maps.Copy(asked, concept)
		c.match(concept, fits)
		for i, f := range fits {
			totals[i].score += f.score
			totals[i].inName += f.inName
			totals[i].matched += f.matched
		}
	}

	var found []candidate
	bareQuery := squash(query)
	for i, x := range indexes {
		for j := range x.tools {
			tool, total := &x.tools[j], totals[c.starts[i]+j]
			if named := tool.naming(query, bareQuery); named != unnamed || total.score > 0 {
				found = append(found, candidate{tool.id, named, tool.score(total, asked)})
			}
		}
	}
	slices.SortFunc(found, compareCandidates)
	var ids []ToolID
	for _, best := range found[:min(len(found), max(limit, 0))] {
		ids = append(ids, best.ToolID)
	}
	return ids
}

// score is the tool's final score, given its fit to the whole request and all the terms asked for.
func (e *entry) score(total fit, asked readings) float64 {
	if e.change != "" && asked[e.change] == 0 {
		total.score *= unrequestedWeight
	}
	covered := min(1, total.inName/float64(max(e.lengths[nameField], 1)))
	return (total.score + nameBonus*covered) * math.Pow(total.matched, breadth)
}

type candidate struct {
	ToolID
	named int
	score float64
}

func compareCandidates(a, b candidate) int {
	byName := cmp.Or(strings.Compare(a.Server, b.Server), strings.Compare(a.Tool, b.Tool))
	return cmp.Or(b.named-a.named, cmp.Compare(b.score, a.score), byName)
}
