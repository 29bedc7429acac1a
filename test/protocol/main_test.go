// Package protocol tells users' end-to-end tests to the real binary, with fake and real
// stdio servers.
package protocol

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type (
	M      = harness.M
	Script = script.Script
)

var (
	allowAll = harness.AllowAll
	contains = harness.Contains
	lacks    = harness.Lacks
	equal    = harness.Equal
)

func newWorld(t *testing.T) *harness.World {
	t.Parallel()
	return harness.NewWorld(t)
}

// startWith runs one global server, named "fake", and waits for it.
func startWith(t *testing.T, s Script, fields ...M) (*harness.World, *harness.Sidecar) {
	w := newWorld(t)
	w.Global(M{"fake": w.Fake("fake", s, fields...)})
	sidecar := w.Start()
	sidecar.Settled()
	return w, sidecar
}

func tools(definitions ...string) (all []json.RawMessage) {
	for _, definition := range definitions {
		all = append(all, json.RawMessage(definition))
	}
	return all
}

func named(names ...string) (all []json.RawMessage) {
	for _, name := range names {
		all = append(all, json.RawMessage(harness.JSON(M{"name": name, "inputSchema": M{"type": "object"}})))
	}
	return all
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v: %.500s", err, data)
	}
	return value
}

// prompt is the part of askApproval that tests look at.
type question struct {
	Ask, Text, ExecutionID, Reason, Cause, Details string
	CanRemember                                    []string
}

func asked(s *harness.Sidecar) int { return len(s.Received("askApproval")) }

func awaitGone(t *testing.T, events ...script.Event) {
	t.Helper()
	if len(events) == 0 {
		t.Fatal("no process was started")
	}
	for _, event := range events {
		harness.Eventually(t, "the end of "+harness.JSON(event), func() bool { return !harness.Alive(event.Pid) })
	}
}

// statuses returns the mcpExecutionStatus steps of one call.
func statuses(t *testing.T, s *harness.Sidecar, executionID string) (steps []string) {
	for _, post := range s.Received("webview/post") {
		if message := decode[struct{ Type, Text string }](t, post.Params); message.Type == "mcpExecutionStatus" {
			if step := decode[struct{ ExecutionID, Status string }](
				t,
				[]byte(message.Text),
			); step.ExecutionID == executionID {
				steps = append(steps, step.Status)
			}
		}
	}
	return steps
}

func containsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}
