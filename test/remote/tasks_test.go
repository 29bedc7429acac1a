package remote

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"testing"
	"time"

	"roo-mcp-sidecar/test/harness"
)

// taskServer runs its one tool as a task, in the form of its wire's revision.
// It is written by hand, since go-sdk has no tasks.
type taskServer struct {
	*server
	pollMs int

	mu       sync.Mutex
	state    M // of the task; nil once it is forgotten
	seen     map[string]int
	lastSaid time.Time
	answers  json.RawMessage
	session  int
	// before may answer a request in the server's place, or delay it.
	before func(method string, w http.ResponseWriter, id json.RawMessage) (answered bool)
}

type taskTest func(*testing.T, *taskServer, *harness.Sidecar)

func onEachTaskForm(t *testing.T, pollMs int, test taskTest) {
	t.Parallel()
	for _, wire := range []wire{stateless, sessions} {
		t.Run(string(wire), func(t *testing.T) { withTaskServer(t, wire, pollMs, test) })
	}
}

func withTaskServer(t *testing.T, wire wire, pollMs int, test taskTest) {
	t.Parallel()
	w := harness.NewWorld(t)
	web := &taskServer{
		pollMs: pollMs,
		seen:   map[string]int{},
		state:  M{"status": "working", "statusMessage": "digging"},
	}
	serve := func(w http.ResponseWriter, r *http.Request) bool { web.serve(w, r, wire); return true }
	web.server = startServer(t, wire, intercept(serve))
	w.Global(web.config(M{"timeout": web.timeout(), "idleTimeout": 1}))
	test(t, web, connected(w, M{"capabilities": M{"elicitation": true}}))
	harness.Equal(t, "starts of the task", web.count("tools/call"), 1)
}

// timeout is shorter than a long poll interval, and otherwise out of the way.
func (s *taskServer) timeout() int {
	if s.pollMs > 1000 {
		return 1
	}
	return 60
}

func (s *taskServer) serve(w http.ResponseWriter, r *http.Request, wire wire) {
	var m struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Task, InputResponses json.RawMessage
			Meta                 json.RawMessage `json:"_meta"`
		}
	}
	if json.NewDecoder(r.Body).Decode(&m) != nil || m.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	s.mu.Lock()
	s.seen[m.Method]++
	before := s.before
	s.mu.Unlock()
	if before != nil && before(m.Method, w, m.ID) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	modern := wire == stateless
	task := M{"taskId": "t1", map[bool]string{true: "pollIntervalMs", false: "pollInterval"}[modern]: s.pollMs}
	maps.Copy(task, s.state)
	reply := M{"jsonrpc": "2.0", "id": m.ID}
	switch session := r.Header.Get("Mcp-Session-Id"); {
	case session != "" && session != fmt.Sprint(s.session):
		w.WriteHeader(http.StatusNotFound)
		return
	case m.Method == "server/discover" && modern:
		reply["result"] = M{"supportedVersions": []string{"2026-07-28"}, "capabilities": M{"tools": M{}}}
	case m.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", fmt.Sprint(s.session))
		reply["result"] = M{
			"protocolVersion": "2025-11-25",
			"capabilities":    M{"tools": M{}, "tasks": M{"requests": M{"tools": M{"call": M{}}}}},
		}
	case m.Method == "tools/list":
		reply["result"] = M{
			"tools": []M{
				{"name": "work", "inputSchema": M{"type": "object"}, "execution": M{"taskSupport": "required"}},
			},
		}
	case m.Method == "tools/call" && modern:
		harness.Contains(s.t, string(m.Params.Meta), "io.modelcontextprotocol/tasks")
		task["resultType"], reply["result"], s.lastSaid = "task", task, time.Now()
	case m.Method == "tools/call" && m.Params.Task != nil:
		reply["result"], s.lastSaid = M{"task": task}, time.Now()
	case m.Method == "tasks/get" && s.state == nil:
		reply["error"] = M{"code": -32602, "message": "task not found"}
	case m.Method == "tasks/get":
		if modern {
			harness.Equal(s.t, "the routing header", r.Header.Get("Mcp-Name"), "t1")
		} else {
			delete(task, "result")
			delete(task, "error")
		}
		if pause := time.Since(s.lastSaid); pause < time.Duration(s.pollMs)*time.Millisecond {
			s.t.Errorf("polled after %v", pause)
		}
		reply["result"], s.lastSaid = task, time.Now()
	case m.Method == "tasks/result" && s.state["error"] != nil:
		reply["error"] = s.state["error"]
	case m.Method == "tasks/result":
		reply["result"] = s.state["result"]
	case m.Method == "tasks/update", m.Method == "tasks/cancel":
		reply["result"], s.answers = M{}, m.Params.InputResponses
	default:
		reply["error"] = M{"code": -32601, "message": "no such method"}
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, harness.JSON(reply))
}

func (s *taskServer) become(state M) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

func (s *taskServer) first(before func(method string, w http.ResponseWriter, id json.RawMessage) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = before
}

func (s *taskServer) count(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[method]
}

// await waits for n more requests of a method.
func (s *taskServer) await(method string, n int) {
	n += s.count(method)
	harness.Eventually(s.t, method, func() bool { return s.count(method) >= n })
}

var completed = M{"status": "completed", "result": M{"content": []M{{"type": "text", "text": "found it"}}}}

func TestATaskIsOneCallHoweverLong(t *testing.T) {
	onEachTaskForm(t, 2700, func(t *testing.T, web *taskServer, s *harness.Sidecar) {
		call := s.StartCall(work, nil, M{"executionId": "e1"})
		web.await("tasks/get", 4) // which is more than ten timeouts, each pause longer than one
		web.become(completed)
		harness.Equal(t, "the result", s.Outcome(call).Text, "found it")
		harness.Contains(t, string(s.Await("tools/progress", 1).Params), "e1", "digging")
		harness.Equal(t, "cancellations", web.count("tasks/cancel"), 0)
	})
}

func TestATaskThatEndsBadlySaysHow(t *testing.T) {
	for want, state := range map[string]M{
		"may have expired":           nil,
		"cancelled the task (quota)": {"status": "cancelled", "statusMessage": "quota"},
		"disk full":                  {"status": "failed", "error": M{"code": -32000, "message": "disk full"}},
	} {
		t.Run(want, func(t *testing.T) {
			onEachTaskForm(t, 50, func(t *testing.T, web *taskServer, s *harness.Sidecar) {
				call := s.StartCall(work, nil)
				web.await("tasks/get", 1)
				web.become(state)
				harness.Contains(t, harness.JSON(s.Outcome(call)), `"error"`, want)
			})
		})
	}
}

func TestATaskThatCannotBeFollowedMayHaveRun(t *testing.T) {
	for name, lose := range map[string]func(*taskServer){
		"forgotten": func(web *taskServer) { web.become(nil) },
		"signed out": func(web *taskServer) {
			web.first(func(_ string, w http.ResponseWriter, _ json.RawMessage) bool {
				w.WriteHeader(http.StatusUnauthorized)
				return true
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachTaskForm(t, 50, func(t *testing.T, web *taskServer, s *harness.Sidecar) {
				call := s.StartCall(work, nil)
				web.await("tasks/get", 1)
				lose(web)
				harness.Contains(t, harness.JSON(s.Outcome(call)), "The call may have run")
			})
		})
	}
}

func TestCancellingACallCancelsItsTask(t *testing.T) {
	for name, end := range map[string]func(*harness.Sidecar, int){
		"cancel": (*harness.Sidecar).Cancel,
		"exit":   func(s *harness.Sidecar, _ int) { s.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			onEachTaskForm(t, 50, func(t *testing.T, web *taskServer, s *harness.Sidecar) {
				call := s.StartCall(work, nil)
				web.await("tasks/get", 1)
				end(s, call)
				harness.Eventually(t, "tasks/cancel", func() bool { return web.count("tasks/cancel") == 1 })
			})
		})
	}
}

func TestATaskIsCancelledThoughItsHandleComesLateAndTheServerFalters(t *testing.T) {
	withTaskServer(t, sessions, 50, func(t *testing.T, web *taskServer, s *harness.Sidecar) {
		cancelled := make(chan bool)
		web.first(func(method string, w http.ResponseWriter, _ json.RawMessage) bool {
			if method == "tools/call" {
				<-cancelled
			} else if method == "tasks/cancel" && web.count(method) == 1 {
				w.WriteHeader(http.StatusBadGateway)
				return true
			}
			return false
		})
		call := s.StartCall(work, nil)
		harness.Eventually(t, "the call", func() bool { return web.count("tools/call") == 1 })
		s.Cancel(call)
		s.Reply(call)
		close(cancelled)
		harness.Eventually(t, "tasks/cancel", func() bool { return web.count("tasks/cancel") == 2 })
	})
}

func TestATaskOutlastsABadPoll(t *testing.T) {
	onEachTaskForm(t, 50, func(t *testing.T, web *taskServer, s *harness.Sidecar) {
		web.become(completed)
		web.first(func(method string, w http.ResponseWriter, id json.RawMessage) bool {
			switch polls := web.count(method); {
			case method != "tasks/get" || polls > 2:
				return false
			case polls == 1:
				fmt.Fprint(w, "<html>Back soon</html>")
			default:
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":"busy"}}`, id)
			}
			return true
		})
		harness.Equal(t, "the result", s.Expect("completed", work, nil), "found it")
	})
}

func TestATaskOutlastsItsConnection(t *testing.T) {
	onEachTaskForm(t, 50, func(t *testing.T, web *taskServer, s *harness.Sidecar) {
		call := s.StartCall(work, nil)
		web.await("tasks/get", 1)
		web.stop()
		harness.Contains(t, s.Expect("error", work, nil), "127.0.0.1")
		web.startAgain()
		web.await("tasks/get", 1)

		web.mu.Lock()
		web.session++
		web.mu.Unlock()
		web.await("tasks/get", 3)
		web.become(completed)
		harness.Equal(t, "the result", s.Outcome(call).Text, "found it")
	})
}

// test/real has the prompt of a legacy task.
func TestATaskAsksEachPromptOnce(t *testing.T) {
	question := M{
		"method": "elicitation/create",
		"params": M{
			"message":         "Which?",
			"requestedSchema": M{"type": "object", "properties": M{"pick": M{"type": "string"}}},
		},
	}
	withTaskServer(t, stateless, 50, func(t *testing.T, web *taskServer, s *harness.Sidecar) {
		s.Always("askElicitation", M{"action": "accept", "content": M{"pick": "this"}})
		call := s.StartCall(work, nil, M{"executionId": "e1"})
		web.await("tasks/get", 1)
		web.become(M{"status": "input_required", "inputRequests": M{"q1": question}})
		harness.Contains(t, string(s.Await("askElicitation", 1).Params), "Which?", "e1")
		web.await("tasks/get", 3)
		web.become(completed)
		harness.Equal(t, "the result", s.Outcome(call).Text, "found it")
		got := []int{len(s.Received("askElicitation")), web.count("tasks/update")}
		harness.Equal(t, "elicitations and answers", got, []int{1, 1})
		harness.Contains(t, string(web.answers), `{"q1":{"action":"accept","content":{"pick":"this"}}}`)
	})
}
