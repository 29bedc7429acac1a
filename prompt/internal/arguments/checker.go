package arguments

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/internal/schema"
)

const (
	// maxSubschemas bounds compiling, whose time grows with the square of their number.
	maxSubschemas = 5000

	// A check may take baseSteps, and stepsPerToken for each token of the
	// arguments. Nested unions can otherwise take exponential time.
	baseSteps     = 50_000
	stepsPerToken = 32
	bytesPerStep  = 256

	// Matching a pattern may take its size times the text's. A check may take
	// baseMatching of that work, and matchingPerByte for each byte of the arguments.
	baseMatching    = 20_000_000
	matchingPerByte = 16
)

// Checker checks arguments against one schema. It is safe for concurrent use.
// A nil Checker accepts every object.
type Checker struct {
	root  *jsonschema.Schema
	exact bool
	// choices holds each subschema's const and enum, which meter takes from it.
	choices map[*jsonschema.Schema][]*choices

	mu sync.Mutex // held while root is in use, since its subschemas spend the budget
	budget
	// unsure is set once a check has met a match that the server might judge otherwise.
	unsure bool
}

// budget is what is left for one pass over the arguments.
type budget struct{ steps, matching int }

// NewChecker returns nil if the rules cannot be compiled.
func NewChecker(rules schema.Rules) *Checker {
	stats, err := jsontree.Scan(rules.Schema)
	if err != nil || stats.HugeNumber || rules.Subschemas > maxSubschemas {
		return nil
	}
	c := &Checker{exact: rules.Exact, choices: map[*jsonschema.Schema][]*choices{}}
	if c.root, err = c.compile(rules.Schema); err != nil {
		return nil
	}
	c.meter(c.root)
	return c
}

func (c *Checker) compile(source []byte) (*jsonschema.Schema, error) {
	const location = "tool:///"
	doc, err := jsontree.Decode(source)
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseRegexpEngine(c.patternEngine())
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // knows no scheme, so loads nothing
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

// Check returns args unchanged if they are valid, repaired if that makes them
// valid, and otherwise what is wrong. When in doubt it lets the server decide.
func (c *Checker) Check(args []byte) ([]byte, error) {
	args, stats, err := Object(args)
	if err != nil || c == nil || stats.HugeNumber {
		return args, err
	}
	decoded, err := jsontree.Decode(args)
	if err != nil {
		return nil, err
	}
	steps := baseSteps + stepsPerToken*(stats.Tokens+len(args)/bytesPerStep)
	matching := baseMatching + matchingPerByte*len(args)

	var failure error
	var unsure bool
	finished := c.within(budget{steps, matching}, func() {
		failure = c.root.Validate(decoded)
		unsure = c.unsure
	})
	if !finished || failure == nil {
		return args, nil
	}
	tree, err := jsontree.Parse(args)
	if err != nil {
		return nil, err
	}
	c.within(budget{4 * steps, matching}, func() {
		tree = c.repair(c.root, tree, 0).value
		failure = c.root.Validate(tree.Decoded())
		unsure = unsure || c.unsure
	})
	if failure == nil {
		return tree.JSON(), nil
	}
	if !c.exact || unsure {
		return args, nil
	}
	return nil, errors.New(explain(failure))
}

// outOfSteps unwinds the validator, which has no other way to be stopped.
type outOfSteps struct{}

// within runs work, and reports whether it ended within the budget.
func (c *Checker) within(b budget, work func()) (finished bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() {
		if r := recover(); r != nil && r != (outOfSteps{}) {
			panic(r)
		}
	}()
	c.budget, c.unsure = b, false
	work()
	return true
}

func (c *Checker) spend(steps int) {
	c.steps -= steps
	if c.steps < 0 {
		panic(outOfSteps{})
	}
}

// meter makes s and its subschemas spend steps. It uses their format hook,
// which runs before any descent and is free because formats are not asserted.
func (c *Checker) meter(s *jsonschema.Schema) {
	if s.Format != nil {
		return
	}
	// A subschema that fails on type never reaches its hook, so its parent pays.
	cost := 1 + len(inPlace(s)) + len(s.Required)/8
	for _, names := range s.DependentRequired {
		cost += 1 + len(names)/8
	}
	fixed := takeChoices(s)
	if fixed != nil {
		c.choices[s] = fixed
	}
	s.Format = &jsonschema.Format{Validate: func(v any) error {
		size := 0
		switch v := v.(type) {
		case map[string]any:
			size = len(v)
		case []any:
			size = len(v)
		case string:
			size = len(v) / bytesPerStep
		}
		c.spend(cost + size)
		return c.choose(fixed, v)
	}}
	for _, sub := range append(inPlace(s), inParts(s)...) {
		c.meter(sub)
	}
}

// inPlace returns the subschemas that apply to the same value as s.
func inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	return present([]*jsonschema.Schema{s.Ref, s.Not, s.If, s.Then, s.Else},
		s.AllOf, s.AnyOf, s.OneOf, slices.Collect(maps.Values(s.DependentSchemas)))
}

// inParts returns the subschemas that apply to the members or items of a value.
func inParts(s *jsonschema.Schema) []*jsonschema.Schema {
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return present(
		[]*jsonschema.Schema{
			additional,
			s.PropertyNames,
			s.UnevaluatedProperties,
			s.Items2020,
			s.Contains,
			s.UnevaluatedItems,
		},
		s.PrefixItems,
		slices.Collect(maps.Values(s.Properties)),
		slices.Collect(maps.Values(s.PatternProperties)),
	)
}

func present(lists ...[]*jsonschema.Schema) []*jsonschema.Schema {
	return slices.DeleteFunc(slices.Concat(lists...), func(s *jsonschema.Schema) bool { return s == nil })
}
