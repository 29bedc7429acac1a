package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/sourcegraph/jsonrpc2"
)

const maxNesting = 256

// A request is one of the host's requests or notifications.
type request struct {
	ID     json.RawMessage `json:"id"` // nil in a notification
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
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
		if bad, ok := errors.AsType[badFrame](err); ok {
			s.refuse(nil, jsonrpc2.CodeParseError, bad.Error())
		} else if err != nil {
			return err
		} else if s.route(body) && s.decodeAnswer(body, answer) {
			return nil
		}
	}
}

// route handles or refuses a frame, unless it is an answer.
func (s *stream) route(body []byte) (isAnswer bool) {
	if tooDeep(body) {
		var head request
		_ = json.Unmarshal(body, &head) // this decoder has a bound of its own
		s.refuse(head.ID, jsonrpc2.CodeInvalidRequest, fmt.Sprintf("the message is nested deeper than the limit of %d", maxNesting))
		return false
	}
	var req request
	rest, err := fastjson.Parse(body, &req, fastjson.DontCopyRawMessage|fastjson.DontMatchCaseInsensitiveStructFields)
	switch {
	case (err != nil || len(rest) > 0) && !json.Valid(body):
		s.refuse(nil, jsonrpc2.CodeParseError, "the message is not valid JSON: "+json.Unmarshal(body, new(any)).Error())
	case err != nil || req.Method == "" && req.ID == nil:
		s.refuse(req.ID, jsonrpc2.CodeInvalidRequest, `a message must be one object with a "method"; batches are not supported`)
	case req.Method == "":
		return true
	case req.ID != nil && !isID(req.ID):
		s.refuse(nil, jsonrpc2.CodeInvalidRequest, `"id" must be a number or a string`)
	default:
		s.handle(&req)
	}
	return false
}

// decodeAnswer rebuilds the answer from its parts, so that the library cannot
// take it for a request. One that cannot be read becomes an error, or its
// question would stay open for ever.
func (s *stream) decodeAnswer(body []byte, answer any) bool {
	var parts struct{ ID, Result, Error json.RawMessage }
	_ = json.Unmarshal(body, &parts) // route has checked it
	decode := func(field string, value []byte) bool {
		return json.Unmarshal(fmt.Appendf(nil, `{"id":%s,%q:%s}`, parts.ID, field, value), answer) == nil
	}
	field, value := "error", parts.Error
	switch {
	case parts.Result == nil && parts.Error == nil:
		s.refuse(parts.ID, jsonrpc2.CodeInvalidRequest, `a message must have a "method", a "result" or an "error"`)
		return false
	case parts.Error == nil || string(parts.Error) == "null":
		field, value = "result", parts.Result
	}
	return decode(field, value) || decode("error", fmt.Appendf(nil, `{"code":%d,"message":"the answer is malformed"}`, jsonrpc2.CodeParseError))
}

func (s *stream) WriteObject(message any) error {
	body, err := json.Marshal(message)
	if err == nil {
		s.out.send(soon, body)
	}
	return err
}

func (s *stream) Close() error { return nil }

func (s *stream) reply(how delivery, id json.RawMessage, result any, failure *jsonrpc2.Error) {
	if failure == nil {
		encoded, err := encode(result)
		if err == nil {
			s.out.send(how, []byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), encoded, []byte(`}`))
			return
		}
		failure = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
	}
	encoded, _ := encode(jsonrpc2.Error{Code: failure.Code, Message: failure.Message})
	s.out.send(how, []byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"error":`), encoded, []byte(`}`))
}

// refuse is how the read loop answers a frame that it cannot use.
func (s *stream) refuse(id json.RawMessage, code int64, message string) {
	if !isID(id) {
		id = json.RawMessage("null")
	}
	s.reply(regardless, id, nil, &jsonrpc2.Error{Code: code, Message: message})
}

func (s *stream) notify(how delivery, method string, params any) {
	if encoded, err := encode(params); err == nil {
		s.out.send(how, []byte(`{"jsonrpc":"2.0","method":"`), []byte(method), []byte(`","params":`), encoded, []byte(`}`))
	}
}

// encode is for our own types, and JSON that has been checked before.
func encode(value any) ([]byte, error) {
	return fastjson.Append(make([]byte, 0, 256), value, fastjson.SortMapKeys|fastjson.TrustRawMessage)
}

func isID(id json.RawMessage) bool {
	return len(id) > 0 && bytes.ContainsAny(id[:1], `"-0123456789`)
}

// tooDeep runs before any decoder, since those recurse. The envelope and its
// params do not count.
func tooDeep(body []byte) bool {
	depth, inString := -2, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}
