package arguments

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// maxPatternSize bounds the instructions of a schema's patterns: x{1000} takes a thousand.
const maxPatternSize = 100_000

// shorthands are the classes that hold only ASCII in Go, but more in JavaScript or Python.
var shorthands = []string{`\s`, `\S`, `\w`, `\W`, `\d`, `\D`, `\b`, `\B`}

type pattern struct {
	*regexp.Regexp
	size         int
	hasShorthand bool
}

// compilePatterns returns the patterns of a schema by their source, unless they are too large.
func compilePatterns(subschemas []*value) (patterns map[string]*pattern, ok bool) {
	patterns = map[string]*pattern{}
	for _, s := range subschemas {
		if s.Has("pattern") {
			patterns[s.Get("pattern").Text()] = nil
		}
		for source := range s.Get("patternProperties").Members() {
			patterns[source] = nil
		}
	}
	total := 0
	for source := range patterns {
		parsed, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			return nil, false
		}
		size := expandedSize(parsed)
		total += size
		if total > maxPatternSize {
			return nil, false
		}
		hasShorthand := slices.ContainsFunc(shorthands, func(s string) bool { return strings.Contains(source, s) })
		patterns[source] = &pattern{regexp.MustCompile(source), size, hasShorthand} // only parsing can fail
	}
	return patterns, true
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

// matches gives the benefit of the doubt to text that would take too long to
// match and, if the pattern has a shorthand, to text beyond ASCII.
func (p *pass) matches(source, text string) bool {
	re := p.patterns[source]
	p.steps--
	work := re.size * len(text)
	doubtful := work > p.matching
	if !doubtful {
		p.matching -= work
		if re.MatchString(text) {
			return true
		}
		doubtful = re.hasShorthand && strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
	}
	p.unsure = p.unsure || doubtful
	return doubtful
}
