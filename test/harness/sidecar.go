package harness

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/textproto"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Message is one JSON-RPC message from the sidecar.
type Message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *RPCError       `json:"error"`
}

// RPCError is a JSON-RPC error.
type RPCError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// Handler answers a request from the sidecar. If it returns nil there is no
// answer, and the test may give one later with Answer.
type Handler func(params json.RawMessage) any

// Sidecar is a running `serve`, with the test as its host.
type Sidecar struct {
	T     testing.TB
	Cmd   *exec.Cmd
	Stdin io.WriteCloser

	writing sync.Mutex
	exited  chan struct{}
	stderr  *os.File

	mu       sync.Mutex
	lastID   int
	handlers map[string]Handler
	received []Message
	replies  map[string][]Message
	arrived  chan struct{} // closed and replaced for each message
}

// Launch starts the sidecar without initializing it. It approves every call and
// consents to every project until Handle says otherwise.
func (w *World) Launch() *Sidecar {
	w.T.Helper()
	s := newSidecar(w.T)
	s.Cmd = w.Command("serve")
	var err error
	s.stderr, err = os.CreateTemp(w.Dir, "stderr-")
	w.must(err)
	s.Cmd.Stderr = s.stderr
	s.Stdin, err = s.Cmd.StdinPipe()
	w.must(err)
	stdout, err := s.Cmd.StdoutPipe()
	w.must(err)
	w.must(s.Cmd.Start())
	go func() {
		defer close(s.exited)
		s.read(bufio.NewReader(stdout))
		_ = s.Cmd.Wait() // Close reads the exit code
	}()
	w.T.Cleanup(func() {
		s.Close()
		if w.T.Failed() {
			w.T.Logf("the sidecar's stderr:\n%s", s.Stderr())
		}
		s.stderr.Close()
	})
	return s
}

func newSidecar(t testing.TB) *Sidecar {
	yes := func(json.RawMessage) any { return M{"approved": true} }
	return &Sidecar{
		T: t, exited: make(chan struct{}), arrived: make(chan struct{}),
		handlers: map[string]Handler{"askApproval": yes, "askConsent": yes}, replies: map[string][]Message{},
	}
}

// Attach is Launch for a sidecar that serve runs in this process. It has no Cmd
// and no Stderr.
func Attach(t testing.TB, serve func(in io.Reader, out io.Writer)) *Sidecar {
	s := newSidecar(t)
	in, stdin := io.Pipe()
	stdout, out := io.Pipe()
	s.Stdin = stdin
	go func() {
		serve(in, out)
		in.Close()
		out.Close()
	}()
	go func() {
		defer close(s.exited)
		s.read(bufio.NewReader(stdout))
	}()
	t.Cleanup(s.Close)
	return s
}

// Start launches and initializes the sidecar, with any further parameters.
func (w *World) Start(params ...M) *Sidecar {
	w.T.Helper()
	s := w.Launch()
	s.Initialize(w, params...)
	return s
}

// Initialize points the sidecar at the world's files.
func (s *Sidecar) Initialize(w *World, params ...M) {
	s.T.Helper()
	all := M{"globalConfigPath": w.GlobalConfig, "stateDir": w.State, "workspaceFolders": []string{w.Workspace}}
	for _, more := range params {
		maps.Copy(all, more)
	}
	s.Must("initialize", all, nil)
}

// Close ends stdin and waits for the exit, which must be clean unless the test
// sent a signal.
func (s *Sidecar) Close() {
	s.T.Helper()
	s.Stdin.Close()
	select {
	case <-s.exited:
		if s.Cmd != nil && s.Cmd.ProcessState.ExitCode() > 0 {
			s.T.Errorf("the sidecar ended with %v", s.Cmd.ProcessState)
		}
	case <-time.After(hangTimeout):
		s.T.Error("the sidecar outlived its stdin")
		if s.Cmd != nil {
			_ = s.Cmd.Process.Kill()
		}
	}
}

// Exited is closed when the process has ended.
func (s *Sidecar) Exited() <-chan struct{} { return s.exited }

// Stderr is what the sidecar has written there.
func (s *Sidecar) Stderr() string {
	content, _ := os.ReadFile(s.stderr.Name())
	return string(content)
}

// Handle sets the answer to one of the sidecar's requests.
func (s *Sidecar) Handle(method string, handler Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[method] = handler
}

// Hold leaves a kind of request unanswered.
func (s *Sidecar) Hold(method string) { s.Handle(method, func(json.RawMessage) any { return nil }) }

// Always gives one answer to a kind of request.
func (s *Sidecar) Always(method string, answer any) {
	s.Handle(method, func(json.RawMessage) any { return answer })
}

func (s *Sidecar) read(from *bufio.Reader) {
	for {
		header, err := textproto.NewReader(from).ReadMIMEHeader()
		if err != nil {
			return
		}
		length, _ := strconv.Atoi(header.Get("Content-Length"))
		body := make([]byte, length)
		if _, err := io.ReadFull(from, body); err != nil {
			return
		}
		var m Message
		if err := json.Unmarshal(body, &m); err != nil {
			s.T.Errorf("a frame is not JSON: %v: %.200s", err, body)
		}
		s.mu.Lock()
		s.received = append(s.received, m)
		if m.Method == "" {
			s.replies[string(m.ID)] = append(s.replies[string(m.ID)], m)
		}
		handler := s.handlers[m.Method]
		close(s.arrived)
		s.arrived = make(chan struct{})
		s.mu.Unlock()
		if m.Method != "" && m.ID != nil {
			go s.answerWith(handler, m)
		}
	}
}

func (s *Sidecar) answerWith(handler Handler, m Message) {
	if handler == nil {
		s.Answer(m, &RPCError{Code: -32601, Message: "the test does not handle " + m.Method})
	} else if answer := handler(m.Params); answer != nil {
		s.Answer(m, answer)
	}
}

// Answer replies to a request with a result or an *RPCError.
func (s *Sidecar) Answer(to Message, answer any) {
	field := "result"
	if _, failed := answer.(*RPCError); failed {
		field = "error"
	}
	s.WriteFrame(JSON(M{"jsonrpc": "2.0", "id": to.ID, field: answer}))
}

// WriteFrame sends any text as one frame. If the sidecar is gone, the next wait says so.
func (s *Sidecar) WriteFrame(body string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	fmt.Fprintf(s.Stdin, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

// Send makes a request and returns its id without waiting.
func (s *Sidecar) Send(method string, params any) int {
	s.mu.Lock()
	s.lastID++
	id := s.lastID
	s.mu.Unlock()
	s.WriteFrame(JSON(M{"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
	return id
}

// Cancel sends $/cancelRequest.
func (s *Sidecar) Cancel(id int) {
	s.WriteFrame(JSON(M{"jsonrpc": "2.0", "method": "$/cancelRequest", "params": M{"id": id}}))
}

// await runs holds, under the lock, after each message until it is true.
func (s *Sidecar) await(what string, holds func() bool) {
	s.T.Helper()
	timeout := time.After(hangTimeout)
	for gone := false; ; {
		s.mu.Lock()
		done, arrived := holds(), s.arrived
		s.mu.Unlock()
		if done {
			return
		}
		if gone {
			s.T.Fatalf("the sidecar exited before %s", what)
		}
		select {
		case <-arrived:
		case <-s.exited:
			gone = true
		case <-timeout:
			s.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Reply waits for the reply to a request.
func (s *Sidecar) Reply(id int) Message {
	s.T.Helper()
	s.await(fmt.Sprintf("the reply to request %d", id), func() bool { return len(s.replies[strconv.Itoa(id)]) > 0 })
	return s.Replies(id)[0]
}

// Replies returns every reply to a request so far, of which there should be one.
func (s *Sidecar) Replies(id int) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.replies[strconv.Itoa(id)]
}

// Result waits for a successful reply and decodes it, unless into is nil.
func (s *Sidecar) Result(id int, into any) {
	s.T.Helper()
	reply := s.Reply(id)
	if reply.Error != nil {
		s.T.Fatalf("request %d failed: %s", id, reply.Error.Message)
	}
	if into != nil {
		if err := json.Unmarshal(reply.Result, into); err != nil {
			s.T.Fatalf("%v: %.500s", err, reply.Result)
		}
	}
}

// Must makes a request that has to succeed.
func (s *Sidecar) Must(method string, params, into any) {
	s.T.Helper()
	s.Result(s.Send(method, params), into)
}

// Fails makes a request that has to fail, and returns the error's message.
func (s *Sidecar) Fails(method string, params any) string {
	s.T.Helper()
	reply := s.Reply(s.Send(method, params))
	if reply.Error == nil {
		s.T.Fatalf("%s succeeded with %.500s", method, reply.Result)
	}
	return reply.Error.Message
}

// Received returns the messages of one method so far; "" gives the replies.
func (s *Sidecar) Received(method string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.receivedLocked(method)
}

func (s *Sidecar) receivedLocked(method string) (found []Message) {
	for _, m := range s.received {
		if m.Method == method {
			found = append(found, m)
		}
	}
	return found
}

// Await waits for the nth message of a method, counting from 1.
func (s *Sidecar) Await(method string, n int) Message {
	s.T.Helper()
	s.await(fmt.Sprintf("%s number %d", method, n), func() bool { return len(s.receivedLocked(method)) >= n })
	return s.Received(method)[n-1]
}

// Transcript is all that the sidecar has sent, on stdout and stderr.
func (s *Sidecar) Transcript() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return JSON(s.received) + s.Stderr()
}
