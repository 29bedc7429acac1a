package rules

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A set with more folders than this follows their own links once a second, and
// not for every call. The links in a call's paths are always followed.
const manyFolders = 64

// An Expander returns the value of one variable of a rule, given as "${…}", or the same text for none.
type Expander func(r *Rule, variable string) (string, error)

// Set is rules that are ready to judge. It is safe for concurrent use, and a
// nil Set has no rules.
type Set struct {
	rules    []compiled
	warnings []Warning
	byTool   sync.Map // of []*compiled, strictest first
}

type compiled struct {
	*Rule
	when, unless []check
}

type check struct {
	condition
	judge test
}

// Compile expands the rules' variables. A test whose variable has no value is
// always unknown, which Warnings reports.
func Compile(all []Rule, expand Expander) *Set {
	if len(all) == 0 {
		return nil
	}
	folders := 0
	for _, r := range all {
		for _, c := range slices.Concat(r.when, r.unless) {
			if c.test == "under" {
				folders++
			}
		}
	}
	var maxAge time.Duration
	if folders > manyFolders {
		maxAge = time.Second
	}
	s := &Set{}
	for _, r := range all {
		when, unless := s.compile(&r, r.when, expand, maxAge), s.compile(&r, r.unless, expand, maxAge)
		s.rules = append(s.rules, compiled{&r, when, unless})
	}
	return s
}

func (s *Set) compile(r *Rule, conditions []condition, expand Expander, maxAge time.Duration) (checks []check) {
	for _, c := range conditions {
		judge, err := c.compile(func(written string) (string, error) { return expand(r, written) }, maxAge)
		// Looking at a network folder would send the user's credentials to the project's host.
		if r.Pending && c.test == "under" && onOtherShare(c.operand.text, r.Folder) {
			err = errors.New("a network folder needs your consent")
		}
		if err != nil {
			judge = func(*value) outcome { return unknown }
			const format = "%s cannot test %.60q, so it fails closed for every call with that argument: %v"
			s.warnings = append(s.warnings, Warning{r, fmt.Sprintf(format, r.Name(), c.argument, err)})
		}
		checks = append(checks, check{c, judge})
	}
	return checks
}

func (s *Set) covering(tool string) []*compiled {
	if s == nil {
		return nil
	}
	if known, ok := s.byTool.Load(tool); ok {
		return known.([]*compiled)
	}
	var found []*compiled
	for i := range s.rules {
		if s.rules[i].Covers(tool) {
			found = append(found, &s.rules[i])
		}
	}
	slices.SortStableFunc(found, func(a, b *compiled) int { return b.Action.strictness() - a.Action.strictness() })
	s.byTool.Store(tool, found)
	return found
}

// Verdict is what the rules say of one call. It is zero if none applies.
type Verdict struct {
	Action Action
	Rule   *Rule
	// Unclear names the argument that could not be judged, if the rule applies only for that.
	Unclear string
}

// Judge returns the strictest rule that applies to these very bytes.
func (s *Set) Judge(tool string, arguments []byte) (verdict Verdict) {
	c := call{arguments: arguments}
	for _, r := range s.covering(tool) {
		if verdict.Rule != nil && r.Action != verdict.Action {
			break
		}
		applies, unclear := c.judge(r)
		switch {
		case applies == passes:
			return Verdict{Action: r.Action, Rule: r.Rule}
		case applies == unknown && r.Action != Allow && verdict.Rule == nil:
			verdict = Verdict{r.Action, r.Rule, unclear}
		}
	}
	return verdict
}

// Always returns the verdict that holds for a tool at the least, whatever its arguments.
func (s *Set) Always(tool string) Verdict {
	for _, r := range s.covering(tool) {
		if r.Unconditional() {
			return Verdict{Action: r.Action, Rule: r.Rule}
		}
	}
	return Verdict{}
}

// Effect says what the rules make of a tool: an action, "depends" if that is up
// to its arguments, or nothing.
func (s *Set) Effect(tool string) string {
	always := s.Always(tool).Action
	covering := s.covering(tool)
	if len(covering) > 0 && covering[0].Action != always {
		return "depends"
	}
	return string(always)
}

// May reports whether some call of a tool could meet a rule with that action.
func (s *Set) May(action Action, tool string) bool {
	return slices.ContainsFunc(s.covering(tool), func(r *compiled) bool { return r.Action == action })
}

// A call reads its arguments when a rule first needs them.
type call struct {
	arguments []byte
	root      *value
	found     map[string][]*value
	keys      []*value // the names inside arguments, which may be data
}

func (c *call) judge(r *compiled) (applies outcome, unclear string) {
	if r.only != nil && !c.hasOnly(r.only) {
		return fails, ""
	}
	applies, unclear = c.all(r.when)
	if applies == fails || len(r.unless) == 0 {
		return applies, unclear
	}
	excepted, unclearException := c.all(r.unless)
	if excepted == unknown {
		unclear = unclearException
	}
	return min(applies, passes-excepted), unclear
}

func (c *call) hasOnly(names *value) bool {
	isOther := func(name string) bool {
		return !slices.ContainsFunc(names.items, func(item *value) bool { return item.text == name })
	}
	return c.parsed().kind == object && !slices.ContainsFunc(c.root.names, isOther)
}

func (c *call) all(checks []check) (all outcome, unclear string) {
	all = passes
	for i := range checks {
		switch c.test(&checks[i]) {
		case fails:
			return fails, ""
		case unknown:
			all, unclear = unknown, checks[i].argument
		}
	}
	return all, unclear
}

func (c *call) test(k *check) outcome {
	o := agreed(c.find(k.argument), k.ofValue)
	// A file's name may be a key, as in {"files": {".env": "…"}}.
	keyPasses := func(key *value) bool { return k.judge(key) == passes }
	if o == fails && k.argument == everyString && slices.ContainsFunc(c.keys, keyPasses) {
		return unknown
	}
	return o
}

func (k *check) ofValue(v *value) outcome {
	switch {
	case v.kind == absent:
		return fails
	case v.kind == list && k.operand.kind != list:
		return agreed(v.items, k.ofValue)
	}
	return k.judge(v)
}

func (c *call) parsed() *value {
	if c.root == nil {
		c.root, c.found = parseValue(c.arguments), map[string][]*value{}
		if len(c.arguments) == 0 {
			c.root.kind = object
		}
	}
	return c.root
}

func (c *call) find(argument string) []*value {
	found, known := c.found[argument]
	switch {
	case known:
		return found
	case c.parsed().kind != object:
		found = []*value{{}}
	case argument != everyString:
		found = c.root.find(argument)
	default:
		c.root.walk(func(v *value) {
			if v.kind == text {
				found = append(found, v)
			} else if v != c.root {
				for _, name := range v.names {
					c.keys = append(c.keys, &value{kind: text, text: name})
				}
			}
		})
	}
	c.found[argument] = found
	return found
}
