package pool

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/localsock"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	// firstCallerPatience ends a pool whose starter died before it connected.
	firstCallerPatience = 10 * time.Second
	socketCheck         = 2 * time.Second
)

// Serve is the pool process. It calls ready once it can be reached, and returns
// when it holds nothing or ctx ends.
func Serve(ctx context.Context, stateDir, release string, ready func()) error {
	name := socketName(release)
	listener, err := localsock.Listen(stateDir, name)
	if err != nil {
		return err
	}
	defer listener.Close()
	own, _ := os.Stat(localsock.Path(stateDir, name))
	ready()

	arrived, left, emptied := make(chan net.Conn), make(chan struct{}), make(chan struct{}, 1)
	p := &Pool{OnEmpty: func() { signal(emptied) }}
	defer p.Stop("")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for ctx.Err() == nil {
			conn, err := listener.Accept()
			if err != nil {
				time.Sleep(socketCheck / 20) // out of descriptors, which passes
				continue
			}
			select {
			case arrived <- conn:
			case <-ctx.Done():
				_ = conn.Close()
			}
		}
	}()
	patience, check := time.After(firstCallerPatience), time.Tick(socketCheck)
	for guests := 0; patience != nil || guests > 0 || !p.empty(); {
		select {
		case conn := <-arrived:
			guests, patience = guests+1, nil
			go func() {
				p.host(conn)
				select {
				case left <- struct{}{}:
				case <-ctx.Done():
				}
			}()
		case <-left:
			guests--
		case <-emptied:
		case <-patience:
			patience = nil
		case <-check:
			// Nobody could come back to a pool whose socket has been deleted.
			if present, err := os.Stat(localsock.Path(stateDir, name)); guests == 0 && (err != nil || !os.SameFile(own, present)) {
				return nil
			}
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// A guest is a caller in another process.
type guest struct {
	*wire
	requests  ledger[context.CancelFunc]
	questions ledger[chan *frame]
	sentLists *catalog.Lists // used by the writer alone
}

// host serves one connection.
func (p *Pool) host(conn net.Conn) {
	g := &guest{wire: newWire(conn)}
	first, err := g.read()
	switch {
	case err != nil:
	case first.Attach != nil:
		g.hold(p, *first.Attach)
	case first.Retire != nil:
		p.Retire(first.Retire.Origin, first.Retire.Revision)
	case first.Stop != nil:
		g.send(&frame{Running: p.Stop(*first.Stop)})
	case first.List:
		g.send(&frame{Running: p.List()})
	}
	g.finish()
	_ = conn.SetDeadline(time.Now().Add(socketCheck))
	_, _ = g.read() // ends when the writer has closed the connection
	g.close()
}

func (g *guest) hold(p *Pool, ticket Ticket) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var pendingUpdates sync.Map
	handle, _ := p.Attach(ctx, ticket, Listener{
		Listener: server.Listener{
			Status: func(status server.Status) {
				g.queue(func() { g.status = func() *frame { return g.statusFrame(status) } })
			},
			Log: func(line server.Line) { g.offer(&frame{Log: &line}) },
			ResourceUpdated: func(uri string) {
				if _, waiting := pendingUpdates.Swap(uri, true); !waiting {
					g.send(&frame{Updated: &uri, written: func() { pendingUpdates.Delete(uri) }})
				}
			},
			Ask: g.askAbout(ctx, 0),
		},
		Ended: func(restarted bool) { g.send(&frame{Restarted: &restarted}) },
	})
	var parting Parting
	var requests sync.WaitGroup
	for f, err := g.read(); err == nil; f, err = g.read() {
		switch {
		case f.Request != nil:
			ctx, cancel := context.WithCancel(ctx)
			g.requests.add(f.ID, cancel)
			requests.Go(func() {
				defer cancel()
				g.serve(ctx, handle, f)
			})
		case f.Cancel:
			g.requests.with(f.ID, func(cancel context.CancelFunc) { cancel() })
		case f.Answer != nil:
			g.questions.with(f.Question, func(answer chan *frame) { deliver(answer, f) })
		case f.Update != nil:
			handle.Update(*f.Update)
		case f.Wake:
			handle.Wake()
		case f.Ping:
			g.offer(f)
		}
		if f.Release != nil {
			parting = *f.Release
			break
		}
	}
	cancel()
	requests.Wait()
	handle.Release(parting)
}

func (g *guest) statusFrame(status server.Status) *frame {
	f := &frame{Status: &status}
	if status.Lists != g.sentLists {
		g.sentLists, f.payload = status.Lists, rawjson.MustMarshal(status.Lists)
	}
	return f
}

func (g *guest) serve(ctx context.Context, handle Handle, f *frame) {
	defer g.requests.remove(f.ID)
	req := *f.Request
	req.Payload, req.Ask = f.payload, g.askAbout(ctx, f.ID)
	req.Progress = func(p server.Progress) { g.offer(&frame{ID: f.ID, Progress: &p}) }
	result, err := handle.Do(ctx, req)
	g.send(&frame{ID: f.ID, Reply: outcomeOf(err), payload: result})
}

// askAbout passes on the questions about one request, or about none for 0.
func (g *guest) askAbout(asker context.Context, request uint64) server.AskFunc {
	return func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
		answer := make(chan *frame, 1)
		id := g.questions.add(0, answer)
		defer g.questions.remove(id)
		g.send(&frame{ID: request, Question: id, payload: params})
		select {
		case f := <-answer:
			return f.payload, f.Answer.err()
		case <-ctx.Done():
		case <-asker.Done():
		}
		g.send(&frame{Withdrawn: id})
		return nil, context.Canceled
	}
}

func deliver(to chan *frame, f *frame) {
	select {
	case to <- f:
	default:
	}
}
