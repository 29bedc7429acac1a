package gateway

import (
	"context"
	"errors"
	"io"
	"log"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAPanicFailsOnlyItsRequest(t *testing.T) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	g, _ := newGateway(t.Context(), Options{})
	req := &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{}}
	for name, handle := range map[string]mcp.MethodHandler{
		"in a handler": func(context.Context, string, mcp.Request) (mcp.Result, error) { panic("on purpose") },
		"in a call": func(ctx context.Context, _ string, _ mcp.Request) (mcp.Result, error) {
			return g.converse(ctx, round{client: req}, func(context.Context, *exchange) (map[string]any, error) { panic("on purpose") })
		},
	} {
		_, err := g.guarded(handle)(t.Context(), "tools/call", req)
		failure, _ := errors.AsType[*jsonrpc.Error](err)
		if failure == nil || failure.Code != jsonrpc.CodeInternalError ||
			failure.Message != "internal error: on purpose" {
			t.Errorf("a panic %s gives %v", name, err)
		}
	}
	if g.serving != 0 {
		t.Errorf("%d requests still count as open", g.serving)
	}
}
