package arguments

import (
	"errors"
	"slices"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/internal/schema"
)

type value = jsontree.Value

const (
	// maxSubschemas bounds the memory that a checker keeps.
	maxSubschemas = 5000
	// maxNesting bounds the stack, which long chains of references would overflow.
	maxNesting = 10_000

	// A pass may take baseSteps, and stepsPerValue for each value in the
	// arguments. Nested unions can otherwise take exponential time.
	baseSteps     = 50_000
	stepsPerValue = 128
	bytesPerStep  = 256

	// Matching a pattern may take its size times the text's. A pass may take
	// baseMatching of that work, and matchingPerByte for each byte of the arguments.
	baseMatching    = 20_000_000
	matchingPerByte = 16
)

// Checker checks arguments against one schema. It never changes, so it is safe
// for concurrent use. A nil Checker accepts every object.
type Checker struct {
	rules           schema.Rules
	patterns        map[string]*pattern
	choices         map[*value][]choices // by subschema
	usesUnevaluated bool
}

// NewChecker returns nil if the rules are too large to check.
func NewChecker(rules schema.Rules) *Checker {
	if len(rules.Subschemas) > maxSubschemas {
		return nil
	}
	patterns, ok := compilePatterns(rules.Subschemas)
	if !ok {
		return nil
	}
	c := &Checker{rules: rules, patterns: patterns, choices: map[*value][]choices{}}
	for _, s := range rules.Subschemas {
		if s.Has("const") {
			c.choices[s] = append(c.choices[s], newChoices(s.Get("const")))
		}
		if s.Has("enum") {
			c.choices[s] = append(c.choices[s], newChoices(s.Get("enum").Items()...))
		}
		c.usesUnevaluated = c.usesUnevaluated || s.Has("unevaluatedProperties", "unevaluatedItems")
	}
	return c
}

// Check returns args unchanged if they are valid, repaired if that makes them
// valid, and otherwise what is wrong. When in doubt it lets the server decide.
func (c *Checker) Check(args []byte) ([]byte, error) {
	args, err := Object(args)
	if err != nil || c == nil {
		return args, err
	}
	tree, err := jsontree.Parse(args)
	if err != nil {
		return nil, err
	}
	steps, matching := baseSteps+stepsFor(tree), baseMatching+matchingPerByte*len(args)
	checking := &pass{Checker: c, steps: steps, matching: matching}
	problems := checking.problemsOf(c.rules.Root, tree)
	if len(problems) == 0 || checking.exhausted() {
		return args, nil
	}

	repairing := &pass{Checker: c, steps: 4 * steps, matching: matching, unquoted: map[string]bool{}}
	tree = repairing.repair(c.rules.Root, tree).value
	if left := repairing.problemsOf(c.rules.Root, tree); !repairing.exhausted() {
		problems = left
	}
	switch {
	case len(problems) == 0:
		return Object(tree.JSON()) // text that was read as JSON may have made it too deep
	case !c.rules.Exact || checking.unsure || repairing.unsure:
		return args, nil
	}
	return nil, errors.New(explain(problems))
}

// stepsFor returns what v adds to the budget of a pass.
func stepsFor(v *value) int {
	if v.Kind() < jsontree.Array {
		return stepsPerValue + stepsPerValue*v.Size()/bytesPerStep
	}
	steps := stepsPerValue
	for _, part := range v.Parts() {
		steps += stepsFor(part)
	}
	return steps
}

// A pass goes over one call's arguments, within a budget. Once that is
// exhausted every value seems valid, so the pass ends soon and tells nothing.
type pass struct {
	*Checker
	steps, matching int // what is left
	nesting         int
	unquoted        map[string]bool // the texts that repair has read as JSON
	// unsure is set by a match that the server might judge otherwise.
	unsure bool
}

func (p *pass) exhausted() bool { return p.steps < 0 }

func (p *pass) giveUp() { p.steps = -1 }

// enter pays for applying one subschema inside another, until leave is called.
func (p *pass) enter() {
	p.steps--
	p.nesting++
	if p.nesting > maxNesting {
		p.giveUp()
	}
}

func (p *pass) leave() { p.nesting-- }

func (p *pass) problemsOf(s, v *value) []problem { return p.judge(s, v, nil).problems }

func (p *pass) valid(s, v *value) bool { return len(p.problemsOf(s, v)) == 0 }

// memberSchemas returns the subschemas of s for one member, and whether s does not list it.
func (p *pass) memberSchemas(s *value, name string) (subs []*value, additional bool) {
	for source, sub := range s.Get("patternProperties").Members() {
		if p.exhausted() {
			break
		}
		if p.matches(source, name) {
			subs = append(subs, sub)
		}
	}
	subs = append(subs, present(s.Get("properties").Get(name))...)
	if len(subs) > 0 {
		return subs, false
	}
	return present(s.Get("additionalProperties")), true
}

// itemSchema returns the subschema of s for one item, or nil.
func itemSchema(s *value, index int) *value {
	if prefix := s.Get("prefixItems").Items(); index < len(prefix) {
		return prefix[index]
	}
	return s.Get("items")
}

// alwaysApplied returns the subschemas that a value must fit as well as s, whatever the value is.
func (p *pass) alwaysApplied(s *value) []*value {
	return append(present(p.rules.Target(s)), s.Get("allOf").Items()...)
}

// present returns the subschemas that are not nil.
func present(subs ...*value) []*value {
	return slices.DeleteFunc(subs, func(s *value) bool { return s == nil })
}
