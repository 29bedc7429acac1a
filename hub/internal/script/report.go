package script

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	maxBrief = 120
	maxError = 4000
	// listedCalls is how many calls are listed at each end. Those between are counted.
	listedCalls = 25
)

// report puts what went wrong first and the log last, so that both survive a cut.
func (r *run) report(end ending) Outcome {
	if end.status == Completed {
		if end.text != "" {
			r.log = append(r.log, end.text)
		}
		return Outcome{Status: Completed, Text: r.mask(strings.Join(r.log, "\n")), Note: r.mask(r.note())}
	}
	text := r.clip(end.text, maxError)
	if end.line > 0 {
		lines := strings.Split(r.code, "\n")
		line := min(end.line, len(lines)) // an unclosed bracket is reported after the last line
		text += fmt.Sprintf("\nAt line %d: %s", line, r.clip(strings.TrimSpace(lines[line-1]), 2*maxBrief))
	}
	if end.status != Invalid {
		const sent = "\n\n%d call(s) had already run. Do not repeat those that changed something:"
		text += cmp.Or(r.list(sent, func(c *call) bool { return c.sent }), "\n\nNo call had run.")
		text += r.list("\n\n%d call(s) were not sent:", func(c *call) bool { return !c.sent && c.Method != Search })
	}
	if len(r.log) > 0 {
		text += "\n\nIt had logged:\n" + strings.Join(r.log, "\n")
	}
	return Outcome{Status: end.status, Text: r.mask(text)}
}

// note is empty if a completed script awaited all its calls and none failed.
func (r *run) note() string {
	var notes []string
	failed := r.list("%d of the script's "+strconv.Itoa(len(r.calls))+" call(s) failed, and it went on:",
		func(c *call) bool { return c.status != Completed })
	if r.late {
		notes = append(
			notes,
			fmt.Sprintf("The script returned before its work was done, so its value may be incomplete. "+
				"That work was finished afterwards: %d call(s) in all.", len(r.calls)),
		)
	}
	if failed != "" {
		notes = append(notes, failed)
	}
	return strings.Join(notes, "\n")
}

// list returns a heading, formatted with their number, and the calls that match. It is empty if none do.
func (r *run) list(heading string, match func(*call) bool) string {
	calls := slices.DeleteFunc(slices.Clone(r.calls), func(c *call) bool { return !match(c) })
	if len(calls) == 0 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, heading, len(calls))
	if len(calls) > 2*listedCalls {
		listCalls(&b, calls[:listedCalls])
		countCalls(&b, calls[listedCalls:len(calls)-listedCalls])
		calls = calls[len(calls)-listedCalls:]
	}
	listCalls(&b, calls)
	return b.String()
}

func listCalls(b *strings.Builder, calls []*call) {
	for _, c := range calls {
		fmt.Fprintf(b, "\n- %s: %s", strings.TrimSpace(c.String()+" "+c.brief), c.outcome())
		if c.failure != "" && c.status != Denied {
			fmt.Fprintf(b, " (%s)", strings.Join(strings.Fields(c.failure), " "))
		}
	}
}

func countCalls(b *strings.Builder, calls []*call) {
	var kinds []string
	counts := map[string]int{}
	for _, c := range calls {
		kind := c.String() + ": " + c.outcome()
		counts[kind]++
		if counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		fmt.Fprintf(b, "\n- %d more of %s", counts[kind], kind)
	}
}

func (c *call) String() string { return c.name }

func (c *call) outcome() string {
	if c.status == "" && c.sent {
		return "cancelled, but it may have taken effect"
	}
	return cmp.Or(string(c.status), "cancelled")
}

// A stack names the script <input>, as it does a text given to JSON.parse. Only
// the script has functions, so a bare place counts just where it does not parse.
var places = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{regexp.MustCompile(`\(<input>:(\d+)`), regexp.MustCompile(`at <input>:(\d+)`)}
})

// lineOf returns the script's innermost line in a stack, or 0.
func lineOf(stack string) int {
	const headerLines = 2 // that the constructor of a function puts before its body
	for _, place := range places() {
		if found := place.FindStringSubmatch(stack); found != nil {
			line, _ := strconv.Atoi(found[1])
			return max(0, line-headerLines)
		}
	}
	return 0
}

// clip masks before it cuts, because half a key would no longer be recognised.
func (r *run) clip(text string, bytes int) string {
	text = r.mask(text)
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}
