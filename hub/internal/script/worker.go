package script

import (
	"bufio"
	_ "embed"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	"modernc.org/quickjs"
)

//go:embed prelude.js
var prelude string

const (
	// lineOverhead is what the host keeps for a line of the log, beside its text.
	lineOverhead = 32
	// spareMemory lets a script that ran out of memory be reported on.
	spareMemory = 1 << 20
)

// Taking over here, and not in main, serves every program that embeds the hub.
func init() {
	if len(os.Args) == 2 && os.Args[1] == workerArgument {
		signal.Ignore(os.Interrupt) // the host decides what Ctrl-C ends
		m := &machine{sender: sender{out: bufio.NewWriter(os.Stdout)}}
		m.end(tagThrew, fmt.Sprint(m.run(bufio.NewReader(os.Stdin))))
	}
}

// A machine is the engine inside a worker. Its process ends with the script, so
// it frees nothing.
type machine struct {
	sender
	vm        *quickjs.VM
	computing time.Duration // what is left
	memory    int           // what the log leaves
	open      int           // requests without a reply
}

// run returns only if the engine fails.
func (m *machine) run(in *bufio.Reader) error {
	inbox := make(chan message)
	go func() {
		for {
			received, err := readMessage(in)
			if err != nil {
				os.Exit(0)
			}
			inbox <- received
		}
	}()
	receive, err := m.load()
	for err == nil {
		switch received := <-inbox; received.tag {
		case tagStart:
			m.computing, _ = time.ParseDuration(received.field(1))
			m.memory, _ = strconv.Atoi(received.field(2))
			m.vm.SetMemoryLimit(uintptr(m.memory))
			// Looking for cycles in a growing heap would take a third of the time to parse JSON.
			m.vm.SetGCThreshold(uintptr(m.memory / 3))
			err = m.turn(receive, tagStart, received.field(0))
		case tagReply:
			m.open--
			text, data := received.field(2), received.field(3)
			err = m.turn(receive, tagReply, received.field(0), received.field(1), text, data, hasLongNumber(text) || hasLongNumber(data))
		}
	}
	if strings.Contains(err.Error(), "out of memory") || m.full() {
		m.end(tagOutOfMemory)
	}
	return err
}

func (m *machine) load() (receive quickjs.Value, err error) {
	if m.vm, err = quickjs.NewVM(); err != nil {
		return receive, err
	}
	if err := m.vm.RegisterHostFunc("emit", m.emit); err != nil {
		return receive, err
	}
	return m.vm.EvalValue(prelude, quickjs.EvalGlobal)
}

// turn gives the script a message and lets it run until it waits.
func (m *machine) turn(receive quickjs.Value, message ...any) error {
	began := time.Now()
	defer time.AfterFunc(m.computing, func() { m.end(tagOutOfTime) }).Stop()
	_, err := receive.Call(quickjs.UndefinedValue, message...)
	for ran := 1; ran > 0 && err == nil; {
		// It stops with an error of its own after a million jobs, which is no limit of ours.
		if ran, err = m.vm.ExecutePendingJobs(); ran >= 1<<20 {
			err = nil
		}
	}
	m.computing -= time.Since(began)
	if err == nil && m.open == 0 {
		// The engine drops a job that it has no memory for.
		if m.full() {
			m.end(tagOutOfMemory)
		}
		m.end(tagStalled)
	}
	return err
}

func (m *machine) full() bool {
	_, err := m.vm.Eval("void new ArrayBuffer(65536)", quickjs.EvalGlobal)
	return err != nil
}

// emit is the script's one way out. prelude.js hides it.
func (m *machine) emit(args []any) (any, error) {
	fields := make([]string, len(args))
	for i, arg := range args {
		fields[i], _ = arg.(string)
	}
	switch tag, fields := fields[0], fields[1:]; tag {
	case "failing":
		m.vm.SetMemoryLimit(uintptr(m.memory + spareMemory))
	case tagLog:
		if m.memory -= len(fields[0]) + lineOverhead; m.memory < spareMemory {
			m.end(tagOutOfMemory)
		}
		m.vm.SetMemoryLimit(uintptr(m.memory))
		m.send(tag, fields...)
	case tagRequest:
		m.open++
		m.send(tag, fields...)
	default:
		m.end(tag, fields...)
	}
	return nil, nil
}

func (m *machine) end(tag string, fields ...string) {
	m.send(tag, fields...)
	os.Exit(0)
}

// hasLongNumber reports whether JSON may hold an integer beyond 2^53. Looking at
// each number's digits doubles the time to parse.
func hasLongNumber(json string) bool {
	const safeDigits = 15
	digits, inString, inFraction := 0, false, false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c < '0' || c > '9':
			digits, inFraction = 0, c == '.'
		case !inFraction:
			if digits++; digits > safeDigits {
				return true
			}
		}
	}
	return false
}
