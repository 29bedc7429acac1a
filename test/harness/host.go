package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"
)

// Server is an entry of servers/list.
type Server struct {
	Name, Status, State, Source, Error, Config, ProjectPath, Instructions, ProtocolVersion string
	Disabled, SignedIn, Cached                                                             bool
	ErrorHistory                                                                           []struct{ Message, Level string }
	Warnings                                                                               []string
	Resources, ResourceTemplates, Prompts                                                  []json.RawMessage
	Tools                                                                                  []Tool
	EstimatedTokens                                                                        int
}

// Tool is a tool of a Server.
type Tool struct {
	Name, Description, Change, Fingerprint, Problem string
	InputSchema                                     json.RawMessage
	AlwaysAllow, EnabledForPrompt                   bool
	EstimatedTokens                                 int
}

// List is the result of servers/list.
type List struct {
	MCPServers []Server
	Problems   []struct {
		Path, Message string
		Line          int
	}
}

// Find returns the first server of a name, or the zero Server.
func (l List) Find(name string) Server {
	for _, server := range l.MCPServers {
		if server.Name == name {
			return server
		}
	}
	return Server{}
}

// States gives "name:state" for each server, in order.
func (l List) States() string {
	var states []string
	for _, server := range l.MCPServers {
		states = append(states, server.Name+":"+server.State)
	}
	return strings.Join(states, " ")
}

// List returns the servers as they are now.
func (s *Sidecar) List() (list List) {
	s.T.Helper()
	s.Must("servers/list", M{}, &list)
	return list
}

// Settled returns the servers once each has made its first attempt.
func (s *Sidecar) Settled() (list List) {
	s.T.Helper()
	s.Must("servers/list", M{"waitMs": hangTimeout.Milliseconds()}, &list)
	return list
}

// AwaitList looks at the list after each push until it is as wanted.
func (s *Sidecar) AwaitList(what string, wanted func(List) bool) List {
	s.T.Helper()
	for timeout := time.After(hangTimeout); ; {
		pushes := len(s.Received("webview/post"))
		list := s.List()
		if wanted(list) {
			return list
		}
		s.mu.Lock()
		arrived, pushed := s.arrived, len(s.receivedLocked("webview/post")) > pushes
		s.mu.Unlock()
		if pushed {
			continue
		}
		select {
		case <-arrived:
		case <-timeout:
			s.T.Fatalf("gave up waiting for %s; the servers are %s\n%.2000s", what, list.States(), JSON(list))
		}
	}
}

// AwaitState waits until the first server of a name is in a state.
func (s *Sidecar) AwaitState(name, state string) Server {
	s.T.Helper()
	return s.AwaitList(fmt.Sprintf("%s to be %s", name, state), func(l List) bool { return l.Find(name).State == state }).
		Find(name)
}

// AwaitStates waits until List.States is as given.
func (s *Sidecar) AwaitStates(states string) List {
	s.T.Helper()
	return s.AwaitList(states, func(l List) bool { return l.States() == states })
}

// Outcome is the result of tools/call.
type Outcome struct {
	Status, Text, OutputFile string
	Images                   []string
	ConsecutiveMistakes      int
}

// StartCall sends tools/call, with any further parameters, without waiting.
func (s *Sidecar) StartCall(name string, arguments any, params ...M) int {
	all := M{"name": name}
	if arguments != nil {
		all["arguments"] = arguments
	}
	for _, more := range params {
		maps.Copy(all, more)
	}
	return s.Send("tools/call", all)
}

// Outcome waits for a call that StartCall began.
func (s *Sidecar) Outcome(id int) (outcome Outcome) {
	s.T.Helper()
	s.Result(id, &outcome)
	return outcome
}

// Call makes a call and waits for it.
func (s *Sidecar) Call(name string, arguments any, params ...M) Outcome {
	s.T.Helper()
	return s.Outcome(s.StartCall(name, arguments, params...))
}

// Expect makes a call that must end with a status, and returns its text.
func (s *Sidecar) Expect(status, name string, arguments any, params ...M) string {
	s.T.Helper()
	outcome := s.Call(name, arguments, params...)
	if outcome.Status != status {
		s.T.Fatalf("%s ended as %s, want %s: %.2000s", name, outcome.Status, status, outcome.Text)
	}
	return outcome.Text
}

// Definitions is the result of tools/definitions.
type Definitions struct {
	Tools                                   json.RawMessage
	ToolCount, ServerCount, EstimatedTokens int
	Warnings                                []string
}

// Names returns the names in a list of the default format.
func (d Definitions) Names() []string {
	var tools []struct{ Function struct{ Name string } }
	if err := json.Unmarshal(d.Tools, &tools); err != nil {
		panic(err)
	}
	names := []string{}
	for _, tool := range tools {
		names = append(names, tool.Function.Name)
	}
	return names
}

// Definitions waits for the servers' lists and returns the tools.
func (s *Sidecar) Definitions(params ...M) (definitions Definitions) {
	s.T.Helper()
	all := M{"waitMs": hangTimeout.Milliseconds()}
	for _, more := range params {
		maps.Copy(all, more)
	}
	s.Must("tools/definitions", all, &definitions)
	return definitions
}

// Webview sends a message from the view, about a global server if one is named.
func (s *Sidecar) Webview(kind, server string, fields ...M) {
	s.T.Helper()
	s.Must("webview/message", ViewMessage(kind, server, fields...), nil)
}

// ViewMessage builds what Webview sends.
func ViewMessage(kind, server string, fields ...M) M {
	message := M{"type": kind}
	if kind == "restartMcpServer" {
		message["text"], message["source"] = server, "global"
	} else if server != "" {
		message["serverName"], message["source"] = server, "global"
	}
	for _, more := range fields {
		maps.Copy(message, more)
	}
	return message
}
