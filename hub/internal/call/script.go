package call

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/script"
	"roo-mcp-sidecar/prompt"
)

const (
	// reportedBytes is how much a host is shown of a result that only a script reads.
	reportedBytes = 10_000
	// searchWait is how long a script's search waits for servers' first lists.
	searchWait = 15 * time.Second
)

// A scriptRun is what the calls of one script share.
type scriptRun struct {
	outer   *call
	code    string
	turn    chan struct{} // full while one of its calls has a prompt open
	granted atomic.Bool   // the user answered "for this script"
	made    atomic.Int32

	mu       sync.Mutex
	finished int
	feedback []string
	maskers  []*redact.Masker // of the servers that it has called
	masked   bool
}

// runScript needs no approval itself: each call in it takes the whole path.
func (c *call) runScript(ctx context.Context, code string) *api.Result {
	s := &scriptRun{outer: c, code: code, turn: make(chan struct{}, 1)}
	c.approvedBy = approvedAsBuiltin
	c.start()
	outcome := c.scripts.Run(ctx, code, s.serve, s.mask)
	if outcome.Status != api.StatusInvalid {
		c.tasks.ResetMistakes(c.TaskID)
	}
	c.resultSize, c.feedback = len(outcome.Text), strings.Join(s.feedback, "\n")
	out := prompt.FormatText(outcome.Text, prompt.Limits{MaxChars: c.maxChars(0)}, c.outputs)
	result := &api.Result{Status: outcome.Status, Text: out.Text, OutputFile: out.OutputFile}
	result.Cancelled = result.Status == api.StatusError && ctx.Err() != nil
	if outcome.Note != "" {
		appendNote(result, outcome.Note)
	}
	if s.masked {
		c.noteMasked(result)
	}
	return result
}

func (s *scriptRun) serve(ctx context.Context, r script.Request) script.Reply {
	outer := s.outer
	if r.Method == script.Search {
		outer.awaitFirstLists(ctx)
		matches := outer.servers.Snapshot().MatchesAsJSON(r.Target, outer.Servers)
		return script.Reply{Status: api.StatusCompleted, Text: matches}
	}
	c := &call{Runner: outer.Runner, script: s, generic: true, CallRequest: api.CallRequest{
		Name:        r.Target,
		ExecutionID: fmt.Sprintf("%s.%d", outer.ExecutionID, s.made.Add(1)),
		TaskID:      outer.TaskID,
		Servers:     outer.Servers,
		Caller:      outer.Caller,
	}}
	c.Caller.OnProgress = nil // the script reports its own
	result := c.run(ctx, func(ctx context.Context) (*api.Result, error) {
		if r.Method == script.Read {
			c.Name = prompt.AccessResource
			return c.readResource(ctx, r.Server, r.Target)
		}
		return c.useTool(ctx, r.Server, r.Target, []byte(r.Arguments))
	})
	// A denied call keeps the turn, so that no other prompt comes before the script ends.
	if result.Status != api.StatusDenied {
		c.endTurn()
	}
	s.note(c)
	reply := script.Reply{Status: result.Status, Text: result.Text, Sent: !c.sentAt.IsZero()}
	if c.whole != nil {
		reply.Text, reply.Data = c.whole.Text, string(c.whole.Structured)
	}
	return reply
}

// note keeps what the model must hear of a call whose result it does not see.
func (s *scriptRun) note(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.feedback != "" && !slices.Contains(s.feedback, c.feedback) {
		s.feedback = append(s.feedback, c.feedback)
	}
	if c.masker != nil && !slices.Contains(s.maskers, c.masker) {
		s.maskers = append(s.maskers, c.masker)
	}
	s.finished++
	s.outer.progress(api.Progress{Progress: float64(s.finished), Message: fmt.Sprintf("%d call(s) done", s.finished)})
}

// mask hides the keys of the servers that the script has called.
func (s *scriptRun) mask(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	masked := text
	for _, masker := range s.maskers {
		masked = masker.Mask(masked)
	}
	s.masked = s.masked || masked != text
	return masked
}

// keepWhole sets a result aside for the script, and returns what a host is shown.
func (c *call) keepWhole(out prompt.Output) prompt.Output {
	c.whole = &out
	shown := prompt.Output{Text: c.masker.Mask(out.Text), IsError: out.IsError}
	if len(shown.Text) > reportedBytes {
		head := strings.ToValidUTF8(shown.Text[:reportedBytes], "")
		shown.Text = fmt.Sprintf("%s\n\n[The script got all %d bytes.]", head, len(out.Text))
	}
	return shown
}

// awaitTurn lets a script's prompts come one at a time. The call is then decided
// again, since the last answer may cover it.
func (c *call) awaitTurn(ctx context.Context) error {
	select {
	case c.script.turn <- struct{}{}:
		c.hasTurn = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *call) endTurn() {
	if c.hasTurn {
		c.hasTurn = false
		<-c.script.turn
	}
}

// askingID is the execution that a prompt belongs to: the one that the caller knows.
func (c *call) askingID() string {
	if c.script != nil {
		return c.script.outer.ExecutionID
	}
	return c.ExecutionID
}

// awaitFirstLists starts the servers of which nothing is known yet.
func (c *call) awaitFirstLists(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, searchWait)
	defer cancel()
	var lists sync.WaitGroup
	for _, s := range c.servers.Snapshot().Servers {
		if s.ToolSet == nil && c.reaches(s.Name) && (s.State == api.StateIdle || s.State == api.StateConnecting) {
			lists.Go(func() { _ = c.servers.AwaitList(ctx, s) })
		}
	}
	lists.Wait()
}
