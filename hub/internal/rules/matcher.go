package rules

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
	"unicode/utf8"
)

// These bound a matcher's memory to about a megabyte.
const (
	maxStates = 500
	maxSteps  = 20_000
)

// A matcher tests whole texts against an anchored pattern. Package regexp follows
// every alternative anew for each character, which takes 50 ms or more for each
// megabyte and rule. A matcher remembers its steps: it is a lazily built DFA.
type matcher struct {
	pattern *regexp.Regexp

	mu      sync.Mutex
	program *syntax.Prog
	start   *state
	states  map[string]*state
	steps   map[step]*state // those for characters beyond ASCII
}

// A state is where the program may be after some text.
type state struct {
	threads  []uint32
	previous rune // stands for the last character, as far as ^ and \b care
	ascii    [utf8.RuneSelf]*state
	accepts  *bool
}

type step struct {
	from *state
	char rune
}

func (m *matcher) match(text string) bool {
	matched, ok := m.run(text)
	if !ok {
		return m.pattern.MatchString(text)
	}
	return matched
}

// run gives up on a pattern and text that need too many states.
func (m *matcher) run(text string) (matched, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.program == nil {
		parsed, _ := syntax.Parse(m.pattern.String(), syntax.Perl) // it has compiled before
		m.program, _ = syntax.Compile(parsed.Simplify())
		m.start = &state{threads: []uint32{uint32(m.program.Start)}, previous: -1}
		m.states, m.steps = map[string]*state{}, map[step]*state{}
	}
	at := m.start
	for _, char := range text {
		var next *state
		if char < utf8.RuneSelf {
			next = at.ascii[char]
		} else {
			next = m.steps[step{at, char}]
		}
		if next == nil {
			if len(m.states) == maxStates || len(m.steps) == maxSteps {
				return false, false
			}
			next = m.learn(at, char)
		}
		if len(next.threads) == 0 {
			return false, true
		}
		at = next
	}
	return once(&at.accepts, func() bool {
		return slices.ContainsFunc(m.reachable(at, -1), func(i *syntax.Inst) bool { return i.Op == syntax.InstMatch })
	}), true
}

// learn works out the step from a state on one character, and remembers it.
func (m *matcher) learn(from *state, char rune) *state {
	var threads []uint32
	for _, inst := range m.reachable(from, char) {
		if inst.Op != syntax.InstMatch && inst.MatchRune(char) {
			threads = append(threads, inst.Out)
		}
	}
	threads = slices.Compact(slices.Sorted(slices.Values(threads)))
	previous := ' '
	if char == '\n' {
		previous = char
	} else if syntax.IsWordChar(char) {
		previous = 'a'
	}
	key := fmt.Sprint(previous, threads)
	if m.states[key] == nil {
		m.states[key] = &state{threads: threads, previous: previous}
	}
	if char < utf8.RuneSelf {
		from.ascii[char] = m.states[key]
	} else {
		m.steps[step{from, char}] = m.states[key]
	}
	return m.states[key]
}

// reachable returns the instructions that can read the next character or end the match.
func (m *matcher) reachable(from *state, next rune) (found []*syntax.Inst) {
	seen := make([]bool, len(m.program.Inst))
	for pending := slices.Clone(from.threads); len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		switch inst := &m.program.Inst[pending[0]]; inst.Op {
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.MatchEmptyWidth(from.previous, next) {
				pending = append(pending, inst.Out)
			}
		default:
			found = append(found, inst)
		}
	}
	return found
}
