package transport

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/prompt/rawjson"
)

// The limits on what a server sends.
const (
	maxMessage = 128 << 20
	maxNesting = 256
	maxItems   = 10_000 // in a list or a batch
)

const (
	methodDiscover    = "server/discover"
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodCallTool    = "tools/call"
	methodListTools   = "tools/list"
	methodListen      = "subscriptions/listen"
	methodCancelled   = "notifications/cancelled"
	methodElicit      = "elicitation/create"
)

type object = map[string]json.RawMessage

// params has the fields of every request that we make. The SDK's own types
// cannot carry raw JSON, an empty cursor or a task.
type params struct {
	Meta           object                         `json:"_meta,omitempty"`
	Name           string                         `json:"name,omitempty"`
	URI            string                         `json:"uri,omitempty"`
	Arguments      json.RawMessage                `json:"arguments,omitempty"`
	Cursor         *string                        `json:"cursor,omitempty"`
	Ref            json.RawMessage                `json:"ref,omitempty"`
	Argument       json.RawMessage                `json:"argument,omitempty"`
	Context        json.RawMessage                `json:"context,omitempty"`
	Notifications  *mcp.NotificationSubscriptions `json:"notifications,omitempty"`
	InputResponses object                         `json:"inputResponses,omitempty"`
	RequestState   json.RawMessage                `json:"requestState,omitempty"`
	Task           json.RawMessage                `json:"task,omitempty"`
	TaskID         string                         `json:"taskId,omitempty"`
}

// An envelope is a JSON-RPC message of ours.
type envelope struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`
}

// frame encodes the message on one line.
func (e envelope) frame() []byte {
	e.Version = "2.0"
	frame := rawjson.MustMarshal(e)
	var compact bytes.Buffer
	if bytes.ContainsAny(frame, "\r\n") && json.Compact(&compact, frame) == nil {
		return compact.Bytes()
	}
	return frame
}

// A message is a JSON-RPC message of a server. Its fields point into the bytes
// read, and whoever decodes one checks its inside.
type message struct {
	id, method, params, result, failure json.RawMessage

	resultType string
	tooDeep    bool
}

// splitMessages returns the messages in data, which may be a batch or several
// in a row, or nil if data is anything else.
func splitMessages(data []byte) (messages []message) {
	s := &rawjson.Scanner{Rest: data}
	add := func() bool {
		messages = append(messages, scanMessage(s))
		return !s.Broken && len(messages) <= maxItems
	}
	for s.Peek() != 0 {
		if s.Peek() == '[' {
			for range s.Items() {
				if !add() {
					return nil
				}
			}
		} else if !add() {
			return nil
		}
		if s.Broken {
			return nil
		}
	}
	return messages
}

func scanMessage(s *rawjson.Scanner) (m message) {
	versioned := false
	s.Depth = 0
	for key := range s.Members() {
		switch key {
		case "jsonrpc":
			versioned = len(s.Value()) > 0
		case "id":
			m.id = s.Value()
		case "method":
			m.method = s.Value()
		case "params":
			m.params = s.Value()
		case "error":
			m.failure = s.Value()
		case "result":
			m.result, m.resultType = scanResult(s)
		default:
			s.Value()
		}
	}
	m.tooDeep = s.Depth > maxNesting
	// Without these it is a log line that happens to be JSON.
	s.Broken = s.Broken || !versioned || m.id == nil && m.method == nil && m.failure == nil
	return m
}

func scanResult(s *rawjson.Scanner) (result json.RawMessage, resultType string) {
	if s.Peek() != '{' {
		return s.Value(), ""
	}
	start := s.Rest
	for key := range s.Members() {
		if value := s.Value(); key == "resultType" {
			resultType, _ = rawjson.String(value)
		}
	}
	end := len(start) - len(s.Rest)
	return start[:end:end], resultType
}

// number reads one of our ids or tokens, which some servers echo as a string.
func number(id []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(bytes.Trim(id, `"`)), 10, 64)
	return n, err == nil
}

func present(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

func unlessNull(value json.RawMessage) json.RawMessage {
	if present(value) {
		return value
	}
	return nil
}
