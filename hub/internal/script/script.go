// Package script runs a model's JavaScript, whose only way out is a [Host]. It
// knows nothing of servers or approval.
//
// Each script gets a process of its own: this program, started again. QuickJS
// bounds memory exactly, but only the end of a process stops a long built-in
// function, and keeps a crash of the engine away from other calls.
package script

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/api"
)

const (
	maxScripts  = 4
	maxCalls    = 1000
	maxInFlight = 16
	maxCode     = 1 << 20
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
	Arguments string // JSON, for Call
}

// Reply answers a Request. One that is denied ends the script.
type Reply struct {
	Status api.Status
	Text   string // JSON, for Search
	Data   string // structured content, if any
	Sent   bool   // it may have reached a server
}

// Host serves requests, several at once. It must return when its context ends.
type Host func(context.Context, Request) Reply

// Outcome is the end of a script, in words for the model.
type Outcome struct {
	Status api.Status
	Text   string
	// Note accounts for the calls of a completed script that Text may not reflect.
	Note string
}

// Engine runs scripts, a few at once.
type Engine struct {
	turns  chan struct{}
	limits limits
}

// NewEngine starts nothing.
func NewEngine() *Engine {
	return &Engine{
		turns:  make(chan struct{}, maxScripts),
		limits: limits{CPU: 10 * time.Second, Sleep: 5 * time.Minute, Memory: 256 << 20},
	}
}

// Run runs code as the body of an async function, and then waits for the calls and
// timers that it left open. When Run returns, so has every use of host.
//
// A script gets results unmasked. mask hides the keys in whatever the Outcome quotes.
func (e *Engine) Run(ctx context.Context, code string, host Host, mask func(string) string) Outcome {
	if len(code) > maxCode {
		return Outcome{Status: api.StatusInvalid, Text: "The script is longer than 1 MiB."}
	}
	r := &run{Engine: e, code: unfenced(code), host: host, mask: mask}
	select {
	case e.turns <- struct{}{}:
		defer func() { <-e.turns }()
	case <-ctx.Done():
		return r.report(cancelled)
	}
	var err error
	if r.worker, err = startWorker(); err != nil {
		return Outcome{Status: api.StatusError, Text: fmt.Sprintf("The script engine cannot start: %v", err)}
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, r.worker.kill)
	end := r.serve(ctx)
	cancel()
	r.pending.Wait()
	// A denial counts whatever else the script did in the meantime.
	if i := slices.IndexFunc(r.calls, func(c *call) bool { return c.status == api.StatusDenied }); i >= 0 {
		c := r.calls[i]
		text := fmt.Sprintf("The script was stopped, because its call of %s was denied: %s", c.name, c.failure)
		end = ending{status: api.StatusDenied, text: text, line: c.line}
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
	mask   func(string) string
	worker *worker

	log     []string
	calls   []*call // in the order made
	pending sync.WaitGroup
	late    bool // some calls ended after it had returned
}

type call struct {
	Request
	id    string
	line  int
	name  string // its server and target
	brief string // the start of its arguments

	status  api.Status // empty if it was never served, or was cancelled
	sent    bool
	failure string // why it failed or was denied
}

// An ending is why a script stopped.
type ending struct {
	status api.Status
	text   string // what it returned, or what went wrong
	line   int
}

var cancelled = ending{status: api.StatusError, text: "The script was cancelled."}

func (e *Engine) outOfMemory() string {
	return fmt.Sprintf("The script passed its limit of %d MB of memory, its log included.", e.limits.Memory>>20)
}

// serve answers the worker until the script ends.
func (r *run) serve(ctx context.Context) ending {
	defer r.worker.stop()
	r.worker.send(message{Kind: kindStart, Text: r.code, Limits: r.limits})

	answered := make(chan *call, maxInFlight)
	started, inFlight, held := 0, 0, 0
	for {
		for ; started < len(r.calls) && inFlight < maxInFlight; started, inFlight = started+1, inFlight+1 {
			c := r.calls[started]
			r.pending.Go(func() {
				r.answer(ctx, c)
				answered <- c
			})
		}
		select {
		case c := <-answered:
			if ctx.Err() != nil || c.status == api.StatusDenied {
				return cancelled
			}
			inFlight, held, c.Arguments = inFlight-1, held-len(c.Arguments), ""
		case m, ok := <-r.worker.messages:
			switch {
			case ctx.Err() != nil:
				return cancelled
			case !ok:
				return ending{status: api.StatusError, text: "The script engine stopped unexpectedly."}
			case m.Kind == kindLog:
				r.log = append(r.log, m.Text)
			case m.Kind == kindLate:
				r.late = true
			case m.Kind != kindRequest:
				return r.ending(m)
			case len(r.calls) == maxCalls:
				const tooMany = "The script passed its limit of 1,000 calls."
				return ending{status: api.StatusError, text: tooMany, line: lineOf(m.Stack)}
			default:
				r.calls = append(r.calls, r.newCall(m))
				held += len(m.Request.Server) + len(m.Request.Target) + len(m.Request.Arguments)
				if held > r.limits.Memory {
					return ending{status: api.StatusError, text: r.outOfMemory()}
				}
			}
		}
	}
}

func (r *run) newCall(m message) *call {
	return &call{
		Request: m.Request, id: m.ID, line: lineOf(m.Stack),
		name:  strings.TrimSpace(r.clip(m.Request.Server, maxBrief) + " " + r.clip(m.Request.Target, maxBrief)),
		brief: r.clip(m.Request.Arguments, maxBrief),
	}
}

func (r *run) answer(ctx context.Context, c *call) {
	reply := r.host(ctx, c.Request)
	c.sent = reply.Sent
	if ctx.Err() != nil && reply.Status == api.StatusError {
		return
	}
	c.status = reply.Status
	switch c.status {
	case api.StatusDenied:
		c.failure = reply.Text
		return
	case api.StatusError, api.StatusInvalid:
		c.failure = r.clip(reply.Text, 2*maxBrief)
	}
	r.worker.send(message{Kind: kindReply, ID: c.id, Reply: reply})
}

func (r *run) ending(m message) ending {
	end := ending{status: api.StatusError, text: m.Text, line: lineOf(m.Stack)}
	switch m.Kind {
	case kindReturned:
		end.status = api.StatusCompleted
	case kindUnparsed:
		end.status, end.text = api.StatusInvalid, "The script does not parse, so nothing ran. "+end.text
	case kindOutOfMemory:
		end.text = r.outOfMemory()
	}
	return end
}
