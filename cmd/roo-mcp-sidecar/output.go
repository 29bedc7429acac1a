package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"roo-mcp-sidecar/hub/api"
)

// say prints a line in which no server's text can drive the terminal. Only its [styled] arguments have colour.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, render(w, format, args...))
}

func render(w io.Writer, format string, args ...any) string {
	file, _ := w.(*os.File)
	coloured := file != nil && isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" &&
		enableColour(file)
	args = slices.Clone(args)
	for i, arg := range args {
		switch text := arg.(type) {
		case int, int64:
		case styled:
			args[i] = api.Visible(text.text)
			if coloured && text.code != 0 {
				args[i] = fmt.Sprintf("\x1b[%dm%s\x1b[0m", text.code, args[i])
			}
		default:
			args[i] = api.Visible(fmt.Sprint(arg))
		}
	}
	return fmt.Sprintf(format, args...)
}

func complain(format string, args ...any) {
	say(os.Stderr, "%s %s", red("roo-mcp-sidecar:"), fmt.Sprintf(format, args...))
}

// styled is text with an ANSI colour or weight.
type styled struct {
	text string
	code int
}

func (s styled) String() string { return s.text }

func bold(text string) styled   { return styled{text, 1} }
func faint(text string) styled  { return styled{text, 2} }
func red(text string) styled    { return styled{text, 31} }
func green(text string) styled  { return styled{text, 32} }
func yellow(text string) styled { return styled{text, 33} }

// colours are those of the states, outcomes and actions in a table.
var colours = map[string]func(string) styled{
	"connected": green, "completed": green, "allow": green,
	"failed": red, "invalid": red, "error": red, "blocked": red, "denied": red, "deny": red,
	"connecting": yellow, "retrying": yellow, "ask": yellow,
	"needs-consent": yellow, "needs-trust": yellow, "needs-sign-in": yellow, "needs-secret": yellow,
}

func indented(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

// oneLine keeps text from posing as further lines or columns.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func cells(values ...any) (row []string) {
	for _, value := range values {
		row = append(row, fmt.Sprint(value))
	}
	return row
}

// printTable takes a first row in capitals for the heading.
func printTable(rows [][]string) error {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i] = api.Visible(oneLine(row[i]))
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	var table strings.Builder
	for n, row := range rows {
		line := ""
		for i, cell := range row {
			text := styled{text: cell}
			if n == 0 && row[0] == strings.ToUpper(row[0]) {
				text = bold(cell)
			} else if colour := colours[cell]; colour != nil && i > 0 {
				text = colour(cell)
			}
			line += render(os.Stdout, "%s", text) + strings.Repeat(" ", widths[i]+2-utf8.RuneCountInString(cell))
		}
		table.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(os.Stdout, table.String())
	return err
}

// printJSON also escapes the controls that JSON allows, which keeps its meaning.
func printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(os.Stdout, api.Visible(text.String()))
	return err
}

// done reports a command's success in words, or as JSON.
func (a *app) done(err error, result map[string]any, words string) error {
	if err != nil {
		return err
	}
	if !a.json {
		say(os.Stdout, "%s", words)
		return nil
	}
	if result == nil {
		result = map[string]any{}
	}
	return printJSON(result)
}
