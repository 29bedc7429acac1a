// Package faults makes calls through the real binary while everything between
// it and a server goes wrong. No call may run twice, get another's result, or
// never end. For a long run:
//
//	go test -count=1 -v -timeout 30m ./test/faults -calls 10000 -seed 2
package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/test/harness"
)

var (
	calls = flag.Int("calls", 1400, "how many calls to make, over all wires")
	seed  = flag.Uint64("seed", 1, "chooses the faults")
)

const (
	legacy, modern = "2025-11-25", "2026-07-28"
	parallel       = 12
)

type M = harness.M

func TestMain(m *testing.M) {
	if address := os.Getenv(pipeVariable); address != "" {
		pipeTo(address)
		return
	}
	harness.Main(m)
}

func TestNoCallRunsTwice(t *testing.T) {
	wires := []struct {
		kind, revision string
		shared         bool
	}{
		{"stdio", legacy, false},
		{"stdio", modern, false},
		{"stdio", legacy, true},
		{"stdio", modern, true},
		{
			"streamable-http",
			legacy,
			false,
		},
		{"streamable-http", modern, false},
		{"sse", legacy, false}, // which has no newer revision
	}
	// They mostly wait, so they all run at once, whatever -parallel says.
	var all sync.WaitGroup
	for i, wire := range wires {
		all.Go(func() {
			t.Run(fmt.Sprintf("%s/%s/shared=%t", wire.kind, wire.revision, wire.shared), func(t *testing.T) {
				c := &counter{revision: wire.revision, runs: make([]atomic.Int32, *calls/len(wires))}
				d := &dice{random: rand.New(rand.NewPCG(*seed, uint64(i))), thrown: map[string]int{}}
				var entry M
				if wire.kind == "stdio" {
					entry = startPipeProxy(t, c, d)
					entry["shared"], entry["linger"] = wire.shared, 0
				} else {
					entry = startWebProxy(t, c, d, wire.kind)
				}
				entry["timeout"], entry["startTimeout"], entry["alwaysAllow"] = 1, 3, []string{"*"}
				w := harness.NewWorld(t)
				w.Global(M{"counter": entry})
				callThroughFaults(t, w.Start(), c, d)
			})
		})
	}
	all.Wait()
}

func callThroughFaults(t *testing.T, s *harness.Sidecar, c *counter, d *dice) {
	harness.Equal(t, "the revision", s.AwaitState("counter", "connected").ProtocolVersion, c.revision)
	d.rolling.Store(true)
	outcomes := make([]harness.Outcome, len(c.runs))
	var next atomic.Int64
	var callers sync.WaitGroup
	for range parallel {
		callers.Go(func() {
			for n := next.Add(1) - 1; n < int64(len(outcomes)); n = next.Add(1) - 1 {
				outcomes[n] = call(s, n)
				if outcomes[n].Status != "completed" {
					time.Sleep(200 * time.Millisecond) // or a server that is down would use up the calls
				}
			}
		})
	}
	callers.Wait()
	d.rolling.Store(false)
	harness.Eventually(t, "a call to work again", func() bool { return call(s, -1).Status == "completed" })

	completed, ranAndFailed := 0, 0
	for n, outcome := range outcomes {
		switch runs := c.runs[n].Load(); {
		case runs > 1:
			t.Errorf("call %d ran %d times, and ended as %+v", n, runs, outcome)
		case outcome.Status != "completed":
			ranAndFailed += int(runs)
		case runs == 0 || outcome.Text != fmt.Sprint("ran ", n):
			t.Errorf("call %d ran %d times, and got %q", n, runs, outcome.Text)
		default:
			completed++
		}
	}
	t.Logf("%d calls: %d completed, %d ran and failed, %d never ran; faults: %v",
		len(outcomes), completed, ranAndFailed, len(outcomes)-completed-ranAndFailed, d)
	if completed == 0 || completed == len(outcomes) {
		t.Error("this run proves nothing")
	}
}

func call(s *harness.Sidecar, n int64) harness.Outcome {
	return s.Call("use_mcp_tool", M{"server_name": "counter", "tool_name": "count", "arguments": M{"n": n}})
}

// A counter counts the runs of each call, across restarts of its server.
type counter struct {
	revision string
	runs     []atomic.Int32
}

func (c *counter) newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "counter"},
		&mcp.ServerOptions{SupportedProtocolVersions: []string{c.revision}})
	mcp.AddTool(server, &mcp.Tool{Name: "count"}, func(_ context.Context, _ *mcp.CallToolRequest, args struct {
		N int `json:"n"`
	}) (*mcp.CallToolResult, any, error) {
		if args.N >= 0 {
			c.runs[args.N].Add(1)
		}
		if args.N%10 == 0 {
			time.Sleep(100 * time.Millisecond) // so that others' faults find it running
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("ran ", args.N)}}}, nil, nil
	})
	return server
}

// dice choose the faults. A seed fixes their order, but not which message meets which.
type dice struct {
	rolling atomic.Bool

	mu     sync.Mutex
	random *rand.Rand
	thrown map[string]int
}

// roll gives each fault one chance in a hundred, and otherwise returns "".
func (d *dice) roll(faults ...string) string {
	i := d.number(100)
	if !d.rolling.Load() || i >= len(faults) {
		return ""
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.thrown[faults[i]]++
	return faults[i]
}

func (d *dice) number(below int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(below)
}

func (d *dice) delay() { time.Sleep(time.Duration(d.number(200)) * time.Millisecond) }

func (d *dice) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return fmt.Sprint(d.thrown)
}
