package rpc

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/rpc/internal/wire"
)

// The methods in this file serve an agent loop.

// waitLimit returns a context that ends when the request may wait no longer for servers.
func waitLimit(ctx context.Context, wait wire.Wait) (context.Context, context.CancelFunc) {
	const longestMs = 24 * 60 * 60 * 1000 // keeps "for ever" from overflowing
	return context.WithTimeout(ctx, time.Duration(min(wait.WaitMs, longestMs)*float64(time.Millisecond)))
}

func (s *session) awaitLists(ctx context.Context, wait wire.Wait) *hub.Snapshot {
	ctx, cancel := waitLimit(ctx, wait)
	defer cancel()
	return s.hub.AwaitLists(ctx)
}

func (s *session) definitions(ctx context.Context, p *wire.DefinitionsParams) (hub.Definitions, error) {
	s.offeredScripts.Store(p.Scripts)
	definitions, err := s.awaitLists(ctx, p.Wait).Definitions(hub.DefinitionOptions{
		Format: p.Format, Separator: p.Separator, Discovery: p.Discovery, Servers: p.Servers, Scripts: p.Scripts,
	})
	return definitions, invalidParams(err)
}

func (s *session) systemPrompt(ctx context.Context, p *wire.SystemParams) (wire.Text, error) {
	if p.Scripts {
		s.offeredScripts.Store(true)
	}
	text, err := s.awaitLists(ctx, p.Wait).SystemPrompt(hub.PromptOptions{
		Servers: p.Servers, Discovery: p.Discovery, TextTools: p.TextTools, Scripts: p.Scripts,
	})
	return wire.Text{Text: text}, invalidParams(err)
}

func (s *session) search(ctx context.Context, p *wire.SearchParams) (wire.SearchResult, error) {
	return wire.SearchResult{Matches: s.awaitLists(ctx, p.Wait).Search(p.Query, p.Limit, p.Servers)}, nil
}

func (s *session) call(ctx context.Context, p *wire.CallParams) (wire.CallResult, error) {
	p.Caller, p.Scripts = s.caller(), cmp.Or(p.Scripts, new(s.offeredScripts.Load()))
	result := wire.CallResult{Result: *s.hub.Call(ctx, p.CallRequest)}
	if p.Raw && json.Valid(result.Raw) {
		result.Own = result.Raw
	}
	return result, nil
}

var imageURLStart = regexp.MustCompile(`^data:image/([a-z]{1,10})(?:\+xml)?;base64,`)

func (s *session) saveOutput(_ context.Context, p *wire.SaveParams) (saved wire.FileLocation, err error) {
	extension, content := "txt", []byte(p.Text)
	if p.DataURL != "" {
		start := imageURLStart.FindStringSubmatch(p.DataURL)
		if start == nil {
			return saved, invalidParams(errors.New(`"dataUrl" must be an image in base64`))
		}
		extension = start[1]
		content, err = base64.StdEncoding.DecodeString(p.DataURL[len(start[0]):])
		if err != nil {
			return saved, invalidParams(err)
		}
	}
	saved.Path, err = s.hub.SaveOutput(extension, content)
	return saved, err
}

func (s *session) preview(_ context.Context, p *wire.PreviewParams) (wire.Preview, error) {
	if p.ExecutionID == "" {
		return wire.Preview{}, invalidParams(errors.New(`a preview needs the "executionId" that its call will have`))
	}
	seen := s.hub.Preview(p.ExecutionID, p.Name, p.Arguments)
	return wire.Preview{ServerName: seen.Server, ToolName: seen.Tool, URI: seen.URI, Arguments: seen.Arguments}, nil
}

func (s *session) parse(_ context.Context, p *wire.Text) (wire.ParseResult, error) {
	result := wire.ParseResult{Calls: []wire.ParsedCall{}}
	for _, call := range prompt.ParseCalls(p.Text) {
		result.Calls = append(result.Calls, wire.ParsedCall(call))
	}
	return result, nil
}

func (s *session) endTask(_ context.Context, p *wire.TaskParams) (wire.Empty, error) {
	s.hub.EndTask(p.TaskID)
	return wire.Empty{}, nil
}
