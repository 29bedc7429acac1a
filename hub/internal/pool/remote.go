package pool

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/server"
)

const (
	// A pool that answers none of this many pings in a row is given up.
	pingInterval   = 3 * time.Second
	maxMissedPings = 10

	releasePatience = 10 * time.Second
)

var errLost = errors.New("the shared pool ended during the request, which may have run")

// A remoteHandle is a hold on a server in the pool process.
type remoteHandle struct {
	*wire
	listener  Listener
	requests  ledger[*pendingRequest]
	questions ledger[context.CancelFunc]
	heard     atomic.Uint64 // counts frames
	greeted   chan struct{} // closed by the first status
	over      chan struct{} // closed when nothing more will be heard
}

type pendingRequest struct {
	server.Request
	reply chan *frame
}

func (h *remoteHandle) listen() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer close(h.over)
	defer h.close()
	var lists *catalog.Lists
	greeted, ended := false, false
	for f, err := h.read(); err == nil; f, err = h.read() {
		switch h.heard.Add(1); {
		case f.Status != nil && !ended:
			if f.payload != nil {
				lists = nil
				_ = json.Unmarshal(f.payload, &lists) // the pool has checked each item
			}
			f.Status.Lists = lists
			if h.listener.Status(*f.Status); !greeted {
				greeted = true
				close(h.greeted)
			}
		case f.Reply != nil:
			h.requests.with(f.ID, func(r *pendingRequest) { deliver(r.reply, f) })
		case f.Progress != nil:
			h.requests.with(f.ID, func(r *pendingRequest) {
				if r.Progress != nil {
					r.Progress(*f.Progress)
				}
			})
		case f.Log != nil:
			h.listener.Log(*f.Log)
		case f.Updated != nil:
			h.listener.ResourceUpdated(*f.Updated)
		case f.Question != 0:
			h.ask(ctx, f)
		case f.Withdrawn != 0:
			h.questions.with(f.Withdrawn, func(cancel context.CancelFunc) { cancel() })
		case f.Restarted != nil:
			ended = true
			h.listener.Ended(*f.Restarted)
		}
	}
	if greeted && !ended {
		h.listener.Ended(false)
	}
}

func (h *remoteHandle) ask(ctx context.Context, f *frame) {
	ask := h.listener.Ask
	h.requests.with(f.ID, func(r *pendingRequest) {
		if r.Ask != nil {
			ask = r.Ask
		}
	})
	ctx, cancel := context.WithCancel(ctx)
	h.questions.add(f.Question, cancel)
	go func() {
		defer cancel()
		defer h.questions.remove(f.Question)
		answer, err := ask(ctx, f.payload)
		h.send(&frame{Question: f.Question, Answer: outcomeOf(err), payload: answer})
	}()
}

func (h *remoteHandle) Do(ctx context.Context, req server.Request) (json.RawMessage, error) {
	select {
	case <-h.over:
		return nil, server.ErrSuperseded
	default:
	}
	pending := &pendingRequest{req, make(chan *frame, 1)}
	id := h.requests.add(0, pending)
	defer h.requests.remove(id)
	h.send(&frame{ID: id, Request: &req, payload: req.Payload})

	// The pool keeps the request's time, so we only see to it that the pool lives.
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for heard, missed := h.heard.Load(), 0; ; {
		select {
		case f := <-pending.reply:
			return f.payload, f.Reply.err()
		case <-ctx.Done():
			h.send(&frame{ID: id, Cancel: true})
			return nil, context.Cause(ctx)
		case <-h.over:
			if len(pending.reply) == 0 {
				return nil, errLost
			}
		case <-ping.C:
			if missed++; heard != h.heard.Load() {
				heard, missed = h.heard.Load(), 0
			}
			if h.offer(&frame{Ping: true}); missed == maxMissedPings {
				h.close()
			}
		}
	}
}

func (h *remoteHandle) Update(terms Terms) { h.send(&frame{Update: &terms}) }

func (h *remoteHandle) Wake() { h.offer(&frame{Wake: true}) }

func (h *remoteHandle) Release(parting Parting) {
	h.send(&frame{Release: &parting})
	select {
	case <-h.over:
	case <-time.After(releasePatience):
		h.close()
	}
}
