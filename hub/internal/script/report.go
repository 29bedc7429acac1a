package script

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"roo-mcp-sidecar/hub/api"
)

const (
	maxBrief = 120
	maxError = 4000
	// listedCalls is how many calls are listed at each end. Those between are counted.
	listedCalls = 25
)

// report puts what went wrong first and the log last, so that both survive a cut.
func (r *run) report(end ending) Outcome {
	if end.status == api.StatusCompleted {
		if end.text != "" {
			r.log = append(r.log, end.text)
		}
		return Outcome{Status: api.StatusCompleted, Text: r.mask(strings.Join(r.log, "\n")), Note: r.mask(r.note())}
	}
	text := r.clip(end.text, maxError)
	if end.line > 0 {
		lines := strings.Split(r.code, "\n")
		line := min(end.line, len(lines)) // an unclosed bracket is reported after the last line
		text += fmt.Sprintf("\nAt line %d: %s", line, r.clip(strings.TrimSpace(lines[line-1]), 2*maxBrief))
	}
	if end.status != api.StatusInvalid {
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
	var late string
	if r.late {
		late = "The script returned before its work was done, so its value may be incomplete. " +
			fmt.Sprintf("That work was finished afterwards: %d call(s) in all.", len(r.calls))
	}
	heading := "%d of the script's " + strconv.Itoa(len(r.calls)) + " call(s) failed, and it went on:"
	failed := r.list(heading, func(c *call) bool { return c.status != api.StatusCompleted })
	return strings.TrimSpace(late + "\n" + failed)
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
		fmt.Fprintf(b, "\n- %s: %s", strings.TrimSpace(c.name+" "+c.brief), c.outcome())
		if c.failure != "" && c.status != api.StatusDenied {
			fmt.Fprintf(b, " (%s)", strings.Join(strings.Fields(c.failure), " "))
		}
	}
}

func countCalls(b *strings.Builder, calls []*call) {
	var kinds []string
	counts := map[string]int{}
	for _, c := range calls {
		kind := c.name + ": " + c.outcome()
		counts[kind]++
		if counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		fmt.Fprintf(b, "\n- %d more of %s", counts[kind], kind)
	}
}

func (c *call) outcome() string {
	if c.status == "" && c.sent {
		return "cancelled, but it may have taken effect"
	}
	return cmp.Or(string(c.status), "cancelled")
}

// lineOf returns the script's innermost line in a stack, or 0.
func lineOf(stack string) int {
	const headerLines = 2 // that the constructor of a function puts before its body
	// A stack names the script <input>, as it does a text given to JSON.parse. Only
	// the script has functions, so a bare place counts just where it does not parse.
	_, place, found := strings.Cut(stack, "(<input>:")
	if !found {
		_, place, _ = strings.Cut(stack, "at <input>:")
	}
	var line int
	_, _ = fmt.Sscanf(place, "%d", &line) // without a place it stays 0
	return max(0, line-headerLines)
}

// clip masks before it cuts, because half a key would no longer be recognised.
func (r *run) clip(text string, bytes int) string {
	text = r.mask(text)
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}
