package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/launcher"
)

const (
	maxStderrLine = 64 << 10
	stderrKept    = 12 // lines, to explain an exit
	// drainGrace is how long the pipes of a dead server are read on. They end
	// sooner unless a process that it started has inherited them.
	drainGrace = 250 * time.Millisecond
	// exitGrace is how long a server that closed a pipe gets to exit.
	exitGrace = time.Second
)

// A child is a server that we started and talk to over its stdin and stdout.
type child struct {
	link    *link
	process *launcher.Process
	queue   chan *exchange
	broken  chan string   // names a pipe that has ended
	gone    chan struct{} // closed when the process tree and our readers are

	mu             sync.Mutex
	stderr, stdout outputTail // of stdout, only the lines that are not messages
}

func openStdio(ctx context.Context, l *link) error {
	process, err := launcher.Start(ctx, l.opts.Launch, func(level, line string) {
		l.opts.Log(level, logLine([]byte(line), l.opts.Launch.Secrets))
	})
	if err != nil {
		return err
	}
	c := &child{
		link:    l,
		process: process,
		queue:   make(chan *exchange, 32),
		broken:  make(chan string, 2),
		gone:    make(chan struct{}),
	}
	l.wire = c
	go c.supervise()
	return nil
}

func (c *child) stateful() bool { return false }

func (c *child) close() { <-c.gone }

func (c *child) supervise() {
	var readers sync.WaitGroup
	readers.Go(c.readStdout)
	readers.Go(c.readStderr)
	go c.writeStdin()

	c.awaitEnd(&readers)
	c.process.Stop()
	waitAtMost(drainGrace, &readers)
	c.process.Stdout.Close()
	c.process.Stderr.Close()
	readers.Wait()
	close(c.gone)
}

// awaitEnd returns when the link is over, having ended it if the server died.
func (c *child) awaitEnd(readers *sync.WaitGroup) {
	l := c.link
	select {
	case <-l.life.Done():
		return
	case <-c.process.Exited():
	case pipe := <-c.broken:
		select {
		case <-l.life.Done():
			return
		case <-time.After(exitGrace):
			l.end(fmt.Errorf("the server closed its %s%s", pipe, c.diagnosis()))
			return
		case <-c.process.Exited():
		}
	}
	waitAtMost(drainGrace, readers)
	l.end(fmt.Errorf("the server exited (%s)%s", c.process.ExitStatus(), c.diagnosis()))
}

// diagnosis returns advice and the end of the server's output, to be appended to an error.
func (c *child) diagnosis() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	sentences := c.process.Advice(slices.Concat(c.stderr.lines(), c.stdout.lines()))
	var outputs []string
	if lines := c.stdout.lines(); len(lines) > 0 {
		outputs = append(outputs, "Its last output on stdout:\n"+strings.Join(lines, "\n"))
	}
	if lines := c.stderr.lines(); len(lines) > 0 {
		outputs = append(outputs, "Its last output on stderr:\n"+strings.Join(lines, "\n"))
	}
	if len(outputs) > 0 {
		sentences = append(sentences, strings.Join(outputs, "\n"))
	}
	return strings.Join(append([]string{""}, sentences...), ". ")
}

// An outputTail is the last lines of an output, and the last line before them that names an error.
type outputTail struct {
	cause string
	last  []string
}

var namesError = regexp.MustCompile(`^\S*(Error|Exception|panic|fatal)\b.*:`)

func (t *outputTail) add(line string) {
	if len(t.last) == stderrKept {
		if namesError.MatchString(t.last[0]) {
			t.cause = t.last[0]
		}
		t.last = t.last[1:]
	}
	t.last = append(t.last, line)
}

func (t *outputTail) lines() []string {
	if t.cause == "" {
		return t.last
	}
	return slices.Concat([]string{t.cause, "…"}, t.last)
}

func (c *child) readStderr() {
	lines := newLineReader(c.process.Stderr, maxStderrLine)
	for {
		line, err := lines.next()
		if errors.Is(err, errTooLarge) {
			if lines.skipping != nil {
				continue
			}
			line = fmt.Appendf(nil, "(a line of more than %d KiB was left out)", maxStderrLine>>10)
		} else if err != nil {
			return
		}
		c.log("stderr", &c.stderr, line)
	}
}

func (c *child) readStdout() {
	l := c.link
	lines := newLineReader(c.process.Stdout, maxMessage)
	for {
		line, err := lines.next()
		switch {
		case errors.Is(err, errTooLarge):
			l.reject(line, err)
			if lines.skipping == nil {
				l.opts.Log("error", err.Error())
			}
		case err != nil:
			c.broken <- "stdout"
			return
		case !l.receive(line, nil):
			c.skipNoise(line)
		}
	}
}

// skipNoise logs a line that is not a message. Text that was printed without
// a newline has a message behind it, which still counts.
func (c *child) skipNoise(line []byte) {
	l := c.link
	l.reject(line, errMalformed)
	if start := bytes.Index(line, []byte(`{"`)); start > 0 {
		invisible := logLine(line[:start], nil) == ""
		// After visible text it may be a message quoted in a log line, so only
		// an answer that we are waiting for is believed.
		m := splitMessages(line[start:])
		awaited := len(m) == 1 && m[0].method == nil && l.awaiting(m[0].id) != nil
		if (invisible || awaited) && l.receive(line[start:], nil) {
			line = line[:start]
		}
	}
	c.log("stdout", &c.stdout, line)
}

// log passes on a line of output, and keeps it to explain an exit.
func (c *child) log(pipe string, kept *outputTail, line []byte) {
	text := logLine(line, c.link.opts.Launch.Secrets)
	if text == "" {
		return
	}
	c.mu.Lock()
	kept.add(text)
	c.mu.Unlock()
	c.link.opts.Log(pipe, text)
}

// send leaves the writing to another goroutine, so that a server which has
// stopped reading holds nobody beyond their deadline.
func (c *child) send(ctx context.Context, e *exchange) error {
	select {
	case c.queue <- e:
		return e.await(ctx, c.link.life)
	case <-ctx.Done():
		return ctx.Err()
	case <-c.link.life.Done():
		return c.link.err()
	}
}

func (c *child) writeStdin() {
	for {
		select {
		case <-c.link.life.Done():
			return
		case e := <-c.queue:
			if !c.write(e) {
				c.broken <- "stdin"
				return
			}
		}
	}
}

func (c *child) write(e *exchange) bool {
	select {
	case <-c.process.Exited():
		return false // a process that inherited the pipe would take the bytes
	default:
	}
	if !e.claim() {
		return true
	}
	n, err := c.process.Stdin.Write(append(e.frame, '\n'))
	if n == 0 {
		e.unclaim()
	}
	return err == nil
}
