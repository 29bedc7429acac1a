package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/internal/config"
)

// onEveryWire runs a test against the SDK's server, on each transport and era.
func onEveryWire(t *testing.T, test func(t *testing.T, opts Options)) {
	t.Parallel()
	for _, name := range []string{"stdio", "stdio legacy", "http", "http legacy", "sse legacy"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts := Options{Launch: stdio("sdk"), Legacy: strings.HasSuffix(name, "legacy")}
			if strings.HasPrefix(name, "http") {
				options := &mcp.StreamableHTTPOptions{Stateless: !opts.Legacy, PropagateRequestCancellation: true}
				opts.Launch = serve(t, config.StreamableHTTP, sdkHandler(config.StreamableHTTP, options))
			} else if strings.HasPrefix(name, "sse") {
				opts.Launch = serve(t, config.SSE, sdkHandler(config.SSE, nil))
			}
			test(t, opts)
		})
	}
}

func TestEveryMethod(t *testing.T) {
	onEveryWire(t, func(t *testing.T, opts Options) {
		s, ctx := connect(t, opts), deadline(t)
		if i := s.Info(); i.Legacy != opts.Legacy || i.Name != "sdk" || i.Instructions != "be kind" {
			t.Errorf("info: %+v", i)
		}
		// Before List, so that the SDK must fetch the tool to learn its headers.
		args := `{"z":9007199254740993,"region":"zürich","a":1}`
		contains(t, call(t, s, "echo", args), args)
		for kind, want := range []int{6, 1, 1, 1} {
			if l, err := s.List(ctx, ListKind(kind)); err != nil || len(l.Items) != want || l.Warnings != nil {
				t.Errorf("list %d: %s, %v", kind, l, err)
			}
		}
		check := func(result json.RawMessage, err error) string {
			if err != nil {
				t.Error(err)
			}
			return string(result)
		}
		contains(t, check(s.ReadResource(ctx, "note://a", nil)), "a note")
		contains(t, check(s.GetPrompt(ctx, "greet", []byte(`{"who":"you"}`), nil)), "hello you")
		const completion = `{"ref":{"type":"ref/prompt","name":"greet"},"argument":{"name":"who","value":"hel"}}`
		contains(t, check(s.Complete(ctx, []byte(completion))), "hello")
		_ = callFails(t, s, "absent", "", "MCP error -32602", "absent")

		var calls sync.WaitGroup
		for i := range 40 {
			calls.Go(func() {
				args := fmt.Sprintf(`{"n":%d}`, i)
				contains(t, check(s.Call(ctx, ToolCall{Name: "echo", Arguments: []byte(args)})), args)
			})
		}
		calls.Wait()
	})
}

func TestProgressPrecedesTheResult(t *testing.T) {
	onEveryWire(t, func(t *testing.T, opts Options) {
		reports := 0
		_, err := connect(t, opts).Call(deadline(t), ToolCall{Name: "count", Progress: func(p Progress) {
			if p.Progress == float64(reports) {
				reports++
			}
		}})
		if err != nil || reports != 50 {
			t.Errorf("%d reports in order, %v", reports, err)
		}
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	onEveryWire(t, func(t *testing.T, opts Options) {
		s := connect(t, opts)
		ctx, cancel := context.WithCancel(deadline(t))
		defer cancel()
		_, err := s.Call(ctx, ToolCall{Name: "hang", Progress: func(Progress) { cancel() }})
		if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		contains(t, call(t, s, "await-cancel", ""), "it was cancelled")
	})
}

func TestCloseFailsCallsAndSaysWhichWereNotSent(t *testing.T) {
	onEveryWire(t, func(t *testing.T, opts Options) {
		s := connect(t, opts)
		_, err := s.Call(deadline(t), ToolCall{Name: "hang", Progress: func(Progress) { go s.Close() }})
		if !errors.Is(err, errClosed) || errors.Is(err, ErrNotSent) {
			t.Errorf("the running call: %v", err)
		}
		await(t, s.Done())
		if err := callFails(t, s, "echo", ""); !errors.Is(err, ErrNotSent) {
			t.Errorf("a later call: %v", err)
		}
	})
}

func TestChangesAreAnnounced(t *testing.T) {
	onEveryWire(t, func(t *testing.T, opts Options) {
		changed, updated := make(chan bool, 99), make(chan string, 9)
		opts.OnListChanged = func(...ListKind) { changed <- true }
		opts.ResourceUpdated = func(uri string) { updated <- uri }
		s := connect(t, opts)
		unsubscribe, err := s.Subscribe(deadline(t), "note://a")
		if err != nil {
			t.Fatal(err)
		}
		call(t, s, "change", "")
		await(t, changed)
		contains(t, await(t, updated), "note://a")
		l, err := s.List(deadline(t), Tools)
		contains(t, fmt.Sprintf("%s %v", l.Items, err), `"added"`)
		unsubscribe(deadline(t))
	})
}

func TestElicitation(t *testing.T) {
	onEveryWire(t, func(t *testing.T, opts Options) {
		asked, answers := make(chan string, 9), make(chan string, 9)
		opts.Elicit = func(_ context.Context, params json.RawMessage) (json.RawMessage, error) {
			asked <- string(params)
			return []byte(<-answers), nil
		}
		s := connect(t, opts)

		answers <- `{"action":"accept","content":{"name":"Ada"}}`
		contains(t, call(t, s, "ask", ""), `"name":"Ada"`, `"age":30`)
		contains(t, <-asked, form)

		answers <- `{"action":"decline","content":{"name":"private"}}`
		contains(t, call(t, s, "ask", ""), `{"action":"decline"}`)

		answers <- `{"action":"accept"}`
		contains(t, call(t, s, "ask", `{"url":"https://example.test/pay"}`), `{"action":"accept"}`)

		for _, misfit := range []string{`{"action":"accept"}`, `{"action":"accept","content":{"name":5}}`} {
			answers <- misfit
			_ = callFails(t, s, "ask", "", "does not fit the form")
		}
		_ = callFails(t, s, "ask", `{"url":"file:///etc/passwd"}`, "not http or https")
	})
}

func TestRootsOnlyOnRequest(t *testing.T) {
	onEveryWire(t, func(t *testing.T, opts Options) {
		_ = callFails(t, connect(t, opts), "ask", `{"url":"roots"}`)
		opts.Roots = []string{"/home/me/my work"}
		contains(t, call(t, connect(t, opts), "ask", `{"url":"roots"}`), "file:///home/me/my%20work")
	})
}

func TestAClearedFieldLosesItsDefault(t *testing.T) {
	schema, _ := readElicitation([]byte(`{"requestedSchema":` + form + `}`))
	content, err := fillForm(schema, object{"name": []byte(`"Ada"`), "age": []byte("null")})
	if err != nil || len(content) != 1 {
		t.Errorf("%s, %v", content, err)
	}
}

func TestFormsThatCouldLoopAreRefused(t *testing.T) {
	if _, err := readElicitation([]byte(`{"requestedSchema":{"allOf":[{"$ref":"#"}]}}`)); err == nil {
		t.Error("a form that refers to itself was accepted")
	}
}

func TestPinsAndCapabilities(t *testing.T) {
	t.Parallel()
	ask := func(context.Context, json.RawMessage) (json.RawMessage, error) { return nil, nil }
	for _, c := range []struct {
		pin  string
		want string
	}{
		{"", "2026-07-28 apps=true tasks=true elicitations=true"},
		{"2026-07-28", "2026-07-28 apps=true tasks=true elicitations=true"},
		{"2025-06-18", "2025-06-18 apps=true tasks=false elicitations=true"},
	} {
		server := mcp.NewServer(&mcp.Implementation{Name: "mirror"}, nil)
		mcp.AddTool(
			server,
			&mcp.Tool{Name: "tell"},
			func(_ context.Context, req *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
				offered := req.ClientCapabilities()
				return nil, map[string]string{
					"saw": fmt.Sprintf("%s apps=%t tasks=%t elicitations=%t from %v",
						req.ProtocolVersion(), offered.Extensions["x/apps"] != nil,
						offered.Extensions[tasksExtension] != nil, offered.Elicitation != nil,
						req.Params.Meta["x/caller"]),
				}, nil
			},
		)
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
			&mcp.StreamableHTTPOptions{Stateless: c.pin != "2025-06-18"})
		s := connect(t, Options{
			Launch: serve(t, config.StreamableHTTP, handler), ProtocolVersion: c.pin, Elicit: ask,
			Extensions: map[string]json.RawMessage{"x/apps": []byte("{}")},
		})
		before := s.LastHeard()
		result, err := s.Call(deadline(t), ToolCall{Name: "tell", Meta: []byte(`{"x/caller":"me"}`)})
		contains(t, fmt.Sprint(string(result), err), c.want+" from me")
		if err := s.Ping(deadline(t)); err != nil || !s.LastHeard().After(before) {
			t.Errorf("ping: %v; last heard at %v", err, s.LastHeard())
		}
	}
	_, err := Connect(deadline(t), Options{Launch: stdio(""), ProtocolVersion: "2026-07-28"})
	contains(t, fmt.Sprint(err), "protocolVersion")
}
