// Package script runs a model's JavaScript, whose only way out is a [Host]. It
// knows nothing of servers or approval.
//
// Each script gets a process of its own: this program, started again. QuickJS
// bounds memory exactly, but only the end of a process stops a long built-in
// function, and keeps a fault of the engine away from other calls.
package script

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxScripts  = 4
	maxCalls    = 1000
	maxInFlight = 16
	maxCode     = 1 << 20
)

// Status is how a script or one of its requests ended.
type Status string

// The statuses, which are those of a tool call.
const (
	Completed Status = "completed"
	Failed    Status = "error"
	Denied    Status = "denied"
	Invalid   Status = "invalid"
)

// Method names a function of the script's object mcp.
type Method string

// The methods.
const (
	Call   Method = "call"
	Read   Method = "read"
	Search Method = "search"
)

// Request is what a script asks of its host.
type Request struct {
	Method    Method
	Server    string
	Target    string // a tool, a URI or a query
	Arguments []byte // JSON, for Call
}

// Reply answers a Request. One that is Denied ends the script.
type Reply struct {
	Status Status
	Text   string // JSON, for Search
	Data   []byte // structured content, if any
	Sent   bool   // it may have reached a server
}

// Host serves requests, several at once. It must return when its context ends.
type Host func(context.Context, Request) Reply

// Outcome is the end of a script, in words for the model.
type Outcome struct {
	Status Status
	Text   string
}

// Engine runs scripts, a few at once.
type Engine struct {
	turns     chan struct{}
	computing time.Duration
	memory    int // bytes
}

// NewEngine starts nothing.
func NewEngine() *Engine {
	return &Engine{turns: make(chan struct{}, maxScripts), computing: 10 * time.Second, memory: 256 << 20}
}

// Run runs code as the body of an async function. When it returns, so has every
// use of host.
func (e *Engine) Run(ctx context.Context, code string, host Host) Outcome {
	if len(code) > maxCode {
		return Outcome{Invalid, "The script is longer than 1 MiB."}
	}
	r := &run{Engine: e, code: unfenced(code), host: host}
	select {
	case e.turns <- struct{}{}:
		defer func() { <-e.turns }()
	case <-ctx.Done():
		return r.report(cancelled)
	}
	var err error
	if r.worker, err = startWorker(); err != nil {
		return Outcome{Failed, fmt.Sprintf("The script engine cannot start: %v", err)}
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, r.worker.kill)
	end := r.serve(ctx)
	cancel()
	r.pending.Wait()
	// A denial counts whatever else the script did in the meantime.
	if i := slices.IndexFunc(r.calls, func(c *call) bool { return c.status == Denied }); i >= 0 {
		c := r.calls[i]
		end = ending{status: Denied, text: fmt.Sprintf("The script was stopped, because its call of %s was denied: %s", c, c.denial), line: c.line}
	}
	return r.report(end)
}

// unfenced takes code out of a Markdown fence, and drops what editors put first.
func unfenced(code string) string {
	code = strings.TrimPrefix(code, "\uFEFF")
	trimmed := strings.TrimSpace(code)
	if strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
		fence := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
		code = strings.TrimSuffix(trimmed[len(fence):], fence)
		if _, body, ok := strings.Cut(code, "\n"); ok {
			code = body
		}
	}
	if strings.HasPrefix(code, "#!") {
		return "//" + code
	}
	return code
}

// A run is one script, as its host's process sees it.
type run struct {
	*Engine
	code   string
	host   Host
	worker *worker

	log     []string
	calls   []*call // in the order made
	pending sync.WaitGroup
}

type call struct {
	Request
	id    string
	line  int
	brief string // the start of its arguments

	status Status // empty if it was never served, or was cancelled
	sent   bool
	denial string
}

// An ending is why a script stopped.
type ending struct {
	status Status
	text   string // what it returned, or what went wrong
	line   int
	open   int // the calls that it left open
}

var cancelled = ending{status: Failed, text: "The script was cancelled."}

func (e *Engine) outOfMemory() string {
	return fmt.Sprintf("The script passed its limit of %d MB of memory, its log included.", e.memory>>20)
}

// serve answers the worker until the script ends.
func (r *run) serve(ctx context.Context) ending {
	messages, stop := r.worker.messages()
	defer stop()
	r.worker.send(tagStart, r.code, r.computing.String(), fmt.Sprint(r.memory))

	answered := make(chan *call, maxInFlight)
	started, inFlight, held := 0, 0, 0
	for {
		for ; started < len(r.calls) && inFlight < maxInFlight; started, inFlight = started+1, inFlight+1 {
			c := r.calls[started]
			r.pending.Go(func() { r.answer(ctx, c); answered <- c })
		}
		select {
		case c := <-answered:
			if ctx.Err() != nil || c.status == Denied {
				return cancelled
			}
			inFlight, held, c.Arguments = inFlight-1, held-len(c.Arguments), nil
		case m, ok := <-messages:
			switch {
			case ctx.Err() != nil:
				return cancelled
			case !ok:
				return ending{status: Failed, text: "The script engine stopped unexpectedly."}
			case m.tag == tagLog:
				r.log = append(r.log, m.field(0))
			case m.tag != tagRequest:
				return r.ending(m, len(r.calls)-started+inFlight-len(answered))
			case len(r.calls) == maxCalls:
				return ending{status: Failed, text: "The script passed its limit of 1,000 calls.", line: lineOf(m.field(5))}
			default:
				request := Request{Method(m.field(1)), m.field(2), m.field(3), []byte(m.field(4))}
				r.calls = append(r.calls, &call{Request: request, id: m.field(0), line: lineOf(m.field(5)), brief: clip(m.field(4), maxBrief)})
				if held += len(request.Server) + len(request.Target) + len(request.Arguments); held > r.memory {
					return ending{status: Failed, text: r.outOfMemory()}
				}
			}
		}
	}
}

func (r *run) answer(ctx context.Context, c *call) {
	reply := r.host(ctx, c.Request)
	c.sent = reply.Sent
	if ctx.Err() != nil && reply.Status == Failed {
		return
	}
	if c.status = reply.Status; c.status == Denied {
		c.denial = reply.Text
		return
	}
	r.worker.send(tagReply, c.id, string(reply.Status), reply.Text, string(reply.Data))
}

func (r *run) ending(m message, open int) ending {
	end := ending{status: Failed, text: m.field(0), line: lineOf(m.field(1))}
	switch m.tag {
	case tagReturned:
		end.status, end.open = Completed, open
	case tagUnparsed:
		end.status, end.text = Invalid, "The script does not parse, so nothing ran. "+end.text
	case tagOutOfMemory:
		end.text = r.outOfMemory()
	case tagOutOfTime:
		end.text = fmt.Sprintf("The script passed its limit of %v seconds of computing time. Does a loop never end?", r.computing.Seconds())
	case tagStalled:
		end.text = "The script waits for a promise that can never settle: no call is open."
	}
	return end
}
