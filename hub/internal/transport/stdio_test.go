package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestHandshakeFindsTheEra(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		quirks             string
		remembered, legacy bool
		starts, probes     int
	}{
		{"refuses", false, true, 1, 1},
		{"refuses", true, true, 1, 0},
		{"ignores", false, true, 1, 1},
		{"null-id", false, true, 1, 1},
		{"exits", false, true, 2, 1},
		{"slow refuses", false, true, 1, 1},
		{"slow ignores", false, true, 1, 1},
		{"new-only", false, false, 1, 1},
		{"new-only", true, false, 2, 1},
		{"slow new-only", false, false, 1, 1},
		{"slow sdk", false, false, 1, 0},
	} {
		t.Run(fmt.Sprint(c.quirks, " ", c.remembered), func(t *testing.T) {
			t.Parallel()
			var log logbook
			s := connect(t, Options{Launch: stdio(c.quirks), Legacy: c.remembered, Log: log.add})
			contains(t, call(t, s, "echo", `{"a":1}`), `{"a":1}`)
			s.Close()
			got := log.String()
			starts, probes := strings.Count(got, "started"), strings.Count(got, methodDiscover)
			if s.Info().Legacy != c.legacy || starts != c.starts || probes != c.probes ||
				strings.Contains(got, "cancelled") {
				t.Errorf("%+v after:\n%s", s.Info(), got)
			}
		})
	}
}

func TestEveryLegacyRevision(t *testing.T) {
	t.Parallel()
	launch := stdio("")
	for _, revision := range mcp.SupportedProtocolVersions()[1:] {
		launch.Env["TEST_REVISION"] = revision
		if got := connect(t, Options{Launch: launch}).Info().ProtocolVersion; got != revision {
			t.Errorf("got %s, want %s", got, revision)
		}
	}
	launch.Env["TEST_REVISION"] = "1999-01-01"
	_, err := Connect(deadline(t), Options{Launch: launch})
	contains(t, fmt.Sprint(err), "1999-01-01", latestLegacy)
}

func TestFailedStartSaysWhy(t *testing.T) {
	t.Parallel()
	_, err := Connect(deadline(t), Options{Launch: stdio("broken")})
	contains(t, fmt.Sprint(err), "exit code 3", "\nAPI_KEY is not set")

	ctx, cancel := context.WithCancelCause(deadline(t))
	_, err = Connect(ctx, Options{Launch: stdio("mute"), Log: func(_, _ string) { cancel(errors.New("time is up")) }})
	contains(t, fmt.Sprint(err), "time is up", "started")
	if Unreachable(err) {
		t.Errorf("wrong kind of error: %v", err)
	}
}

func TestNoiseIsLoggedAndSkipped(t *testing.T) {
	t.Parallel()
	var log logbook
	s := connect(t, Options{Launch: stdio(""), Log: log.add})
	for _, tool := range []string{"noisy", "batch"} {
		if got := call(t, s, tool, ""); got != exact {
			t.Errorf("%s: %s", tool, got)
		}
	}
	contains(t, log.String(), "stdout: Welcome\n", "stdout: [INFO] ready\n", "a log line", "stdout: Loading...\n",
		"error: in a batch\n")
}

func TestBadMessageFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	s := connect(t, Options{Launch: stdio("")})
	_ = callFails(t, s, "sized", `{"MiB":129}`, "128 MiB")
	_ = callFails(t, s, "deep", "", "256")
	_ = callFails(t, s, "cut", "", "not valid")
	if got := call(t, s, "sized", `{"MiB":3}`); got != `{"text":"`+strings.Repeat("x", 3<<20)+`"}` {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestCrashWithAGrandchildOnThePipe(t *testing.T) {
	t.Parallel()
	s := connect(t, Options{Launch: stdio("")})
	if err := callFails(t, s, "crash", "", "exit code 7", "out of memory"); errors.Is(err, ErrNotSent) {
		t.Error("a call that ran is said to be unsent")
	}
	await(t, s.Done())
	if err := callFails(t, s, "echo", "", "exit code 7"); !errors.Is(err, ErrNotSent) {
		t.Errorf("a call after the crash: %v", err)
	}
}

func TestServerThatStopsReadingHoldsNobody(t *testing.T) {
	t.Parallel()
	s := connect(t, Options{Launch: stdio("")})
	call(t, s, "deaf", "")
	args := []byte(`{"text":"` + strings.Repeat("x", 200<<10) + `"}`)
	for range 2 * cap(s.link.wire.(*child).queue) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		_, err := s.Call(ctx, ToolCall{Name: "echo", Arguments: args})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
	}
}

func TestEveryRequestOfAFloodIsAnswered(t *testing.T) {
	t.Parallel()
	var open atomic.Int32
	neverAnswer := func(ctx context.Context, _ json.RawMessage) (json.RawMessage, error) {
		open.Add(1)
		<-ctx.Done()
		return nil, ctx.Err()
	}
	s := connect(t, Options{Launch: stdio(""), Elicit: neverAnswer})
	want := fmt.Sprintf(`{"served":%d,"refused":%d}`, floodSize, floodSize-maxElicitations)
	contains(t, call(t, s, "flood", ""), want)
	if got := open.Load(); got > maxElicitations {
		t.Errorf("%d elicitations are open", got)
	}
}

func TestSubscriptionThatTheServerEndsIsRenewed(t *testing.T) {
	t.Parallel()
	renewed := make(chan string, 99)
	s := connect(t, Options{Launch: stdio("new-only"), ResourceUpdated: func(uri string) { renewed <- uri }})
	if _, err := s.Subscribe(deadline(t), "note://a"); err != nil {
		t.Fatal(err)
	}
	contains(t, await(t, renewed), "note://a")
}

func BenchmarkSmallCall(b *testing.B) {
	s, args := connect(b, Options{Launch: stdio("")}), []byte(`{"a":1}`)
	b.ReportAllocs()
	for b.Loop() {
		_, err := s.Call(b.Context(), ToolCall{Name: "echo", Arguments: args, Progress: func(Progress) {}})
		if err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkLargeResult(b *testing.B) {
	for _, size := range []int{1, 10, 100} {
		b.Run(fmt.Sprint(size, "MiB"), func(b *testing.B) {
			s := connect(b, Options{Launch: stdio("")})
			b.ReportAllocs()
			b.SetBytes(int64(size) << 20)
			for b.Loop() {
				_, err := s.Call(b.Context(), ToolCall{Name: "sized", Arguments: fmt.Appendf(nil, `{"MiB":%d}`, size)})
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
