package arguments

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

func compareProblems(a, b problem) int {
	return cmp.Or(slices.Compare(a.path, b.path), cmp.Compare(a.text, b.text), slices.Compare(a.expected, b.expected))
}

// explain words the problems for the model, one a line.
func explain(problems []problem) string {
	lines := []string{"the arguments do not match the tool's schema:"}
	for _, p := range first(problems, maxProblems) {
		lines = append(lines, "- "+p.String())
	}
	if more := len(problems) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return strings.Join(slices.Compact(lines), "\n")
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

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
func unionProblems(path []string, variants [][]problem) []problem {
	var closest [][]problem
	least := wrongType
	for _, problems := range variants {
		if m := mismatch(problems, len(path)); m < least {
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
	for _, problems := range first(closest, 3) {
		var lines []string
		for _, p := range first(problems, 3) {
			lines = append(lines, p.String())
		}
		options = append(options, "["+strings.Join(lines, "; ")+"]")
	}
	return []problem{{path: slices.Clone(path), text: "fits no variant; fix " + strings.Join(options, " or ")}}
}

// pool joins what the variants expect, if they all object to the same value.
func pool(variants [][]problem) (problem, bool) {
	for _, pooled := range first(variants[0], maxProblems) {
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

func quoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quoteText(name)
	}
	if len(names) == 1 {
		return "property " + quoted[0]
	}
	return "properties " + strings.Join(quoted, ", ")
}

func quote(v *value) string {
	if v.Kind() == jsontree.String {
		return quoteText(v.Text())
	}
	return clip(v.String(), maxQuoted)
}

func quoteText(text string) string { return jsontree.NewString(clip(text, maxQuoted)).String() }

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
