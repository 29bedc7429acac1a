package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/prompt/rawjson"
)

// A ToolCall is a request to run a tool.
type ToolCall struct {
	Name      string
	Arguments json.RawMessage
	Meta      json.RawMessage // the caller's own _meta object, sent beside ours
	Progress  func(Progress)  // optional; must not block, and never runs after Call has returned
}

// Call runs a tool, and follows it to its end if it becomes a task. The result
// is the server's bytes, checked for size and nesting only: whoever decodes it
// checks the rest.
func (s *Session) Call(ctx context.Context, c ToolCall) (json.RawMessage, error) {
	p := params{Name: c.Name, Arguments: c.Arguments, Meta: metaOf(c.Meta)}
	if len(p.Arguments) == 0 {
		p.Arguments = json.RawMessage("{}")
	}
	w := &watcher{ctx: ctx, report: c.Progress}
	defer w.stop()
	if c.Progress != nil {
		token := s.link.lastID.Add(1)
		defer s.link.watchers.add(token, w)()
		p.Meta["progressToken"] = rawjson.MustMarshal(token)
	}
	if tools := s.taskTools.Load(); tools != nil && (*tools)[c.Name] {
		p.Task = json.RawMessage("{}")
	}
	r := s.request(ctx, methodCallTool, p)
	switch {
	case r.resultType == "task":
		return s.link.followTask(w, r.result, false)
	case p.Task != nil && present(rawjson.Member(r.result, "task")):
		return s.link.followTask(w, rawjson.Member(r.result, "task"), true)
	default:
		return r.result, r.err
	}
}

// ReadResource returns the result of resources/read, checked as Call's is.
func (s *Session) ReadResource(ctx context.Context, uri string, meta json.RawMessage) (json.RawMessage, error) {
	r := s.request(ctx, "resources/read", params{URI: uri, Meta: metaOf(meta)})
	return r.result, r.err
}

// GetPrompt returns the result of prompts/get.
func (s *Session) GetPrompt(ctx context.Context, name string, args, meta json.RawMessage) (json.RawMessage, error) {
	p := params{Name: name, Arguments: unlessNull(args), Meta: metaOf(meta)}
	return validated(s.request(ctx, "prompts/get", p))
}

// Complete returns the result of completion/complete for the given params.
func (s *Session) Complete(ctx context.Context, request json.RawMessage) (json.RawMessage, error) {
	if !s.supports("completions") {
		return json.RawMessage(`{"completion":{"values":[]}}`), nil
	}
	var given struct{ Ref, Argument, Context json.RawMessage }
	if err := json.Unmarshal(request, &given); err != nil || !present(given.Ref) || !present(given.Argument) {
		return nil, errors.New(`a completion request needs "ref" and "argument"`)
	}
	p := params{Ref: given.Ref, Argument: given.Argument, Context: unlessNull(given.Context)}
	return validated(s.request(ctx, "completion/complete", p))
}

// metaOf leaves out a caller's progress token, since tokens here are ours.
func metaOf(raw json.RawMessage) object {
	meta := object{}
	for key, value := range rawjson.Members(raw) {
		meta[key] = value
	}
	delete(meta, "progressToken")
	return meta
}

func validated(r reply) (json.RawMessage, error) {
	if r.err == nil && !json.Valid(r.result) {
		return nil, errMalformed
	}
	return r.result, r.err
}

// mirrorsArguments reports whether tools may want arguments in HTTP headers.
func (s *Session) mirrorsArguments() bool {
	return s.link.modern() && s.link.opts.Launch.Type == config.StreamableHTTP
}

// request makes a request, and repeats it with our answers for as long as the
// server asks for input. The SDK's own loop would reorder the fields of a form.
func (s *Session) request(ctx context.Context, method string, p params) reply {
	const maxRounds = 10
	if err := s.link.checkSession(ctx); err != nil {
		return reply{err: err}
	}
	for round := range maxRounds {
		var r reply
		if method == methodCallTool && s.mirrorsArguments() {
			r = s.callWithHeaders(ctx, p)
		} else {
			r = s.link.call(ctx, method, p)
		}
		switch {
		case round > 0 && errors.Is(r.err, ErrNotSent):
			return reply{err: sentError{s.Err()}} // the earlier rounds did run
		case r.err != nil:
			return reply{err: s.link.responder.offerRequiredPages(ctx, r.err)}
		case r.tooDeep:
			return reply{err: errTooDeep}
		case r.resultType == "task" && method != methodCallTool:
			err := fmt.Errorf("the server answered %s with a task, which only a tool call may become", method)
			return reply{err: err}
		case r.resultType != "input_required":
			return r
		}
		var asked struct {
			RequestState  json.RawMessage
			InputRequests object
		}
		if json.Unmarshal(r.result, &asked) != nil {
			return reply{err: errMalformed}
		}
		p.RequestState = unlessNull(asked.RequestState)
		if p.RequestState == nil && len(asked.InputRequests) == 0 {
			sleep(ctx, firstDelay) // it is busy, and wants to be asked again
		}
		p.InputResponses, r.err = s.link.responder.answerAll(ctx, asked.InputRequests)
		if r.err != nil {
			return reply{err: r.err}
		}
	}
	return reply{err: fmt.Errorf("the server still asked for more input after %d rounds", maxRounds)}
}
