package arguments

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

const (
	maxProblems = 10
	maxLine     = 600
	maxQuoted   = 80
)

// problem is one mistake in the arguments.
type problem struct {
	path []string
	// A value of the wrong type or outside an enum has expected and got, which
	// the variants of a union can pool. Any other mistake has text.
	expected  []string
	got       string
	wrongType bool
	text      string
}

func (p problem) String() string {
	where := "arguments"
	if len(p.path) > 0 {
		where = clip("/"+strings.Join(p.path, "/"), maxLine)
	}
	if p.text != "" {
		return where + ": " + clip(p.text, maxLine)
	}
	return fmt.Sprintf("%s: expected %s, got %s", where, clip(strings.Join(p.expected, " or "), maxLine), p.got)
}

// explain words a validation failure for the model, one mistake a line.
func explain(failure error) string {
	problems := problemsOf(failure)
	lines := []string{"the arguments do not match the tool's schema:"}
	for _, p := range problems[:min(len(problems), maxProblems)] {
		lines = append(lines, "- "+p.String())
	}
	if more := len(problems) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return strings.Join(slices.Compact(lines), "\n")
}

// problemsOf lists the mistakes behind a failure, in an order that does not vary.
func problemsOf(failure error) []problem {
	e, ok := errors.AsType[*jsonschema.ValidationError](failure)
	if !ok {
		return []problem{{text: failure.Error()}}
	}
	switch e.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return unionProblems(e)
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		var problems []problem
		for _, cause := range e.Causes {
			problems = append(problems, problemsOf(cause)...)
		}
		slices.SortStableFunc(problems, func(a, b problem) int {
			return cmp.Or(
				slices.Compare(a.path, b.path),
				strings.Compare(a.text, b.text),
				slices.Compare(a.expected, b.expected),
			)
		})
		return problems
	}
	return []problem{describe(e)}
}

// How plainly the mistakes in a variant show that the model meant another.
const (
	plausible = iota
	wrongTag  // a member, such as "kind", has none of the variant's fixed values
	wrongChoice
	wrongType
)

func mismatch(problems []problem, depth int) int {
	worst := plausible
	for _, p := range problems {
		switch below := len(p.path) - depth; {
		case p.text != "":
		case below == 0 && p.wrongType:
			return wrongType
		case below == 0:
			worst = wrongChoice
		case below == 1 && !p.wrongType:
			worst = max(worst, wrongTag)
		}
	}
	return worst
}

// unionProblems reports on the variants that the model most likely meant.
func unionProblems(e *jsonschema.ValidationError) []problem {
	depth := len(e.InstanceLocation)
	var closest [][]problem
	least := wrongType
	for _, cause := range e.Causes {
		problems := problemsOf(cause)
		if m := mismatch(problems, depth); m < least {
			least, closest = m, [][]problem{problems}
		} else if m == least {
			closest = append(closest, problems)
		}
	}
	if len(closest) == 1 {
		return closest[0]
	}
	if pooled, ok := pool(closest); ok && least != plausible {
		return []problem{pooled}
	}
	slices.SortStableFunc(closest, func(a, b []problem) int { return len(a) - len(b) })
	var options []string
	for _, problems := range closest[:min(len(closest), 3)] {
		var lines []string
		for _, p := range problems[:min(len(problems), 3)] {
			lines = append(lines, p.String())
		}
		options = append(options, "["+strings.Join(lines, "; ")+"]")
	}
	return []problem{{path: e.InstanceLocation, text: "fits no variant; fix " + strings.Join(options, " or ")}}
}

// pool joins what the variants expect, if they all object to the same value.
func pool(variants [][]problem) (problem, bool) {
	for _, pooled := range variants[0][:min(len(variants[0]), maxProblems)] {
		pooled.expected = nil
		objections := 0
		for _, problems := range variants {
			samePool := func(p problem) bool { return p.text == "" && slices.Equal(p.path, pooled.path) }
			if i := slices.IndexFunc(problems, samePool); i >= 0 {
				objections++
				for _, choice := range problems[i].expected {
					if len(pooled.expected) < maxLine && !slices.Contains(pooled.expected, choice) {
						pooled.expected = append(pooled.expected, choice)
					}
				}
			}
		}
		if objections == len(variants) && pooled.text == "" {
			return pooled, true
		}
	}
	return problem{}, false
}

func describe(e *jsonschema.ValidationError) problem {
	p := problem{path: e.InstanceLocation}
	bound := func(relation string, want *big.Rat) {
		digits, _ := want.FloatPrec()
		p.text = "expected " + relation + " " + want.FloatString(digits)
	}
	size := func(relation string, want, got int, one, many string) {
		if want == 1 {
			many = one
		}
		p.text = fmt.Sprintf("expected %s %d %s, got %d", relation, want, many, got)
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Type:
		p.expected, p.got, p.wrongType = k.Want, k.Got, true
	case *kind.Format:
		if fixed, ok := errors.AsType[*choices](k.Err); ok && len(fixed.quoted) > 0 {
			p.expected, p.got = fixed.quoted, quote(k.Got)
		} else {
			p.text = "no value is allowed here"
		}
	case *kind.Required:
		p.text = "missing required " + quoteNames(k.Missing)
	case *kind.AdditionalProperties:
		p.text = "unexpected " + quoteNames(slices.Sorted(slices.Values(k.Properties)))
	case *kind.PropertyNames:
		// The validator goes on writing to this error's location, so it cannot be shown.
		p.path, p.text = nil, "the property name "+quote(k.Property)+" is not allowed"
	case *kind.Pattern:
		p.text = "expected a match of the pattern " + k.Want + ", got " + quote(k.Got)
	case *kind.Minimum:
		bound("at least", k.Want)
	case *kind.Maximum:
		bound("at most", k.Want)
	case *kind.ExclusiveMinimum:
		bound("more than", k.Want)
	case *kind.ExclusiveMaximum:
		bound("less than", k.Want)
	case *kind.MultipleOf:
		bound("a multiple of", k.Want)
	case *kind.MinLength:
		size("at least", k.Want, k.Got, "character", "characters")
	case *kind.MaxLength:
		size("at most", k.Want, k.Got, "character", "characters")
	case *kind.MinItems:
		size("at least", k.Want, k.Got, "item", "items")
	case *kind.MaxItems:
		size("at most", k.Want, k.Got, "item", "items")
	case *kind.MinProperties:
		size("at least", k.Want, k.Got, "property", "properties")
	case *kind.MaxProperties:
		size("at most", k.Want, k.Got, "property", "properties")
	case *kind.FalseSchema:
		p.text = "no value is allowed here"
	case *kind.Not:
		p.text = `has a form that the schema rules out with "not"`
	case *kind.OneOf:
		p.text = "fits more than one variant, but must fit exactly one"
	default:
		p.text = k.LocalizedString(message.NewPrinter(language.English))
	}
	return p
}

func quoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	if len(names) == 1 {
		return "property " + quoted[0]
	}
	return "properties " + strings.Join(quoted, ", ")
}

func quote(decoded any) string {
	if s, ok := decoded.(string); ok {
		return jsontree.NewString(clip(s, maxQuoted)).String()
	}
	encoded, _ := json.Marshal(decoded) // it came from JSON
	return clip(string(encoded), maxQuoted)
}

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
