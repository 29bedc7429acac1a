// Package soak drives one sidecar through thousands of random steps. It runs
// the sidecar in its own process, so that it can count what is left behind.
package soak

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/rpc"
	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the steps")
	steps = flag.Int("steps", 2000, "how many steps to take")
)

// maxAwaited is how many requests may be open before the oldest is waited for.
const maxAwaited = 6

type M = harness.M

func TestMain(m *testing.M) { harness.MainInProcess(m) }

var servers = []struct {
	name   string
	script script.Script
	fields M
}{
	{"old", script.Script{}, harness.AllowAll},
	{"modern", script.Script{Protocol: script.Modern}, harness.AllowAll},
	{"asking", script.Script{}, nil},
	{"lazy", script.Script{}, M{"alwaysAllow": []string{"*"}, "lazy": true}},
}

type soak struct {
	*harness.Sidecar
	world  *harness.World
	random *rand.Rand

	step             int
	sent             []int
	calls            map[int]int // the step behind each call, by request
	awaited, hanging []int
	versions         map[string]int // of each server's launch
}

func TestSoak(t *testing.T) {
	w := harness.NewWorld(t)
	// Other test packages run the fake server too. A name of our own tells our processes from theirs.
	built, own := harness.FakeServer, filepath.Join(w.Dir, "fakeserver")
	if err := os.Symlink(built, own); err != nil {
		t.Fatal(err)
	}
	harness.FakeServer = own
	defer func() { harness.FakeServer = built }()
	// The runtime opens some descriptors on first use and keeps them.
	start(t, harness.NewWorld(t)).Close()
	// A finalizer would close a leaked file and so hide it.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(512 << 20))
	before := count(t)

	s := start(t, w)
	atRest := count(t)
	s.writeConfig(false)
	s.Webview("refreshAllMcpServers", "")
	for s.step = range *steps {
		s.takeStep()
		for ; len(s.awaited) > maxAwaited; s.awaited = s.awaited[1:] {
			s.Reply(s.awaited[0])
		}
	}
	for _, id := range s.hanging {
		s.Cancel(id)
	}
	for _, id := range s.sent {
		s.Reply(id)
	}

	s.writeConfig(false)
	s.Webview("refreshAllMcpServers", "")
	for _, server := range servers {
		s.Expect("completed", "mcp--"+server.name+"--echo", M{"step": -2})
	}
	s.writeConfig(true)
	s.Webview("refreshAllMcpServers", "")
	awaitNoMoreThan(t, "with every server disabled", atRest)
	s.Close()
	awaitNoMoreThan(t, "after the end of stdin", before)
	s.checkCalls(t)
}

// start returns a sidecar that has made a call and has every server disabled.
func start(t *testing.T, w *harness.World) *soak {
	s := &soak{world: w, random: rand.New(rand.NewPCG(*seed, 0)), calls: map[int]int{}, versions: map[string]int{}}
	s.Sidecar = harness.Attach(t, func(in io.Reader, out io.Writer) { rpc.Serve(t.Context(), in, out, hub.Options{}) })
	s.Handle("askApproval", func(params json.RawMessage) any {
		var question struct{ FormattedArguments string }
		_ = json.Unmarshal(params, &question)
		return M{"approved": !denied(stepOf([]byte(question.FormattedArguments)))}
	})
	s.writeConfig(true)
	s.Initialize(w)
	s.Expect("invalid", "mcp--old--echo", nil)
	return s
}

func denied(step int) bool { return step%5 == 0 }

func stepOf(arguments []byte) int {
	var args struct{ Step int }
	_ = json.Unmarshal(arguments, &args)
	return args.Step
}

func (s *soak) writeConfig(disabled bool) {
	entries := M{}
	for _, server := range servers {
		entries[server.name] = s.world.Fake(server.name, server.script, server.fields,
			M{"disabled": disabled, "timeout": 3600, "env": M{"VERSION": fmt.Sprint(s.versions[server.name])}})
	}
	s.world.Global(entries)
}

func (s *soak) takeStep() {
	name := servers[s.random.IntN(len(servers))].name
	switch n := s.random.IntN(100); {
	case n < 52:
		s.awaited = append(s.awaited, s.call(name, "echo"))
	case n < 56:
		s.awaited = append(s.awaited, s.call(name, "relist"))
	case n < 64:
		s.hanging = append(s.hanging, s.call(name, "hang"))
	case n < 72 && len(s.hanging) > 0:
		i := s.random.IntN(len(s.hanging))
		s.Cancel(s.hanging[i])
		s.awaited = append(s.awaited, s.hanging[i])
		s.hanging = slices.Delete(s.hanging, i, i+1)
	case n < 78:
		id := s.call(name, "echo")
		s.Cancel(id)
		s.awaited = append(s.awaited, id)
	case n < 81:
		s.awaited = append(s.awaited, s.call(name, "crash"))
	case n < 87:
		s.view("toggleMcpServer", name, M{"disabled": s.random.IntN(3) == 0})
	case n < 90:
		s.view("toggleToolEnabledForPrompt", name, M{"toolName": "echo", "isEnabled": s.random.IntN(3) > 0})
	case n < 93:
		s.versions[name]++
		s.writeConfig(false)
	case n < 97:
		s.view("restartMcpServer", name, nil)
	default:
		s.send("tools/definitions", M{})
	}
}

func (s *soak) call(server, tool string) int {
	id := s.StartCall("mcp--"+server+"--"+tool, M{"step": s.step})
	s.sent, s.calls[id] = append(s.sent, id), s.step
	return id
}

func (s *soak) view(kind, server string, fields M) {
	s.send("webview/message", harness.ViewMessage(kind, server, fields))
}

func (s *soak) send(method string, params M) {
	id := s.Send(method, params)
	s.sent, s.awaited = append(s.sent, id), append(s.awaited, id)
}

// checkCalls compares what the host was told with what the servers saw.
func (s *soak) checkCalls(t *testing.T) {
	runs, starts := map[int]int{}, 0
	for _, server := range servers {
		starts += len(s.world.Events(server.name, "start"))
		for _, event := range s.world.Events(server.name, "tools/call") {
			var call struct{ Arguments json.RawMessage }
			_ = json.Unmarshal(event.Params, &call)
			step := stepOf(call.Arguments)
			runs[step]++
			if server.name == "asking" && denied(step) {
				t.Errorf("step %d was denied and ran", step)
			}
		}
	}
	outcomes := map[string]int{}
	for _, id := range s.sent {
		if n := len(s.Replies(id)); n != 1 {
			t.Errorf("request %d got %d replies", id, n)
		}
		step, isCall := s.calls[id]
		if !isCall {
			continue
		}
		outcome := s.Outcome(id)
		outcomes[outcome.Status]++
		switch ran := runs[step]; {
		case ran > 1,
			ran == 1 && (outcome.Status == "denied" || outcome.Status == "invalid"),
			ran == 0 && outcome.Status == "completed":
			t.Errorf("step %d ran %d times and ended as %s: %s", step, ran, outcome.Status, outcome.Text)
		case outcome.Status == "completed" && !strings.Contains(outcome.Text, fmt.Sprintf(`"step":%d}`, step)):
			t.Errorf("step %d got another's result: %s", step, outcome.Text)
		}
	}
	t.Logf("seed %d: %d requests, %d server starts, calls ended as %v", *seed, len(s.sent), starts, outcomes)
	if len(outcomes) < 4 || outcomes["completed"] < *steps/5 {
		t.Errorf("too little happened to show anything: %v", outcomes)
	}
}
