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
	"roo-mcp-sidecar/rpc/internal/guard"
)

// farewell is how long requests may take once the input has ended. With the
// time that a stubborn server takes to end, it stays under five seconds.
const farewell = time.Second

var errLeaving = errors.New("the gateway is shutting down")

// Serve runs a hub for the client on in and out until that client leaves or ctx
// ends, and returns once every server has stopped.
func Serve(ctx context.Context, in io.Reader, out io.Writer, hubOptions hub.Options, opts Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	g, err := newGateway(ctx, opts)
	if err != nil {
		return err
	}
	g.sessionless = "stdio"
	// Servers are told what the client can do, so they start once it has said.
	g.open = func(can *mcp.ClientCapabilities) (*hub.Hub, error) {
		hubOptions.Servers, hubOptions.Host.OnResourceUpdated = opts.Servers, g.resourceUpdated
		if can.Elicitation != nil {
			hubOptions.Host.Elicit = g.elicitOutsideCalls
		}
		if drawsApps(can) {
			hubOptions.Extensions = object{prompt.AppsExtension: toJSON(can.Extensions[prompt.AppsExtension])}
		}
		return hub.New(hubOptions)
	}
	lines := &lineConn{
		in: bufio.NewReader(in), out: out, broken: cancel,
		open: map[jsonrpc.ID]*jsonrpc.Request{}, ended: make(chan struct{}), answered: make(chan struct{}),
	}
	g.rawParams = lines.params
	if _, err := g.server.Connect(context.WithoutCancel(ctx), lines, nil); err != nil {
		return err
	}
	awaitAnswers := func(timeout context.Context) {
		select {
		case <-lines.answered:
		case <-timeout.Done():
		case <-time.After(farewell):
		}
	}
	select {
	case <-lines.ended:
		awaitAnswers(ctx)
	case <-ctx.Done():
	}
	cancel()
	g.opening.Do(func() { g.openErr = errLeaving })
	if g.hub != nil {
		g.hub.Close()
	}
	if isClosed(lines.ended) {
		awaitAnswers(context.Background()) // which now say that they were cancelled
	}
	if errors.Is(g.openErr, errLeaving) {
		return nil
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

	mu       sync.Mutex
	open     map[jsonrpc.ID]*jsonrpc.Request // those that may be answered
	due      int
	ended    chan struct{} // closed at the end of input
	answered chan struct{} // closed once, after that, nothing is due
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *lineConn) SessionID() string                               { return "" }
func (c *lineConn) Close() error                                    { return nil }

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := c.readLine()
		switch {
		case errors.Is(err, bufio.ErrTooLong):
			c.refuse(
				nil,
				jsonrpc.CodeInvalidRequest,
				fmt.Sprintf("a message is over the limit of %d MiB", guard.MaxMessageBytes>>20),
			)
		case len(line) > 0:
			if message := c.accept(line); message != nil {
				return message, nil
			}
		case err != nil:
			close(c.ended)
			c.owe(0)
			<-c.answered // the SDK writes nothing once Read has failed
			return nil, io.EOF
		}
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
		var from struct{ ID json.RawMessage }
		_ = json.Unmarshal(line, &from)
		c.refuse(from.ID, jsonrpc.CodeInvalidRequest, "a line is not a single JSON-RPC 2.0 message")
		return nil
	}
	request, _ := message.(*jsonrpc.Request)
	switch {
	case request == nil:
	case request.IsCall():
		if !c.admit(request) {
			c.refuse(
				nil,
				jsonrpc.CodeInvalidRequest,
				fmt.Sprintf("the id %v belongs to a request that is still open", request.ID.Raw()),
			)
			return nil
		}
	case request.Method == "notifications/cancelled":
		var params mcp.CancelledParams
		_ = json.Unmarshal(request.Params, &params)
		if id, err := jsonrpc.MakeID(params.RequestID); err == nil {
			if isDue(c.take(id)) {
				c.owe(-1)
			}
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
		c.due++
	}
	return true
}

// isDue is false for a subscription, which lasts as long as its client.
func isDue(request *jsonrpc.Request) bool {
	return request != nil && request.Method != "subscriptions/listen"
}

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

func (c *lineConn) owe(more int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.due += more
	if c.due == 0 && isClosed(c.ended) && !isClosed(c.answered) {
		close(c.answered)
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Write drops the answer to a request that was cancelled, as MCP asks.
func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		request := c.take(response.ID)
		if request == nil {
			return nil
		}
		if isDue(request) {
			defer c.owe(-1)
		}
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err == nil {
		c.writeLine(line)
	}
	return err
}

func (c *lineConn) refuse(id json.RawMessage, code int64, message string) {
	c.writeLine(
		toJSON(map[string]any{"jsonrpc": "2.0", "id": id, "error": jsonrpc.Error{Code: code, Message: message}}),
	)
}

func (c *lineConn) writeLine(line []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.out.Write(append(line, '\n')); err != nil {
		c.broken()
	}
}
