package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Progress is a server's report on a call that is running.
type Progress struct {
	Progress, Total float64
	Message         string
}

// A toolCall passes through the SDK's CallTool in the context. The SDK adds
// what it needs to mirror arguments in HTTP headers.
type toolCall struct {
	params params
	result json.RawMessage
}

type toolCallKey struct{}

// A ToolCall is a request to run a tool.
type ToolCall struct {
	Name      string
	Arguments json.RawMessage
	Meta      json.RawMessage // the caller's own _meta object, sent beside ours
	Progress  func(Progress)  // optional; must not block, and never runs after Call has returned
}

// CallTool is Call without Meta.
func (s *Session) CallTool(ctx context.Context, name string, args json.RawMessage, progress func(Progress)) (json.RawMessage, error) {
	return s.Call(ctx, ToolCall{Name: name, Arguments: args, Progress: progress})
}

// Call runs a tool. The result is the server's bytes, checked for size and
// nesting only: whoever decodes it checks the rest.
func (s *Session) Call(ctx context.Context, c ToolCall) (json.RawMessage, error) {
	name, args, progress := c.Name, c.Arguments, c.Progress
	if len(args) == 0 {
		args = json.RawMessage("{}")
	}
	call := &toolCall{params: params{Name: name, Arguments: args}}
	var vendor map[string]json.RawMessage
	_ = json.Unmarshal(c.Meta, &vendor) // anything but an object adds nothing
	call.params.Meta = mcp.Meta{}
	for key, value := range vendor {
		call.params.Meta[key] = value
	}
	maps.Copy(call.params.Meta, s.meta)
	if progress != nil {
		token, stop := s.watchProgress(progress)
		defer stop()
		call.params.Meta["progressToken"] = token
	}
	_, err := s.sdk.CallTool(context.WithValue(ctx, toolCallKey{}, call), &mcp.CallToolParams{Name: name, Arguments: args})
	return call.result, err
}

func (s *Session) sendToolCall(ctx context.Context) (_ mcp.Result, err error) {
	call := ctx.Value(toolCallKey{}).(*toolCall)
	call.result, err = s.converse(ctx, methodCallTool, call.params)
	return (*mcp.CallToolResult)(nil), err
}

// ReadResource returns the result of resources/read, checked as CallTool's is.
func (s *Session) ReadResource(ctx context.Context, uri string) (json.RawMessage, error) {
	return s.converse(ctx, "resources/read", params{URI: uri})
}

// GetPrompt returns the result of prompts/get.
func (s *Session) GetPrompt(ctx context.Context, name string, args map[string]string) (json.RawMessage, error) {
	p := params{Name: name}
	if args != nil {
		p.Arguments = mustJSON(args)
	}
	return validated(s.converse(ctx, "prompts/get", p))
}

// Complete returns the result of completion/complete for the given params.
func (s *Session) Complete(ctx context.Context, request json.RawMessage) (json.RawMessage, error) {
	var p struct{ Ref, Argument, Context json.RawMessage }
	if err := json.Unmarshal(request, &p); err != nil || !present(p.Ref) || !present(p.Argument) {
		return nil, errors.New(`a completion request needs "ref" and "argument"`)
	}
	if !present(p.Context) {
		p.Context = nil
	}
	return validated(s.converse(ctx, "completion/complete", params{Ref: p.Ref, Argument: p.Argument, Context: p.Context}))
}

func validated(result json.RawMessage, err error) (json.RawMessage, error) {
	if err == nil && !json.Valid(result) {
		return nil, errMalformed
	}
	return result, err
}

// converse makes a request, and repeats it with our answers for as long as the
// server asks for input. The SDK's own loop would reorder the fields of a form.
func (s *Session) converse(ctx context.Context, method string, p params) (json.RawMessage, error) {
	const maxRounds = 10
	for round := range maxRounds {
		r := s.request(ctx, method, p)
		switch {
		case round > 0 && errors.Is(r.err, ErrNotSent):
			return nil, s.Err() // the earlier rounds did run
		case r.err != nil:
			return nil, s.offerRequiredPages(ctx, r.err)
		case r.tooDeep:
			return nil, errTooDeep
		case !r.needsInput:
			return r.result, nil
		}
		var err error
		if p.InputResponses, p.RequestState, err = s.gatherInput(ctx, r.result); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the server still asked for more input after %d rounds", maxRounds)
}

type progressWatcher struct {
	mu     sync.Mutex
	report func(Progress) // nil once the call has returned
}

func (s *Session) watchProgress(report func(Progress)) (token int64, stop func()) {
	w := &progressWatcher{report: report}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastToken++
	token = s.lastToken
	s.watchers[token] = w
	return token, func() {
		s.mu.Lock()
		delete(s.watchers, token)
		s.mu.Unlock()
		w.mu.Lock()
		w.report = nil
		w.mu.Unlock()
	}
}

func (s *Session) reportProgress(n notice) {
	token, _ := number(n.ProgressToken)
	s.mu.Lock()
	w := s.watchers[token]
	s.mu.Unlock()
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.report != nil {
		w.report(Progress{n.Progress, n.Total, clip(n.Message, maxLogLine, s.opts.Launch.Secrets)})
	}
}
