package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// The limits on what a server asks of us.
const (
	maxServing     = 128 // requests at once
	maxRequestSize = 256 << 10
)

// receiveRequest answers a legacy server's request in the background.
func (s *Session) receiveRequest(method string, m message) {
	var rawID any
	decoder := json.NewDecoder(bytes.NewReader(m.id))
	decoder.UseNumber()
	_ = decoder.Decode(&rawID) // an unreadable id stays nil, which is invalid below
	id, _ := jsonrpc.MakeID(rawID)
	if !id.IsValid() || len(m.id)+len(method) > maxLogLine {
		return
	}
	key := string(m.id)
	var request json.RawMessage // stays empty, and is refused, if over a limit
	if !m.tooDeep && len(m.params) <= maxRequestSize {
		request = bytes.Clone(m.params)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.serving) >= maxServing || s.serving[key] != nil {
		return // even a refusal would have to be queued
	}
	ctx, cancel := context.WithCancel(s.life)
	s.serving[key] = cancel
	go func() {
		result, err := s.answer(ctx, method, request)
		if _, coded := errors.AsType[*jsonrpc.Error](err); err != nil && !coded {
			err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
		}
		if ctx.Err() == nil {
			// If the answer is lost, the server's own timeout deals with it.
			_ = s.conn.Write(ctx, &jsonrpc.Response{ID: id, Result: result, Error: err})
		}
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.serving, key)
	}()
}

func (s *Session) stopServing(id json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.serving[string(id)]; cancel != nil {
		cancel()
	}
}

// gatherInput answers the requests in an input_required result.
func (s *Session) gatherInput(ctx context.Context, result json.RawMessage) (answers map[string]json.RawMessage, state json.RawMessage, err error) {
	var asked struct {
		RequestState  json.RawMessage
		InputRequests map[string]struct {
			Method string
			Params json.RawMessage
		}
	}
	if json.Unmarshal(result, &asked) != nil {
		return nil, nil, errMalformed
	}
	if !present(asked.RequestState) {
		asked.RequestState = nil
	}
	if len(asked.InputRequests) > maxServing {
		return nil, nil, fmt.Errorf("the server asked more than %d questions at once", maxServing)
	}
	ctx, cancel := s.within(ctx)
	defer cancel()
	if len(asked.InputRequests) == 0 && asked.RequestState == nil {
		sleep(ctx, firstDelay) // it is busy, and wants to be asked again
	}
	answers = map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(asked.InputRequests)) {
		request := asked.InputRequests[key]
		if answers[key], err = s.answer(ctx, request.Method, request.Params); err != nil {
			if s.Err() != nil {
				return nil, nil, s.Err()
			}
			return nil, nil, fmt.Errorf("the server asked for input: %w", err)
		}
	}
	return answers, asked.RequestState, nil
}

// answer serves one request of a server, in either era.
func (s *Session) answer(ctx context.Context, method string, request json.RawMessage) (json.RawMessage, error) {
	switch {
	case method == "ping":
		return json.RawMessage("{}"), nil
	case method == "roots/list" && s.opts.Roots != nil:
		return rootsResult(s.opts.Roots), nil
	case method == "elicitation/create" && s.opts.Elicit != nil:
		return s.elicit(ctx, request)
	default:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: fmt.Sprintf("this client does not offer %.100q", method)}
	}
}

func rootsResult(folders []string) json.RawMessage {
	roots := []map[string]string{}
	for _, folder := range folders {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(folder), "/")}
		roots = append(roots, map[string]string{"uri": uri.String(), "name": filepath.Base(folder)})
	}
	return mustJSON(map[string]any{"roots": roots})
}
