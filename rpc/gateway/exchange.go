package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/rpc/internal/guard"
)

const (
	// parkedFor is how long a call waits for a client to come back with an answer.
	parkedFor = 30 * time.Minute
	inputKey  = "elicitation"
)

// A round is one request of a client. Since 2026-07-28 an elicitation ends the
// round, and the client brings the answer in the next.
type round struct {
	client
	progressToken any
	state         string
	answers       mcp.InputResponseMap
}

// An exchange is one operation of the hub. It runs once, however many rounds
// it takes, so that no server sees a call twice.
type exchange struct {
	agent        string // as the client names itself
	meta         json.RawMessage
	canElicit    *mcp.ElicitationCapabilities
	cancel       context.CancelFunc
	elicitations chan elicitation
	progress     chan api.Progress

	done    chan struct{}
	members map[string]any
	err     error

	// While it is parked.
	asked  elicitation
	expiry *time.Timer
}

type elicitation struct {
	ctx    context.Context
	params *mcp.ElicitParams
	answer chan answer
}

type answer struct {
	result *mcp.ElicitResult
	err    error
}

type operation func(context.Context, *exchange) (map[string]any, error)

// converse serves one round: it starts or resumes the operation, and returns
// its result or its next elicitation.
func (g *gateway) converse(ctx context.Context, r round, operate operation) (mcp.Result, error) {
	x, err := g.exchangeFor(r, operate)
	if err != nil {
		return nil, err
	}
	session := r.GetSession().(*mcp.ServerSession)
	report := func(p api.Progress) {
		if r.progressToken != nil {
			_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: r.progressToken, Progress: p.Progress, Total: p.Total, Message: p.Message,
			})
		}
	}
	for {
		select {
		case <-ctx.Done():
			x.cancel()
			return nil, ctx.Err()
		case p := <-x.progress:
			report(p)
		case q := <-x.elicitations:
			if r.ProtocolVersion() >= modernProtocol {
				return newReply(r, map[string]any{
					"resultType":    "input_required",
					"requestState":  g.park(x, q),
					"inputRequests": mcp.InputRequestMap{inputKey: q.params},
				}), nil
			}
			go q.send(ctx, session)
		case <-x.done:
			for len(x.progress) > 0 {
				report(<-x.progress)
			}
			if x.err != nil {
				return nil, x.err
			}
			return newReply(r, x.members), nil
		}
	}
}

// exchangeFor resumes the exchange that the round answers, or else starts one.
func (g *gateway) exchangeFor(r round, operate operation) (*exchange, error) {
	if r.state != "" {
		x := g.unpark(r.state)
		if x == nil {
			return nil, invalidParams("this requestState has expired or been used: send the request again")
		}
		if result, ok := r.answers[inputKey].(*mcp.ElicitResult); ok {
			x.asked.answer <- answer{result: result}
		} else {
			x.asked.answer <- answer{err: errors.New("the client came back without an answer")}
		}
		return x, nil
	}
	x := &exchange{
		agent:        nameOf(r),
		meta:         g.metaOf(r),
		elicitations: make(chan elicitation),
		progress:     make(chan api.Progress, 64),
		done:         make(chan struct{}),
	}
	if can := r.ClientCapabilities(); can != nil {
		x.canElicit = can.Elicitation
	}
	ctx, cancel := context.WithCancel(g.ctx)
	x.cancel = cancel
	go func() {
		defer close(x.done)
		defer cancel()
		x.members, x.err = guard.Run(func() (map[string]any, error) { return operate(ctx, x) })
	}()
	return x, nil
}

// resumes reports whether a request brings an answer, and so opens nothing new.
func (g *gateway) resumes(req mcp.Request) bool {
	var round struct{ RequestState string }
	_ = json.Unmarshal(toJSON(req.GetParams()), &round)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.parked[round.RequestState] != nil
}

// park keeps an exchange until its client comes back with the returned state.
func (g *gateway) park(x *exchange, q elicitation) (state string) {
	state = rand.Text()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.parked[state], x.asked = x, q
	x.expiry = time.AfterFunc(parkedFor, func() {
		if g.unpark(state) != nil {
			x.cancel()
		}
	})
	return state
}

func (g *gateway) unpark(state string) *exchange {
	g.mu.Lock()
	defer g.mu.Unlock()
	x := g.parked[state]
	delete(g.parked, state)
	if x != nil {
		x.expiry.Stop()
	}
	return x
}

// send asks within a request, whose context routes the elicitation to its stream.
func (q elicitation) send(request context.Context, session *mcp.ServerSession) {
	ctx, cancel := context.WithCancel(request)
	defer cancel()
	defer context.AfterFunc(q.ctx, cancel)()
	result, err := session.Elicit(ctx, q.params)
	q.answer <- answer{result, err}
}

// ask puts an elicitation to the client's user, in whichever round is open.
func (x *exchange) ask(ctx context.Context, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	q := elicitation{ctx, params, make(chan answer, 1)}
	select {
	case x.elicitations <- q:
	case <-ctx.Done():
	}
	select {
	case a := <-q.answer:
		return a.result, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// canAsk follows MCP: a client that names no mode has forms.
func (x *exchange) canAsk(mode string) bool {
	can := x.canElicit
	if mode == "url" {
		return can != nil && can.URL != nil
	}
	return can != nil && (can.Form != nil || can.URL == nil)
}

// report drops progress rather than hold up a server for a slow client.
func (x *exchange) report(p api.Progress) {
	select {
	case x.progress <- p:
	default:
	}
}
