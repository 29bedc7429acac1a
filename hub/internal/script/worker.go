package script

import (
	_ "embed"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"modernc.org/quickjs"
)

//go:embed prelude.js
var prelude string

const (
	// lineOverhead is what the host keeps for a line of the log, beside its text.
	lineOverhead = 32
	// spareMemory leaves room to report on a script that ran out of memory.
	spareMemory = 1 << 20
)

// Taking over here, and not in main, serves every program that embeds the hub.
func init() {
	if len(os.Args) == 2 && os.Args[1] == workerArgument {
		signal.Ignore(os.Interrupt) // the host decides what Ctrl-C ends
		m := &machine{sender: newSender(os.Stdout)}
		m.fail("%v", m.run())
	}
}

// A machine is the engine inside a worker. Its process ends with the script, so
// it frees nothing.
type machine struct {
	*sender
	vm     *quickjs.VM
	limits limits // its Memory shrinks as the script logs
	slept  time.Duration
	open   int              // requests without a reply
	alarm  <-chan time.Time // fires when the script's next timer is due; nil if it has none
}

// run returns only if the engine fails.
func (m *machine) run() error {
	inbox := make(chan message)
	go func() {
		receive(os.Stdin, inbox)
		os.Exit(0)
	}()
	handle, err := m.load()
	if err != nil {
		return err
	}
	start := <-inbox
	m.limits = start.Limits
	go m.limitCPU(cpuTime(), m.limits.CPU)
	m.vm.SetMemoryLimit(uintptr(m.limits.Memory))
	// Looking for cycles in a growing heap would take a third of the time to parse JSON.
	m.vm.SetGCThreshold(uintptr(m.limits.Memory / 3))
	err = m.turn(handle, "start", start.Text)
	for err == nil {
		select {
		case <-m.alarm:
			err = m.turn(handle, "wake")
		case in := <-inbox:
			m.open--
			r := in.Reply
			needsBigInts := hasLongNumber(r.Text) || hasLongNumber(r.Data)
			err = m.turn(handle, "reply", in.ID, string(r.Status), r.Text, r.Data, needsBigInts)
		}
	}
	if strings.Contains(err.Error(), "out of memory") || m.full() {
		m.end(message{Kind: kindOutOfMemory})
	}
	return err
}

func (m *machine) load() (handle quickjs.Value, err error) {
	if m.vm, err = quickjs.NewVM(); err != nil {
		return handle, err
	}
	if err := m.vm.RegisterHostFunc("emit", m.emit); err != nil {
		return handle, err
	}
	if handle, err = m.vm.EvalValue(prelude, quickjs.EvalGlobal); err == nil {
		trackRejections(m.vm)
	}
	return handle, err
}

// limitCPU ends the script once this process has used that much more CPU time than at the start.
func (m *machine) limitCPU(start, limit time.Duration) {
	for left := limit; left > 0; left = start + limit - cpuTime() {
		time.Sleep(max(left, 100*time.Millisecond))
	}
	m.fail("The script passed its limit of %v seconds of CPU time. Does a loop never end?", limit.Seconds())
}

// turn gives the script an event and lets it run until it waits.
func (m *machine) turn(handle quickjs.Value, event ...any) error {
	_, err := handle.Call(quickjs.UndefinedValue, event...)
	for ran := 1; ran > 0 && err == nil; {
		// It stops with an error of its own after a million jobs, which is no limit of ours.
		ran, err = m.vm.ExecutePendingJobs()
		if ran >= 1<<20 {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	// The prelude ends the script here if it is done, or says when its next timer is due.
	due, err := handle.Call(quickjs.UndefinedValue, "idle")
	if err != nil {
		return err
	}
	milliseconds, hasTimer := due.(string)
	delay, _ := time.ParseDuration(milliseconds)
	m.alarm = nil
	if hasTimer {
		m.alarm = time.After(delay)
	}
	if m.open > 0 {
		return nil
	}
	m.slept += delay
	switch {
	case m.slept > m.limits.Sleep:
		m.fail("The script would pass its limit of %v seconds of waiting for timers.", m.limits.Sleep.Seconds())
	case !hasTimer && m.full(): // the engine drops a job that it has no memory for
		m.end(message{Kind: kindOutOfMemory})
	case !hasTimer:
		m.fail("The script waits for a promise that can never settle: no call or timer is open.")
	}
	return nil
}

func (m *machine) full() bool {
	_, err := m.vm.Eval("void new ArrayBuffer(65536)", quickjs.EvalGlobal)
	return err != nil
}

// emit is the script's one way out. prelude.js hides it. Its arguments are a message's
// kind, text and stack, and for a request also its id, method, server and target.
func (m *machine) emit(args []any) (any, error) {
	var fields [7]string
	for i, arg := range args {
		fields[i], _ = arg.(string)
	}
	out := message{Kind: fields[0], Text: fields[1], Stack: fields[2]}
	switch out.Kind {
	case "failing":
		m.vm.SetMemoryLimit(uintptr(m.limits.Memory + spareMemory))
	case kindLog:
		m.limits.Memory -= len(out.Text) + lineOverhead
		if m.limits.Memory < spareMemory {
			m.end(message{Kind: kindOutOfMemory})
		}
		m.vm.SetMemoryLimit(uintptr(m.limits.Memory))
		m.send(out)
	case kindLate:
		m.send(out)
	case kindRequest:
		m.open++
		request := Request{Method: Method(fields[4]), Server: fields[5], Target: fields[6], Arguments: out.Text}
		m.send(message{Kind: kindRequest, Stack: out.Stack, ID: fields[3], Request: request})
	default:
		m.end(out)
	}
	return nil, nil
}

func (m *machine) fail(format string, args ...any) {
	m.end(message{Kind: kindFailed, Text: fmt.Sprintf(format, args...)})
}

func (m *machine) end(last message) {
	m.send(last)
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
			digits++
			if digits > safeDigits {
				return true
			}
		}
	}
	return false
}
