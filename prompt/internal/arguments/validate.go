package arguments

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// A judgement is what one subschema makes of one value.
type judgement struct {
	*pass
	schema, value *value
	path          []string // to the value; deeper judgements append to it, so a problem keeps a copy

	problems []problem
	// evaluated names the members or items that a subschema was applied to.
	evaluated []string
}

// judge validates v against s. Its problems come in an order that does not vary.
func (p *pass) judge(s, v *value, path []string) *judgement {
	j := &judgement{pass: p, schema: s, value: v, path: path}
	p.enter()
	defer p.leave()
	if p.exhausted() || !j.checkType() || !j.checkChoices() {
		return j
	}
	switch v.Kind() {
	case jsontree.Number:
		j.checkNumber()
	case jsontree.String:
		j.checkString()
	case jsontree.Array:
		j.checkArray()
	case jsontree.Object:
		j.checkObject()
	}
	j.checkCombinations()
	j.checkUnevaluated()
	p.steps -= v.Len() + len(j.problems)
	slices.SortStableFunc(j.problems, compareProblems)
	return j
}

func (j *judgement) add(p problem) {
	p.path = slices.Clone(j.path)
	j.problems = append(j.problems, p)
}

func (j *judgement) fail(format string, args ...any) {
	j.add(problem{text: fmt.Sprintf(format, args...)})
}

// include makes the judgement of another subschema on the same value count in this one.
func (j *judgement) include(other *judgement) {
	j.problems = append(j.problems, other.problems...)
	if j.usesUnevaluated {
		j.steps -= len(other.evaluated)
		j.evaluated = append(j.evaluated, other.evaluated...)
	}
}

func (j *judgement) try(sub *value) *judgement { return j.judge(sub, j.value, j.path) }

// checkPart applies a subschema, if there is one, to a member or an item.
func (j *judgement) checkPart(sub *value, name string, part *value) {
	if sub != nil {
		j.problems = append(j.problems, j.judge(sub, part, append(j.path, name)).problems...)
		j.evaluated = append(j.evaluated, name)
	}
}

func (j *judgement) checkType() bool {
	want, got := j.schema.Get("type").Text(), j.value.Kind().String()
	switch {
	case j.schema.IsFalse():
		j.fail("no value is allowed here")
	case want == "" || want == got:
	case want == "integer" && got == "number" && j.number(j.value).IsInt():
	default:
		j.add(problem{expected: []string{want}, got: got, wrongType: true})
	}
	return len(j.problems) == 0
}

func (j *judgement) checkChoices() bool {
	for _, set := range j.choices[j.schema] {
		switch {
		case set.keys[j.keyOf(j.value)]:
			continue
		case len(set.quoted) == 0:
			j.fail("no value is allowed here")
		default:
			j.steps -= len(set.quoted) / 4 // for pooling them in a union
			j.add(problem{expected: set.quoted, got: quote(j.value)})
		}
		return false
	}
	return true
}

var numberBounds = []struct {
	keyword, relation string
	allows            func(n, bound *big.Rat) bool
}{
	{"minimum", "at least", func(n, bound *big.Rat) bool { return n.Cmp(bound) >= 0 }},
	{"maximum", "at most", func(n, bound *big.Rat) bool { return n.Cmp(bound) <= 0 }},
	{"exclusiveMinimum", "more than", func(n, bound *big.Rat) bool { return n.Cmp(bound) > 0 }},
	{"exclusiveMaximum", "less than", func(n, bound *big.Rat) bool { return n.Cmp(bound) < 0 }},
	{"multipleOf", "a multiple of", func(n, bound *big.Rat) bool { return new(big.Rat).Quo(n, bound).IsInt() }},
}

func (j *judgement) checkNumber() {
	for _, b := range numberBounds {
		if bound := j.schema.Get(b.keyword); bound != nil && !b.allows(j.number(j.value), j.number(bound)) {
			j.fail("expected %s %s", b.relation, bound)
		}
	}
}

// checkCount compares a count with the keywords "min" and "max" + suffix.
func (j *judgement) checkCount(suffix string, got int, one, many string) {
	expect := func(relation string, want int) {
		unit := many
		if want == 1 {
			unit = one
		}
		j.fail("expected %s %d %s, got %d", relation, want, unit, got)
	}
	if least, ok := countOf(j.schema.Get("min" + suffix)); ok && got < least {
		expect("at least", least)
	}
	if most, ok := countOf(j.schema.Get("max" + suffix)); ok && got > most {
		expect("at most", most)
	}
}

// countOf also reads a count that is written as 2.0 or 1e3.
func countOf(keyword *value) (count int, ok bool) {
	if keyword == nil {
		return 0, false
	}
	n, err := strconv.ParseFloat(keyword.String(), 64)
	return int(n), err == nil
}

func (j *judgement) checkString() {
	if !j.schema.Has("minLength", "maxLength", "pattern") {
		return
	}
	text := j.value.Text()
	j.steps -= len(text) / bytesPerStep
	j.checkCount("Length", utf8.RuneCountInString(text), "character", "characters")
	if source := j.schema.Get("pattern").Text(); source != "" && !j.matches(source, text) {
		j.fail("expected a match of the pattern %s, got %s", clip(source, maxLine), quoteText(text))
	}
}

func (j *judgement) checkArray() {
	j.checkCount("Items", j.value.Len(), "item", "items")
	for i, item := range j.value.Items() {
		j.checkPart(itemSchema(j.schema, i), strconv.Itoa(i), item)
	}
	if j.schema.Get("uniqueItems").IsTrue() {
		j.checkUnique()
	}
	if j.schema.Has("contains") {
		j.checkContains()
	}
}

func (j *judgement) checkUnique() {
	places := map[string]int{}
	for i, item := range j.value.Items() {
		key := j.keyOf(item)
		if earlier, repeated := places[key]; repeated {
			j.fail("expected no repeats, but items %d and %d are equal", earlier, i)
			return
		}
		places[key] = i
	}
}

func (j *judgement) checkContains() {
	fitting := 0
	for index, item := range j.value.Parts() {
		if j.valid(j.schema.Get("contains"), item) {
			fitting++
			j.evaluated = append(j.evaluated, index)
		}
	}
	if fitting == 0 && !j.schema.Has("minContains") {
		j.fail(`expected at least 1 item that fits "contains", got 0`)
	}
	j.checkCount("Contains", fitting, `item that fits "contains"`, `items that fit "contains"`)
}

func (j *judgement) checkObject() {
	j.checkCount("Properties", j.value.Len(), "property", "properties")
	if missing := j.missing(j.schema.Get("required")); len(missing) > 0 {
		j.fail("missing required %s", quoteNames(missing))
	}
	var unexpected []string
	for name, member := range j.value.Members() {
		subs, additional := j.memberSchemas(j.schema, name)
		if additional && j.schema.Get("additionalProperties").IsFalse() {
			unexpected, subs = append(unexpected, name), nil
		}
		for _, sub := range subs {
			j.checkPart(sub, name, member)
		}
		if names := j.schema.Get("propertyNames"); names != nil && !j.valid(names, jsontree.NewString(name)) {
			j.fail("the property name %s is not allowed", quoteText(name))
		}
		if missing := j.missing(j.schema.Get("dependentRequired").Get(name)); len(missing) > 0 {
			j.fail("missing %s, which %s requires", quoteNames(missing), quoteText(name))
		}
		if sub := j.schema.Get("dependentSchemas").Get(name); sub != nil {
			j.include(j.try(sub))
		}
	}
	if len(unexpected) > 0 {
		slices.Sort(unexpected)
		j.fail("unexpected %s", quoteNames(unexpected))
	}
}

// missing returns the names in a list that the object lacks.
func (j *judgement) missing(names *value) []string {
	j.steps -= names.Len()
	return slices.DeleteFunc(names.Strings(), func(name string) bool { return j.value.Has(name) })
}

// checkCombinations applies the subschemas that are about the value itself, not its parts.
func (j *judgement) checkCombinations() {
	for _, sub := range j.alwaysApplied(j.schema) {
		j.include(j.try(sub))
	}
	j.checkUnion("anyOf")
	j.checkUnion("oneOf")
	if not := j.schema.Get("not"); not != nil && j.valid(not, j.value) {
		j.fail(`has a form that the schema rules out with "not"`)
	}
	if j.schema.Has("if") {
		branch := j.schema.Get("else")
		if condition := j.try(j.schema.Get("if")); len(condition.problems) == 0 {
			j.include(condition)
			branch = j.schema.Get("then")
		}
		j.include(j.try(branch))
	}
}

func (j *judgement) checkUnion(keyword string) {
	var failures [][]problem
	fitting := 0
	for _, sub := range j.schema.Get(keyword).Items() {
		variant := j.try(sub)
		if len(variant.problems) > 0 {
			failures = append(failures, variant.problems)
			continue
		}
		fitting++
		j.include(variant)
		if keyword == "anyOf" && !j.usesUnevaluated {
			return // the other variants could only evaluate more
		}
	}
	if fitting == 0 && len(failures) > 0 {
		j.problems = append(j.problems, unionProblems(j.path, failures)...)
	} else if fitting > 1 && keyword == "oneOf" {
		j.fail("fits more than one variant, but must fit exactly one")
	}
}

func (j *judgement) checkUnevaluated() {
	sub := j.schema.Get("unevaluatedProperties")
	if j.value.Kind() == jsontree.Array {
		sub = j.schema.Get("unevaluatedItems")
	}
	if sub == nil {
		return
	}
	slices.Sort(j.evaluated)
	evaluated := j.evaluated
	for name, part := range j.value.Parts() {
		if _, found := slices.BinarySearch(evaluated, name); !found {
			j.checkPart(sub, name, part)
		}
	}
}
