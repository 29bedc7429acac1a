package call

import (
	"context"
	"encoding/json"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/prompt/rawjson"
)

// The requests in this file run no tool and read no resource, so they need no approval.

// GetPrompt returns MCP's result for one of a server's prompts.
func (r *Runner) GetPrompt(
	ctx context.Context, serverName, name string, args map[string]string, caller api.Caller,
) (json.RawMessage, error) {
	return r.request(ctx, serverName, server.Request{
		Kind: server.GetPrompt, Name: name, Payload: rawjson.MustMarshal(args), Meta: caller.Meta,
		Elicit: r.servers.Elicitor(serverName, "", caller.Elicit),
	})
}

// Complete suggests values for an argument. params and the result are MCP's.
func (r *Runner) Complete(ctx context.Context, serverName string, params json.RawMessage) (json.RawMessage, error) {
	return r.request(ctx, serverName, server.Request{Kind: server.Complete, Payload: params})
}

func (r *Runner) request(ctx context.Context, name string, req server.Request) (result json.RawMessage, err error) {
	err = r.withServer(ctx, name, func(ctx context.Context, live *supervisor.Server) (err error) {
		result, err = live.Do(ctx, req)
		result, _ = live.ResultMasker().MaskJSON(result)
		return err
	})
	return result, err
}

// Subscribe reports a resource's updates to the host, across restarts of its server, until unsubscribe is called.
func (r *Runner) Subscribe(ctx context.Context, serverName, uri string) (unsubscribe func(), err error) {
	err = r.withServer(ctx, serverName, func(ctx context.Context, live *supervisor.Server) error {
		unsubscribe = live.Subscribe(uri)
		_, err := live.Do(ctx, server.Request{Kind: server.Subscribe, Name: uri})
		if err != nil {
			unsubscribe()
		}
		return err
	})
	return unsubscribe, err
}

// withServer runs send once the server is connected, and again if the server provably did not run the request.
func (r *Runner) withServer(
	ctx context.Context, name string, send func(context.Context, *supervisor.Server) error,
) error {
	ctx, cancel := r.servers.Bind(ctx)
	defer cancel()
	lease := r.servers.Lease(name)
	defer lease.Release()
	for {
		live, err := lease.Await(ctx)
		if err != nil {
			return err
		}
		if err := send(ctx, live); !lease.MayResend(err) {
			return err
		}
	}
}
