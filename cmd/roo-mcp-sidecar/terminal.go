package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"roo-mcp-sidecar/hub/api"
)

var (
	stdin = bufio.NewReader(os.Stdin)

	errNoAnswer = errors.New("standard input gave no answer")
)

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

// confirm fails with exitDenied unless the user agrees. yes is the --yes flag.
func confirm(ctx context.Context, yes bool, prompt string) error {
	if yes {
		return nil
	}
	answer, err := ask(ctx, prompt+" [y/N]")
	if errors.Is(err, errNoAnswer) {
		say(os.Stderr, "No answer. In a script, use --yes.")
	}
	if err != nil || !isYes(answer) {
		return exitDenied
	}
	return nil
}

// offer takes no answer for a no.
func offer(ctx context.Context, prompt string) bool {
	answer, err := ask(ctx, prompt+" [y/N]")
	return err == nil && isYes(answer)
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

// readText reads a file, or standard input for "-". It refuses more than limit bytes.
func readText(ctx context.Context, path string, limit int64) (string, error) {
	return interruptible(ctx, func() (string, error) {
		source, name := io.Reader(stdin), "standard input"
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				return "", err
			}
			defer file.Close()
			source, name = file, path
		}
		decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
		content, err := io.ReadAll(io.LimitReader(decoded, limit+1))
		if int64(len(content)) > limit {
			return "", fmt.Errorf("%s is over the limit of %d MiB", name, limit>>20)
		}
		return string(content), err
	})
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
