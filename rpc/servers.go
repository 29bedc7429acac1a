package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
	"roo-mcp-sidecar/rpc/internal/wire"
	"roo-mcp-sidecar/webviewmsg"
)

// The methods in this file show servers, and their prompts and resources.

func (s *session) listServers(ctx context.Context, p *wire.Wait) (wire.ServerList, error) {
	ctx, cancel := waitLimit(ctx, *p)
	defer cancel()
	snapshot := s.hub.Settle(ctx)
	return wire.ServerList{
		MCPServers: s.view.Servers(snapshot),
		Problems:   append([]api.Problem{}, snapshot.Problems...),
		Warnings:   append([]api.Problem{}, snapshot.Warnings...),
	}, nil
}

func (s *session) serverLog(_ context.Context, ref *api.ServerRef) (wire.ServerLog, error) {
	server, err := s.hub.Snapshot().Find(*ref)
	if err != nil {
		return wire.ServerLog{}, err
	}
	return wire.ServerLog{Entries: server.Log()}, nil
}

func (s *session) listed(ctx context.Context, p *wire.ListParams) ([]*hub.Server, error) {
	snapshot := s.awaitLists(ctx, p.Wait)
	servers := snapshot.Listed(p.Servers)
	if p.ServerName == "" {
		return servers, nil
	}
	_, err := snapshot.Find(api.ServerRef{Name: p.ServerName})
	return slices.DeleteFunc(servers, func(server *hub.Server) bool { return server.Name != p.ServerName }), err
}

func (s *session) listPrompts(ctx context.Context, p *wire.ListParams) (wire.PromptList, error) {
	list := wire.PromptList{Servers: []wire.ServerPrompts{}}
	servers, err := s.listed(ctx, p)
	for _, server := range servers {
		if len(server.Lists.Prompts) > 0 {
			prompts := webviewmsg.ShapedList[webviewmsg.McpPrompt](server.Lists.Prompts)
			list.Servers = append(list.Servers, wire.ServerPrompts{ServerName: server.Name, Prompts: prompts})
		}
	}
	return list, err
}

func (s *session) getPrompt(ctx context.Context, p *wire.GetPromptParams) (wire.PromptResult, error) {
	result := wire.PromptResult{Messages: []json.RawMessage{}}
	raw, err := s.hub.GetPrompt(ctx, p.ServerName, p.Name, p.Arguments, s.caller())
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return result, fmt.Errorf("the server's prompt is malformed: %w", err)
	}
	result.Text = prompt.MessagesText(result.Messages)
	return result, nil
}

func (s *session) complete(ctx context.Context, p *wire.CompleteParams) (result wire.Completion, err error) {
	raw, err := s.hub.Complete(ctx, p.ServerName, rawjson.MustMarshal(p.CompletionQuery))
	if err != nil {
		return result, err
	}
	err = json.Unmarshal(raw, &result)
	result.Completion.Values = append([]string{}, result.Completion.Values...)
	return result, err
}

func (s *session) listResources(ctx context.Context, p *wire.ListParams) (wire.ResourceList, error) {
	list := wire.ResourceList{Servers: []wire.ServerResources{}}
	servers, err := s.listed(ctx, p)
	for _, server := range servers {
		if len(server.Lists.Resources)+len(server.Lists.Templates) > 0 {
			list.Servers = append(list.Servers, wire.ServerResources{
				ServerName:        server.Name,
				Resources:         webviewmsg.ShapedList[webviewmsg.McpResource](server.Lists.Resources),
				ResourceTemplates: webviewmsg.Templates(server),
			})
		}
	}
	return list, err
}

func (s *session) readResource(ctx context.Context, p *wire.ReadParams) (wire.ReadResult, error) {
	uri, err := webviewmsg.ExpandURI(p.URI, p.Variables)
	if err != nil {
		return wire.ReadResult{}, invalidParams(err)
	}
	result := s.hub.Call(ctx, api.CallRequest{
		Server: p.ServerName, URI: uri, Servers: p.Servers,
		TaskID: p.TaskID, ExecutionID: p.ExecutionID, Caller: s.caller(),
	})
	var read struct{ Contents []json.RawMessage }
	_ = json.Unmarshal(result.Raw, &read) // Text says what went wrong
	return wire.ReadResult{
		Status: result.Status, URI: uri, Text: result.Text, Summary: result.Summary,
		Contents: webviewmsg.ShapedList[wire.ResourceContents](read.Contents),
	}, nil
}

func (s *session) subscribe(ctx context.Context, p *wire.Subscription) (wire.Empty, error) {
	end, err := s.hub.Subscribe(ctx, p.ServerName, p.URI)
	if err == nil {
		s.replaceSubscription(*p, end)
	}
	return wire.Empty{}, err
}

func (s *session) unsubscribe(_ context.Context, p *wire.Subscription) (wire.Empty, error) {
	s.replaceSubscription(*p, nil)
	return wire.Empty{}, nil
}

func (s *session) replaceSubscription(key wire.Subscription, end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if previous := s.subscriptions[key]; previous != nil {
		previous()
	}
	delete(s.subscriptions, key)
	if end != nil {
		s.subscriptions[key] = end
	}
}
