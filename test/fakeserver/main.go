// Command fakeserver is a stdio MCP server that misbehaves on request. It shares
// no code with the sidecar or the SDK, so that it cannot share their mistakes.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"roo-mcp-sidecar/test/fakeserver/script"
)

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
}

type server struct {
	script.Script
	greeted, listening bool // used by the reader alone

	mu      sync.Mutex
	answers []chan json.RawMessage // to our own requests, by id
	streams []json.RawMessage      // ids of open subscriptions/listen requests
}

func main() {
	var s server
	if len(os.Args) > 1 {
		if err := json.Unmarshal([]byte(os.Args[1]), &s.Script); err != nil {
			log.Fatal(err)
		}
	}
	s.start()
	lines := bufio.NewReader(os.Stdin)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var m message
		if err := json.Unmarshal(line, &m); err != nil {
			log.Fatalf("the client sent a line that is not JSON: %v", err)
		}
		s.receive(m)
	}
	if s.Stubborn {
		time.Sleep(time.Hour)
	}
}

func (s *server) start() {
	if s.Stubborn {
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	}
	if s.Grandchild {
		child := exec.Command(os.Args[0], `{"stubborn":true}`)
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		if err := child.Start(); err != nil {
			log.Fatal(err)
		}
		s.note(script.Event{Pid: child.Process.Pid, Method: "grandchild"})
	}
	s.note(script.Event{Pid: os.Getpid(), Method: "start"})
	fmt.Print(s.Stdout)
	fmt.Fprint(os.Stderr, os.ExpandEnv(s.Stderr))
	if s.ExitAtStart != 0 {
		os.Exit(s.ExitAtStart)
	}
	if _, err := os.Stat(s.ExitIfExists); err == nil {
		os.Exit(9)
	}
	time.Sleep(time.Duration(s.StartDelayMs) * time.Millisecond)
	if s.StartAfter != "" {
		awaitFile(s.StartAfter)
	}
}

func awaitFile(path string) {
	for _, err := os.Stat(path); err != nil; _, err = os.Stat(path) {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *server) note(event script.Event) {
	if s.Journal == "" {
		return
	}
	file, err := os.OpenFile(s.Journal, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return // the test is over and its folder is gone
	}
	defer file.Close()
	fmt.Fprintf(file, "%s\n", encode(event))
}

func (s *server) receive(m message) {
	if m.Method == "" {
		var id int
		decode(m.ID, &id)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.answers[id] <- m.Result
		return
	}
	s.note(script.Event{Pid: os.Getpid(), Method: m.Method, Params: m.Params})
	switch {
	case m.ID == nil, s.ignores(m.Method):
	case m.Method == "tools/call" && bytes.Contains(m.Params, []byte(`"name":"freeze"`)):
		s.call(m)
	case m.Method == "tools/call":
		go s.call(m)
	default:
		s.handle(m)
	}
}

func (s *server) ignores(method string) bool {
	s.greeted, s.listening = s.greeted || method == "initialize", s.listening || method == "subscriptions/listen"
	if method == "tools/list" && (s.ListsOnly == "legacy" && !s.greeted || s.ListsOnly == "plain" && s.listening) {
		return true
	}
	if s.IgnoreFile == "" {
		return false
	}
	methods, _ := os.ReadFile(s.IgnoreFile)
	return slices.Contains(strings.Fields(string(methods)), method)
}

func (s *server) write(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Printf(`{"jsonrpc":"2.0",`+format+"}\n", args...)
}

func (s *server) reply(to message, result any) { s.write(`"id":%s,"result":%s`, to.ID, encode(result)) }

func (s *server) refuse(to message, code int) {
	s.write(`"id":%s,"error":{"code":%d,"message":"no %s here"}`, to.ID, code, to.Method)
}

func (s *server) notify(method string, params object) {
	s.write(`"method":%q,"params":%s`, method, encode(params))
}

// announce sends a change notification, on each open stream if there are any.
func (s *server) announce(method string, params object) {
	s.mu.Lock()
	streams := s.streams
	s.mu.Unlock()
	if len(streams) == 0 {
		s.notify(method, params)
	}
	for _, id := range streams {
		params["_meta"] = object{"io.modelcontextprotocol/subscriptionId": id}
		s.notify(method, params)
	}
}

func (s *server) ask(method string, params json.RawMessage) json.RawMessage {
	answer := make(chan json.RawMessage, 1)
	s.mu.Lock()
	id := len(s.answers)
	s.answers = append(s.answers, answer)
	s.mu.Unlock()
	s.write(`"id":%d,"method":%q,"params":%s`, id, method, params)
	return <-answer
}

type object = map[string]any

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		log.Fatal(err)
	}
	return data
}

func decode(data json.RawMessage, into any) {
	if len(data) > 0 {
		_ = json.Unmarshal(data, into) // echo takes arguments of any shape
	}
}
