// Package gateway tests the real binary's gateway as an MCP client sees it, in
// both protocol eras. The client is written out, so that it sees exact bytes.
package gateway

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type (
	M      = harness.M
	Script = script.Script
)

const legacy = "2025-11-25"

var (
	allowAll = harness.AllowAll
	contains = harness.Contains
	lacks    = harness.Lacks
	equal    = harness.Equal

	accept  = M{"action": "accept", "content": M{}}
	decline = M{"action": "decline"}
)

type world struct {
	*harness.World
	t   *testing.T
	era string
}

func inBothEras(t *testing.T, test func(*testing.T, world)) {
	t.Parallel()
	for _, era := range []string{legacy, script.Modern} {
		t.Run(era, func(t *testing.T) { test(t, newWorld(t, era)) })
	}
}

func newWorld(t *testing.T, era string) world {
	t.Parallel()
	return world{harness.NewWorld(t), t, era}
}

func (w world) calls(journal string) int { return len(w.Events(journal, "tools/call")) }

func (w world) awaitGone(journal string) {
	for _, event := range slices.Concat(w.AwaitEvents(journal, "start", 1), w.Events(journal, "grandchild")) {
		harness.Eventually(w.t, "the end of "+harness.JSON(event), func() bool { return !harness.Alive(event.Pid) })
	}
}

type client struct {
	world
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stderr bytes.Buffer // read it after close
	exited chan struct{}

	capabilities M
	instructions string
	// answers are given in order. prompts are the elicitations that took them.
	answers   []M
	questions []string
	lastID    int
	handled   int

	mu       sync.Mutex
	received []harness.Message
}

// connect starts a gateway for a client that has elicitation.
func (w world) connect(flags ...string) *client {
	return w.launch(M{"elicitation": M{}}, flags...).greet()
}

// connectMute is connect for a client that cannot ask its user.
func (w world) connectMute(flags ...string) *client { return w.launch(M{}, flags...).greet() }

func (w world) launch(capabilities M, flags ...string) *client {
	c := &client{world: w, capabilities: capabilities, exited: make(chan struct{})}
	c.cmd = w.Command(slices.Concat([]string{"gateway"}, flags, w.Flags())...)
	c.cmd.Stderr = &c.stderr
	c.stdin, _ = c.cmd.StdinPipe()
	stdout, _ := c.cmd.StdoutPipe()
	if err := c.cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	go func() {
		defer close(c.exited)
		lines := bufio.NewReader(stdout)
		for line, err := lines.ReadBytes('\n'); err == nil; line, err = lines.ReadBytes('\n') {
			var m harness.Message
			if err := json.Unmarshal(line, &m); err != nil {
				w.t.Errorf("stdout has a line that is no message: %.200s", line)
			}
			c.mu.Lock()
			c.received = append(c.received, m)
			c.mu.Unlock()
		}
		_ = c.cmd.Wait() // close reads the exit code
	}()
	w.t.Cleanup(c.close)
	return c
}

func (c *client) greet() *client {
	c.instructions = decode[struct{ Instructions string }](c.t, c.result(c.sendGreeting())).Instructions
	return c
}

func (c *client) sendGreeting() int {
	if c.era != legacy {
		return c.send("server/discover", M{})
	}
	id := c.send("initialize",
		M{"protocolVersion": legacy, "capabilities": c.capabilities, "clientInfo": M{"name": "test", "version": "1"}})
	c.notify("notifications/initialized", M{})
	return id
}

// listen asks for list changes, which the older era sends without approval.
func (c *client) listen() {
	if c.era != legacy {
		c.send("subscriptions/listen",
			M{"notifications": M{"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true}})
		c.await("notifications/subscriptions/acknowledged")
	}
}

func (c *client) gone() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *client) close() {
	c.stdin.Close()
	defer c.cmd.Process.Kill() //nolint:errcheck // it has exited unless the test failed
	harness.Eventually(c.t, "the gateway's exit", c.gone)
	if code := c.cmd.ProcessState.ExitCode(); code != 0 {
		c.t.Errorf("the gateway exited with code %d:\n%s", code, &c.stderr)
	}
}

func (c *client) writeLine(line string) { fmt.Fprintln(c.stdin, line) }

func (c *client) notify(method string, params M) {
	c.writeLine(harness.JSON(M{"jsonrpc": "2.0", "method": method, "params": params}))
}

func (c *client) send(method string, params M) int {
	params = maps.Clone(params)
	if c.era != legacy {
		meta := M{
			"io.modelcontextprotocol/protocolVersion":    c.era,
			"io.modelcontextprotocol/clientCapabilities": c.capabilities,
			"io.modelcontextprotocol/clientInfo":         M{"name": "test", "version": "1"},
		}
		own, _ := params["_meta"].(M)
		maps.Copy(meta, own)
		params["_meta"] = meta
	}
	c.lastID++
	c.writeLine(harness.JSON(M{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params}))
	return c.lastID
}

func (c *client) matching(wanted func(harness.Message) bool) []harness.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.received), func(m harness.Message) bool { return !wanted(m) })
}

func (c *client) all(method string) []harness.Message {
	return c.matching(func(m harness.Message) bool { return m.Method == method })
}

func (c *client) replies(id string) []harness.Message {
	return c.matching(func(m harness.Message) bool { return m.Method == "" && string(m.ID) == id })
}

func (c *client) await(method string) {
	c.t.Helper()
	harness.Eventually(c.t, method, func() bool { return len(c.all(method)) > 0 })
}

func (c *client) nextAnswer(question json.RawMessage) M {
	c.t.Helper()
	c.questions = append(c.questions, string(question))
	if len(c.answers) == 0 {
		c.t.Fatalf("an unexpected question: %s", question)
	}
	answer := c.answers[0]
	c.answers = c.answers[1:]
	return answer
}

// reply answers the gateway's own requests while it waits.
func (c *client) reply(id int) harness.Message {
	c.t.Helper()
	key := strconv.Itoa(id)
	harness.Eventually(c.t, "reply "+key, func() bool {
		for _, m := range c.all("elicitation/create")[c.handled:] {
			c.handled++
			c.writeLine(harness.JSON(M{"jsonrpc": "2.0", "id": m.ID, "result": c.nextAnswer(m.Params)}))
		}
		return c.gone() || len(c.replies(key)) > 0
	})
	if len(c.replies(key)) != 1 {
		c.t.Fatalf("request %d has the replies %s", id, harness.JSON(c.replies(key)))
	}
	return c.replies(key)[0]
}

func (c *client) result(id int) json.RawMessage {
	c.t.Helper()
	return c.succeeded(c.reply(id))
}

func (c *client) succeeded(reply harness.Message) json.RawMessage {
	c.t.Helper()
	if reply.Error != nil {
		c.t.Fatalf("request %s failed: %s", reply.ID, reply.Error.Message)
	}
	return reply.Result
}

type inputRequired struct {
	ResultType, RequestState string
	InputRequests            map[string]struct{ Params json.RawMessage }
}

// request goes through as many rounds as it takes.
func (c *client) request(method string, params M) harness.Message {
	c.t.Helper()
	for params = maps.Clone(params); ; {
		reply := c.reply(c.send(method, params))
		if reply.Error != nil {
			return reply
		}
		round := decode[inputRequired](c.t, reply.Result)
		if c.era != legacy && round.ResultType == "" {
			c.t.Errorf("the result of %s has no resultType", method)
		}
		if round.ResultType != "input_required" {
			return reply
		}
		answers := M{}
		for key, question := range round.InputRequests {
			answers[key] = c.nextAnswer(question.Params)
		}
		params["requestState"], params["inputResponses"] = round.RequestState, answers
	}
}

func (c *client) must(method string, params M) string {
	c.t.Helper()
	return string(c.succeeded(c.request(method, params)))
}

func (c *client) fails(method string, params M) string {
	c.t.Helper()
	reply := c.request(method, params)
	if reply.Error == nil {
		c.t.Fatalf("%s succeeded with %s", method, reply.Result)
	}
	return reply.Error.Message
}

type toolResult struct {
	Content []struct{ Type, Text, URI string }
	IsError bool
}

func (c *client) expect(isError bool, name string, arguments any, answers []M) string {
	c.t.Helper()
	c.answers = answers
	raw := c.must("tools/call", M{"name": name, "arguments": arguments})
	result := decode[toolResult](c.t, []byte(raw))
	if result.IsError != isError || len(c.answers) > 0 {
		c.t.Fatalf("%s gave %s, with %d answers left over", name, raw, len(c.answers))
	}
	return result.Content[0].Text
}

// call must succeed, after asking exactly once for each answer.
func (c *client) call(name string, arguments any, answers ...M) string {
	c.t.Helper()
	return c.expect(false, name, arguments, answers)
}

// refused is call for a result that must be an error.
func (c *client) refused(name string, arguments any, answers ...M) string {
	c.t.Helper()
	return c.expect(true, name, arguments, answers)
}

type tool struct {
	Name        string
	Annotations struct{ ReadOnlyHint bool }
}

func (c *client) tools() []tool {
	c.t.Helper()
	return decode[struct{ Tools []tool }](c.t, []byte(c.must("tools/list", M{}))).Tools
}

func (c *client) toolNames() (names []string) {
	c.t.Helper()
	for _, tool := range c.tools() {
		names = append(names, tool.Name)
	}
	return names
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v: %.500s", err, data)
	}
	return value
}

func named(names ...string) (tools []json.RawMessage) {
	for _, name := range names {
		tools = append(tools, json.RawMessage(harness.JSON(M{"name": name, "inputSchema": M{"type": "object"}})))
	}
	return tools
}
