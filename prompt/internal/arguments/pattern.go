package arguments

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxPatternSize bounds the instructions of a schema's patterns: x{1000} takes a thousand.
const maxPatternSize = 100_000

// shorthand finds the classes that hold only ASCII in Go, but more in JavaScript or Python.
var shorthand = regexp.MustCompile(`\\[sSwWdDbB]`)

// pattern gives the benefit of the doubt to text that would take too long to
// match and, if it has a shorthand, to text beyond ASCII.
type pattern struct {
	*regexp.Regexp
	size         int
	hasShorthand bool
	checker      *Checker
}

// patternEngine compiles the patterns of one schema, each only once.
func (c *Checker) patternEngine() jsonschema.RegexpEngine {
	known := map[string]jsonschema.Regexp{}
	total := 0
	return func(source string) (jsonschema.Regexp, error) {
		if known[source] != nil {
			return known[source], nil
		}
		parsed, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			return nil, err
		}
		size := expandedSize(parsed)
		total += size
		if total > maxPatternSize {
			return nil, errors.New("the patterns are too large")
		}
		compiled, err := regexp.Compile(source)
		if err != nil {
			return nil, err
		}
		known[source] = pattern{compiled, size, shorthand.MatchString(source), c}
		return known[source], nil
	}
}

// expandedSize returns about how many instructions a pattern compiles to.
func expandedSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	return size * max(1, re.Min, re.Max)
}

func (p pattern) MatchString(s string) bool {
	c := p.checker
	c.spend(1)
	work := p.size * len(s)
	doubtful := work > c.matching
	if !doubtful {
		c.matching -= work
		if p.Regexp.MatchString(s) {
			return true
		}
		doubtful = p.hasShorthand && strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
	}
	c.unsure = c.unsure || doubtful
	return doubtful
}
