package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/prompt/rawjson"
)

// go-sdk's client is used, through its public API, to negotiate a revision, state
// our capabilities, judge x-mcp-header annotations and mirror arguments in headers.
//
// It is not given the wire, because it reorders and rounds what it decodes,
// fails a whole result over one block, and ends a session over one line of
// noise. sdk_test.go fails when any of that is fixed.

// A relay carries out one of the SDK's messages, and returns what the SDK is
// to see of its result. It travels in the context of the SDK's method.
type relay func(method string, params json.RawMessage, header http.Header) (result any, err error)

type relayKey struct{}

func (r relay) in(ctx context.Context) context.Context {
	// The relay watches ctx. If the SDK did too, it would cancel under an id of its own.
	return context.WithValue(context.WithoutCancel(ctx), relayKey{}, r)
}

// sdkAdapter stands where the SDK expects the network, on every wire.
type sdkAdapter struct{}

func (sdkAdapter) RoundTrip(post *http.Request) (*http.Response, error) {
	carry, ok := post.Context().Value(relayKey{}).(relay)
	if !ok || post.Body == nil {
		return nil, errors.New("this request of the SDK has no relay")
	}
	defer post.Body.Close()
	var params json.RawMessage
	sent := envelope{Params: &params}
	if err := json.NewDecoder(post.Body).Decode(&sent); err != nil {
		return nil, err
	}
	result, err := carry(sent.Method, params, post.Header)
	response := envelope{ID: sent.ID}
	if server, ok := errors.AsType[*serverError](err); ok && sent.ID != nil {
		response.Error = &server.wire
	} else if err != nil {
		return nil, err
	} else {
		response.Result = rawjson.MustMarshal(result)
	}
	return &http.Response{
		StatusCode: http.StatusOK,
		Header:     http.Header{"Content-Type": {"application/json"}},
		Body:       io.NopCloser(bytes.NewReader(response.frame())),
	}, nil
}

// connectSDK has the SDK shake hands through carry. Its session ends with the link.
func connectSDK(ctx context.Context, l *link, version string, carry relay) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: clientName, Version: l.opts.Version}, &mcp.ClientOptions{
		Capabilities: capabilities(&l.opts, version),
	})
	session, err := client.Connect(carry.in(ctx), &mcp.StreamableClientTransport{
		Endpoint:             "http://relay.invalid",
		HTTPClient:           &http.Client{Transport: sdkAdapter{}},
		DisableStandaloneSSE: true,
	}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(l.life, func() { _ = session.Close() }) // it holds nothing that could fail
	return session, nil
}

func capabilities(opts *Options, version string) *mcp.ClientCapabilities {
	c := &mcp.ClientCapabilities{Extensions: map[string]any{}}
	if opts.Elicit != nil {
		c.Elicitation = &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{},
			URL:  &mcp.URLElicitationCapabilities{},
		}
	}
	if opts.Roots != nil {
		c.RootsV2 = &mcp.RootCapabilities{} //nolint:staticcheck // deprecated, but servers in use depend on it
	}
	for name, settings := range opts.Extensions {
		c.Extensions[name] = settings
	}
	if version > latestLegacy {
		c.AddExtension(tasksExtension, nil)
	}
	return c
}

func wantsHeaders(tool json.RawMessage) bool { return bytes.Contains(tool, []byte(`"x-mcp-header"`)) }

// headerTools is a tools/list result with only what the SDK needs to know.
func headerTools(tools []json.RawMessage) *mcp.ListToolsResult {
	result := &mcp.ListToolsResult{}
	for _, tool := range tools {
		if wantsHeaders(tool) {
			schema := json.RawMessage(rawjson.Member(tool, "inputSchema"))
			result.Tools = append(result.Tools, &mcp.Tool{Name: rawjson.Text(tool, "name"), InputSchema: schema})
		}
	}
	return result
}

// learnHeaders shows the SDK the tools that want headers, and drops from list those that it refuses.
func (s *Session) learnHeaders(ctx context.Context, list *List) error {
	show := relay(func(string, json.RawMessage, http.Header) (any, error) { return headerTools(list.Items), nil })
	accepted, err := s.sdk.ListTools(show.in(ctx), nil)
	if err != nil {
		return cmp.Or(s.Err(), err)
	}
	valid := map[string]bool{}
	for _, tool := range accepted.Tools {
		valid[tool.Name] = true
	}
	list.Items = slices.DeleteFunc(list.Items, func(tool json.RawMessage) bool {
		name := rawjson.Text(tool, "name")
		invalid := wantsHeaders(tool) && !valid[name]
		if invalid {
			list.warn(methodListTools, "%.200q is left out: its x-mcp-header annotations are invalid", name)
		}
		return invalid
	})
	return nil
}

// callWithHeaders makes a call with the headers that its tool wants. If the server
// refuses those, the SDK lists the tools and, if that changes them, tries again.
func (s *Session) callWithHeaders(ctx context.Context, p params) reply {
	l := s.link
	var r *reply
	carry := relay(func(method string, _ json.RawMessage, header http.Header) (any, error) {
		if method == methodListTools {
			tools, err := fetchList(ctx, l, Tools)
			return headerTools(tools.Items), err
		}
		e := l.newRequest(methodCallTool, p)
		e.header = header
		r = new(l.request(ctx, e))
		return object{}, r.err
	})
	_, err := s.sdk.CallTool(carry.in(ctx), &mcp.CallToolParams{Name: p.Name, Arguments: p.Arguments})
	switch {
	case r != nil:
		return *r
	case l.err() != nil:
		return reply{err: l.notSent()}
	default:
		return reply{err: err}
	}
}
