package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"roo-mcp-sidecar/prompt/rawjson"
)

// The limits on what a server asks of us.
const (
	maxElicitations = 128 // open at once
	maxRequestSize  = 256 << 10
	maxUnread       = 16 << 20 // bytes of responses that wait for the server to read on
)

// A responder answers a server's requests.
type responder struct {
	link *link

	mu           sync.Mutex
	elicitations map[string]context.CancelFunc // open, by id
	queue        [][]byte                      // its first response is being sent
	queued       int                           // bytes
}

// receive takes a legacy server's request. It runs on the reader, so it never waits.
func (r *responder) receive(method string, m message) {
	if len(m.id)+len(method) > maxLogLine || !json.Valid(m.id) {
		return
	}
	id := bytes.Clone(m.id)
	r.mu.Lock()
	defer r.mu.Unlock()
	if method != methodElicit {
		result, err := r.answer(r.link.life, method, nil)
		r.enqueue(response(id, result, err))
		return
	}
	if len(r.elicitations) >= maxElicitations || r.elicitations[string(id)] != nil {
		err := fmt.Errorf("at most %d elicitations can be open at once, each with an id of its own", maxElicitations)
		r.enqueue(response(id, nil, err))
		return
	}
	var request json.RawMessage // stays empty, and is refused, if over a limit
	if !m.tooDeep && len(m.params) <= maxRequestSize {
		request = bytes.Clone(m.params)
	}
	asker := context.Background()
	if w, ok := r.link.watchers.find(rawjson.Text(request, "_meta", relatedTask, "taskId")); ok {
		asker = context.WithoutCancel(w.ctx)
	}
	ctx, cancel := either(asker, r.link.life)
	r.elicitations[string(id)] = cancel
	go func() {
		result, err := r.answer(ctx, method, request)
		if ctx.Err() == nil {
			r.link.sendOneWay(response(id, result, err))
		}
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.elicitations, string(id))
	}()
}

func response(id, result json.RawMessage, err error) []byte {
	failure, coded := errors.AsType[*jsonrpc.Error](err)
	if err != nil && !coded {
		failure = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
	}
	return envelope{ID: id, Result: result, Error: failure}.frame()
}

// enqueue sends a response in its turn. The caller holds mu.
func (r *responder) enqueue(frame []byte) {
	if r.queued+len(frame) > maxUnread {
		return
	}
	r.queue, r.queued = append(r.queue, frame), r.queued+len(frame)
	if len(r.queue) == 1 {
		go r.sendQueue()
	}
}

func (r *responder) sendQueue() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 && r.link.err() == nil {
		frame := r.queue[0]
		r.mu.Unlock()
		r.link.sendOneWay(frame)
		r.mu.Lock()
		r.queue, r.queued = r.queue[1:], r.queued-len(frame)
	}
}

func (r *responder) withdraw(id json.RawMessage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.elicitations[string(id)]; cancel != nil {
		cancel()
	}
}

// answerAll answers the inputRequests of a result or a task.
func (r *responder) answerAll(caller context.Context, requests object) (answers object, err error) {
	if len(requests) > maxElicitations {
		return nil, fmt.Errorf("the server asked more than %d elicitations at once", maxElicitations)
	}
	ctx, cancel := either(caller, r.link.life)
	defer cancel()
	answers = object{}
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		request := requests[key]
		answers[key], err = r.answer(ctx, rawjson.Text(request, "method"), rawjson.Member(request, "params"))
		if err != nil {
			return nil, cmp.Or(r.link.err(), fmt.Errorf("the server asked for input: %w", err))
		}
	}
	return answers, nil
}

// answer serves one request of a server, in either era.
func (r *responder) answer(ctx context.Context, method string, request json.RawMessage) (json.RawMessage, error) {
	switch opts := &r.link.opts; {
	case method == "ping":
		return json.RawMessage("{}"), nil
	case method == "roots/list" && opts.Roots != nil:
		return rootsResult(opts.Roots), nil
	case method == methodElicit && opts.Elicit != nil:
		return r.elicit(ctx, request)
	default:
		text := fmt.Sprintf("this client does not offer %.100q", method)
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: text}
	}
}

func rootsResult(folders []string) json.RawMessage {
	roots := []map[string]string{}
	for _, folder := range folders {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(folder), "/")}
		roots = append(roots, map[string]string{"uri": uri.String(), "name": filepath.Base(folder)})
	}
	return rawjson.MustMarshal(map[string]any{"roots": roots})
}
