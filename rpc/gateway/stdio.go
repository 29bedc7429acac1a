package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
	"roo-mcp-sidecar/rpc/internal/guard"
)

// gracePeriod is how long requests may take once the input has ended. With the
// time that a stubborn server takes to end, it stays under five seconds.
const gracePeriod = time.Second

// Serve runs a hub for the client on in and out until that client leaves or ctx
// ends, and returns once every server has stopped.
func Serve(ctx context.Context, in io.Reader, out io.Writer, hubOptions hub.Options, opts Options) error {
	g, err := newGateway(ctx, opts)
	if err != nil {
		return err
	}
	defer g.cancel()
	// Servers are told what the client can do, so they start once it has said.
	g.open = func(can *mcp.ClientCapabilities) (*hub.Hub, error) {
		hubOptions.Servers, hubOptions.Host.OnResourceUpdated = opts.Servers, g.resourceUpdated
		if can.Elicitation != nil {
			hubOptions.Host.Elicit = g.elicitOutsideCalls
		}
		if drawsApps(can) {
			hubOptions.Extensions = object{prompt.AppsExtension: toJSON(can.Extensions[prompt.AppsExtension])}
		}
		h, err := hub.New(hubOptions)
		if err == nil && opts.OnOpen != nil {
			opts.OnOpen(h.Snapshot())
		}
		return h, err
	}
	g.stdio = &lineConn{
		in: bufio.NewReader(in), out: out, broken: g.cancel,
		open: map[jsonrpc.ID]*jsonrpc.Request{}, ended: make(chan struct{}), answered: make(chan struct{}),
	}
	if _, err := g.server.Connect(context.WithoutCancel(ctx), g.stdio, nil); err != nil {
		return err
	}
	select {
	case <-g.stdio.ended:
		g.stdio.awaitAnswers(g.ctx)
		// Those that are still open will say that they were cancelled.
		defer g.stdio.awaitAnswers(context.Background())
	case <-g.ctx.Done():
	}
	g.cancel()
	g.opening.Do(func() {}) // no later request may start a hub
	if g.hub != nil {
		g.hub.Close()
	}
	return g.openErr
}

// A lineConn is MCP over stdio. The SDK's own ends the session at the first bad
// line, and drops the answers that are due when its input ends.
type lineConn struct {
	in     *bufio.Reader
	broken func() // nobody reads our output

	writing sync.Mutex
	out     io.Writer

	mu   sync.Mutex
	open map[jsonrpc.ID]*jsonrpc.Request // those that may be answered

	due      sync.WaitGroup // the answers that the end of input waits for
	ended    chan struct{}  // closed at the end of input
	answered chan struct{}  // closed once, after that, nothing is due
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *lineConn) SessionID() string                               { return "" }
func (c *lineConn) Close() error                                    { return nil }

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := c.readLine()
		switch {
		case errors.Is(err, bufio.ErrTooLong):
			limit := guard.MaxMessageBytes >> 20
			c.refuse(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a message is over the limit of %d MiB", limit))
		case len(line) > 0:
			if message := c.accept(line); message != nil {
				return message, nil
			}
		case err != nil:
			close(c.ended)
			c.due.Wait() // the SDK writes nothing once Read has failed
			close(c.answered)
			return nil, io.EOF
		}
	}
}

func (c *lineConn) awaitAnswers(ctx context.Context) {
	select {
	case <-c.answered:
	case <-ctx.Done():
	case <-time.After(gracePeriod):
	}
}

// readLine skips what is over the limit, and so stays in step with the client.
func (c *lineConn) readLine() (line []byte, err error) {
	size := 0
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = c.in.ReadSlice('\n')
		size += len(part)
		if size <= guard.MaxMessageBytes {
			line = append(line, part...)
		}
	}
	if size > guard.MaxMessageBytes {
		return nil, bufio.ErrTooLong
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), err
}

// accept returns nil for a line that it has refused.
func (c *lineConn) accept(line []byte) jsonrpc.Message {
	if !json.Valid(line) {
		c.refuse(nil, jsonrpc.CodeParseError, "a line is not JSON: send one JSON-RPC message a line")
		return nil
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		c.refuse(rawjson.Member(line, "id"), jsonrpc.CodeInvalidRequest, "a line is not a single JSON-RPC 2.0 message")
		return nil
	}
	request, _ := message.(*jsonrpc.Request)
	switch {
	case request == nil:
	case request.IsCall():
		if !c.admit(request) {
			reason := fmt.Sprintf("the id %v belongs to a request that is still open", request.ID.Raw())
			c.refuse(nil, jsonrpc.CodeInvalidRequest, reason)
			return nil
		}
	case request.Method == "notifications/cancelled":
		var params mcp.CancelledParams
		_ = json.Unmarshal(request.Params, &params)
		id, _ := jsonrpc.MakeID(params.RequestID) // an invalid one names no request
		if cancelled := c.take(id); isDue(cancelled) {
			c.due.Done()
		}
	}
	return message
}

func (c *lineConn) admit(request *jsonrpc.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, open := c.open[request.ID]; open {
		return false
	}
	c.open[request.ID] = request
	if isDue(request) {
		c.due.Add(1)
	}
	return true
}

// isDue is false for a subscription, which lasts as long as its client.
func isDue(request *jsonrpc.Request) bool {
	return request != nil && request.Method != "subscriptions/listen"
}

// take closes a request. It returns nil for one that is not open.
func (c *lineConn) take(id jsonrpc.ID) *jsonrpc.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.open, id)
	return c.open[id]
}

func (c *lineConn) params(id jsonrpc.ID) json.RawMessage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.open[id], new(jsonrpc.Request)).Params
}

// Write drops the answer to a request that was cancelled, as MCP asks.
func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		request := c.take(response.ID)
		if request == nil {
			return nil
		}
		if isDue(request) {
			defer c.due.Done()
		}
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err == nil {
		c.writeLine(line)
	}
	return err
}

func (c *lineConn) refuse(id json.RawMessage, code int64, message string) {
	failure := jsonrpc.Error{Code: code, Message: message}
	c.writeLine(toJSON(map[string]any{"jsonrpc": "2.0", "id": id, "error": failure}))
}

func (c *lineConn) writeLine(line []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.out.Write(append(line, '\n')); err != nil {
		c.broken()
	}
}
