package script

import (
	"cmp"
	"fmt"
	"regexp"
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
		if len(r.log) == 0 && end.open > 0 {
			return Outcome{Completed, fmt.Sprintf("The script returned nothing, and %d call(s) that it did not await were cancelled.", end.open) + r.sentCalls()}
		}
		return Outcome{Completed, strings.Join(r.log, "\n")}
	}
	text := clip(end.text, maxError)
	if lines := strings.Split(r.code, "\n"); end.line > 0 {
		line := min(end.line, len(lines)) // what is left open is found after the end
		text += fmt.Sprintf("\nAt line %d: %s", line, clip(strings.TrimSpace(lines[line-1]), 2*maxBrief))
	}
	if end.status != Invalid {
		text += cmp.Or(r.sentCalls(), "\n\nNo call had run.")
	}
	if len(r.log) > 0 {
		text += "\n\nIt had logged:"
	}
	return Outcome{end.status, strings.Join(append([]string{text}, r.log...), "\n")}
}

func (r *run) sentCalls() string {
	var sent []*call
	for _, c := range r.calls {
		if c.sent {
			sent = append(sent, c)
		}
	}
	if len(sent) == 0 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n\n%d call(s) had already run. Do not repeat those that changed something:", len(sent))
	if len(sent) > 2*listedCalls {
		listCalls(&b, sent[:listedCalls])
		countCalls(&b, sent[listedCalls:len(sent)-listedCalls])
		sent = sent[len(sent)-listedCalls:]
	}
	listCalls(&b, sent)
	return b.String()
}

func listCalls(b *strings.Builder, calls []*call) {
	for _, c := range calls {
		fmt.Fprintf(b, "\n- %s: %s", strings.TrimSpace(c.String()+" "+c.brief), c.outcome())
	}
}

func countCalls(b *strings.Builder, calls []*call) {
	var kinds []string
	counts := map[string]int{}
	for _, c := range calls {
		kind := c.String() + ": " + c.outcome()
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		fmt.Fprintf(b, "\n- %d more of %s", counts[kind], kind)
	}
}

func (c *call) String() string { return clip(c.Server, maxBrief) + " " + clip(c.Target, maxBrief) }

func (c *call) outcome() string {
	return cmp.Or(string(c.status), "cancelled, but it may have taken effect")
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

func clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}
