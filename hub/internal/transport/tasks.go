package transport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	tasksExtension = "io.modelcontextprotocol/tasks"
	relatedTask    = "io.modelcontextprotocol/related-task"

	defaultPollInterval  = time.Second
	shortestPollInterval = 50 * time.Millisecond
)

var errBadPoll = errors.New("the server did not say how its task is doing")

// taskState is a task as either form describes it.
type taskState struct {
	TaskID, Status, StatusMessage string
	PollInterval, PollIntervalMs  float64

	// Only the extension has these.
	InputRequests object
	Result, Error json.RawMessage
}

// A task follows a tool call that the server runs in the background: in the
// legacy form of 2025-11-25, or by the extension of 2026-07-28. It only ever
// asks about the task, so it can repeat any request that a network loses.
type task struct {
	id      string
	legacy  bool
	watcher *watcher

	link    *link
	release func() // lets go of link

	state    taskState
	interval time.Duration
	outcome  chan reply      // of a legacy tasks/result, while one is pending
	answers  object          // given by the user, and not yet delivered
	answered map[string]bool // the elicitations that the user has seen
}

// followTask returns the result of the task that w's call has created.
func (l *link) followTask(w *watcher, created json.RawMessage, legacy bool) (json.RawMessage, error) {
	t := &task{legacy: legacy, watcher: w, link: l, interval: defaultPollInterval, answered: map[string]bool{}}
	if !t.update(created) || t.state.TaskID == "" {
		return nil, errors.New("the server started a task without saying which")
	}
	t.id, w.changed = t.state.TaskID, make(chan struct{}, 1)
	if t.state.Status != "working" {
		w.changed <- struct{}{} // the details come only with tasks/get
	}
	t.attach(l, func() {})
	defer func() { t.release() }()
	ctx, cancel := either(w.ctx, l.waiting)
	defer cancel()
	for retry := newBackoff(); ; {
		result, err := t.advance(ctx)
		switch {
		case err == nil && result != nil:
			return result, nil
		case err == nil:
			retry = newBackoff()
		case (Unreachable(err) || errors.Is(err, errBadPoll)) && retry.wait(ctx, RetryAfter(err)):
			t.reconnect(ctx)
		case ctx.Err() != nil:
			return nil, cmp.Or(w.ctx.Err(), l.err())
		case t.state.Status == "failed":
			return nil, err
		default:
			return nil, sentError{err}
		}
	}
}

// attach makes l the link to follow the task on. If the task is still running
// when t.release is called, the server is told to cancel it.
func (t *task) attach(l *link, released func()) {
	held, forget := l.keepOpen(), l.watchers.add(t.id, t.watcher)
	l.tasks.Add(1)
	t.link, t.release = l, func() {
		forget()
		l.tasks.Add(-1)
		if held {
			if t.running() && !is[*remoteError](l.err()) {
				l.inFlight.Go(func() { l.cancelTask(t.id) })
			}
			l.inFlight.Done()
		}
		released()
	}
}

// cancelTask outlasts a short outage. The caller holds the link.
func (l *link) cancelTask(id string) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
	defer cancel()
	for retry := newBackoff(); ; {
		err := l.roundTrip(ctx, l.newRequest("tasks/cancel", params{TaskID: id})).err
		if !Unreachable(err) || !retry.wait(ctx, RetryAfter(err)) {
			return
		}
	}
}

// cancelAbandonedTask ends the task in a reply that nobody waits for any longer.
func (l *link) cancelAbandonedTask(r reply) {
	created := r.result
	if r.resultType != "task" {
		created = rawjson.Member(r.result, "task")
	}
	if id := rawjson.Text(created, "taskId"); id != "" && l.keepOpen() {
		go func() {
			defer l.inFlight.Done()
			l.cancelTask(id)
		}()
	}
}

// reconnect opens a session just for this task, if the one that it had is lost.
func (t *task) reconnect(ctx context.Context) {
	if t.link.err() == nil {
		return
	}
	opts := t.link.opts
	opts.Legacy, opts.OnListChanged, opts.ResourceUpdated = !t.link.modern(), nil, nil
	if s, err := Connect(ctx, opts); err == nil {
		t.release()
		t.attach(s.link, s.Close)
	}
}

func (t *task) running() bool {
	return t.state.Status != "completed" && t.state.Status != "failed" && t.state.Status != "cancelled"
}

// update takes in what the server says of the task, and reports it as progress.
// It returns false if that is unreadable.
func (t *task) update(described json.RawMessage) bool {
	var state taskState
	_ = json.Unmarshal(described, &state) // a mistyped field stays empty; the others still count
	if state.Status == "" {
		return false
	}
	if ms := max(state.PollInterval, state.PollIntervalMs); ms > 0 {
		t.interval = max(time.Duration(min(ms, maxMilliseconds))*time.Millisecond, shortestPollInterval)
	}
	state.StatusMessage = logLine([]byte(state.StatusMessage), t.link.opts.Launch.Secrets)
	t.state = state
	if t.running() {
		status := strings.ReplaceAll(logLine([]byte(state.Status), nil), "_", " ")
		t.watcher.polled(cmp.Or(state.StatusMessage, status), t.interval)
	}
	return true
}

// poll asks the server for the task's state.
func (t *task) poll(ctx context.Context) error {
	r := t.ask(ctx, t.link, "tasks/get", nil)
	// An error of the server, or a maintenance page in its place, says nothing of the task.
	noReply := is[*remoteError](r.err) && status(r.err) == 0 && !httpFailure(r.err).heldBack
	switch {
	case hasCode(r.err, jsonrpc.CodeInvalidParams):
		const forgotten = "the server no longer knows the task, which may have expired; it was not started again"
		return fmt.Errorf("%s: %w", forgotten, r.err)
	case noReply || hasCode(r.err, jsonrpc.CodeInternalError):
		return errors.Join(errBadPoll, r.err)
	case r.err != nil:
		return r.err
	case !t.update(r.result):
		return errBadPoll
	}
	return nil
}

// advance waits for the next poll and acts on it. It returns nothing while the task runs.
func (t *task) advance(ctx context.Context) (json.RawMessage, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case r := <-t.outcome:
		return t.conclude(r)
	case <-t.link.life.Done():
	case <-t.watcher.changed:
	case <-time.After(t.interval):
	}
	if err := t.poll(ctx); err != nil {
		return nil, err
	}
	switch status := t.state.Status; {
	case status == "cancelled":
		return nil, t.failure("the server cancelled the task", nil)
	case t.running() && status != "input_required":
		return nil, nil
	case t.legacy:
		// tasks/result brings the server's elicitations, and then the result.
		if t.outcome == nil {
			t.outcome = make(chan reply, 1)
			go func(l *link, outcome chan<- reply) { outcome <- t.ask(ctx, l, "tasks/result", nil) }(t.link, t.outcome)
		}
		if t.running() {
			return nil, nil
		}
		return t.conclude(<-t.outcome)
	case status == "input_required":
		return nil, t.supplyInput(ctx)
	case status == "completed" && present(t.state.Result):
		return t.state.Result, nil
	case present(t.state.Error):
		return nil, t.failure("the task failed", newServerError(t.state.Error, t.link.opts.Launch.Secrets))
	default:
		return nil, t.failure("the task ended without a result", nil)
	}
}

func (t *task) ask(ctx context.Context, l *link, method string, answers object) reply {
	r := l.call(ctx, method, params{TaskID: t.id, InputResponses: answers})
	if r.tooDeep {
		r.err = errTooDeep
	} else if errors.Is(r.err, ErrNotSent) {
		r.err = l.err() // the call was sent, whatever became of this request
	}
	return r
}

// conclude takes the reply to a legacy tasks/result.
func (t *task) conclude(r reply) (json.RawMessage, error) {
	t.outcome = nil
	if r.err != nil {
		return nil, t.failure("the task failed", r.err)
	}
	t.state.Status = "completed"
	return r.result, nil
}

func (t *task) failure(what string, cause error) error {
	if t.state.StatusMessage != "" && !t.running() {
		what += " (" + t.state.StatusMessage + ")"
	}
	if cause == nil {
		return errors.New(what)
	}
	return fmt.Errorf("%s: %w", what, cause)
}

// supplyInput asks each of the task's elicitations once, however often it is listed.
func (t *task) supplyInput(ctx context.Context) (err error) {
	if len(t.answers) == 0 {
		maps.DeleteFunc(t.state.InputRequests, func(key string, _ json.RawMessage) bool { return t.answered[key] })
		t.answers, err = t.link.responder.answerAll(ctx, t.state.InputRequests)
		if len(t.answers) == 0 {
			return err
		}
	}
	if err := t.ask(ctx, t.link, "tasks/update", t.answers).err; err != nil {
		return err
	}
	for key := range t.answers {
		t.answered[key] = true
	}
	t.answers = nil
	return nil
}
