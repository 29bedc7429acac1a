package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/rpc/internal/wire"
	"roo-mcp-sidecar/webviewmsg"
)

const cancelMethod = "$/cancelRequest"

// methods are the host's requests.
var methods = map[string]method{
	"initialize":       handler(atOnce, (*session).initialize),
	"workspace/update": handler(inOrder, (*session).updateWorkspace),
	"shutdown":         handler(inOrder, (*session).shutdown),
	"webview/message":  handler(inOrder, (*session).viewMessage),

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
	"resources/subscribe":   handler(inOrder, (*session).subscribe),
	"resources/unsubscribe": handler(inOrder, (*session).unsubscribe),

	"gateway/open":  handler(inOrder, (*session).openGateway),
	"gateway/close": handler(inOrder, (*session).stopGateway),
}

// order is how a request is placed among the others.
type order int

const (
	anyTime order = iota
	inOrder       // after the earlier ones of its queue
	atOnce        // before the next frame is read
)

type method struct {
	signature
	order order
	run   func(s *session, ctx context.Context, params any) (any, error)
}

// A signature is what the schema says of a message. A notification has no result.
type signature struct{ params, result reflect.Type }

func handler[Params, Result any](placed order, handle func(*session, context.Context, *Params) (Result, error)) method {
	run := func(s *session, ctx context.Context, params any) (any, error) {
		return handle(s, ctx, params.(*Params))
	}
	return method{signature{reflect.TypeFor[Params](), reflect.TypeFor[Result]()}, placed, run}
}

// place returns a request's order, and the key of its queue. Most share the queue nil.
func (m method) place(params any) (placed order, queue any) {
	switch params := params.(type) {
	case *webviewmsg.ViewMessage:
		if params.MayWait() {
			return anyTime, nil
		}
	case *wire.Subscription:
		// A subscription waits for its server, so only its own end may wait for it.
		return inOrder, *params
	}
	return m.order, nil
}

func decodeParams(raw json.RawMessage, params any) error {
	if raw == nil {
		return nil
	}
	err := json.Unmarshal(raw, params)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		field := mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:]
		return rpcError(jsonrpc2.CodeInvalidParams, "the parameter %q cannot be a JSON %s", field, mistyped.Value)
	}
	if err != nil {
		return rpcError(jsonrpc2.CodeInvalidParams, "params must be one object")
	}
	return nil
}

// invalidParams gives an error that code. It returns nil for nil.
func invalidParams(err error) error {
	if err == nil {
		return nil
	}
	return rpcError(jsonrpc2.CodeInvalidParams, "%v", err)
}
