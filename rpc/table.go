package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/rpc/internal/wire"
	"roo-mcp-sidecar/webviewmsg"
)

const cancelMethod = "$/cancelRequest"

// methods are the host's requests.
var methods = map[string]method{
	"initialize":       handler(atOnce, (*session).initialize),
	"workspace/update": handler(inLine, (*session).updateWorkspace),
	"shutdown":         handler(inLine, (*session).shutdown),
	"webview/message":  handler(inLine, (*session).viewMessage),

	"servers/list": handler(anyTime, (*session).listServers),
	"servers/log":  handler(anyTime, (*session).serverLog),

	"tools/definitions": handler(anyTime, (*session).definitions),
	"tools/search":      handler(anyTime, (*session).search),
	"tools/call":        handler(anyTime, (*session).call),
	"tools/preview":     handler(atOnce, (*session).preview), // so that it never lands after its call
	"tools/parse":       handler(anyTime, (*session).parse),
	"tasks/end":         handler(atOnce, (*session).endTask),
	"outputs/save":      handler(anyTime, (*session).saveOutput),
	"prompt/system":     handler(anyTime, (*session).systemPrompt),

	"prompts/list":          handler(anyTime, (*session).listPrompts),
	"prompts/get":           handler(anyTime, (*session).getPrompt),
	"completion/complete":   handler(anyTime, (*session).complete),
	"resources/list":        handler(anyTime, (*session).listResources),
	"resources/read":        handler(anyTime, (*session).readResource),
	"resources/subscribe":   handler(inLine, (*session).subscribe),
	"resources/unsubscribe": handler(inLine, (*session).unsubscribe),

	"gateway/open":  handler(inLine, (*session).openGateway),
	"gateway/close": handler(inLine, (*session).stopGateway),
}

// order is how a request is placed among the others.
type order int

const (
	anyTime order = iota
	inLine        // after the earlier ones of its line
	atOnce        // before the next frame is read
)

type method struct {
	signature
	prepare func(*session, json.RawMessage) (job, error)
}

// A signature is what the schema says of a message. A notification has no result.
type signature struct{ params, result reflect.Type }

// A job is a request whose params have been read.
type job struct {
	order order
	line  any // nil is the common one
	run   func(context.Context) (any, error)
}

func handler[Params, Result any](placed order, handle func(*session, context.Context, *Params) (Result, error)) method {
	return method{
		signature{reflect.TypeFor[Params](), reflect.TypeFor[Result]()},
		func(s *session, raw json.RawMessage) (job, error) {
			params := new(Params)
			err := decodeParams(raw, params)
			prepared := job{
				order: placed,
				run:   func(ctx context.Context) (any, error) { return handle(s, ctx, params) },
			}
			if message, ok := any(params).(*webviewmsg.ViewMessage); ok && message.MayWait() {
				prepared.order = anyTime
			}
			// A subscription waits for its server, so only its own end may wait for it.
			if subscription, ok := any(params).(*wire.Subscription); ok {
				prepared.line = *subscription
			}
			return prepared, err
		},
	}
}

func decodeParams(raw json.RawMessage, params any) error {
	if raw == nil {
		return nil
	}
	if _, err := fastjson.Parse(raw, params, fastjson.DontCopyRawMessage); err == nil {
		return nil
	}
	// The standard decoder names the field.
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](
		json.Unmarshal(raw, params),
	); ok &&
		mistyped.Field != "" {
		field := mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:]
		return invalidParams(fmt.Errorf("the parameter %q cannot be a JSON %s", field, mistyped.Value))
	}
	return invalidParams(errors.New("params must be one object"))
}

func invalidParams(err error) error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: err.Error()}
}
