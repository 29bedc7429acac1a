package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/prompt/rawjson"
)

const maxNesting = 256

// A request is one of the host's requests or notifications.
type request struct {
	id     json.RawMessage // nil in a notification
	method string
	params json.RawMessage
	cancel context.CancelFunc
}

// An envelope is a reply or a notification.
type envelope struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *jsonrpc2.Error `json:"error,omitempty"`
}

// A stream is jsonrpc2's ObjectStream. It passes the library only the answers
// to our own requests. The host's requests go straight to handle, because the
// library would sort the keys of their arguments and hang up on a bad frame.
type stream struct {
	frames *frameReader
	out    *outbox
	handle func(*request)
}

func (s *stream) ReadObject(answer any) error {
	for {
		body, err := s.frames.next()
		if errors.Is(err, errNoHeader) || errors.Is(err, errTooLarge) {
			s.refuse(nil, jsonrpc2.CodeParseError, "%v", err)
			continue
		}
		if err != nil {
			return err
		}
		if isAnswer := s.route(body, answer); isAnswer {
			return nil
		}
	}
}

// route handles or refuses a frame, or decodes it into answer.
func (s *stream) route(body []byte, answer any) (isAnswer bool) {
	scanner, members := rawjson.Scanner{Rest: body}, map[string]json.RawMessage{}
	for key := range scanner.Members() {
		members[key] = scanner.Value()
	}
	id := members["id"]
	method, _ := rawjson.String(members["method"])
	switch {
	case scanner.Depth-1 > maxNesting:
		s.refuse(id, jsonrpc2.CodeInvalidRequest, "the message is nested deeper than the limit of %d", maxNesting)
	case !json.Valid(body):
		s.refuse(nil, jsonrpc2.CodeParseError, "the message is not valid JSON: %v", json.Unmarshal(body, new(any)))
	case method != "" && id != nil && !isID(id):
		s.refuse(nil, jsonrpc2.CodeInvalidRequest, `"id" must be a number or a string`)
	case method != "":
		s.handle(&request{id: id, method: method, params: members["params"]})
	case id != nil && (members["result"] != nil || members["error"] != nil):
		return decodeAnswer(members, answer)
	default:
		const reason = `a message must be one object with a "method", a "result" or an "error"`
		s.refuse(id, jsonrpc2.CodeInvalidRequest, "%s; batches are not supported", reason)
	}
	return false
}

// decodeAnswer rebuilds the answer from its parts, so that the library cannot
// take it for a request. One that cannot be read becomes an error, or its
// request would stay open for ever.
func decodeAnswer(members map[string]json.RawMessage, answer any) bool {
	decode := func(field string, value []byte) bool {
		return json.Unmarshal(fmt.Appendf(nil, `{"id":%s,%q:%s}`, members["id"], field, value), answer) == nil
	}
	field := "error"
	if members[field] == nil || string(members[field]) == "null" {
		field = "result"
	}
	return decode(field, members[field]) || decode("error", []byte(`{"message":"the answer is malformed"}`))
}

func (s *stream) WriteObject(request any) error {
	body, err := json.Marshal(request)
	if err == nil {
		s.out.send(waitForRoom, func() []byte { return body })
	}
	return err
}

func (s *stream) Close() error { return nil }

func (s *stream) send(how delivery, message envelope) {
	message.Version = "2.0"
	s.out.send(how, func() []byte {
		body, err := rawjson.Marshal(message)
		if err != nil {
			message.Params, message.Result, message.Error = nil, nil, rpcError(jsonrpc2.CodeInternalError, "%v", err)
			return rawjson.MustMarshal(message)
		}
		return body
	})
}

// refuse is how the read loop answers a frame that it cannot use.
func (s *stream) refuse(id json.RawMessage, code int64, format string, args ...any) {
	if !isID(id) {
		id = json.RawMessage("null")
	}
	s.send(exceedLimit, envelope{ID: id, Error: rpcError(code, format, args...)})
}

func rpcError(code int64, format string, args ...any) *jsonrpc2.Error {
	return &jsonrpc2.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func isID(id json.RawMessage) bool {
	return len(id) > 0 && strings.IndexByte(`"-0123456789`, id[0]) >= 0 && json.Valid(id)
}
