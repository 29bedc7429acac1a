package transport

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/internal/config"
)

// TestMain lets the test binary stand in for a stdio server.
func TestMain(m *testing.M) {
	if quirks, ok := os.LookupEnv("TEST_SERVER"); ok {
		serveStdio(quirks)
		os.Exit(0)
	}
	code := m.Run()
	if stacks := leakedGoroutines(); code == 0 && stacks != "" {
		fmt.Println("goroutines outlived their sessions:\n" + stacks)
		code = 1
	}
	os.Exit(code)
}

func leakedGoroutines() string {
	ours := regexp.MustCompile(
		`transport\.\(\*(Session|link|child|sse|streamable|handshake|task|responder)\)|streamableClientConn`)
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		stacks := make([]byte, 1<<20)
		stacks = stacks[:runtime.Stack(stacks, true)]
		if !ours.Match(stacks) {
			return ""
		}
		if time.Since(start) > 10*time.Second {
			return string(stacks)
		}
	}
}

// exact is a result that no trip through a map or a float survives.
const exact = `{"z":9007199254740993,"content":[{"type":"hologram"}],"a":"<\"\\"}`

// request is what a scripted server is sent.
type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Cursor    *string
		Arguments json.RawMessage
	}
}

func (r request) result(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, result)
}

func (r request) failure(code int, text string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, r.ID, code, text)
}

func initializeResult(revision string) string {
	return `{"protocolVersion":"` + revision + `","capabilities":{"tools":{}},"serverInfo":{"name":"scripted","version":"1"}}`
}

const discoverResult = `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`

func serveStdio(quirks string) {
	has := func(quirk string) bool { return strings.Contains(quirks, quirk) }
	fmt.Fprintln(os.Stderr, "started")
	if has("slow") {
		time.Sleep(probeTimeout + 300*time.Millisecond)
	}
	switch {
	case has("sdk"):
		_ = sdkServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	case has("broken"):
		fmt.Fprintln(os.Stderr, "\x1b[31mAPI_KEY is not set\x1b[0m")
		os.Exit(3)
	case has("mute"):
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	for in := json.NewDecoder(os.Stdin); ; {
		var r request
		if in.Decode(&r) != nil {
			return
		}
		fmt.Fprintln(os.Stderr, "got", r.Method, r.Params.Name)
		switch {
		case r.Method == methodDiscover && has("ignores"):
		case r.Method == methodDiscover && has("exits"):
			os.Exit(1)
		case r.Method == methodDiscover && has("null-id"):
			fmt.Println(request{ID: []byte("null")}.failure(-32600, "what?"))
		case r.Method == methodDiscover && has("new-only"):
			fmt.Println(r.result(discoverResult))
		case r.Method == methodInitialize && !has("new-only"):
			fmt.Println(r.result(initializeResult(os.Getenv("TEST_REVISION"))))
		case r.Method == methodListen:
			fmt.Printf(
				`{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"_meta":{%q:%s}}}`+"\n",
				mcp.MetaKeySubscriptionID, r.ID)
			fmt.Printf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}`+"\n", r.ID)
		case r.Method == methodCallTool:
			runScriptedTool(r, in)
		case r.ID != nil && r.Method != "":
			fmt.Println(r.failure(-32601, "no such method"))
		}
	}
}

const floodSize = 10_000

func runScriptedTool(r request, in *json.Decoder) {
	switch r.Params.Name {
	case "banner":
		fmt.Println("Welcome")
		fallthrough
	case "echo":
		fmt.Println(r.result(string(r.Params.Arguments)))
	case "noisy":
		fmt.Print("\x1b[32mWelcome\x1b[0m\r\n\n[INFO] ready\n")
		fmt.Printf(`{"level":"info","id":%s,"result":"a log line"}`+"\n", r.ID)
		fmt.Print("Loading...", r.result(exact), " \r\n")
	case "batch":
		const notice = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"in a batch"}}`
		fmt.Println("[" + notice + "," + r.result(exact) + "]")
	case "deep":
		fmt.Println(r.result(`{"a":` + strings.Repeat("[", 1e6) + strings.Repeat("]", 1e6) + "}"))
	case "cut":
		fmt.Println(r.result(`{"text":"no end`))
	case "sized":
		var args struct{ MiB int }
		_ = json.Unmarshal(r.Params.Arguments, &args)
		fmt.Print(`{"result":{"text":"`)
		mebibyte := []byte(strings.Repeat("x", 1<<20))
		for range args.MiB {
			_, _ = os.Stdout.Write(mebibyte)
		}
		fmt.Printf(`"},"jsonrpc":"2.0","id":%s}`+"\n", r.ID)
	case "flood":
		out := bufio.NewWriter(os.Stdout)
		for i := range floodSize {
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%d,"method":"elicitation/create","params":{"message":"?"}}`+"\n", i)
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":"p%d","method":"ping"}`+"\n", i)
		}
		out.Flush()
		answers := map[bool]int{}
		for range 2*floodSize - maxElicitations {
			var answer struct{ Error json.RawMessage }
			_ = in.Decode(&answer)
			answers[answer.Error == nil]++
		}
		fmt.Println(r.result(fmt.Sprintf(`{"served":%d,"refused":%d}`, answers[true], answers[false])))
	case "deaf":
		fmt.Println(r.result("{}"))
		time.Sleep(time.Minute)
	case "crash":
		heir := exec.Command(os.Args[0])
		heir.Env = []string{"TEST_SERVER=slow mute"}
		heir.Stdout = os.Stdout
		_ = heir.Start()
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(7)
	}
}

const form = `{"type":"object","properties":{"name":{"type":"string"},"age":{"type":"integer","default":30}},"required":["name"]}`

// sdkServer is a well-behaved server of every revision.
func sdkServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ServerOptions{
		PageSize:           2,
		Instructions:       "be kind",
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		CompletionHandler: func(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{
				Completion: mcp.CompletionResultDetails{Values: []string{req.Params.Argument.Value + "lo"}},
			}, nil
		},
	})
	text := func(s string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
	}
	add := func(name string, run func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult) {
		schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
		server.AddTool(
			&mcp.Tool{Name: name, InputSchema: schema},
			func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return run(ctx, req), nil
			},
		)
	}
	report := func(ctx context.Context, req *mcp.CallToolRequest, step float64) {
		_ = req.Session.NotifyProgress(ctx,
			&mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: step})
	}
	add("echo", func(_ context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{StructuredContent: req.Params.Arguments}
	})
	add("count", func(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		for step := range 50 {
			report(ctx, req, float64(step))
		}
		return text("counted")
	})
	cancelled := make(chan struct{})
	add("hang", func(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		report(ctx, req, 1)
		<-ctx.Done()
		close(cancelled)
		return text("late")
	})
	add("await-cancel", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		<-cancelled
		return text("it was cancelled")
	})
	add("change", func(ctx context.Context, _ *mcp.CallToolRequest) *mcp.CallToolResult {
		add("added", nil)
		_ = server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "note://a"})
		return text("changed")
	})
	add("ask", func(_ context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		if answer := req.Params.InputResponses["q"]; answer != nil {
			return &mcp.CallToolResult{StructuredContent: answer}
		}
		var elicitation mcp.InputRequest = &mcp.ElicitParams{Mode: "form", Message: "who?", RequestedSchema: json.RawMessage(form)}
		var args struct{ URL string }
		_ = json.Unmarshal(req.Params.Arguments, &args)
		if args.URL == "roots" {
			elicitation = &mcp.ListRootsParams{} //nolint:staticcheck // still in use
		} else if args.URL != "" {
			elicitation = &mcp.ElicitParams{Mode: "url", Message: "go", URL: args.URL, ElicitationID: "1"}
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": elicitation}}
	})
	read := func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: req.Params.URI, Text: "a note"}}}, nil
	}
	server.AddResource(&mcp.Resource{Name: "a", URI: "note://a"}, read)
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "any", URITemplate: "note://{name}"}, read)
	server.AddPrompt(
		&mcp.Prompt{Name: "greet"},
		func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Description: "hello " + req.Params.Arguments["who"]}, nil
		},
	)
	return server
}

func stdio(quirks string) config.Launch {
	return config.Launch{Type: config.Stdio, Command: os.Args[0], Env: map[string]string{
		"TEST_SERVER": quirks, "TEST_REVISION": latestLegacy, "GORACE": "atexit_sleep_ms=0",
	}}
}

// serve starts a server on loopback. It is stopped after sessions made later.
func serve(t testing.TB, kind string, handler http.Handler) config.Launch {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return config.Launch{Type: kind, URL: server.URL + "/mcp"}
}

func sdkHandler(kind string, options *mcp.StreamableHTTPOptions) http.Handler {
	server := sdkServer()
	get := func(*http.Request) *mcp.Server { return server }
	if kind == config.SSE {
		return mcp.NewSSEHandler(get, nil)
	}
	return mcp.NewStreamableHTTPHandler(get, options)
}

// scripted is a legacy Streamable HTTP server. It leaves to handle all but the
// handshake, and the default answer to itself if handle returns false.
func scripted(handle func(http.ResponseWriter, *http.Request, request) bool) http.Handler {
	var pinged atomic.Bool // the first ping belongs to the handshake
	return http.HandlerFunc(func(w http.ResponseWriter, httpReq *http.Request) {
		var r request
		body, _ := io.ReadAll(httpReq.Body)
		_ = json.Unmarshal(body, &r)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method == methodDiscover:
			http.Error(w, "no session", http.StatusBadRequest)
		case r.Method == methodInitialize:
			w.Header().Set(sessionHeader, "s1")
			fmt.Fprint(w, r.result(initializeResult(latestLegacy)))
		case r.Method == "ping" && !pinged.Swap(true):
			fmt.Fprint(w, r.result("{}"))
		case strings.HasPrefix(r.Method, "notifications/"):
			w.WriteHeader(http.StatusAccepted)
		case handle(w, httpReq, r):
		case r.ID != nil:
			fmt.Fprint(w, r.result(exact))
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	})
}

func sendEvents(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", eventStream)
	fmt.Fprint(w, text)
	w.(http.Flusher).Flush()
}

// deadline keeps a test that would hang from doing so.
func deadline(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func connect(t testing.TB, opts Options) *Session {
	t.Helper()
	s, err := Connect(deadline(t), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func call(t testing.TB, s *Session, tool, args string) string {
	t.Helper()
	result, err := s.Call(deadline(t), ToolCall{Name: tool, Arguments: []byte(args)})
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	return string(result)
}

func callFails(t *testing.T, s *Session, tool, args string, want ...string) error {
	t.Helper()
	_, err := s.Call(deadline(t), ToolCall{Name: tool, Arguments: []byte(args)})
	if err == nil {
		t.Fatalf("%s succeeded", tool)
	}
	contains(t, err.Error(), want...)
	return err
}

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from %.2000q", part, got)
		}
	}
}

func await[T any](t *testing.T, events <-chan T) T {
	t.Helper()
	select {
	case event := <-events:
		return event
	case <-deadline(t).Done():
		t.Fatal("it never happened")
		panic("unreachable")
	}
}

type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) add(level, line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.WriteString(level + ": " + line + "\n")
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
