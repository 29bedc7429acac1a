package rules

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func randomPattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, "a", "b", "k", "é", ".", ".*", `\w`, `\s`, `[^a]`, `\b`, `\B`, "^", "$", `\n`, "", `\pL`,
			`[^\s\S]`)
	}
	left, right := randomPattern(r, depth-1), randomPattern(r, depth-1)
	return pick(r, "(", "(?:", "(?i:", "(?m:", "(?-s:") + left + pick(r, "", "", "|") + right + ")" +
		pick(r, "", "", "*", "+", "?", "*?", "{1,2}")
}

func TestTheMatcherAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	seen := map[bool]int{}
	for range 3000 {
		pattern := regexp.MustCompile(`(?s)\A(?:` + randomPattern(r, r.IntN(4)) + `)\z`)
		m := &matcher{pattern: pattern}
		for range 30 {
			text := ""
			for range r.IntN(6) {
				text += pick(r, "a", "a", "b", "A", "K", "\u212a", "é", "É", " ", "\n", "\xff")
			}
			want := pattern.MatchString(text)
			seen[want]++
			if m.match(text) != want {
				t.Fatalf("%s on %q: want %v", pattern, text, want)
			}
		}
	}
	if min(seen[true], seen[false]) < 10_000 {
		t.Errorf("the cases gave only %v", seen)
	}
}

func TestAPatternWithTooManyStatesStillMatches(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	m := &matcher{pattern: regexp.MustCompile(`(?s)\A.*a.{20}\z`)}
	var noise strings.Builder
	for range 5000 {
		noise.WriteString(pick(r, "a", "b"))
	}
	tail := strings.Repeat("b", 20)
	if !m.match(noise.String()+"a"+tail) || m.match(noise.String()+"b"+tail) || len(m.states) != maxStates {
		t.Errorf("wrong, with %d states", len(m.states))
	}
}
