package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
)

var (
	stdin = bufio.NewReader(os.Stdin)

	errNoAnswer = errors.New("standard input gave no answer")
)

// say prints a line in which no server's text can drive the terminal.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, api.Visible(fmt.Sprintf(format, args...)))
}

// showInstalls says what each start is waiting for, until the program ends.
func showInstalls(h *hub.Hub) {
	shown := map[string]string{}
	for {
		snapshot := h.Snapshot()
		for _, s := range snapshot.Servers {
			if s.State == api.StateConnecting && s.Problem.Message != "" && s.Problem.Error() != shown[s.Name] {
				shown[s.Name] = s.Problem.Error()
				say(os.Stderr, "%s", oneLine(s.Name+": "+s.Problem.Error()))
			}
		}
		<-snapshot.Superseded()
	}
}

func indented(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

// oneLine keeps text from posing as further lines or columns.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = oneLine(row[i])
		}
		say(table, "%s", strings.Join(row, "\t"))
	}
	return table.Flush()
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

// ask returns the user's line, in lower case.
func ask(ctx context.Context, prompt string) (string, error) {
	line, err := askText(ctx, prompt)
	return strings.ToLower(line), err
}

func askText(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(os.Stderr, api.Visible(prompt)+" ")
	line, err := interruptible(ctx, func() (string, error) { return stdin.ReadString('\n') })
	if err != nil || !isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr)
	}
	if line == "" && errors.Is(err, io.EOF) {
		return "", errNoAnswer
	}
	return strings.TrimSpace(line), ctx.Err()
}

func isYes(answer string) bool { return answer == "y" || answer == "yes" }

// confirm takes yes, the --yes flag, for an answer.
func confirm(ctx context.Context, yes bool, prompt string) (bool, error) {
	if yes {
		return true, nil
	}
	answer, err := ask(ctx, prompt+" [y/N]")
	if errors.Is(err, errNoAnswer) {
		say(os.Stderr, "No answer. In a script, use --yes.")
		return false, nil
	}
	return isYes(answer), err
}

// interruptible gives up on a read, which no context can end.
func interruptible(ctx context.Context, read func() (string, error)) (string, error) {
	var (
		text string
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		text, err = read()
	}()
	select {
	case <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// readAll refuses more than limit bytes.
func readAll(ctx context.Context, limit int64) (string, error) {
	return interruptible(ctx, func() (string, error) {
		content, err := io.ReadAll(io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), limit+1))
		if int64(len(content)) > limit {
			return "", fmt.Errorf("standard input is over the limit of %d MiB", limit>>20)
		}
		return string(content), err
	})
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
