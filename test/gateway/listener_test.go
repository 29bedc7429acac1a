package gateway

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/test/harness"
)

type address struct {
	URL     string
	Headers map[string]string
}

func (a address) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range a.Headers {
		r.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (w world) open(servers M) (s *harness.Sidecar, a address) {
	w.Global(servers)
	s = w.Start()
	s.Must("gateway/open", M{}, &a)
	return s, a
}

func (w world) dial(transport mcp.Transport, options *mcp.ClientOptions) *mcp.ClientSession {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).
		Connect(w.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: w.era})
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { session.Close() })
	equal(w.t, "the revision", session.InitializeResult().ProtocolVersion, w.era)
	return session
}

func (a address) transport() mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: a.URL, HTTPClient: &http.Client{Transport: a}, MaxRetries: -1}
}

func callOver(t *testing.T, session *mcp.ClientSession, name string, arguments M) string {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func TestGoSDKClientOverStdio(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{})})
		session := w.dial(
			&mcp.CommandTransport{Command: w.Command(append([]string{"gateway"}, w.Flags()...)...)},
			&mcp.ClientOptions{
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: M{}}, nil
				},
			},
		)
		contains(t, callOver(t, session, "fake__elicit", askName), "accept")
		equal(t, "calls", w.calls("fake"), 1)
	})
}

func TestListenerSharesTheWindowsServers(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		fake := w.Fake("fake", Script{})
		s, a := w.open(M{"fake": fake})
		changed := make(chan struct{}, 16)
		session := w.dial(a.transport(), &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
		})
		list, err := session.ListTools(t.Context(), nil)
		equal(t, "error", err, nil)
		contains(t, harness.JSON(list), "fake__echo")

		s.Always("askApproval", M{"approved": false, "feedback": "not now"})
		equal(t, "a listed tool", callOver(t, session, "fake__echo", M{"n": 1}), `{"n":1}`)
		contains(t, callOver(t, session, "use_mcp_tool", useEcho), "not now")
		contains(t, callOver(t, session, "create_mcp_server", creation), "not now")
		equal(t, "questions, calls and starts",
			[]int{len(s.Received("askApproval")), w.calls("fake"), len(w.Events("fake", "start"))}, []int{2, 1, 1})

		ctx, cancel := context.WithCancel(t.Context())
		go session.CallTool(ctx, &mcp.CallToolParams{Name: "fake__hang"}) //nolint:errcheck // it is cancelled
		w.AwaitEvents("fake", "tools/call", 2)
		cancel()
		w.AwaitEvents("fake", "notifications/cancelled", 1)

		w.Global(M{"fake": fake, "more": w.Fake("more", Script{})})
		harness.Eventually(t, "a list change", func() bool { return len(changed) > 0 })
	})
}

func TestListenerNeedsItsToken(t *testing.T) {
	s, a := newWorld(t, legacy).open(M{})
	contains(t, a.URL, "http://127.0.0.1:")
	status := func(authorization string) int {
		request, _ := http.NewRequest(http.MethodPost, a.URL, strings.NewReader(
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`,
		))
		request.Header = http.Header{
			"Authorization": {authorization},
			"Content-Type":  {"application/json"},
			"Accept":        {"application/json, text/event-stream"},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	token := a.Headers["Authorization"]
	equal(t, "statuses", []int{status(""), status(token + "x"), status(token)}, []int{403, 403, 200})

	var again address
	s.Must("gateway/open", M{}, &again)
	equal(t, "the address on a second request", again, a)
	contains(t, s.Fails("gateway/open", M{"discovery": "some"}), "discovery")
	equal(t, "status after a bad request", status(token), 200)
	s.Must("gateway/close", M{}, nil)
	s.Must("gateway/open", M{}, &a)
	equal(t, "status with the old token", status(token), 403)
}
