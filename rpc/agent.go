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

// snapshot lets await wait for as long as the request allows.
func (s *session) snapshot(
	ctx context.Context,
	wait wire.Wait,
	await func(*hub.Hub, context.Context) *hub.Snapshot,
) *hub.Snapshot {
	const longest = 24 * time.Hour // keeps "for ever" from overflowing
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(wait.WaitMs*float64(time.Millisecond), float64(longest))))
	defer cancel()
	return await(s.hub, ctx)
}

func (s *session) definitions(ctx context.Context, p *wire.DefinitionsParams) (hub.Definitions, error) {
	s.offeredScripts.Store(p.Scripts)
	d, err := s.snapshot(ctx, p.Wait, (*hub.Hub).AwaitLists).Definitions(hub.DefinitionOptions{
		Format: p.Format, Separator: p.Separator, Discovery: p.Discovery, Servers: p.Servers, Scripts: p.Scripts,
	})
	if err != nil {
		return d, invalidParams(err)
	}
	return d, nil
}

func (s *session) systemPrompt(ctx context.Context, p *wire.SystemParams) (wire.Text, error) {
	if p.Scripts {
		s.offeredScripts.Store(true)
	}
	text, err := s.snapshot(ctx, p.Wait, (*hub.Hub).AwaitLists).SystemPrompt(hub.PromptOptions{
		Servers: p.Servers, Discovery: p.Discovery, TextTools: p.TextTools, Scripts: p.Scripts,
	})
	if err != nil {
		return wire.Text{}, invalidParams(err)
	}
	return wire.Text{Text: text}, nil
}

func (s *session) search(ctx context.Context, p *wire.SearchParams) (wire.SearchResult, error) {
	return wire.SearchResult{
		Matches: s.snapshot(ctx, p.Wait, (*hub.Hub).AwaitLists).Search(p.Query, p.Limit, p.Servers),
	}, nil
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
		if content, err = base64.StdEncoding.DecodeString(p.DataURL[len(start[0]):]); err != nil {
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
	preview := s.hub.Preview(p.ExecutionID, p.Name, p.Arguments)
	return wire.Preview{
		ServerName: preview.Server,
		ToolName:   preview.Tool,
		URI:        preview.URI,
		Arguments:  preview.Arguments,
	}, nil
}

func (s *session) parse(_ context.Context, p *wire.Text) (wire.ParseResult, error) {
	result := wire.ParseResult{Calls: []wire.ParsedCall{}}
	for _, call := range prompt.ParseCalls(p.Text) {
		result.Calls = append(
			result.Calls,
			wire.ParsedCall{Name: call.Name, Arguments: call.Arguments, Partial: call.Partial},
		)
	}
	return result, nil
}

func (s *session) endTask(_ context.Context, p *wire.TaskParams) (wire.Empty, error) {
	s.hub.EndTask(p.TaskID)
	return wire.Empty{}, nil
}
