package proc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync"
)

const (
	stdoutKept  = 1 << 20
	outputShown = 4000
)

// Finish waits for a command that needs no input, and returns the end of its
// stdout. Lines of stderr for which consume, if given, returns true are left out
// of the error, which continues a sentence about the command.
func (p *Process) Finish(ctx context.Context, consume func(line string) bool) (string, error) {
	_ = p.Stdin.Close()
	stdout, stderr := &tail{limit: stdoutKept}, &tail{limit: outputShown}
	var readers sync.WaitGroup
	readers.Go(func() { _, _ = io.Copy(stdout, p.Stdout) })
	readers.Go(func() {
		for lines := bufio.NewScanner(p.Stderr); lines.Scan(); {
			if consume == nil || !consume(lines.Text()) {
				fmt.Fprintln(stderr, lines.Text())
			}
		}
		_, _ = io.Copy(stderr, p.Stderr) // what follows a line that is too long
	})
	select {
	case <-p.Exited():
	case <-ctx.Done():
	}
	p.Stop()
	readers.Wait()
	output := string(last(stdout.kept, outputShown)) + string(stderr.kept)
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("did not finish (%w):\n%s", context.Cause(ctx), output)
	case !p.Success():
		return "", fmt.Errorf("ended with %s:\n%s", p.ExitStatus(), output)
	}
	return string(stdout.kept), nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	limit int
	kept  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.kept = last(append(t.kept, p...), t.limit)
	return len(p), nil
}

func last(data []byte, n int) []byte { return data[max(0, len(data)-n):] }
