package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/launcher"
)

const (
	maxStderrLine = 64 << 10
	stderrKept    = 12 // lines, to explain an exit
	writeBatch    = 32 << 10
	// drainGrace is how long the pipes of a dead server are read on. They end
	// sooner unless a process that it started has inherited them.
	drainGrace = 250 * time.Millisecond
	// exitGrace is how long a server that closed a pipe gets to exit.
	exitGrace = time.Second
)

// A child is a server that we started and talk to over its stdin and stdout.
type child struct {
	session *Session
	process *launcher.Process
	queue   chan outgoing
	broken  chan string   // names a pipe that has ended
	gone    chan struct{} // closed when the process tree and our readers are

	mu     sync.Mutex
	stderr []string
}

type outgoing struct {
	frame    []byte
	exchange *exchange
}

func (s *Session) openStdio(ctx context.Context) error {
	process, err := launcher.Start(ctx, s.opts.Launch, func(level, line string) {
		s.log(level, logLine([]byte(line), s.opts.Launch.Secrets))
	})
	if err != nil {
		return err
	}
	s.child = &child{
		session: s,
		process: process,
		queue:   make(chan outgoing, 32),
		broken:  make(chan string, 2),
		gone:    make(chan struct{}),
	}
	s.conn = newDuplex(s, s.child.enqueue)
	s.info.Pid = process.Pid()
	go s.child.run()
	return nil
}

func (c *child) run() {
	var readers sync.WaitGroup
	readers.Go(c.readStdout)
	readers.Go(c.readStderr)
	go c.writeStdin()

	c.awaitEnd(&readers)
	c.process.Stop()
	drain(&readers)
	c.process.Stdout.Close()
	c.process.Stderr.Close()
	readers.Wait()
	close(c.gone)
}

// awaitEnd returns when the session is over, having ended it if the server died.
func (c *child) awaitEnd(readers *sync.WaitGroup) {
	s := c.session
	select {
	case <-s.Done():
		return
	case <-c.process.Exited():
	case pipe := <-c.broken:
		select {
		case <-s.Done():
			return
		case <-time.After(exitGrace):
			s.endLife(fmt.Errorf("the server closed its %s%s", pipe, c.lastWords()))
			return
		case <-c.process.Exited():
		}
	}
	drain(readers)
	s.endLife(fmt.Errorf("the server exited (%s)%s", c.process.ExitStatus(), c.lastWords()))
}

func drain(readers *sync.WaitGroup) {
	drained := make(chan struct{})
	go func() {
		readers.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(drainGrace):
	}
}

// lastWords returns advice and the end of stderr, to be appended to an error.
func (c *child) lastWords() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	sentences := c.process.Advice(c.stderr)
	if len(c.stderr) > 0 {
		sentences = append(sentences, "Its last output on stderr:\n"+strings.Join(c.stderr, "\n"))
	}
	return strings.Join(append([]string{""}, sentences...), ". ")
}

func (c *child) readStderr() {
	lines := &lineReader{source: c.process.Stderr, limit: maxStderrLine}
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
		if text := logLine(line, c.session.opts.Launch.Secrets); text != "" {
			c.mu.Lock()
			c.stderr = append(c.stderr[max(len(c.stderr)+1-stderrKept, 0):], text)
			c.mu.Unlock()
			c.session.log("stderr", text)
		}
	}
}

func (c *child) readStdout() {
	s := c.session
	lines := &lineReader{source: c.process.Stdout, limit: maxMessage}
	for {
		line, err := lines.next()
		switch {
		case errors.Is(err, errTooLarge):
			s.reject(line, err)
			if lines.skipping == nil {
				s.log("error", err.Error())
			}
		case err != nil:
			c.broken <- "stdout"
			return
		case !s.receive(line, nil):
			c.skipNoise(line)
		}
	}
}

// skipNoise logs a line that is not a message. Text that was printed without
// a newline has a message behind it, which still counts.
func (c *child) skipNoise(line []byte) {
	s := c.session
	s.reject(line, errMalformed)
	if start := bytes.Index(line, []byte(`{"`)); start > 0 {
		invisible := logLine(line[:start], nil) == ""
		// After visible text it may be a message quoted in a log line, so only
		// an answer that we are waiting for is believed.
		m := splitMessages(line[start:])
		awaited := len(m) == 1 && m[0].method == nil && s.awaiting(m[0].id) != nil
		if (invisible || awaited) && s.receive(line[start:], nil) {
			line = line[:start]
		}
	}
	if text := logLine(line, s.opts.Launch.Secrets); text != "" {
		s.log("stdout", text)
	}
}

// enqueue leaves the writing to another goroutine, so that a server which has
// stopped reading holds nobody beyond their deadline.
func (c *child) enqueue(ctx context.Context, frame []byte, e *exchange) error {
	select {
	case c.queue <- outgoing{frame, e}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.session.Done():
		return c.session.Err()
	}
}

func (c *child) writeStdin() {
	for {
		select {
		case <-c.session.Done():
			return
		case first := <-c.queue:
			if !c.writeBatch(first) {
				c.broken <- "stdin"
				return
			}
		}
	}
}

// writeBatch writes first, and whatever else is waiting, in one system call.
func (c *child) writeBatch(first outgoing) bool {
	select {
	case <-c.process.Exited():
		return false
	default:
	}
	var batch []byte
	var claimed []*exchange
	for next := first; ; next = <-c.queue {
		if e := next.exchange; e == nil || e.claim() {
			if batch == nil {
				batch = append(next.frame, '\n')
			} else {
				batch = append(append(batch, next.frame...), '\n')
			}
			if e != nil {
				claimed = append(claimed, e)
			}
		}
		if len(c.queue) == 0 || len(batch) >= writeBatch {
			break
		}
	}
	n, err := c.process.Stdin.Write(batch)
	if err != nil && n == 0 {
		for _, e := range claimed {
			e.unclaim()
		}
	}
	return err == nil
}
